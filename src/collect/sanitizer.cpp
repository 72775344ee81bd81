#include "collect/sanitizer.h"

#include <cstdlib>

#include "base/enum_names.h"
#include "base/pattern.h"
#include "model/run_evidence.h"

namespace gpudiag {
namespace {

constexpr const char* kSanitizerName = "compute-sanitizer";
const Pattern kPercentSign = "%";

}  // namespace

Result<std::string> find_sanitizer() {
  if (is_program(kSanitizerName)) return std::string(kSanitizerName);
  std::vector<fs::path> toolkits;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"}) {
    if (const char* folder = std::getenv(variable)) toolkits.emplace_back(folder);
  }
  if (toolkits.empty()) toolkits = {"/usr/local/cuda", "/opt/cuda"};
  for (const fs::path& toolkit : toolkits) {
    if (std::string path = toolkit / "bin" / kSanitizerName; is_program(path)) return path;
  }
  return Error{kNoSanitizer};
}

std::string sanitizer_tool(Sanitize check) {
  constexpr auto kTools = name_list("memcheck", "racecheck", "synccheck", "initcheck");
  return std::string(kTools.at(static_cast<std::size_t>(check)));
}

Result<std::vector<std::string>> sanitizer_command(Sanitize check, const fs::path& log) {
  const Result<std::string> program = find_sanitizer();
  if (!program) return program.error();
  std::string log_pattern = log;
  kPercentSign.replace_all(log_pattern, "%%");
  // Each thread reports by itself, so the usual limit of 100 would be used up by the first line at fault.
  std::vector<std::string> words = {*program,
                                    "--tool=" + sanitizer_tool(check),
                                    "--log-file=" + log_pattern,
                                    "--target-processes=all",
                                    "--print-limit=2000",
                                    "--error-exitcode=1"};
  // Frameworks make calls that are meant to fail.
  if (check == Sanitize::memory) words.emplace_back("--report-api-errors=no");
  return words;
}

}  // namespace gpudiag
