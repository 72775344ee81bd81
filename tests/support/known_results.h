// What `run all` must say, whether it is live or a replay. The numbers are the users' own.
#pragma once

#include "support/command.h"

namespace gpudiag::test {

inline const CaseResult& case_in(const Report& report, const std::string& name) {
  const auto found = std::ranges::find(report.cases, name, &CaseResult::name);
  if (found == report.cases.end()) throw std::runtime_error("no case " + name);
  return *found;
}

inline const Finding& expect_launch(const Report& report, const std::string& name,
                                    const std::string& launch_text, std::uint64_t number) {
  const Finding& finding = case_in(report, name).findings.at(0);
  const Kernel& kernel = finding.kernel.value();
  EXPECT_EQ(kernel.launch, number) << name;
  EXPECT_LT(kernel.launch, kernel.launch_count) << name;
  EXPECT_THAT(kernel.launched_from.at(0).text, HasSubstr(launch_text));
  return finding;
}

inline void expect_known_results(const Report& report) {
  EXPECT_EQ(report.verdict.status, Status::pass) << render_text(report, {});
  EXPECT_THAT(report.findings, IsEmpty());

  const Finding& saxpy = expect_launch(report, "missing-interface", "saxpy<<<", 4);
  EXPECT_EQ(saxpy.surfaced_at.value().bytes, 160000U);
  EXPECT_EQ(saxpy.kernel.value().arguments.at(2).value, "2");
  EXPECT_THAT(case_in(report, "missing-interface").steps.back().output, ElementsAre("max error in y: 0"));

  EXPECT_EQ(expect_launch(report, "coef-table", "newton_temperature<<<", 3).surfaced_at.value().bytes, 800U);

  const LostLines& lines = expect_launch(report, "printf-overflow", "print_indices<<<", 2).lines.value();
  EXPECT_EQ(lines.arrived, 4096U);
  EXPECT_EQ(lines.lost, 6272U);
  EXPECT_EQ(lines.enough_bytes, 2654208U);
  EXPECT_GE(lines.default_lines, 4096U);

  const Mismatch& mismatch = expect_launch(report, "offset-copy", "copy_planes<<<", 3).mismatch.value();
  EXPECT_EQ(mismatch.shift_bytes, 32400);
  EXPECT_EQ(mismatch.beyond_buffer, 8100U);
  EXPECT_THAT(case_in(report, "offset-copy").steps.back().output,
              Contains("B(1,1,2) = 0.5, B(1,1,1500) = 6.6666666e-04"));

  // What the dump adds: each case's cause, and a part of its guilty line.
  const std::map<std::string, std::pair<std::string, std::string>> dumped = {
      {"missing-interface", {"floats-as-pointer", "->base[i]"}},
      {"coef-table", {"overrun", "table[(range"}},
      {"bad-index", {"wild-index", "table[index[i]]"}},
      {"offset-overflow", {"offset-overflow", "image[offset]"}},
      {"use-after-free", {"use-after-free", "weights[i]"}},
      {"unchecked-allocation", {"failed-allocation", "values[i]"}},
      {"misaligned-vector", {"misaligned-pointer", "float4"}},
      {"device-assert", {"", "assert("}},
      {"shared-overrun", {"shared-overrun", "tile["}},
      {"stack-overflow", {"stack-overflow", "find_root"}}};
  for (const auto& [name, answer] : dumped) {
    const Finding& finding = case_in(report, name).findings.at(0);
    EXPECT_EQ(finding.cause, answer.first);
    EXPECT_THAT(finding.source.at(0).text, HasSubstr(answer.second));
    EXPECT_TRUE(finding.thread.value().index) << name;
  }
  EXPECT_EQ(case_in(report, "bad-index").findings.at(0).thread.value().index, (Dim3{210, 0, 0}));
}

}  // namespace gpudiag::test
