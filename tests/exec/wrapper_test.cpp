// `exec` as a wrapper: what passes through it, and what it changes when asked to.
#include "exec/stand_in.h"

namespace gpudiag::test {
namespace {

using Exec = StandIn;

TEST_F(Exec, of_a_clean_run_says_nothing_and_leaves_nothing) {
  const Execution ran = run_script(R"($P start good=7 wait; echo "$GPUDIAG_RECORD_DIR")");
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.err, "");
  EXPECT_EQ(ran.saved.verdict.status, Status::pass);
  EXPECT_EQ(ran.saved.program.value().launches, 7U);
  EXPECT_FALSE(ran.saved.node);
  EXPECT_FALSE(is_there(folder() / "evidence"));
  EXPECT_FALSE(is_there(ran.out.substr(0, ran.out.size() - 1)));
}

TEST_F(Exec, on_a_terminal_says_what_was_watched_and_keeps_the_terminal) {
  const Ran ran =
      shell(R"(script -qec "$G exec sh -c 'test -t 0 -a -t 1 -a -t 2 && $P start good=2'" /dev/null)");
  EXPECT_EQ(ran.out,
            "gpudiag: watched 2 launches of 1 process in dump mode: no GPU failure was recorded; results "
            "were not checked\r\n");
}

TEST_F(Exec, passes_streams_other_files_and_arguments_through) {
  const Ran ran = shell(
      R"(echo in | $G exec sh -c 'cat; echo err >&2; echo three >&3; printf "<%s>" "$@"' sh '' '[a,b]' -- --json %% 3>&1)");
  EXPECT_EQ(ran.out, "in\nthree\n<><[a,b]><--><--json><%%>");
  EXPECT_EQ(ran.err, "err\n");
}

TEST_F(Exec, passes_the_status_through_and_finds_nothing_in_it) {
  const Execution ran = run("start good exit=7");
  EXPECT_EQ(ran.status, 7);
  EXPECT_THAT(ran.saved.findings, IsEmpty());
  EXPECT_EQ(ran.saved.verdict.status, Status::unknown);
  EXPECT_THAT(ran.err, HasSubstr("exited with status 7; no GPU failure was recorded"));
  EXPECT_EQ(run("raise=9").status, 137);
}

TEST_F(Exec, exits_as_timeout_does_when_it_cannot_run_the_program) {
  EXPECT_EQ(exec({}, {"no-such-program"}).status, 127);
  EXPECT_EQ(exec({}, {folder() / "dump"}).status, 126);
  const std::map<Words, std::string> refusals = {
      {{}, "no program"},
      {{"--gaurd", "true"}, "did you mean `--guard`"},
      {{"--mode", "fast", "true"}, "--mode"},
      {{"--hang-after", "soon", "true"}, "not a time"},
      {{"--guard-align", "3", "true"}, "power of two"},
      {{"-o", "%x", "true"}, "stands for nothing"},
      {{"-o", "/proc/no/report.json", "true"}, "cannot write"},
      {{"--evidence", "/proc/no", "echo", "ran"}, "cannot keep evidence"}};
  for (const auto& [words, message] : refusals) {
    const Ran ran = gpudiag(Words{"exec"} + words);
    EXPECT_EQ(ran.status, 125) << message;
    EXPECT_THAT(ran.err, HasSubstr(message));
    EXPECT_EQ(ran.out, "");
  }
}

TEST_F(Exec, relays_signals_and_leaves_the_programs_own_settings) {
  const Ran ran = shell(R"(
      $G exec sh -c 'trap "echo usr1; touch $F/heard" USR1; trap "exit 42" TERM; touch $F/ready; while :; do sleep 0.05; done' &
      await() { until test -e $1; do sleep 0.02; done; }
      await $F/ready; kill -USR1 $!; await $F/heard; kill -TERM $!; wait $!)");
  EXPECT_EQ(ran.out, "usr1\n");
  EXPECT_EQ(ran.status, 42);
  const std::string show = "grep -E '^Sig(Blk|Ign)' /proc/self/status";
  EXPECT_EQ(shell("trap '' HUP; $G exec " + show).out, shell("trap '' HUP; " + show).out);
}

TEST_F(Exec, does_not_repeat_a_signal_that_the_whole_group_was_sent) {
  write(folder() / "count.py", R"(import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN])
print(flush=True)
signal.sigwait([signal.SIGRTMIN])
print("again" if signal.sigtimedwait([signal.SIGRTMIN], 0.5) else "once"))");
  const Ran ran = shell(R"(mkfifo $F/out; setsid $G exec /usr/bin/python3 $F/count.py > $F/out &
      { read; sleep 0.2; kill -RTMIN -- -$!; cat; } < $F/out)");
  EXPECT_EQ(ran.out, "once\n");
}

TEST_F(Exec, says_when_a_process_outlives_the_program) {
  const Execution ran = run_script("mkfifo $F/out; $P start say sleep=2000 > $F/out & read line < $F/out");
  EXPECT_EQ(ran.saved.verdict.status, Status::warn);
  EXPECT_THAT(ran.err, HasSubstr("still ran"));
}

TEST_F(Exec, holds_a_signal_back_while_a_dump_is_written) {
  set("STAND_IN_DUMP_MS", "1000");
  const Ran ran = shell(R"($G exec --evidence $F/kept $P start fault wait &
      until ls $F/kept/*/incoming/*.core; do sleep 0.02; done; kill -TERM $!; wait $!)");
  EXPECT_EQ(ran.status, 134);
}

TEST_F(Exec, does_not_make_a_program_believe_that_a_driver_is_loaded) {
  EXPECT_EQ(
      exec({}, {"/usr/bin/python3", "-c", "import ctypes; print(hasattr(ctypes.CDLL(None), 'cuInit'))"}).out,
      "False\n");
}

TEST_F(Exec, works_from_a_folder_whose_name_ld_preload_cannot_hold) {
  const Ran ran = shell(R"(mkdir -p "$F/a b:c/bin"; cd "$F/a b:c"; cp $G bin; ln -s ${G%/*}/../lib* .
      bin/gpudiag exec --json --evidence "$F/50%% %%p" $P start fault wait 2>&1)");
  EXPECT_EQ(ran.report().findings.at(0).kernel.value().launch, 1U);
}

TEST_F(Exec, goes_on_and_says_so_when_the_recorder_has_no_room) {
  const Execution ran = run_script("ulimit -f 2000; $P start good say=5");
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.out, "5\n");
  EXPECT_EQ(ran.saved.verdict.status, Status::warn);
  EXPECT_THAT(ran.err, HasSubstr("could not reserve its file"));
  EXPECT_EQ(run_script("ulimit -f 2000; $P start fault wait").root().source.at(0).line, 16U);
}

TEST_F(Exec, keeps_evidence_elsewhere_when_tmpdir_cannot_take_it) {
  const Ran ran = shell("TMPDIR=/proc/none $G exec --json -- $P start say=5 fault wait 2> $F/report");
  EXPECT_EQ(ran.out, "5\n");
  const Report report = Ran{.out = read(folder() / "report")}.report();
  EXPECT_EQ(report.findings.at(0).source.at(0).line, 16U);
  fs::remove_all(report.evidence.value().folder);
}

TEST_F(Exec, in_a_container_reaps_orphans_and_leaves_room_in_shared_memory) {
  const std::string enter = "unshare --user --map-root-user --pid --fork --mount-proc ";
  if (shell(enter + "mount -t tmpfs none /dev/shm").status != 0)
    GTEST_SKIP() << "namespaces are not allowed here";
  write(folder() / "job",
        R"sh((true &); for i in $(seq 20); do $P start good say=1 sleep=3000 >> $F/started & done
      until [ "$(cat $F/started | wc -l)" = 20 ]; do sleep 0.1; done
      has_room=$(($(du -sm /dev/shm | cut -f1) <= 32))
      for try in $(seq 20); do  # Any process is a zombie for a moment as it ends.
        zombies=$(grep -ls '^State:.Z' /proc/[0-9]*/status | wc -l); [ $zombies = 0 ] && break; sleep 0.1
      done
      echo $zombies $has_room; wait)sh");
  EXPECT_EQ(shell(enter + "sh -c 'mount -t tmpfs -o size=64m none /dev/shm; exec $G exec -- sh $F/job'").out,
            "0 1\n");
}

TEST_F(Exec, stops_reading_a_long_output_when_it_is_asked_to_end) {
  const Ran ran =
      shell(R"($G exec --output $F/report -- sh -c 'truncate -s 2T $F/out; touch $F/ended' > $F/out &
      until [ -e $F/ended ]; do sleep 0.1; done; sleep 0.5; kill -TERM $!; wait $!; rm $F/out)");
  EXPECT_THAT(read(folder() / "report"), HasSubstr("gpudiag was asked to end")) << ran.err;
}

TEST_F(Exec, that_is_killed_leaves_what_explain_needs) {
  const Ran ran = shell(R"(mkfifo $F/out
      $G exec --evidence $F/kept sh -c 'echo $GPUDIAG_RECORD_DIR; exec $P start good say=1 sleep=500 fault wait' > $F/out &
      { read live; read; kill -KILL $!; cat; } < $F/out
      $G explain --json $F/kept; rm -r "$live")");
  const Finding finding = ran.report().findings.at(0);
  EXPECT_EQ(finding.source.at(0).line, 16U);
  EXPECT_THAT(finding.kernel.value().launched_from, has_line("// guilty"));
}

TEST_F(Exec, chooses_trace_mode_under_mps_and_says_so) {
  write(folder() / "control", "");
  const Execution ran = run_script("echo ${CUDA_ENABLE_COREDUMP_ON_EXCEPTION-off} $CUDA_INJECTION64_PATH");
  EXPECT_EQ(ran.out, "off " + installation::recorder().string() + "\n");
  EXPECT_EQ(ran.saved.program.value().mode, Mode::trace);
  EXPECT_THAT(ran.err, HasSubstr("MPS"));
}

TEST_F(Exec, guard_ends_each_block_at_an_unmapped_page_and_unmaps_it_when_freed) {
  EXPECT_EQ(run("start block=1024 block=1000", {"--guard"}).out, "1024 at 0, then 0\n1024 at 0, then 0\n");
  EXPECT_EQ(run("start block=1000", {"--guard-align", "4"}).out, "1000 at 24, then 0\n");
}

TEST_F(Exec, guard_leaves_to_the_driver_what_it_cannot_place_and_says_so) {
  set("STAND_IN_CREATE_ERROR", "801");
  const Execution ran = run("start good wait", {"--guard"});
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.err, HasSubstr("the guards of some allocations"));
}

TEST_F(Exec, raises_the_printf_fifo_and_never_lowers_it) {
  EXPECT_EQ(run("start fifo set-fifo=1024 fifo set-fifo=99999999 fifo", {"--printf-fifo", "64M"}).out,
            "67108864\n67108864\n99999999\n");
  EXPECT_THAT(run("start", {"--printf-fifo", "64G"}).err, HasSubstr("the larger printf FIFO"));
}

TEST_F(Exec, reports_a_flush_that_is_as_long_as_the_printf_fifo) {
  const Execution ran = run("start set-fifo=1048576 print=10368");
  EXPECT_EQ(ran.root().code, "printf-overflow");
  EXPECT_THAT(ran.root().notes, Contains(HasSubstr("4,096 lines")));
  EXPECT_THAT(run("start set-fifo=1048576 print=4095 print=1 print=2048 print=2048").saved.findings,
              IsEmpty());
  EXPECT_THAT(run("start set-fifo=1048576 print=10368", {"--printf-fifo", "4M"}).saved.findings, IsEmpty());
}

TEST(Preload, exports_only_what_it_hooks_and_needs_only_glibc) {
  const Ran symbols = run_command(
      {"/usr/bin/env", "nm", "-D", "--defined-only", "--format=just-symbols", installation::preload()});
  for (std::string_view rest = symbols.out; !rest.empty();)
    EXPECT_THAT(std::string(take_line(rest)),
                testing::MatchesRegex(
                    "cu[A-Z].*|dlopen|dlsym|_exit|fclose|fflush|v?fprintf|getenv|__asan_default_options|"
                    "_ZN3c10.*report.*ToProfiler.*|gpudiag_listener|gpudiag_pool_switched"));
  EXPECT_THAT(run_command({"/usr/bin/env", "ldd", installation::preload()}).out,
              Not(testing::ContainsRegex("libstdc|libgcc|libcu")));
}

}  // namespace
}  // namespace gpudiag::test
