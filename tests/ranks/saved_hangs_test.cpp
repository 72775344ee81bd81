// Hangs, from what PyTorch leaves without `exec`. The fixtures are of three real ranks, under NCCL or gloo.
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

TEST(SavedHang, keeps_the_logs_of_two_jobs_apart) {
  const Report report =
      gpudiag({"explain", "--json", collectives("absent.log"), collectives("mismatch.log")}).report();
  EXPECT_EQ(report.findings.size(), 2U);
  EXPECT_THAT(report.findings.at(0).log.value().file, testing::EndsWith("absent.log"));
  EXPECT_EQ(report.findings.at(0).cause, "never-came");
  EXPECT_EQ(report.findings.at(1).cause, "different-kinds");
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
  EXPECT_EQ(report.findings.at(0).message, "rank 2 never received what rank 1 waited to send");
  const Words sent = {"1 0 send_0->1 scheduled", "1 0 coalesced completed"};
  EXPECT_EQ(of_json_dumps({{}, sent, {"1 0 recv_1<-0 scheduled", sent[1]}}).verdict.status, Status::pass);
}

TEST(SavedHang, tells_gloos_finished_calls_from_those_that_timed_out) {
  EXPECT_EQ(explained(collectives("gloo-healthy")).verdict.status, Status::pass);
  EXPECT_EQ(explained(collectives("gloo-late")).verdict.summary,
            "rank 1 never came to an all-reduce that ranks 0,2 waited in");
}

TEST(SavedHang, is_not_ruled_out_by_dumps_that_are_empty_or_too_few) {
  const Report off = explained(collectives("gloo-off"));
  EXPECT_EQ(off.verdict.status, Status::unknown);
  EXPECT_THAT(off.verdict.summary, HasSubstr("TORCH_FR_BUFFER_SIZE"));
  const Report one = explained(collectives("flight-absent/trace_rank_1"));
  EXPECT_EQ(one.verdict.status, Status::unknown);
  EXPECT_THAT(one.verdict.summary, HasSubstr("none of ranks 0,2"));
}

// Each is the members of one rank's dump, in a job of three.
Report of_dumps(const Words& ranks, const std::string& name = "rank_{}.json") {
  const ScratchFolder folder = scratch();
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    write(folder.path() / fmt::format(fmt::runtime(name), rank),
          R"({"pg_config":{"0":{"ranks":"[0, 1, 2]"}},)" + ranks[rank] + "}");
  }
  return explained(folder.path());
}

std::string counts(int enqueued, int completed) {
  return fmt::format(
      R"("pg_status":{{"0":{{"last_enqueued_collective":"{}","last_completed_collective":"{}"}}}})", enqueued,
      completed);
}

// Its second all-reduce has that state, or is not there.
std::string entries(const std::string& state, int day = 1, const std::string& number = "collective_seq_id") {
  const auto entry = [&](int which, const std::string& its_state) {
    return fmt::format(
        R"({{"pg_id":0,"{}":{},"profiling_name":"nccl:all_reduce","state":"{}","time_created_ns":{}}})",
        number, which, its_state, day * 86'400'000'000'000 + which);
  };
  return R"("entries":[)" + entry(1, "completed") + (state.empty() ? "" : "," + entry(2, state)) + "]";
}

TEST(SavedHang, goes_by_a_groups_counts_where_its_entries_are_gone) {
  EXPECT_EQ(of_dumps({counts(4, 3), counts(3, 3), counts(4, 3)}).findings.at(0).rank, 1);
  EXPECT_EQ(of_dumps({counts(4, 4), counts(4, 4), counts(4, 4)}).verdict.status, Status::pass);
  const Report in_the_act = of_dumps({entries("scheduled"), counts(2, 2), entries("completed")});
  EXPECT_EQ(in_the_act.verdict.status, Status::unknown);
  EXPECT_THAT(in_the_act.verdict.summary,
              HasSubstr("rank 0 had not finished an all-reduce that ranks 1-2 had"));
}

TEST(SavedHang, is_read_from_the_dumps_of_pytorch_2_2) {
  const std::string waits = entries("scheduled", 1, "seq_id");
  EXPECT_EQ(of_dumps({waits, waits, entries("", 1, "seq_id")}).findings.at(0).rank, 2);
}

TEST(SavedHang, sets_the_dump_of_an_earlier_run_aside) {
  const Report report = of_dumps({entries("scheduled", 2), entries("completed", 1), entries("scheduled", 2)});
  EXPECT_THAT(report.verdict.summary, HasSubstr("nothing is known of rank 1"));
  EXPECT_THAT(own_words(report), HasSubstr("left from an earlier run"));
}

TEST(SavedHang, takes_a_dumps_rank_from_before_its_hosts_name) {
  const Words ranks = {entries("scheduled"), entries(""), entries("scheduled")};
  EXPECT_EQ(of_dumps(ranks, "rank{}_node07.json").findings.at(0).rank, 1);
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
