// Hangs of several ranks, end to end: gpudiag's plugin under a stand-in for NCCL, and real stacks.
#include <fmt/format.h>

#include "exec/stand_in.h"

namespace gpudiag::test {
namespace {

class Ranks : public StandIn {
 protected:
  // The launcher ends the others when one fails. `wait` gives 127 where several had ended together.
  static std::string job(const std::string& scenario, int version = 5, int ranks = 3,
                         const std::string& wrapper = "") {
    return fmt::format(R"(export WORLD_SIZE={0}; mkdir $F/met
for ((r = 0; r < {0}; ++r)); do RANK=$r {1} python3 -B {2}/stand_ins/nccl.py $F/met {3} {4} & done
trap 'kill $(jobs -p); wait; exit 1' TERM
for _ in $(jobs -p); do wait -n || (($? == 127)) || {{ sleep 0.3; kill $(jobs -p); wait; exit 1; }}; done)",
                       ranks, wrapper, TESTS_DIR, version, scenario);
  }

  Execution stalled(const std::string& scenario, int version = 5, int ranks = 3) {
    return exec({"--stall-after", "1500ms"}, {"bash", "-c", job(scenario, version, ranks)});
  }

  Execution left_alone(const std::string& scenario, const Words& options = {}) {
    return exec(options, {"bash", "-c", job(scenario)});
  }
};

auto names_rank(int rank, const std::string& code, const std::string& comment) {
  return testing::AllOf(testing::Field(&Finding::rank, rank), testing::Field(&Finding::code, code),
                        testing::Field(&Finding::source, has_line(comment)));
}

class RanksOfNccl : public Ranks, public testing::WithParamInterface<int> {};

TEST_P(RanksOfNccl, name_the_rank_that_is_asleep_and_its_line) {
  const Execution ran = stalled("asleep", GetParam());
  EXPECT_EQ(ran.status, 124);
  EXPECT_THAT(ran.root(), names_rank(1, "collective-timeout", "# asleep")) << ran.err;
  EXPECT_THAT(ran.root().notes, Contains(HasSubstr("rank 1 was in `time.sleep` at ")));
  EXPECT_THAT(
      ran.root().notes,
      Contains(HasSubstr("ranks 0,2 waited in an all-reduce of 1,024 float32 values (collective 4 of")));
  EXPECT_EQ(gpudiag({"explain", "--json", folder() / "evidence"}).report().verdict.summary,
            ran.saved.verdict.summary);
}

TEST_P(RanksOfNccl, name_the_rank_that_called_another_kind) {
  const Execution ran = stalled("kind", GetParam());
  EXPECT_EQ(ran.root().message, "rank 1 called a broadcast where ranks 0,2 called an all-reduce") << ran.err;
  EXPECT_EQ(ran.saved.verdict.blame, Blame::application);
}

INSTANTIATE_TEST_SUITE_P(Interface, RanksOfNccl, testing::Range(1, 6));

TEST_F(Ranks, name_a_wrong_size_and_call_a_tie_one) {
  const Execution ran = stalled("size");
  EXPECT_EQ(ran.root().rank, 1);
  EXPECT_THAT(ran.root().message,
              HasSubstr("of 100 float32 values where ranks 0,2 called an all-reduce of 1,024"));
  fs::remove_all(folder() / "met");
  const Execution tie = stalled("size", 5, 2);
  EXPECT_FALSE(tie.root().rank);
  EXPECT_THAT(tie.root().notes, Contains(HasSubstr("it is a tie")));
}

TEST_F(Ranks, count_those_that_have_already_ended_well) {
  const Execution left = stalled("leaves");
  EXPECT_EQ(left.root().rank, 1) << left.err;
  EXPECT_THAT(left.root().help, Contains(HasSubstr("why that rank ended")));
  fs::remove_all(folder() / "met");
  const Execution unlike = stalled("kind-that-ends");
  EXPECT_EQ(unlike.root().message, "rank 1 called a broadcast where ranks 0,2 called an all-reduce");
}

TEST_F(Ranks, name_a_send_with_no_receive) {
  const Execution ran = stalled("send");
  EXPECT_EQ(ran.root().rank, 1) << ran.err;
  EXPECT_THAT(ran.root().message, HasSubstr("a send of 16 float32 values to rank 0"));
}

TEST_F(Ranks, name_a_receive_that_is_shorter_than_its_send) {
  EXPECT_EQ(stalled("short-receive").root().cause, "different-counts");
}

TEST_F(Ranks, show_a_cycle_across_two_communicators) {
  const Execution ran = stalled("cycle");
  EXPECT_EQ(ran.root().cause, "cycle") << ran.err;
  EXPECT_EQ(ran.root().rank, 1);
}

TEST_F(Ranks, follow_a_wait_across_communicators_to_the_rank_that_waits_for_nobody) {
  EXPECT_THAT(stalled("chain", 5, 4).root(), names_rank(2, "collective-timeout", "# chain"));
}

TEST_F(Ranks, blame_the_gpu_work_that_holds_a_queued_call_back) {
  const Execution ran = stalled("held");
  EXPECT_EQ(ran.root().cause, "held-back") << ran.err;
  EXPECT_EQ(ran.root().rank, 1);
}

TEST_F(Ranks, give_the_callers_where_a_mismatch_is_on_one_line) {
  const Execution ran = stalled("extra");
  EXPECT_THAT(ran.root().notes, Contains(testing::ContainsRegex("^rank 1 called .*, from .*nccl.py")))
      << ran.err;
  EXPECT_THAT(ran.root().help.at(0), HasSubstr("a call that only some ranks make"));
}

TEST_F(Ranks, point_to_the_network_when_all_came) {
  const Execution ran = stalled("network");
  EXPECT_EQ(ran.root().cause, "all-came") << ran.err;
  EXPECT_FALSE(ran.root().rank);
  EXPECT_THAT(ran.root().notes, Contains(HasSubstr("pass the passive checks")));
}

TEST_F(Ranks, leave_a_graphs_calls_out_and_ask_for_no_event_that_would_slow_it) {
  const Execution ran = stalled("graph");
  EXPECT_THAT(ran.out, HasSubstr("captured with 1536"));
  EXPECT_THAT(ran.root(), names_rank(1, "collective-timeout", "# asleep"));
}

// NCCL would never give the event, and would wait for it as the communicator is destroyed. Rank 0 captures no
// call, which only NCCL 2.28 and later say.
TEST_F(Ranks, ask_for_no_kernels_event_once_a_graph_may_hold_a_call) {
  const std::string newer = stalled("graph").out;
  EXPECT_THAT(newer, HasSubstr("rank 0 follows kernels: True"));
  EXPECT_THAT(newer, HasSubstr("rank 1 follows kernels: False"));
  fs::remove_all(folder() / "met");
  const Execution older = stalled("graph", 4);
  EXPECT_THAT(older.out, HasSubstr("rank 0 follows kernels: False"));
  EXPECT_THAT(older.root(), names_rank(1, "collective-timeout", "# asleep")) << older.err;
}

TEST_F(Ranks, name_a_rank_that_died) {
  const Execution ran = left_alone("dead");
  EXPECT_EQ(ran.root().code, "program-failed") << ran.err;
  EXPECT_EQ(ran.root().rank, 1);
  EXPECT_THAT(ran.root().notes, Contains(HasSubstr("had last launched work at ")));
  EXPECT_THAT(ran.root().knock_on.at(0).summary, HasSubstr("waiting in an all-reduce"));
}

TEST_F(Ranks, name_a_rank_that_came_only_after_the_watchdog_had_given_up) {
  const Execution ran = left_alone("late");
  EXPECT_THAT(ran.root(), names_rank(1, "collective-timeout", "# asleep")) << ran.err;
  EXPECT_EQ(ran.saved.verdict.status, Status::fail);
}

TEST_F(Ranks, name_the_line_of_a_late_rank_that_then_ended_well) {
  const Execution ran = left_alone("late-to-the-last");
  EXPECT_THAT(ran.root(), names_rank(1, "collective-timeout", "# asleep")) << ran.err;
  EXPECT_THAT(ran.root().help, Not(Contains(HasSubstr("why that rank ended"))));
}

TEST_F(Ranks, name_the_absent_rank_without_the_watchdogs_words) {
  EXPECT_THAT(left_alone("absent", {"--no-scan-output"}).root(),
              names_rank(1, "collective-timeout", "# asleep"));
}

TEST_F(Ranks, are_shown_while_they_hang_and_when_the_scheduler_ends_them) {
  write(folder() / "job.sh", job("asleep"));
  const Ran ran = shell(R"($G exec -q --evidence $F/ev -o $F/end.json -- bash $F/job.sh &
until test -e $F/met/10.4-*.0; do sleep 0.1; done; sleep 2.7; $G explain --json $F/ev; kill -0 $! && kill $!; wait)");
  for (const Report& report : {ran.report(), Ran{.out = read(folder() / "end.json")}.report()}) {
    EXPECT_THAT(report.findings.at(0), names_rank(1, "collective-timeout", "# asleep"));
    EXPECT_EQ(report.verdict.status, Status::unknown);  // It may only be slow.
  }
}

TEST_F(Ranks, that_wait_in_no_collective_are_shown_by_their_stacks_while_they_hang) {
  write(folder() / "job.sh", job("apart"));
  const Ran ran = shell(R"($G exec -q --evidence $F/ev -- bash $F/job.sh &
for _ in $(seq 60); do sleep 1; $G explain --json $F/ev > $F/now; grep -q odd-rank $F/now && break; done
cat $F/now; kill $!; wait)");
  EXPECT_THAT(ran.report().findings.at(0), names_rank(1, "job-stalled", "# apart"));
  EXPECT_EQ(ran.report().verdict.status, Status::unknown);
}

TEST_F(Ranks, under_a_launcher_are_joined_from_their_evidence_or_their_reports) {
  set("SLURM_JOB_ID", "7");
  shell(job("kind", 5, 3, "$G exec -q --stall-after 1500ms --evidence $F/ev -o $F/out/%r.json --"));
  for (const char* input : {"ev", "out"}) {
    const Report report = gpudiag({"explain", "--json", folder() / input}).report();
    ASSERT_EQ(report.findings.size(), 1U) << input;
    EXPECT_EQ(report.findings[0].code, "collective-mismatch");
    EXPECT_EQ(report.findings[0].rank, 1);
  }
}

TEST_F(Ranks, that_are_only_uneven_raise_nothing) {
  const Execution ran = left_alone("healthy", {"--stall-after", "5s", "--hang-after", "5s"});
  EXPECT_EQ(ran.status, 0) << ran.err;
  EXPECT_EQ(ran.saved.verdict.status, Status::pass);
}

TEST_F(Ranks, leave_the_sites_own_plugin_in_place) {
  const std::string ask =
      R"(python3 -c 'import ctypes as c; g = c.CDLL(None).getenv; g.restype = c.c_char_p; print(g(b"NCCL_PROFILER_PLUGIN"))')";
  EXPECT_THAT(run_script(ask).out, HasSubstr("libgpudiag-nccl.so"));
  EXPECT_EQ(run_script("NCCL_PROFILER_PLUGIN=theirs " + ask).out, "b'theirs'\n");
  fs::copy_file(fs::path(kStandIns) / "libinterposer.so", folder() / "libnccl-profiler.so");
  EXPECT_EQ(run_script("LD_LIBRARY_PATH=$F:$LD_LIBRARY_PATH " + ask).out, "None\n");
}

TEST_F(Ranks, without_collectives_are_told_apart_by_their_native_stacks) {
  const Execution ran = exec({"--stall-after", "1s"}, {"bash", "-c", R"(export WORLD_SIZE=3
RANK=0 $P start pause & RANK=1 $P start sleep=60000 & RANK=2 $P pause & wait)"});
  EXPECT_EQ(ran.status, 124);
  EXPECT_EQ(ran.root().code, "job-stalled");
  EXPECT_EQ(ran.root().rank, 1) << ran.err;
  EXPECT_THAT(ran.root().message, HasSubstr("in `usleep` at "));
  EXPECT_EQ(ran.root().ranks.at(1).ranks, "0,2");
}

TEST_F(Ranks, do_not_notice_that_their_stacks_are_taken) {
  const Execution ran = run_script(
      "export WORLD_SIZE=2; RANK=1 $P start sleep=300 return=3 & RANK=0 $P start epoll=2000 return=4");
  EXPECT_EQ(ran.out, "0\n");
  EXPECT_THAT(render_json(ran.saved), HasSubstr("epoll_wait"));
}

TEST_F(Ranks, a_program_at_work_has_not_stalled) {
  EXPECT_EQ(
      run("start good sleep=600 good sleep=600 good sleep=600 good", {"--stall-after", "1500ms"}).status, 0);
}

// GPUDIAG_TEST_PYTHONS names more interpreters.
TEST_F(Ranks, have_their_python_frames_read_from_outside) {
  write(folder() / "größe.py",
        "import time\n\n\ndef load(n):\n    total = (n +\n             len(str(n)))\n    "
        "time.sleep(total)\n\n\nload(60)\n");
  const char* more = std::getenv("GPUDIAG_TEST_PYTHONS");
  std::istringstream pythons("python3 " + std::string(more != nullptr ? more : ""));
  for (std::string python; pythons >> python;) {
    const Execution ran = exec({"--stall-after", "700ms"}, {python, folder() / "größe.py"});
    EXPECT_THAT(ran.root().message,
                EndsWith(fmt::format("in `time.sleep` at {}/größe.py:7", folder().string())))
        << python;
    EXPECT_EQ(ran.root().source.at(1).line, 10U);
  }
}

}  // namespace
}  // namespace gpudiag::test
