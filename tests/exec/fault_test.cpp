// What `exec` says of one process.
#include <set>

#include "exec/stand_in.h"

namespace gpudiag::test {
namespace {

using ExecFault = StandIn;

// The dump h200-streams has grid id 6, so at most five launches come before the guilty one.
TEST_F(ExecFault, joins_the_dump_with_the_launch_and_its_host_line) {
  const Execution ran = run("start good=2 fault good=3 wait");
  EXPECT_EQ(ran.status, 134);
  EXPECT_EQ(ran.root().code, "illegal-address");
  EXPECT_EQ(ran.root().source.at(0).line, 16U);
  EXPECT_EQ(ran.root().thread.value().index, (Dim3{210, 0, 0}));
  EXPECT_EQ(ran.kernel().launch, 3U);
  EXPECT_THAT(ran.kernel().launched_from.at(0).text, EndsWith("// launches"));
  EXPECT_THAT(ran.kernel().launched_from, has_line("// guilty"));
  EXPECT_EQ(ran.root().preceding.size(), 2U);
  EXPECT_EQ(ran.root().allocation.value().bytes, 160000U);
  EXPECT_THAT(ran.root().allocation.value().allocated_at, has_line("// allocates"));
  EXPECT_EQ(ran.saved.node.value().selected_gpu()->name, "Stand-in GPU");
  EXPECT_EQ(ran.out, "");
  EXPECT_THAT(ran.err, HasSubstr("evidence: " + ran.saved.evidence.value().folder));
}

TEST_F(ExecFault, leaves_evidence_for_its_owner_only_that_explains_to_the_same_report) {
  const Execution ran = run("start fault wait");
  const fs::path kept = ran.saved.evidence.value().folder;
  for (const auto& entry : fs::recursive_directory_iterator(kept)) {
    if (!entry.is_directory()) {
      EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read | fs::perms::owner_write) << entry;
    }
  }
  EXPECT_EQ(fs::status(kept).permissions(), fs::perms::owner_all);
  Report explained = gpudiag({"explain", kept, "--json"}).report();
  explained.command = "exec";
  EXPECT_EQ(render_json(explained), render_json(ran.saved));
}

TEST_F(ExecFault, past_the_evidence_limit_keeps_the_diagnosis_and_not_the_files) {
  const Execution ran = run("start fault wait", {"--evidence-limit", "1K"});
  const fs::path kept = ran.saved.evidence.value().folder;
  EXPECT_EQ(shell("find '" + kept.string() + "' -size +20k").out, "");
  EXPECT_THAT(ran.saved.evidence->missing.at(0).why, HasSubstr("--evidence-limit"));
  EXPECT_EQ(gpudiag({"explain", kept, "--json"}).report().findings.at(0).kernel.value().launch, 1U);
}

TEST_F(ExecFault, is_still_a_fault_when_its_dump_and_its_job_file_are_gone) {
  const fs::path kept = run("start fault wait").saved.evidence.value().folder;
  shell("rm $F/evidence/*/process-*/dump.core");
  write(kept / "exec.json", "{");
  const Report report = gpudiag({"explain", kept, "--json"}).report();
  EXPECT_EQ(report.verdict.status, Status::fail);
  EXPECT_THAT(report.findings.at(0).candidates.at(0).launched_from, has_line("// guilty"));
  EXPECT_EQ(report.evidence.value().missing.size(), 2U);
}

TEST_F(ExecFault, sees_launches_however_the_program_finds_the_driver) {
  std::set<std::uint64_t> streams;
  for (const char* way : {"", "look-up", "look-up=1", "look-up=2"}) {
    const Execution ran = run(std::string("start ") + way + " good fault wait");
    EXPECT_EQ(ran.kernel().launch, 2U) << way;
    streams.insert(ran.kernel().stream.value());
  }
  EXPECT_EQ(streams.size(), 2U);  // The legacy default stream, and the thread's own.
}

TEST_F(ExecFault, keeps_another_preloaded_library_working) {
  set("LD_PRELOAD", std::string(kStandIns) + "/libinterposer.so");
  const Execution ran = run("start fault wait");
  EXPECT_EQ(ran.out, "interposed 1\n");
  EXPECT_EQ(ran.saved.program.value().launches, 1U);
}

TEST_F(ExecFault, lists_candidates_when_launches_from_two_places_fit) {
  const Execution ran = run("start fault fault-elsewhere wait");
  EXPECT_FALSE(ran.kernel().launch);
  EXPECT_THAT(ran.kernel().launched_from, Not(has_line("// guilty")));
  ASSERT_EQ(ran.root().candidates.size(), 2U);
  EXPECT_THAT(ran.root().candidates[1].launched_from, has_line("// elsewhere"));
  EXPECT_THAT(ran.root().help, Contains(HasSubstr("--mode trace")));
}

TEST_F(ExecFault, gives_the_line_and_no_number_when_launches_from_one_place_fit) {
  const Execution ran = run("start fault fault wait");
  EXPECT_FALSE(ran.kernel().launch);
  EXPECT_THAT(ran.kernel().launched_from, has_line("// guilty"));
  EXPECT_THAT(ran.root().notes, Contains(HasSubstr("2 launches")));
}

TEST_F(ExecFault, rules_out_a_launch_that_came_after_the_dumped_grid) {
  EXPECT_EQ(run("start good=5 fault fault-elsewhere wait").kernel().launch, 6U);
}

TEST_F(ExecFault, names_the_line_that_put_the_kernel_into_a_graph) {
  const Execution ran = run("start capture good fault good end-capture replay wait");
  EXPECT_TRUE(ran.kernel().graph);
  EXPECT_THAT(ran.kernel().launched_from, has_line("// guilty"));
  EXPECT_THAT(ran.kernel().replayed_from, has_line("// replays"));
}

TEST_F(ExecFault, finds_the_line_of_a_function_that_a_tail_call_took_off_the_stack) {
  const Words lines = texts_of(run("start fault-by-a-tail-call wait").kernel().launched_from);
  EXPECT_THAT(lines.at(2), EndsWith("// jumps"));
  EXPECT_THAT(lines.at(3), EndsWith("// calls"));
  EXPECT_EQ(run("start fault-through-a-pointer wait").kernel().launched_from.at(2).function, "(unknown)");
}

TEST_F(ExecFault, says_so_when_no_recorded_launch_fits) {
  set("STAND_IN_FIRST_ADDRESS", "7f0000000000");
  const Execution ran = run("start fault wait");
  EXPECT_THAT(ran.kernel().launched_from, IsEmpty());
  EXPECT_THAT(ran.root().notes, Contains(HasSubstr("no recorded launch fits")));
}

TEST_F(ExecFault, tells_where_an_argument_was_freed) {
  const Execution ran = run("start free fault wait");
  EXPECT_EQ(ran.root().cause, "use-after-free");
  EXPECT_THAT(ran.root().allocation.value().freed_at, has_line("// frees"));
}

TEST_F(ExecFault, without_a_dump_lists_what_was_not_waited_for_and_the_mode_that_would_tell) {
  set("STAND_IN_DUMP", std::nullopt);
  const Execution ran = run("start good=9 wait good fault good wait=1");
  EXPECT_EQ(ran.status, 1);
  EXPECT_FALSE(ran.root().kernel);
  ASSERT_EQ(ran.root().candidates.size(), 3U);
  EXPECT_EQ(ran.root().candidates[0].launch, 10U);
  EXPECT_THAT(ran.root().surfaced_at.value().source, has_line("// waits"));
  EXPECT_THAT(ran.root().help, Contains(HasSubstr("--mode trace")));
}

TEST_F(ExecFault, without_a_dump_blames_no_profiler_that_is_not_there_and_names_the_kernel_of_the_assert) {
  set("STAND_IN_DUMP", std::nullopt);
  set("STAND_IN_FAULT_ERROR", "719");
  set("STAND_IN_ASSERT",
      "a.cu:3: void bad_load(float *): block: [0,0,0], thread: [1,0,0] Assertion `i < n` failed.");
  const Execution ran = run("start print=0 fault print=0 wait=1", {"--no-scan-output"});
  EXPECT_EQ(ran.root().code, "device-assert");
  EXPECT_EQ(ran.kernel().launch, 2U);
  EXPECT_THAT(ran.err, HasSubstr("kernel `bad_load` failed the assert `i < n`"));
  EXPECT_THAT(ran.err, Not(HasSubstr("profiler")));
  EXPECT_THAT(run("start print=0 fault print=0 wait=1", {"-q"}).err, HasSubstr("failed the assert `i < n`"));
}

TEST_F(ExecFault, is_not_certain_of_a_kernel_that_a_memset_came_just_before) {
  set("STAND_IN_DUMP", std::nullopt);
  EXPECT_EQ(run("start good wait fault wait=1").root().confidence, Confidence::certain);
  const Execution ran = run("start good wait memset fault wait=1");
  EXPECT_EQ(ran.root().confidence, Confidence::likely);
  EXPECT_THAT(ran.root().notes, Contains(HasSubstr("cuMemsetD32Async")));
}

TEST_F(ExecFault, does_not_call_a_lone_process_rank_0) {
  set("RANK", "0");
  set("WORLD_SIZE", "1");
  const Execution ran = run("start fault wait");
  EXPECT_EQ(ran.root().rank, 0);
  EXPECT_THAT(ran.err, Not(HasSubstr("rank 0")));
}

TEST_F(ExecFault, has_the_right_host_line_after_threads_a_fork_an_exec_and_a_wrapped_ring) {
  set("STAND_IN_DUMP", std::nullopt);
  const Execution ran =
      run("start good exec start threads=5000 fork fault good wait=1", {"--hang-after", "1h"});
  EXPECT_EQ(ran.kernel().launch, 20001U);
  EXPECT_THAT(ran.kernel().launched_from, has_line("// guilty"));
  EXPECT_EQ(ran.saved.program.value().processes, 2U);
  EXPECT_THAT(ran.root().knock_on, IsEmpty());
}

// GPUDIAG_TEST_PYTHONS may name more interpreters, separated by spaces.
Words pythons() {
  const char* more = std::getenv("GPUDIAG_TEST_PYTHONS");
  std::istringstream names(std::string("/usr/bin/python3 ") + (more != nullptr ? more : ""));
  return {std::istream_iterator<std::string>(names), {}};
}

constexpr const char* kScript = TESTS_DIR "/stand_ins/program.py";

TEST_F(ExecFault, names_the_users_own_python_line) {
  set("STAND_IN_DUMP", std::nullopt);

  for (const std::string& python : pythons()) {
    const Execution ran =
        exec({"--hang-after", "1h"}, {python, kScript});  // Breadcrumbs single out the launch.
    const Stack& stack = ran.kernel().launched_from;
    EXPECT_THAT(stack.at(0).file, EndsWith("site-packages/framework.py")) << python;
    EXPECT_THAT(stack.at(3).text, EndsWith("# guilty")) << python;
    EXPECT_EQ(stack.at(3).function, "größe");
    EXPECT_THAT(stack.at(4).text, EndsWith("# calls"));
    EXPECT_THAT(ran.err, HasSubstr("| launch(index)  # guilty"));
    EXPECT_EQ(ran.kernel().python_stack.size(), 23U);
    EXPECT_EQ(ran.kernel().repetition, 100U);
    EXPECT_EQ(ran.root().software.at(0).name, "python");

    const SourceFrame cell =
        exec({"--hang-after", "1h"}, {python, kScript, "cells"}).kernel().launched_from.at(3);
    EXPECT_EQ(cell, (SourceFrame{"<cell 49>", 50, "<module>"})) << python;
  }
}

TEST_F(ExecFault, tells_python_code_from_earlier_code_at_its_address) {
  set("STAND_IN_DUMP", std::nullopt);

  for (const std::string& python : pythons()) {
    // The 21 innermost frames are the package's.
    const auto caller = [&](const char* way) {
      return exec({"--hang-after", "1h"}, {python, kScript, way}).kernel().python_stack.at(21);
    };
    EXPECT_EQ(caller("cells"), (SourceFrame{"<cell 49>", 50, "<module>"})) << python;
    EXPECT_EQ(caller("edited"), (SourceFrame{"c", 64, "f"})) << python;
    EXPECT_EQ(caller("moved"), (SourceFrame{"/sweep/49/model_definition.py", 2, "f"})) << python;
    EXPECT_EQ(caller("renamed").function, "f49") << python;
  }
}

TEST_F(ExecFault, finds_the_users_line_past_a_deep_or_unreadable_python_stack) {
  set("STAND_IN_DUMP", std::nullopt);

  for (const std::string& python : pythons()) {
    const Kernel deep = exec({"--hang-after", "1h"}, {python, kScript, "deep"}).kernel();
    EXPECT_THAT(deep.launched_from.at(3).text, EndsWith("# deep")) << python;
    EXPECT_EQ(deep.python_stack.size(), 241U) << python;
    // A file's name that is of a subclass of str cannot be read, so that frame is left out.
    const Kernel odd = exec({"--hang-after", "1h"}, {python, kScript, "odd-name"}).kernel();
    EXPECT_EQ(odd.launched_from.at(3).file, kScript) << python;
  }
}

TEST_F(ExecFault, labels_a_launch_with_no_python_frame) {
  for (const std::string& python : pythons()) {
    const Execution ran = exec({}, {python, kScript, "thread", std::string(kStandIns) + "/libextension.so"});
    EXPECT_TRUE(ran.kernel().no_python_frame) << python;
    EXPECT_THAT(ran.kernel().launched_from, has_line("// guilty"));
    EXPECT_THAT(ran.err, HasSubstr("no Python frame"));
  }
}

TEST_F(ExecFault, takes_a_programs_own_xid_as_no_sign_against_the_gpu) {
  set("STAND_IN_XID", "31");
  const Execution ran = run("start sleep=500 fault wait");
  EXPECT_EQ(ran.saved.verdict.blame, Blame::application);
  EXPECT_EQ(ran.saved.xids.at(0).number, 31);
  EXPECT_THAT(ran.root().notes, Contains(HasSubstr("Xid 31")));
}

TEST_F(ExecFault, blames_the_hardware_for_its_xid_on_the_programs_gpu_only) {
  set("STAND_IN_XID", "79");
  const Execution ran = run("start sleep=500 fault wait");
  EXPECT_EQ(ran.root().code, "fallen-off-bus");
  EXPECT_EQ(ran.saved.verdict.blame, Blame::hardware);
  EXPECT_EQ(ran.saved.findings.at(1).blame, Blame::undetermined);
  EXPECT_EQ(run("start sleep=500 good wait").saved.verdict.status, Status::warn);

  set("STAND_IN_XID_GPU", "1");
  EXPECT_EQ(run("start sleep=500 fault wait").saved.verdict.blame, Blame::application);
}

TEST_F(ExecFault, says_when_no_xid_could_be_heard) {
  set("STAND_IN_NVML_ERROR", "9");
  EXPECT_THAT(run("start sleep=500 fault wait").saved.evidence.value().missing.at(0).why,
              HasSubstr("NVML does not start"));
}

}  // namespace
}  // namespace gpudiag::test
