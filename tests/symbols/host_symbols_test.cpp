// Built with debug information and optimisation, since it looks up its own lines.
#include "read/symbols/host_symbols.h"

#include "diagnose/process/launch_facts.h"
#include "support/fake_program.h"

namespace gpudiag::test {
namespace {

[[gnu::always_inline]] inline void launch_inline(FakeProgram& program) {
  program.launch();  // the launch
}

Stack own_frames(const Recording& recording) {
  Stack stack = source_of({.call_sites = resolve_call_sites(recording)}, recording.launches.at(0).site);
  std::erase_if(stack,
                [](const SourceFrame& frame) { return !frame.file.ends_with("host_symbols_test.cpp"); });
  return stack;
}

TEST(HostLines, give_the_inline_chain_even_inside_a_lambda) {
  FakeProgram program;
  const auto lambda = [&]() __attribute__((noinline)) {
    launch_inline(program);  // its caller
  };
  lambda();
  const Stack stack = own_frames(program.recording());
  ASSERT_GE(stack.size(), 3U);
  EXPECT_THAT(stack[0].text, EndsWith("// the launch"));
  EXPECT_THAT(stack[0].function, EndsWith("launch_inline"));
  EXPECT_THAT(stack[1].text, EndsWith("// its caller"));
}

TEST(HostLines, are_not_taken_from_a_program_that_was_rebuilt) {
  FakeProgram program;
  launch_inline(program);
  Recording recording = program.recording();
  for (HostModule& module : recording.modules) module.build_id.push_back(1);
  EXPECT_THAT(own_frames(recording), IsEmpty());
}

}  // namespace
}  // namespace gpudiag::test
