// Runs programs under `gpudiag exec`.
#pragma once

#include "base/installation.h"
#include "support/command.h"
#include "support/schema.h"

namespace gpudiag::test {

using Words = std::vector<std::string>;

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The stand-ins' program at `built`, unless tests/arm/run.sh has put its build for Arm in its place.
inline std::string stand_in_program(const char* built) {
  const char* other = std::getenv("GPUDIAG_TEST_PROGRAM");
  return other != nullptr ? other : built;
}

struct Execution : Ran {
  Report saved;

  [[nodiscard]] const Finding& root() const {
    if (saved.findings.empty()) throw std::runtime_error("there is no finding after:\n" + err);
    return saved.findings[0];
  }
  [[nodiscard]] const Kernel& kernel() const { return root().kernel.value(); }
};

// The evidence goes under `folder`/evidence, and stays for as long as `folder` does.
inline Execution exec_in(const fs::path& folder, const Words& options, const Words& command,
                         EnvironmentChanges environment = {}) {
  const fs::path output = folder / "report.json";
  const Ran ran = gpudiag(
      Words{"exec", "--output", output, "--evidence", folder / "evidence"} + options + Words{"--"} + command,
      std::move(environment));
  return {ran, Ran{.out = read(output)}.report()};
}

// The text of each line of a stack, so that a test can find its comment there.
inline Words texts_of(const Stack& stack) {
  Words texts;
  for (const SourceFrame& frame : stack) texts.push_back(frame.text);
  return texts;
}

inline auto has_line(const std::string& comment) {
  return testing::ResultOf(texts_of, Contains(EndsWith(comment)));
}

}  // namespace gpudiag::test
