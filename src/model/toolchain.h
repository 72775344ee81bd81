// The case `compiler-crash`: does each GPU compiler of this node cope with a pattern that once crashed one?
#pragma once

#include "base/files.h"
#include "collect/child/spawn.h"
#include "gpudiag/commands.h"

namespace gpudiag {

inline constexpr std::string_view kToolchainCase = "compiler-crash";
inline constexpr std::string_view kToolchainSummary =
    "mirrored module arrays, built with each GPU compiler here; not part of `all`";

// What one compiler did. Its folder has the source, and these files.
struct CompilerTrial {
  static constexpr std::string_view kBuildOutput = "build-stdout.txt";
  static constexpr std::string_view kBuildErrors = "build-stderr.txt";

  Compiler compiler;
  Outcome build;
  std::optional<Outcome> run;
};

struct ToolchainTrials {
  std::vector<CompilerTrial> trials;
  std::vector<std::string> passed_over;  // Why each compiler that was looked for was not tried.
};

inline fs::path trial_folder(std::size_t index) {
  return fs::path(kToolchainCase) / std::to_string(index + 1);
}

// Refuses a `--compiler` that is not there.
Result<> check_compilers(const RunOptions& options);

// `gpu` is null where none can be used, and `environment` then hides any that there is.
Result<ToolchainTrials> try_compilers(const RunOptions& options, const Gpu* gpu,
                                      const EnvironmentChanges& environment, const fs::path& folder);

struct ToolchainJudgement {
  CaseResult result;
  std::vector<Finding> problems;
};

ToolchainJudgement judge_toolchain(const fs::path& folder, const ToolchainTrials& toolchain);

}  // namespace gpudiag
