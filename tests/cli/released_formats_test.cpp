// What a released version wrote opens whole in every later one. The samples are never edited.
#include "support/known_results.h"

namespace gpudiag::test {
namespace {

constexpr const char* kReport = TESTS_DIR "/fixtures/v1/report.json";

TEST(Version1, report_opens_whole) {
  const Ran ran = gpudiag({"explain", kReport, "--json"});
  EXPECT_EQ(ran.report().verdict.status, Status::pass);
  EXPECT_EQ(ran.out, read(kReport));
}

TEST(Version1, evidence_gives_the_findings_of_its_day) {
  const Report then = must(parse_report(read(kReport)));
  const Report now = gpudiag({"explain", TESTS_DIR "/fixtures/v1/evidence", "--json"}).report();
  EXPECT_EQ(now.verdict.status, Status::pass);
  EXPECT_THAT(now.evidence.value().missing, IsEmpty());
  ASSERT_EQ(now.cases.size(), 4U);
  for (const CaseResult& result : now.cases) {
    const Finding& before = case_in(then, result.name).findings.at(0);
    EXPECT_EQ(result.findings.at(0).code, before.code);
    EXPECT_EQ(result.findings.at(0).kernel.value().launch, before.kernel.value().launch);
    EXPECT_EQ(result.findings.at(0).kernel.value().launched_from, before.kernel.value().launched_from);
  }
}

}  // namespace
}  // namespace gpudiag::test
