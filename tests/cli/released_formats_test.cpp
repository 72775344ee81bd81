// What a released version wrote opens whole in every later one. The samples are never edited.
#include <fmt/format.h>

#include "base/enum_names.h"
#include "model/capture_folder.h"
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

// Of the case bad-index, on an H200.
TEST(Version1, capture_opens_whole) {
  const fs::path folder = TESTS_DIR "/fixtures/v1/capture";
  const LaunchCapture capture = must(read_capture(folder));
  EXPECT_EQ(capture.grid, (Dim3{157, 1, 1}));
  EXPECT_EQ(capture.arrays.size(), 3U);
  EXPECT_EQ(must(check_capture(folder, capture)).value().value.value().element, 1234U);
}

// Real evidence of `exec` on tests/gpu/guest.cu.
Finding exec_sample(const std::string& name) {
  const fs::path folder = fs::path(TESTS_DIR) / "fixtures/v1/exec" / name;
  EXPECT_EQ(gpudiag({"explain", folder / "report.json", "--json"}).out, read(folder / "report.json"));
  const Report now = gpudiag({"explain", folder, "--json"}).report();
  EXPECT_THAT(now.evidence.value().missing, IsEmpty());
  EXPECT_EQ(now.verdict.blame, Blame::application);
  return now.findings.at(0);
}

TEST(Version1, evidence_of_exec_sets_the_address_against_the_allocations) {
  const Finding overrun = exec_sample("overrun");
  EXPECT_EQ(overrun.cause, "overrun");
  EXPECT_EQ(overrun.thread.value().index, (Dim3{63, 0, 0}));
  EXPECT_EQ(overrun.access.value().address.value().value, overrun.allocation.value().address.value + 160000);
  EXPECT_EQ(exec_sample("host-pointer").cause, "host-pointer");
  EXPECT_THAT(exec_sample("ordered-free").allocation.value().freed_at.at(0).text, EndsWith("// frees"));
}

TEST(Version1, evidence_of_exec_keeps_its_candidates_and_its_ranks) {
  EXPECT_EQ(exec_sample("graph-trace").candidates.size(), 2U);
  const Finding ranks = exec_sample("ranks");
  EXPECT_EQ(ranks.rank, 2);
  EXPECT_EQ(ranks.knock_on.size(), 3U);
}

std::vector<std::string> headlines_of(const Report& report) {
  std::vector<std::string> headlines;
  headlines.reserve(report.findings.size());
  for (const Finding& finding : report.findings)
    headlines.push_back(fmt::format("{} {} {}: {}", finding.code, name_of(finding.blame),
                                    name_of(finding.confidence), finding.message));
  return headlines;
}

TEST(Version1, evidence_of_each_exec_gives_the_findings_that_its_report_has) {
  std::vector<fs::path> folders = files_in(TESTS_DIR "/fixtures/v1/exec");
  folders.emplace_back(TESTS_DIR "/fixtures/v1/build");
  for (const fs::path& folder : folders) {
    const Report then = must(parse_report(read(folder / "report.json")));
    Report now = gpudiag({"explain", folder, "--json"}).report();
    if (folder.filename() == "ranks") {  // Its address, and so its cause, could not be worked out then.
      EXPECT_EQ(now.findings.at(0).cause, "wild-index");
      now.findings[0].message = then.findings.at(0).message;
    }
    EXPECT_EQ(headlines_of(now), headlines_of(then)) << folder;
    EXPECT_EQ(now.verdict.status, then.verdict.status) << folder;
  }
}

TEST(Version1, check_opens_whole_and_its_evidence_gives_the_results_of_its_day) {
  const fs::path folder = fs::path(TESTS_DIR) / "fixtures/v1/check";
  const Ran then = gpudiag({"explain", folder / "report.json", "--json"});
  EXPECT_EQ(then.out, read(folder / "report.json"));
  EXPECT_EQ(gpudiag({"explain", folder, "--json"}).report().verdict.summary, then.report().verdict.summary);
}

TEST(Version1, fleet_report_and_bundle_open_whole) {
  const std::string fleet = TESTS_DIR "/fixtures/v1/fleet.json";
  const std::string bundle = TESTS_DIR "/fixtures/v1/bundle.tar.gz";
  EXPECT_EQ(gpudiag({"explain", fleet, "--json"}).out, read(fleet));
  EXPECT_EQ(gpudiag({"explain", bundle, "--json"}).out,
            run_command({"/usr/bin/env", "tar", "-xOzf", bundle, "gpudiag-bundle/report.json"}).out);
}

TEST(Version1, evidence_of_a_build_and_of_a_compiler_s_trial_name_the_stage) {
  EXPECT_EQ(gpudiag({"explain", TESTS_DIR "/fixtures/v1/build", "--json"})
                .report()
                .findings.at(0)
                .compiler.value()
                .stage,
            "f951");
  EXPECT_EQ(gpudiag({"explain", TESTS_DIR "/fixtures/v1/compiler", "--json"})
                .report()
                .findings.at(0)
                .compiler.value()
                .stage,
            "f951");
}

// These were recorded from the stand-ins for NCCL and for PyTorch's pool.
TEST(Version2, recordings_keep_their_collectives_and_their_tensors) {
  const Finding hang = gpudiag({"explain", TESTS_DIR "/fixtures/v2/ranks", "--json"}).report().findings.at(0);
  EXPECT_EQ(hang.message, "rank 1 never came to an all-reduce that ranks 0,2 waited in");
  EXPECT_EQ(hang.source.at(0).line, 124U);
  const Finding full =
      gpudiag({"explain", TESTS_DIR "/fixtures/v2/memory", "--json"}).report().findings.at(0);
  EXPECT_EQ(full.cause, "pile-up");
  EXPECT_EQ(full.memory.value().holders.at(0).blocks, 141U);
}

TEST(Version2, reports_of_ranks_and_of_a_full_gpu_open_whole) {
  for (const char* name : {"ranks/0", "ranks/1", "memory"}) {
    const fs::path report = fs::path(TESTS_DIR) / "fixtures/v2" / name / "report.json";
    EXPECT_EQ(gpudiag({"explain", report, "--json"}).out, read(report));
  }
}

}  // namespace
}  // namespace gpudiag::test
