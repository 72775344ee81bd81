// The variables of code as nvcc really packs it.
#include "read/dump/device_variables.h"

#include "support/exec.h"

namespace gpudiag::test {
namespace {

std::string compiled_variables(const Words& options) {
  const ScratchFolder folder = scratch();
  const std::string source = TESTS_DIR "/dump/variables.cu";
  run_command(Words{NVCC, "-arch=sm_80", source, "-o", folder.path() / "code"} + options);
  return read(folder.path() / "code");
}

TEST(DeviceVariables, are_those_that_a_kernel_can_write) {
  for (const Words& options : {Words{"-cubin"}, Words{"-fatbin"},
                               Words{"-fatbin", "--compress-mode=size", "-Xfatbin=-compress-all"}}) {
    const std::string image = compiled_variables(options);
    const std::vector<dump::DeviceVariable> variables = dump::device_variables(image).value();
    std::map<std::string, bool> found;
    for (const dump::DeviceVariable& each : variables) found[each.name] = each.is_a_table;
    EXPECT_EQ(found, (std::map<std::string, bool>{{"launches", false}, {"five", false}, {"table", true}}));
    for (std::size_t length = 0; length < image.size(); length += 97)
      EXPECT_LE(dump::device_variables(image.substr(0, length)).value_or(variables).size(), 3U);
  }
}

TEST(DeviceVariables, are_not_taken_for_none_where_they_cannot_be_listed) {
  EXPECT_FALSE(dump::device_variables(compiled_variables({"-ptx"})));
  EXPECT_FALSE(dump::device_variables(
      compiled_variables({"-fatbin", "--compress-mode=speed", "-Xfatbin=-compress-all"})));
}

}  // namespace
}  // namespace gpudiag::test
