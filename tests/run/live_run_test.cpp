// `gpudiag run` from end to end, on a stand-in driver, with scripts for cases that hand over real recordings.
#include "base/installation.h"
#include "support/command.h"

namespace gpudiag::test {
namespace {

constexpr const char* kCase = "missing-interface";

class LiveRun : public testing::Test {
 protected:
  LiveRun() { play("$1"); }

  // The case becomes a script that leaves what `variant` of `from` left on a real GPU, after `before`.
  void play(const std::string& variant, const std::string& from = kCase, const std::string& before = "") {
    const std::string folder = installation::data() / "replay" / from;
    sandbox.replace_case(kCase, before + "\nvariant=" + variant + "\n" + R"(
      test "$1" = fixed && variant=fixed
      if test -n "$CUDA_COREDUMP_FILE" && test $variant = faulty; then
        test -n "$NO_DUMP" && exit 1
        xz -dc ')" + folder + R"('/../${DUMP_OF-missing-interface}/dump/dump.core.xz > "$CUDA_COREDUMP_FILE"
        kill -ABRT $$
      fi
      cp ')" + folder + R"('/$variant/recording.bin "$GPUDIAG_RECORD_DIR/$$.1.ring"
      echo "$GPUDIAG_RECORD_DIR" >> ')" +
                                    log() + R"('
      test $variant = faulty && exit 1
      printf '{"version":1,"kind":"values","name":"y","type":"int8","extents":[2]}\nab%s' ${VALUES-ab} \
        > "$GPUDIAG_CHECK_DIR/1.check")");
  }

  Ran run(std::vector<std::string> arguments = {}, EnvironmentChanges environment = {}) {
    arguments.insert(arguments.begin(), {sandbox.program(), "run", kCase, "--json"});
    environment.insert(
        {{"LD_LIBRARY_PATH", TESTS_BUILD_DIR "/stand_ins"}, {"CUDA_VISIBLE_DEVICES", std::nullopt}});
    return run_command(arguments, environment);
  }

  [[nodiscard]] std::string log() const { return sandbox.path() / "log"; }

  static Finding problem(const Ran& ran, int status) {
    EXPECT_EQ(ran.status, status) << ran.out << ran.err;
    return ran.report().findings.at(0);
  }

  Sandbox sandbox;
};

TEST_F(LiveRun, passes_with_its_faults_under_the_case_and_none_at_the_top) {
  const Ran ran = run();
  EXPECT_EQ(ran.status, 0) << ran.out;
  const Report report = ran.report();
  EXPECT_EQ(report.verdict.blame, Blame::none);
  EXPECT_THAT(report.findings, IsEmpty());
  EXPECT_FALSE(report.replay);
  EXPECT_EQ(report.cases.at(0).findings.at(0).code, "illegal-address");
  EXPECT_THAT(ran.err, HasSubstr("Xids"));
  EXPECT_EQ(std::ranges::count(ran.err, '\n'), 1);
}

TEST_F(LiveRun, fails_when_the_faulty_variant_does_not_fail) {
  play("fixed");
  const Finding finding = problem(run(), 1);
  EXPECT_EQ(finding.code, "case-failed");
  EXPECT_EQ(finding.step, "faulty");
  EXPECT_THAT(finding.message, HasSubstr("did not fail"));
}

TEST_F(LiveRun, fails_when_the_attribution_is_wrong) {
  play("$1", "coef-table");  // The same kind of fault, in another kernel.
  const Finding finding = problem(run(), 1);
  EXPECT_EQ(finding.step, "attribution");
  EXPECT_THAT(finding.message, HasSubstr("`newton_temperature`"));
}

TEST_F(LiveRun, fails_when_the_dump_and_the_trace_disagree) {
  const Finding finding =
      problem(run({}, {{"DUMP_OF", "bad-index"}}), 1);  // The same shape, in another kernel.
  EXPECT_EQ(finding.step, "dump");
  EXPECT_THAT(finding.message, HasSubstr("but the dump has `gather`"));
}

TEST_F(LiveRun, warns_when_the_driver_writes_no_dump_and_asks_for_none_under_mps) {
  EXPECT_EQ(run({}, {{"NO_DUMP", "1"}}).report().verdict.status, Status::warn);
  const Report shared = run({}, {{"STAND_IN_MPS", "1"}}).report();
  EXPECT_EQ(shared.verdict.status, Status::pass);
  EXPECT_THAT(shared.cases.at(0).steps, Not(Contains(testing::Field(&Step::name, "dump"))));
}

TEST_F(LiveRun, fails_when_the_fixed_variant_gives_wrong_values) {
  const Finding finding = problem(run({}, {{"VALUES", "ax"}}), 1);
  EXPECT_EQ(finding.step, "fixed");
  EXPECT_THAT(finding.notes, Contains(HasSubstr("suspect the GPU")));
}

TEST_F(LiveRun, with_fixed_only_raises_nothing_and_warns_of_nothing) {
  play("$1", kCase, R"(test "$1" = fixed || exit 9)");
  const Ran ran = run({"--fixed-only"});
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.err, "");
  EXPECT_EQ(ran.report().cases.at(0).steps.size(), 1U);
}

TEST_F(LiveRun, keeps_evidence_that_explain_turns_into_the_same_report) {
  const std::string folder = sandbox.path() / "kept";
  const Ran live = run({"--evidence", folder}, {{"VALUES", "ax"}});
  const Ran later = gpudiag({"explain", folder, "--json"});
  Report report = later.report();
  report.command = "run";
  EXPECT_EQ(render_json(report), live.out);
  EXPECT_EQ(later.status, live.status);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  EXPECT_THAT(run({"--evidence", folder}).err, HasSubstr("is not empty"));
}

TEST_F(LiveRun, reports_a_deadline_a_kill_and_ctrl_c_and_leaves_no_shared_memory) {
  const std::string note_folder =
      R"(echo "$GPUDIAG_RECORD_DIR" >> ')" + log() + R"('; touch "$GPUDIAG_RECORD_DIR/1.1.ring"; )";
  sandbox.replace_case(kCase, note_folder + "exec sleep 600");
  EXPECT_THAT(problem(run({"--timeout", "1.5"}), 1).message, HasSubstr("deadline"));
  sandbox.replace_case(kCase, note_folder + "kill -KILL $$");
  EXPECT_THAT(problem(run(), 1).notes, Contains(HasSubstr("something outside ended it")));
  sandbox.replace_case(kCase, note_folder + "kill -INT $PPID; exec sleep 600");
  const Ran interrupted = run();
  EXPECT_EQ(problem(interrupted, 3).code, "incomplete");
  EXPECT_EQ(interrupted.report().cases.at(0).steps.back().status, Status::skipped);

  const std::string folders = read(log());
  ASSERT_THAT(folders, HasSubstr("/dev/shm/"));
  for (std::string_view rest = folders; !rest.empty();) EXPECT_FALSE(is_there(take_line(rest)));
}

TEST_F(LiveRun, cannot_tell_when_the_recorder_had_no_room) {
  sandbox.replace_case(kCase, R"(touch "$GPUDIAG_RECORD_DIR/1.28.refused"; test "$1" = fixed)");
  EXPECT_THAT(problem(run(), 3).notes, Contains(HasSubstr("No space left on device")));
}

TEST_F(LiveRun, cannot_tell_when_a_case_is_not_installed) {
  fs::remove(sandbox.path() / "libexec/gpudiag/cases" / kCase);
  EXPECT_THAT(problem(run(), 3).message, HasSubstr("could not be started"));
}

TEST_F(LiveRun, gives_the_case_only_the_chosen_gpu_and_no_debugging_settings) {
  sandbox.replace_case(kCase, R"(echo "$CUDA_VISIBLE_DEVICES$CUDA_LAUNCH_BLOCKING" > ')" + log() + "'");
  run({"--device", "1"}, {{"CUDA_LAUNCH_BLOCKING", "1"}});
  EXPECT_EQ(read(log()), "1\n");
  const Ran by_uuid = run({"--device", "GPU-A1a1"}, {{"CUDA_VISIBLE_DEVICES", "6,MIG-7"}});
  EXPECT_EQ(read(log()), "MIG-7\n");
  EXPECT_EQ(by_uuid.report().node.value().selected_gpu()->uuid, "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1");
}

TEST_F(LiveRun, lists_the_gpus_when_the_chosen_one_is_absent_or_ambiguous) {
  for (const char* device : {"2", "GPU-a", "GPU-ff"}) {
    const Finding finding = problem(run({"--device", device}), 3);
    EXPECT_EQ(finding.code, "no-device");
    EXPECT_EQ(finding.notes.size(), 2U);
  }
}

TEST_F(LiveRun, names_each_obstacle_on_the_node_with_a_cure_and_runs_nothing) {
  write(sandbox.path() / "broken/libcuda.so.1", "not a library");
  const std::vector<std::pair<std::string, EnvironmentChanges>> obstacles = {
      {"no-driver", {{"LD_LIBRARY_PATH", sandbox.path() / "broken"}}},
      {"no-driver", {{"STAND_IN_INIT_ERROR", "34"}}},
      {"no-device", {{"STAND_IN_INIT_ERROR", "100"}}},
      {"no-device", {{"STAND_IN_GPUS", "0"}}},
      {"driver-too-old", {{"STAND_IN_CUDA", "11040"}}},
      {"driver-mismatch", {{"STAND_IN_INIT_ERROR", "803"}}},
      {"system-not-ready", {{"STAND_IN_INIT_ERROR", "802"}}},
      {"driver-failure", {{"STAND_IN_INIT_ERROR", "999"}}},
      {"driver-failure", {{"STAND_IN_HANGS", "1"}}},
      {"device-unavailable", {{"STAND_IN_CONTEXT_ERROR", "46"}, {"STAND_IN_COMPUTE_MODE", "3"}}},
      {"device-unavailable", {{"STAND_IN_CONTEXT_ERROR", "2"}}},
      {"device-unavailable", {{"STAND_IN_FREE_MIB", "40"}}},
      {"no-kernel-image", {{"STAND_IN_CAPABILITY", "35"}}}};
  for (const auto& [code, environment] : obstacles) {
    const Ran ran = run({"--timeout", "3"}, environment);
    const Finding finding = problem(ran, 3);
    EXPECT_EQ(finding.code, code);
    EXPECT_THAT(finding.help, Not(IsEmpty()));
    EXPECT_EQ(ran.report().cases.at(0).status, Status::skipped);
    EXPECT_FALSE(ran.report().replay);
  }
  EXPECT_FALSE(is_there(log()));
}

}  // namespace
}  // namespace gpudiag::test
