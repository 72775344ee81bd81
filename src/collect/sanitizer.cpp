#include "collect/sanitizer.h"

#include <cstdlib>

#include "base/enum_names.h"
#include "base/pattern.h"
#include "read/log/log_reader.h"

namespace gpudiag {
namespace {

constexpr const char* kSanitizerName = "compute-sanitizer";
const Pattern kSanitizerSummary = "========= (?:ERROR|RACECHECK) SUMMARY";
const Pattern kPercentSign = "%";

std::optional<std::string> find_sanitizer() {
  if (is_program(kSanitizerName)) return kSanitizerName;
  std::vector<fs::path> toolkits;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"}) {
    if (const char* folder = std::getenv(variable)) toolkits.emplace_back(folder);
  }
  if (toolkits.empty()) toolkits = {"/usr/local/cuda", "/opt/cuda"};
  for (const fs::path& toolkit : toolkits) {
    if (std::string path = toolkit / "bin" / kSanitizerName; is_program(path)) return path;
  }
  return std::nullopt;
}

}  // namespace

std::string sanitizer_tool(Sanitize check) {
  constexpr auto kTools = name_list("memcheck", "racecheck", "synccheck", "initcheck");
  return std::string(kTools.at(static_cast<std::size_t>(check)));
}

Result<std::vector<std::string>> sanitizer_command(Sanitize check, const fs::path& log) {
  const std::optional<std::string> program = find_sanitizer();
  if (!program) {
    return Error{
        "compute-sanitizer was not found; put the CUDA Toolkit's `bin` on the PATH, set CUDA_HOME, or "
        "install the package `cuda-sanitizer-api` with conda"};
  }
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

EnvironmentChanges sanitizer_environment(Sanitize check) {
  if (check != Sanitize::memory && check != Sanitize::uninit) return {};
  EnvironmentChanges changes = {{"PYTORCH_NO_CUDA_MEMORY_CACHING", "1"},
                                {"XLA_PYTHON_CLIENT_ALLOCATOR", "platform"},
                                {"TF_GPU_ALLOCATOR", "cuda_malloc"}};
  std::erase_if(changes, [](const auto& change) { return std::getenv(change.first.c_str()) != nullptr; });
  return changes;
}

LogEvidence with_sanitizer_log(const fs::path& log, std::optional<LogEvidence> output) {
  std::vector<Gap> gaps = output ? std::exchange(output->gaps, {}) : std::vector<Gap>();
  const Result<MappedFile> file = MappedFile::open(log);
  const std::string_view text = file ? file->bytes() : "";
  if (!kSanitizerSummary.occurs_in(text))
    gaps.push_back({"compute-sanitizer's summary", "it did not get to the end of its checks"});
  EventTally tally;
  LogReader reader(log.filename(), tally);
  reader.feed(text);
  reader.finish();
  if (output) tally.add_all(std::move(*output));
  LogEvidence all = tally.evidence();
  all.gaps = std::move(gaps);
  return all;
}

}  // namespace gpudiag
