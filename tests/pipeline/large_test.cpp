// Large inputs give whole answers. benchmarks/scale.py measures their time and memory.
#include <fmt/format.h>

#include "support/folder.h"

namespace gpudiag::test {
namespace {

using Large = InAFolder;

constexpr int kRanks = 600;

std::string failure_of(int rank) {
  return fmt::format(
      "{0}: step.cu:{1}: void step(): block: [0,0,0], thread: [0,0,0] Assertion `x < {0}` failed.\n", rank,
      rank + 1);
}

TEST_F(Large, job_keeps_the_failure_of_each_rank_and_shows_a_few) {
  for (int rank = 0; rank < kRanks; ++rank) put(fmt::format("rank{}.log", rank), failure_of(rank));
  const Report report = must(explain({.input = path()}));
  EXPECT_EQ(report.findings.size(), kRanks);
  EXPECT_LT(render(report, Format::text).size(), 20'000U);
}

TEST_F(Large, log_leads_with_its_first_error_and_counts_all_the_others) {
  std::string log;
  for (int rank = kRanks - 1; rank >= 0; --rank) log += failure_of(rank);
  const Report report = must(explain({.input = put("job.log", log)}));
  EXPECT_EQ(report.findings.at(0).rank, kRanks - 1);
  std::uint64_t lines = 0;
  for (const Finding& finding : report.findings) {
    lines += finding.log.value().count;
    EXPECT_EQ(testing::Value(finding.notes, Contains(HasSubstr("others like it"))), finding.log->count > 1);
  }
  EXPECT_EQ(lines, kRanks);
}

TEST_F(Large, fleet_s_report_is_read_again) {
  const fs::path check = fixture("v1/check/report.json");
  EXPECT_EQ(gpudiag({"explain", check, "--expect-hosts=a-node-with-a-long-name-[000001-450000]", "-o",
                     path("fleet.json")})
                .status,
            3);
  EXPECT_GT(fs::file_size(path("fleet.json")), 40'000'000U);
  const Ran again = gpudiag({"explain", path("fleet.json")});
  EXPECT_EQ(again.status, 3) << again.err;
  EXPECT_THAT(again.out, HasSubstr("450,000 unknown"));
}

}  // namespace
}  // namespace gpudiag::test
