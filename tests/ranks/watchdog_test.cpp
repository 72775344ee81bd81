// Hangs, from the lines of PyTorch's watchdog alone.
#include <fmt/format.h>

#include "support/logs.h"

namespace gpudiag::test {
namespace {

std::string timeout_line(int rank, int in_group, const std::string& kind, int number = 9, int count = 8) {
  return fmt::format(
      "[rank{}]:[E ProcessGroupNCCL.cpp:563] [Rank {}] Watchdog caught collective operation timeout: "
      "WorkNCCL(SeqNum={}, OpType={}, NumelIn={}, "
      "NumelOut=8, Timeout(ms)=600000) ran for 600010 milliseconds before timing out.\n",
      rank, in_group, number, kind, count);
}

TEST(Watchdog, does_not_compare_the_calls_of_different_groups) {
  const Report report = explain_text(timeout_line(0, 0, "ALLREDUCE") + timeout_line(1, 1, "ALLREDUCE") +
                                     timeout_line(2, 0, "_ALLGATHER_BASE"));
  EXPECT_THAT(answer_of(report), ElementsAre("collective-timeout", "undetermined", "-"));
}

TEST(Watchdog, does_not_take_groups_that_share_a_number_for_one) {
  std::string log;
  for (int rank = 0; rank < 6; ++rank) {
    log += timeout_line(rank, rank % 2, "ALLREDUCE", 9, rank < 4 ? 500 : 900);
    log += fmt::format(
        "[rank{}]:[E ProcessGroupNCCL.cpp:1537] [PG 2 Rank {}] Timeout at NCCL work: 9, last enqueued "
        "NCCL work: 9, last completed NCCL work: 8.\n",
        rank, rank % 2);
  }
  EXPECT_THAT(answer_of(explain_text(log)), ElementsAre("collective-timeout", "undetermined", "-"));
}

TEST(Watchdog, judges_the_last_of_torchruns_attempts) {
  const std::string banner =
      "W0131 04:05:06.007000 823 torch/distributed/run.py:851] Setting OMP_NUM_THREADS environment variable "
      "for "
      "each process to be 1 in default\n";
  const std::string even = timeout_line(0, 0, "ALLREDUCE") + timeout_line(2, 2, "ALLREDUCE");
  const Report report = explain_text(banner + even + timeout_line(1, 1, "BROADCAST") + banner + even);
  EXPECT_THAT(report.verdict.summary, testing::EndsWith("the log shows no such wait of rank 1"));
}

TEST(Watchdog, lists_the_calls_where_all_timed_out_in_different_ones) {
  const Report report = explain_text(timeout_line(0, 0, "ALLREDUCE") + timeout_line(1, 1, "RECV") +
                                     timeout_line(2, 2, "ALLREDUCE"));
  EXPECT_THAT(report.findings.at(0).notes, Contains(HasSubstr("rank 1 waited in a receive of 8 values")));
}

TEST(Watchdog, names_a_silent_rank_and_does_not_blame_it) {
  const Report report = explain_text(timeout_line(0, 0, "ALLREDUCE") + timeout_line(1, 1, "ALLREDUCE") +
                                     timeout_line(3, 3, "ALLREDUCE"));
  EXPECT_THAT(answer_of(report), ElementsAre("collective-timeout", "undetermined", "-"));
  EXPECT_THAT(report.verdict.summary, testing::EndsWith("the log shows no such wait of rank 2"));
}

TEST(Watchdog, names_the_rank_that_is_stuck_in_what_the_others_finished) {
  std::string first = timeout_line(0, 0, "ALLREDUCE");
  first.pop_back();  // Two ranks wrote at once.
  const Report report =
      explain_text(first + timeout_line(1, 1, "ALLREDUCE", 8) + timeout_line(2, 2, "ALLREDUCE"));
  EXPECT_EQ(report.findings.at(0).rank, 1);
  EXPECT_THAT(report.verdict.summary, HasSubstr("had not finished an all-reduce that ranks 0,2 had"));
}

}  // namespace
}  // namespace gpudiag::test
