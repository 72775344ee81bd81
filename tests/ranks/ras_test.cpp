// Hangs, from the answers of NCCL's RAS service.
#include <fmt/format.h>

#include "support/logs.h"

namespace gpudiag::test {
namespace {

constexpr std::string_view kRasHead = R"(Job summary
===========

  Nodes  Processes         GPUs  Processes     GPUs
(total)   per node  per process    (total)  (total)
      1          4            1          4        4

Communicators... (0.00s)
=============

)";

std::string ras_counts(const std::string& kind, int most, int odd) {
  return fmt::format(
      "  Communicator ranks have different {} operation counts\n  3 ranks have launched up to operation {}\n"
      "  Rank 2 has launched up to operation {} -- GPU 2 managed by process 77 on node 192.0.2.9\n\n",
      kind, most, odd);
}

TEST(Ras, believes_ras_on_a_lagging_rank_only_when_it_says_so_twice) {
  const auto answer = [](int count) {
    return std::string(kRasHead) + "#0-0 (00ab) MISMATCH\n" + ras_counts("AllReduce", count, count - 1);
  };
  EXPECT_EQ(explain_text(answer(50)).verdict.status, Status::unknown);
  const Report twice = explain_text(answer(50) + answer(50));
  EXPECT_EQ(twice.verdict.status, Status::fail);
  EXPECT_EQ(twice.findings.at(0).rank, 2);
  EXPECT_EQ(twice.findings.at(0).host, "192.0.2.9");
  EXPECT_EQ(explain_text(answer(50) + answer(90)).verdict.status, Status::pass);
  EXPECT_EQ(explain_text(answer(50) + ras_counts("Broadcast", 1, 2)).findings.at(0).code,
            "collective-mismatch");
}

TEST(Ras, takes_a_dead_rank_from_ras) {
  const Report report = explain_text(std::string(kRasHead) + R"(DEAD
  1 job process is considered dead (unreachable via the RAS network)
  Process 77 on node 192.0.2.9 managing GPU 2

#0-0 (00ab) INCOMPLETE
  Missing communicator data from 1 rank
  The missing rank: 2
)");
  EXPECT_EQ(report.verdict.summary, "rank 2 (process 77 on 192.0.2.9) is dead, and the others wait for it");
}

TEST(Ras, fails_a_job_with_more_dead_processes_than_it_lists) {
  const Report report =
      explain_text(std::string(kRasHead) +
                   "DEAD\n  16 job processes are considered dead (unreachable via the RAS network)\n");
  EXPECT_EQ(report.verdict.summary, "16 of the job's processes are dead or do not answer");
}

TEST(Ras, puts_a_ranks_own_error_before_those_of_its_peers) {
  const Report report = explain_text(std::string(kRasHead) + R"(#0-0 (00ab) ERROR
  Asynchronous errors on 4 ranks
  3 ranks reported Remote process error
  Rank 0 -- GPU 0 managed by process 75 on node 192.0.2.9
  Rank 2 reported System error -- GPU 2 managed by process 77 on node 192.0.2.9
)");
  EXPECT_THAT(answer_of(report), ElementsAre("communication-error", "undetermined", "2"));
}

TEST(Ras, names_a_rank_that_stays_in_another_state) {
  const std::string answer = std::string(kRasHead) + R"(#0-0 (00ab) MISMATCH
  Communicator ranks have different status
  3 ranks have status RUNNING
  Rank 2 has status INIT -- GPU 2 managed by process 77 on node 192.0.2.9
)";
  EXPECT_EQ(explain_text(answer).verdict.status, Status::unknown);
  EXPECT_THAT(explain_text(answer + answer).verdict.summary,
              HasSubstr("rank 2 (process 77 on 192.0.2.9) had not finished joining"));
}

// Of one communicator with three ranks.
std::string ras_json(const std::vector<int>& launched, const std::string& missing = "") {
  Words ranks;
  for (const int count : launched) {
    ranks.push_back(fmt::format(
        R"({{"rank": {0}, "host": "192.0.2.9", "pid": 7{0}, "status": {{"init_state": 0, "async_error": 0}},)"
        R"( "collective_counts": {{"Broadcast": 0, "AllReduce": {1}}}}})",
        ranks.size(), count));
  }
  return fmt::format(R"({{
  "nccl_version": "2.28.9",
  "communicators_count": 1,
  "communicators": [{{"hash": "0xab", "size": 3, "ranks": [{}], "missing_ranks": [{}]}}]
}}
)",
                     fmt::join(ranks, ","), missing);
}

TEST(Ras, is_read_as_json_too) {
  EXPECT_EQ(explain_text(ras_json({5, 5, 5})).verdict.status, Status::pass);
  const std::string behind = "$ ncclras -f json\n" + ras_json({5, 4, 5});
  EXPECT_EQ(explain_text(behind).verdict.status, Status::unknown);
  EXPECT_THAT(answer_of(explain_text(behind + behind)),
              ElementsAre("collective-timeout", "undetermined", "1"));
  const std::string without_its_comma = R"({"rank": 2, "host": "192.0.2.9", "pid": 72, "nvml_dev": 2
      "status": {"unresponsive": true, "considered_dead": true}})";
  EXPECT_EQ(explain_text(ras_json({5, 5}, without_its_comma)).verdict.summary,
            "rank 2 (process 72 on 192.0.2.9) is dead, and the others wait for it");
}

TEST(Ras, json_that_is_cut_off_or_of_another_form_is_no_pass) {
  const ScratchFolder folder = scratch();
  for (const std::string& text : {ras_json({5, 5, 5}).substr(0, 200), ras_json({5, 5}, "7")}) {
    write(folder.path() / "ras.json", text);
    const Ran ran = gpudiag({"explain", folder.path() / "ras.json"});
    EXPECT_EQ(ran.status, 2);
    EXPECT_THAT(ran.err, HasSubstr("JSON of `ncclras`"));
  }
}

}  // namespace
}  // namespace gpudiag::test
