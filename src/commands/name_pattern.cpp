#include "commands/name_pattern.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/host_list.h"
#include "contract/launcher.h"
#include "gpudiag/commands.h"

namespace gpudiag {
namespace {

std::string job_id() {
  for (const char* name : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "TORCHELASTIC_RUN_ID"}) {
    if (const char* id = std::getenv(name); id != nullptr && *id != '\0') return id;
  }
  return "0";
}

// A value stays one part of the path.
std::string plain(std::string value) {
  std::ranges::replace(value, '/', '_');
  return value.starts_with('.') ? '_' + value : value;
}

Result<fs::path> expand(std::string_view pattern, bool strict) {
  const std::map<std::string_view, std::string> values = {
      {"%h", plain(host_name())},
      {"%r", std::to_string(rank_from_launcher().rank.value_or(0))},
      {"%p", std::to_string(getpid())},
      {"%j", plain(job_id())},
      {"%%", "%"}};
  std::string path;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '%') {
      path += pattern[i];
      continue;
    }
    const auto value = values.find(pattern.substr(i++, 2));
    if (value == values.end() && !strict) {
      path += pattern[--i];
      continue;
    }
    if (value == values.end()) {
      return Error{fmt::format(
          "`{}` in `{}` stands for nothing; use %h (host), %r (rank), %p (process), %j (job) or %%",
          pattern.substr(i - 1, 2), pattern)};
    }
    path += value->second;
  }
  return fs::path(path);
}

}  // namespace

std::string job_name() {
  const char* launch = std::getenv("PMIX_NAMESPACE");
  const std::string job = job_id();
  if (job == "0" || job == "none") return launch != nullptr ? launch : "";  // torchrun's default is "none".
  const char* step = std::getenv("SLURM_STEP_ID");
  return step != nullptr ? job + "." + step : job;
}

Result<fs::path> expand_pattern(std::string_view pattern) { return expand(pattern, true); }

fs::path expand_path(const std::string& pattern) {
  fs::path path = *expand(pattern, false);
  std::error_code ignored;
  if (path != pattern) fs::create_directories(path.parent_path(), ignored);
  return path;
}

}  // namespace gpudiag
