// Hangs, from what PyTorch and NCCL leave without `exec`. The fixtures are of three real ranks.
#include <fmt/format.h>

#include <random>

#include "read/flight/pickle.h"
#include "support/logs.h"

namespace gpudiag::test {
namespace {

fs::path collectives(const std::string& name) { return TESTS_DIR "/fixtures/collectives/" + name; }

Report explained(const fs::path& input) { return gpudiag({"explain", "--json", input}).report(); }

TEST(SavedHang, names_the_absent_rank_and_the_line_that_the_others_wait_at) {
  for (const char* input : {"absent.log", "flight-absent"}) {
    const Report report = explained(collectives(input));
    EXPECT_THAT(answer_of(report), ElementsAre("collective-timeout", "undetermined", "1")) << input;
    EXPECT_THAT(own_words(report),
                HasSubstr("(collective 4 of `default_pg`) at /home/user/project/train_step.py:13"));
    EXPECT_EQ(report.findings.size(), 1U);
  }
}

TEST(SavedHang, names_the_rank_that_called_another_kind_with_both_lines) {
  for (const char* input : {"mismatch.log", "flight-mismatch"}) {
    const Report report = explained(collectives(input));
    EXPECT_THAT(answer_of(report), ElementsAre("collective-mismatch", "application", "1")) << input;
    EXPECT_THAT(own_words(report),
                testing::AllOf(HasSubstr("train_step.py:12"), HasSubstr("train_step.py:13")));
    EXPECT_THAT(render(report, Format::html),
                testing::AllOf(HasSubstr("<th>collective 4</th>"), HasSubstr("broadcast of 100")));
  }
}

TEST(SavedHang, is_the_same_from_a_log_as_people_save_it) {
  std::string log;
  const std::string plain = read(collectives("mismatch.log"));
  for (const std::string_view line : words::split(plain, '\n'))
    log += fmt::format("2026-12-26T11:05:36.0123456Z \x1b[31m{}\x1b[0m\r\n\r\n", line);
  EXPECT_THAT(explain_text(log).findings.at(0).notes,
              explained(collectives("mismatch.log")).findings.at(0).notes);
}

TEST(SavedHang, takes_a_missing_or_cut_off_dump_for_evidence) {
  const ScratchFolder folder = scratch();
  fs::copy(collectives("flight-absent"), folder.path());
  const std::string whole = read(folder.path() / "trace_rank_1");
  for (const std::size_t length : {0U, 3U, 40U, 700U}) {
    fs::remove(folder.path() / "trace_rank_1");
    write(folder.path() / "trace_rank_1", whole.substr(0, length));
    const Report report = explained(folder.path());
    EXPECT_THAT(answer_of(report), ElementsAre("collective-timeout", "undetermined", "1")) << length;
    EXPECT_THAT(report.findings[0].message, HasSubstr("nothing is known of rank 1"));
  }
  fs::remove(folder.path() / "trace_rank_1");
  EXPECT_EQ(explained(folder.path()).findings.at(0).rank, 1);
  fs::remove(folder.path() / "trace_rank_2");
  EXPECT_FALSE(explained(folder.path()).findings.at(0).rank);
}

TEST(SavedHang, keeps_the_dumps_of_two_jobs_apart) {
  const Report report =
      gpudiag({"explain", "--json", collectives("flight-absent"), collectives("flight-mismatch")}).report();
  ASSERT_EQ(report.findings.size(), 2U);
  EXPECT_EQ(report.findings[1].code, "collective-mismatch");
}

TEST(SavedHang, is_read_from_an_archive) {
  const ScratchFolder folder = scratch();
  run_command({"/usr/bin/env", "tar", "-czf", folder.path() / "dumps.tgz", "-C",
               collectives("flight-mismatch"), "."});
  EXPECT_EQ(explained(folder.path() / "dumps.tgz").findings.at(0).rank, 1);
}

// Each entry is "GROUP NUMBER NAME STATE". Group 0 has three ranks, and group 1 has ranks 1 and 2.
Report of_json_dumps(const std::vector<Words>& ranks) {
  const ScratchFolder folder = scratch();
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    Words entries;
    for (const std::string& entry : ranks[rank]) {
      const std::vector<std::string_view> part = words::split(entry, ' ');
      entries.push_back(fmt::format(
          R"({{"process_group":["{}","undefined"],"collective_seq_id":{},"profiling_name":"nccl:{}","state":"{}","time_created_ns":{},"input_sizes":[[2,8]],"input_dtypes":["Half"]}})",
          part[0], part[1], part[2], part[3], 1'000'000 + entries.size()));
    }
    write(
        folder.path() / fmt::format("rank{}.json", rank),
        fmt::format(
            R"({{"entries":[{}],"pg_config":{{"0":{{"ranks":"[0, 1, 2]"}},"1":{{"ranks":"[1, 2]"}}}},"version":"2.4"}})",
            fmt::join(entries, ",")));
  }
  return explained(folder.path());
}

TEST(SavedHang, passes_dumps_in_which_all_has_ended) {
  const Words well = {"0 1 all_reduce completed", "0 2 broadcast completed"};
  EXPECT_EQ(of_json_dumps({well, well, well}).verdict.status, Status::pass);
}

TEST(SavedHang, follows_a_wait_into_another_group) {
  const Report report = of_json_dumps(
      {{"0 1 all_reduce scheduled"}, {"1 1 all_gather scheduled", "0 1 all_reduce scheduled"}, {}});
  EXPECT_EQ(report.findings.at(0).rank, 2);
}

TEST(SavedHang, shows_a_cycle_and_a_collective_that_all_came_to) {
  const Words first = {"0 1 all_reduce scheduled"};
  EXPECT_EQ(
      of_json_dumps({first, {"1 1 all_reduce scheduled", first[0]}, {first[0], "1 1 all_reduce scheduled"}})
          .findings.at(0)
          .cause,
      "cycle");
  EXPECT_EQ(of_json_dumps({first, first, first}).findings.at(0).cause, "all-came");
}

TEST(SavedHang, names_a_sends_peer_by_its_rank_in_the_job) {
  const Report report = of_json_dumps({{}, {"1 0 send_0->1 scheduled"}, {}});
  EXPECT_EQ(report.findings.at(0).message, "rank 2 never came to a send that rank 1 waited in");
  const Words sent = {"1 0 send_0->1 scheduled", "1 0 coalesced completed"};
  EXPECT_EQ(of_json_dumps({{}, sent, {"1 0 recv_1<-0 scheduled", sent[1]}}).verdict.status, Status::pass);
}

std::string timeout_line(int rank, int in_group, const std::string& kind) {
  return fmt::format(
      "[rank{}]:[E ProcessGroupNCCL.cpp:563] [Rank {}] Watchdog caught collective operation timeout: "
      "WorkNCCL(SeqNum=9, OpType={}, NumelIn=8, "
      "NumelOut=8, Timeout(ms)=600000) ran for 600010 milliseconds before timing out.\n",
      rank, in_group, kind);
}

TEST(SavedHang, does_not_compare_the_calls_of_different_groups) {
  const Report report = explain_text(timeout_line(0, 0, "ALLREDUCE") + timeout_line(1, 1, "ALLREDUCE") +
                                     timeout_line(2, 0, "_ALLGATHER_BASE"));
  EXPECT_THAT(answer_of(report), ElementsAre("collective-timeout", "undetermined", "-"));
}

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

TEST(SavedHang, believes_ras_on_a_lagging_rank_only_when_it_says_so_twice) {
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

TEST(SavedHang, takes_a_dead_rank_from_ras) {
  const Report report = explain_text(std::string(kRasHead) + R"(DEAD
  1 job process is considered dead (unreachable via the RAS network)
  Process 77 on node 192.0.2.9 managing GPU 2

#0-0 (00ab) INCOMPLETE
  Missing communicator data from 1 rank
  The missing rank: 2
)");
  EXPECT_EQ(report.verdict.summary, "rank 2 (process 77 on 192.0.2.9) is dead, and the others wait for it");
}

TEST(Pickle, that_names_a_function_is_refused) {
  EXPECT_THAT(why_not(read_pickle("\x80\x02"
                                  "cos\nsystem\nX\x02")),
              HasSubstr("more than data"));
}

TEST(Pickle, that_holds_itself_is_read_without_a_copy) {
  using namespace std::string_view_literals;
  const DataTree tree = must(read_pickle("\x80\x02]q\0h\0a."sv));
  EXPECT_EQ(Data(tree).at(0).at(0).at(0).size(), 1U);
}

TEST(Pickle, cut_or_changed_anywhere_gives_a_tree_or_a_reason) {
  const std::string whole = read(collectives("flight-absent/trace_rank_0"));
  for (std::size_t length = 0; length < whole.size(); ++length)
    EXPECT_EQ(why_not(read_pickle(whole.substr(0, length))), "it is cut off");
  std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp): seeded on purpose.
  for (int round = 0; round < 2000; ++round) {
    std::string changed = whole;
    changed[random() % changed.size()] = static_cast<char>(random());
    const Result<DataTree> tree = read_pickle(changed);
    EXPECT_TRUE(tree ? tree->root < tree->objects.size() : !tree.error().message.empty());
  }
}

}  // namespace
}  // namespace gpudiag::test
