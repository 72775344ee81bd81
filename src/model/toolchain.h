// The case `compiler-crash`: does each GPU compiler of this node cope with a pattern that once crashed one?
#pragma once

#include <filesystem>

#include "knowledge/case_table.h"
#include "model/log_evidence.h"

namespace gpudiag {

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

inline std::filesystem::path trial_folder(std::size_t index) {
  return std::filesystem::path(kToolchainCase) / std::to_string(index + 1);
}

// What a compiler printed or, if it built the program, what that did.
struct TrialOutput {
  std::string start;
  LogEvidence errors;
};

}  // namespace gpudiag
