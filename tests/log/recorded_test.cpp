// A log beside a recording that says only that a kernel failed.
#include "diagnose/pipeline.h"
#include "knowledge/cuda_errors.h"
#include "support/logs.h"

namespace gpudiag::test {
namespace {

Finding failure_of(int rank) {
  return {.code = code::kLaunchFailure,
          .message = "a kernel failed",
          .rank = rank,
          .candidates = {{.name = "fill"}, {.name = "gather"}}};
}

LogEvent cause(code::Code code, std::set<int> ranks = {}) {
  return {.role = Role::cause,
          .code = code,
          .blame = Blame::application,
          .message = "as the log says",
          .facts = {.file = "gather.cu", .line = 21},
          .quote = {.file = "out", .line = 1},
          .ranks = std::move(ranks)};
}

Report with_log(const std::vector<Finding>& recorded, const LogEvent& logged) {
  const LogEvent returned{
      .role = Role::symptom, .code = code::kLaunchFailure, .error = 719, .quote = {.file = "out", .line = 9}};
  const Report earlier{.verdict = {.status = Status::fail}, .findings = recorded};
  return diagnose({.logs = {{.events = {logged, returned}}}, .reports = {{"report.json", earlier}}});
}

TEST(RecordedFailure, takes_its_cause_from_the_log_and_keeps_its_launches) {
  for (const code::Code code : {code::kDeviceAssert, code::kIllegalAddress}) {
    const Report report = with_log({failure_of(0)}, cause(code));
    ASSERT_EQ(report.findings.size(), 1U);
    const Finding& root = report.findings[0];
    EXPECT_EQ(root.code, code.name);
    EXPECT_EQ(root.source.at(0).line, 21U);
    EXPECT_EQ(root.candidates.size(), 2U);
    EXPECT_EQ(root.knock_on_errors.at(0).line, 9U);
    EXPECT_THAT(report.verdict.summary, HasSubstr("as the log says"));
  }
}

TEST(RecordedFailure, of_an_assert_takes_its_condition_and_its_advice_from_the_log) {
  const Finding dumped{.code = code::kDeviceAssert, .help = {std::string(find_cuda_error(710)->help)}};
  LogEvent logged = cause(code::kDeviceAssert);
  logged.facts.condition = "srcIndex < srcSelectDimSize";
  const Finding finding = with_log({dumped}, logged).findings.at(0);
  EXPECT_EQ(finding.assertion, logged.facts.condition);
  EXPECT_THAT(finding.help.at(0), HasSubstr("embedding's rows"));
}

TEST(RecordedFailure, stays_apart_from_a_cause_that_may_lie_in_another_process) {
  EXPECT_EQ(with_log({failure_of(0)}, cause(code::kDeviceAssert, {1})).findings.size(), 2U);
  EXPECT_EQ(with_log({failure_of(0), failure_of(1)}, cause(code::kDeviceAssert)).findings.size(), 3U);
}

}  // namespace
}  // namespace gpudiag::test
