// A process that lives through its dump. The stand-in then lets its GPU go on, as the real driver does.
#include "exec/stand_in.h"

namespace gpudiag::test {
namespace {

class ExecSurvival : public StandIn {
 protected:
  ExecSurvival() { set("STAND_IN_CUDA", "13000"); }

  Execution survive(const std::string& words, const Words& options = {}) {
    return run(words, Words{"--on-fault", "error"} + options);
  }
};

TEST_F(ExecSurvival, gives_the_program_its_error_and_still_has_the_dump) {
  const Execution ran = survive("start good fault errors errors return=75");
  EXPECT_EQ(ran.out, "700 700\n700 700\n");
  EXPECT_EQ(ran.root().source.at(0).line, 16U);
  EXPECT_THAT(ran.kernel().launched_from, has_line("// guilty"));
  EXPECT_THAT(ran.root().notes, Not(Contains(HasSubstr("aborted"))));
}

TEST_F(ExecSurvival, gives_the_first_faults_error_and_not_that_of_its_own) {
  for (const auto& [dump, errors] : {std::pair("nested-assert", "710 710\n"),
                                     {"h200-misaligned", "716 716\n"},
                                     {"divergent-trap", "719 719\n"},
                                     {"h200-last-store", "700 700\n"}}) {
    use_dump(dump);
    EXPECT_EQ(survive("start fault errors").out, errors) << dump;
  }
}

TEST_F(ExecSurvival, ends_by_sigabrt_after_its_handlers_unless_it_is_to_keep_its_status) {
  const Execution ran = survive("handler start fault errors return=75");
  EXPECT_EQ(ran.out, "700 700\nhandled\n");
  EXPECT_EQ(ran.saved.program.value().outcome.value().signal, SIGABRT);
  EXPECT_EQ(run_script("$P start fault wait exit=0; echo $?", {"--on-fault", "error"}).out, "134\n");
  EXPECT_EQ(survive("start fault errors return=75", {"--preserve-status"}).status, 75);
  const Execution succeeded = survive("start fault errors", {"--preserve-status"});
  EXPECT_EQ(succeeded.status, 0);
  EXPECT_EQ(succeeded.saved.verdict.status, Status::fail);
}

TEST_F(ExecSurvival, leaves_a_healthy_program_and_the_environment_of_its_children_alone) {
  const Execution ran = survive("start good errors flags return=3");
  EXPECT_EQ(ran.status, 3);
  EXPECT_THAT(ran.out, HasSubstr("skip_global_memory"));
  EXPECT_THAT(ran.out, Not(HasSubstr("skip_abort")));
}

TEST_F(ExecSurvival, needs_neither_gpudiag_nor_a_place_for_the_dump) {
  const Ran ran = shell(
      R"($G exec --on-fault error --evidence $F/kept sh -c 'rm -r $GPUDIAG_RECORD_DIR $F/kept; kill -KILL $PPID
      $P start fault errors; echo $?' | cat)");
  EXPECT_EQ(ran.out, "700 700\n134\n");
}

TEST_F(ExecSurvival, aborts_where_it_is_not_safe_and_says_why) {
  const auto expect_abort = [](const Execution& ran, const std::string& why) {
    EXPECT_EQ(ran.out, "") << why;
    EXPECT_EQ(ran.status, 134);
    EXPECT_EQ(ran.root().source.at(0).line, 16U);
    EXPECT_THAT(ran.saved.evidence.value().missing,
                Not(Contains(testing::Field(&Gap::what, HasSubstr("dump")))));
    EXPECT_THAT(ran.root().notes, Contains(HasSubstr(why)));
    EXPECT_THAT(ran.root().help, Contains(HasSubstr("--mode trace")));
  };
  expect_abort(survive("start nccl fault wait say=1"), "NCCL");
  expect_abort(survive("nccl start fault wait say=1"), "NCCL");
  set("STAND_IN_CONTEXT_LIVES", "1");
  expect_abort(survive("start fault wait say=1"), "could not be ended");
  set("STAND_IN_CRASHES", "1");
  expect_abort(survive("start fault wait say=1"), "the driver crashed");
  set("STAND_IN_CUDA", "13010");
  expect_abort(survive("start fault wait say=1"), "only on driver 580");
}

TEST_F(ExecSurvival, is_the_default) { EXPECT_EQ(run("start fault errors").out, "700 700\n"); }

TEST_F(ExecSurvival, lets_no_wait_succeed_before_a_dump_that_begins_late) {
  set("STAND_IN_LATE_DUMP", "1");
  use_dump("h200-last-store");
  const Execution ran = survive("start fault errors");
  EXPECT_EQ(ran.out, "700 700\n");
  EXPECT_EQ(ran.root().code, "illegal-address");
  const Execution aborted = run("start fault wait say=1", {"--on-fault", "abort"});
  EXPECT_EQ(aborted.out, "");
  EXPECT_EQ(aborted.status, 134);
}

TEST_F(ExecSurvival, aborts_when_asked_and_after_the_dump_of_a_hang) {
  EXPECT_EQ(run("start fault wait say=1", {"--on-fault", "abort"}).out, "");
  use_dump("h200-hang");
  const Execution ran = survive("start spin wait", {"--hang-after", "200ms"});
  EXPECT_EQ(ran.status, 124);
  EXPECT_THAT(ran.root().places, Not(IsEmpty()));
}

TEST_F(ExecSurvival, never_reports_the_xid_of_its_own_fault) {
  set("STAND_IN_XID", "31");
  EXPECT_THAT(survive("start sleep=200 fault wait sleep=300").saved.xids, IsEmpty());
}

TEST_F(ExecSurvival, reports_once_and_does_not_read_that_report_as_the_programs) {
  const Ran ran = shell(
      "$G exec --on-fault error --output $F/report.json -- $P start fault wait sleep=6000 > $F/log 2>&1; "
      "grep -c '^help' "
      "$F/log");
  EXPECT_EQ(ran.out, "1\n");
  const Report report = Ran{.out = read(folder() / "report.json")}.report();
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_FALSE(report.findings[0].log);
}

TEST_F(ExecSurvival, quietly_gives_one_line_though_the_program_lives_on) {
  const Ran ran =
      shell("$G exec -q --on-fault error -- $P start fault wait sleep=6000 2>&1 | grep -c bad_load");
  EXPECT_EQ(ran.out, "1\n");
}

}  // namespace
}  // namespace gpudiag::test
