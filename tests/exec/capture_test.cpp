// `exec --capture` and `run DIR`, end to end. The stand-in's kernel faults when it is given the far index.
#include "exec/stand_in.h"
#include "model/capture_folder.h"

namespace gpudiag::test {
namespace {

class CapturedLaunch : public StandIn {
 protected:
  CapturedLaunch() {
    set("STAND_IN_CUDA", "13000");
    set("STAND_IN_MEMORY", folder() / "memory");
  }

  [[nodiscard]] fs::path saved() const { return folder() / "bug"; }
  [[nodiscard]] LaunchCapture facts() const { return must(read_capture(saved())); }

  Execution capture(const std::string& words, const Words& options = {}) {
    return run(words, Words{"--capture", saved()} + options);
  }

  // On a GPU whose memory is empty.
  Ran again(const std::string& options = "") {
    return shell("rm -f $F/memory; $G run $F/bug --json " + options);
  }
};

TEST_F(CapturedLaunch, fault_comes_back_with_the_same_memory) {
  const Execution ran = capture("start link good fault wait");
  EXPECT_EQ(ran.status, 134);
  EXPECT_THAT(ran.err, HasSubstr("to launch it again: gpudiag run " + saved().string()));
  EXPECT_TRUE(facts().is_from_the_fault);
  EXPECT_EQ(facts().arrays.size(), 3U);  // One is reached only through a pointer in another.
  for (const fs::path& file : files_in(saved()))
    EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  shell("mv $F/memory $F/before");
  const Ran second = again();
  EXPECT_EQ(second.status, 0) << second.out;
  EXPECT_THAT(second.err, HasSubstr("running the GPU code of whoever made this capture"));
  EXPECT_THAT(second.report().cases.at(0).findings.at(0).kernel.value().launched_from, has_line("// guilty"));
  EXPECT_EQ(shell("cmp -n $(stat -c %s $F/before) $F/before $F/memory").status, 0);
}

TEST_F(CapturedLaunch, chosen_launch_is_saved_before_it_runs) {
  const Execution ran = capture("start link good=3 wait", {"--capture-kernel", "bad_load:2"});
  EXPECT_EQ(ran.saved.verdict.status, Status::pass) << ran.err;
  EXPECT_FALSE(facts().is_from_the_fault);
  EXPECT_FALSE(facts().has_failure);
  const Ran second = again("--repeat 2 --device all");
  EXPECT_EQ(second.status, 0) << second.out;
  EXPECT_EQ(second.report().cases.at(0).steps.size(), 2U);
}

TEST_F(CapturedLaunch, chosen_launch_that_faults_gets_its_diagnosis) {
  capture("start good fault wait", {"--capture-kernel", "bad_load:2"});
  EXPECT_TRUE(facts().has_failure);
  EXPECT_EQ(again().status, 0);
}

TEST_F(CapturedLaunch, nothing_is_left_or_passed_over_in_silence_where_there_is_no_such_launch) {
  EXPECT_EQ(capture("start good wait").saved.verdict.status, Status::pass);
  const Execution ran = capture("start good wait", {"--capture-kernel", "bad"});
  EXPECT_EQ(ran.saved.verdict.status, Status::warn);
  EXPECT_THAT(ran.err, HasSubstr("no process made launch 1 of a kernel called `bad`"));
  EXPECT_FALSE(is_there(saved()));
}

TEST_F(CapturedLaunch, memory_past_the_limit_is_listed) {
  EXPECT_THAT(capture("start link fault wait", {"--capture-limit", "200K"}).err,
              HasSubstr("`--capture-limit` raises"));
  EXPECT_THAT(again().report().evidence.value().missing, Not(IsEmpty()));
}

TEST_F(CapturedLaunch, memory_that_cannot_be_read_is_listed_with_the_reason) {
  set("STAND_IN_OPEN_ERROR", "2");
  capture("start fault wait");
  EXPECT_THAT(facts().left_out.at(0).why, HasSubstr("no room for the second context"));
}

TEST_F(CapturedLaunch, process_goes_on_when_its_hold_is_over) {
  set("STAND_IN_OPEN_MS", "60000");
  const Execution ran = capture("start fault errors", {"--hold", "1s"});
  EXPECT_EQ(ran.out, "700 700\n");
  EXPECT_EQ(ran.root().code, "illegal-address");
  EXPECT_THAT(ran.err, HasSubstr("`--hold` keeps it for longer than 1 s"));
}

TEST_F(CapturedLaunch, failure_that_stays_away_clears_nobody) {
  capture("start fault wait");
  set("STAND_IN_SOUND_GPUS", "01");
  const Ran ran = again("--repeat 3");
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.report().verdict.blame, Blame::undetermined);
  EXPECT_THAT(ran.report().verdict.summary, HasSubstr("did not come back"));
}

TEST_F(CapturedLaunch, failure_on_every_gpu_is_the_programs_and_on_one_the_cards) {
  capture("start fault wait");
  EXPECT_THAT(again("--device all").report().verdict.summary,
              HasSubstr("on each of 2 GPUs, so it is the program's"));
  set("STAND_IN_SOUND_GPUS", "1");
  EXPECT_EQ(again("--device all").report().verdict.blame, Blame::undetermined);  // Once may be chance.
  const Report report = again("--device all --repeat 3 --evidence $F/kept").report();
  EXPECT_EQ(shell("$G explain --json $F/kept").report().verdict.summary, report.verdict.summary);
  EXPECT_EQ(report.cases.at(0).steps.at(0).status, Status::fail);
  EXPECT_EQ(report.cases.at(0).steps.at(1).status, Status::pass);
  EXPECT_EQ(report.verdict.blame, Blame::hardware);
  EXPECT_EQ(report.findings.at(0).gpu, report.node.value().gpus.at(0).uuid);
}

TEST_F(CapturedLaunch, failure_that_was_recorded_on_one_gpu_blames_no_other) {
  capture("start fault wait");
  set("STAND_IN_SOUND_GPUS", "0");
  EXPECT_EQ(again("--device all --repeat 3").report().verdict.blame, Blame::undetermined);
}

TEST_F(CapturedLaunch, another_assert_is_not_the_recorded_failure) {
  const auto assert_on = [&](const std::string& condition) {
    set("STAND_IN_ASSERT",
        "a.cu:10: void bad_load(float*, const float*, int, long): block: [1,0,0], thread: [2,0,0] Assertion "
        "`" +
            condition + "` failed.");
  };
  set("STAND_IN_DUMP", "");
  set("STAND_IN_FAULT_ERROR", "710");
  assert_on("index < n");
  capture("start fault wait=1");
  EXPECT_EQ(again().status, 0);
  assert_on("scale != 0");
  const Ran ran = again();
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.out, HasSubstr("scale != 0"));
}

TEST_F(CapturedLaunch, folder_is_not_that_of_the_evidence) {
  EXPECT_EQ(shell("$G exec --capture $F/both --evidence $F/both/ true").status, 125);
}

TEST_F(CapturedLaunch, health_of_the_gpu_counts) {
  capture("start fault wait");
  set("STAND_IN_NVML", "ecc_uncorrected=2");
  EXPECT_EQ(again("--device all").report().verdict.status, Status::warn);
  set("STAND_IN_NVML", std::nullopt);
  set("STAND_IN_DUMP", "");
  set("STAND_IN_FAULT_ERROR", "214");
  EXPECT_EQ(again().report().verdict.blame, Blame::hardware);
}

TEST_F(CapturedLaunch, run_that_is_stopped_does_not_pass) {
  capture("start fault wait");
  const Ran ran = shell("timeout --foreground --preserve-status -s INT 1 $G run $F/bug --repeat 1000 --json");
  EXPECT_EQ(ran.status, 3);
  EXPECT_THAT(ran.report().verdict.summary, HasSubstr("the run was stopped"));
}

TEST_F(CapturedLaunch, folder_is_safe_from_other_ranks_and_from_a_report) {
  const Ran ran = shell(R"($G exec --capture $F/bug sh -c '$G exec --capture $F/bug $P start good wait
                           $P start fault wait')");
  EXPECT_TRUE(facts().has_failure) << ran.err;
  EXPECT_EQ(again("--output $F/bug/report.json").status, 2);
  EXPECT_EQ(again().status, 0);
  shell("mkdir $F/mine; $G exec --capture $F/mine true");
  EXPECT_TRUE(is_there(folder() / "mine"));
}

TEST_F(CapturedLaunch, kernel_is_chosen_by_its_whole_name) {
  EXPECT_EQ(capture("start good wait", {"--capture-kernel", "other::bad_load"}).saved.verdict.status,
            Status::warn);
  const Execution ran = capture("start good fault wait", {"--capture-kernel", "bad_load(float*, int)"});
  EXPECT_FALSE(facts().has_failure);
  EXPECT_THAT(ran.err,
              HasSubstr("the launch that `--capture-kernel` chose is not known to be the guilty one"));
}

TEST_F(CapturedLaunch, launch_that_cannot_be_made_here_is_refused_by_name) {
  capture("start good wait", {"--capture-kernel", "bad_load"});
  set("STAND_IN_LOAD_ERROR", "209");
  const Ran foreign = again();
  EXPECT_EQ(foreign.status, 3);
  EXPECT_THAT(foreign.out,
              HasSubstr("kernel `bad_load` could not be launched again: its code is for another GPU"));
  LaunchCapture collective = facts();
  collective.kernel = "ncclDevKernel_Broadcast";
  ASSERT_TRUE(write_capture(saved(), collective));
  EXPECT_THAT(again().out,
              HasSubstr("`ncclDevKernel_Broadcast` could not be launched again: it is a collective's"));
}

TEST_F(CapturedLaunch, damage_is_refused_with_the_reason) {
  capture("start link fault wait");
  const auto after = [&](const std::string& damage) {
    const Ran ran =
        shell("cp -r $F/bug $F/copy; cd $F/copy; " + damage + "; $G run .; s=$?; rm -r $F/copy; exit $s");
    EXPECT_EQ(ran.status, 2) << damage;
    return ran.err;
  };
  EXPECT_THAT(after("truncate -s -1 data.zst"), HasSubstr("`data.zst` does not match its checksum"));
  EXPECT_THAT(after("rm code.zst"), HasSubstr("code.zst"));
  EXPECT_THAT(after("rm report.json"), HasSubstr("report.json"));
  EXPECT_THAT(after("truncate -s 100 capture.json"), HasSubstr("capture.json"));
  EXPECT_THAT(after(R"(sed -i 's/_version": 1/_version": 2/' capture.json)"), HasSubstr("version 2"));
  EXPECT_THAT(after("sed -i s/saved/lost/ capture.json"),
              HasSubstr("`capture.json` does not match its checksum"));
  EXPECT_THAT(after("sed -i s/illegal/legal/ report.json"),
              HasSubstr("`report.json` does not match its checksum"));
  EXPECT_THAT(after("sed -i s/mapped/lost/ capture.json"), HasSubstr("lies outside its allocations"));
  EXPECT_THAT(shell("rm $F/bug/report.json; $G explain $F/bug").err, HasSubstr("report.json"));
}

TEST_F(CapturedLaunch, name_of_a_case_wins_over_a_folders) {
  capture("start fault wait");
  shell("mv $F/bug $F/bad-index");
  EXPECT_TRUE(shell("cd $F; $G run bad-index --replay --json").report().replay);
  EXPECT_THAT(shell("cd $F; $G run ./bad-index").out, HasSubstr("came back"));
  EXPECT_THAT(shell("$G run bad-index --repeat 2").err, HasSubstr("are for a capture"));
}

TEST_F(CapturedLaunch, data_goes_into_a_bundle_only_with_the_flag) {
  capture("start link fault wait");
  EXPECT_EQ(shell("$G explain $F/bug --json").report().findings.at(0).code, "illegal-address");
  const std::string list = " -o $F/t.tar.gz >&2; tar -tf $F/t.tar.gz";
  EXPECT_THAT(shell("$G bundle $F/bug" + list).out, Not(HasSubstr(".zst")));
  EXPECT_THAT(shell("$G bundle --include-captures $F/bug" + list).out, HasSubstr("data.zst"));
  EXPECT_EQ(shell("tar -C $F -xf $F/t.tar.gz; $G run $F/gpudiag-bundle/evidence/bug").status, 0);
}

}  // namespace
}  // namespace gpudiag::test
