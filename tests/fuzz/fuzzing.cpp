#include "fuzzing.h"

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "base/scratch_folder.h"

namespace gpudiag::fuzz {

void require(bool holds, const char* promise) {
  if (holds) return;
  std::cerr << "broken promise: " << promise << '\n';
  std::abort();
}

void use_report(const Report& report) {
  for (const Format format : {Format::text, Format::markdown, Format::html, Format::junit, Format::prometheus,
                              Format::nagios, Format::node_problem_detector}) {
    static_cast<void>(render(report, format, {.details = true}));
  }
  const Result<Report> again = parse_report(render_json(report));
  if (!again) std::cerr << again.error().message << '\n';
  require(static_cast<bool>(again), "gpudiag can read every report that it writes");
}

void explain_bytes(std::string_view bytes, ExplainOptions options, const char* name) {
  static const Result<ScratchFolder> folder = ScratchFolder::create();
  require(static_cast<bool>(folder), "there is a temporary folder");
  options.input = folder->path() / name;
  std::filesystem::remove(options.input);  // Emptying it would make ext4 write it to the disk.
  require((std::ofstream(options.input, std::ios::binary) << bytes).flush().good(), "the input is written");
  if (const Result<Report> report = explain(options)) use_report(*report);
}

}  // namespace gpudiag::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer looks for this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  gpudiag::fuzz::try_input({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
