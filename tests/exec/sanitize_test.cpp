// `exec --sanitize`, with a script in compute-sanitizer's place. The logs follow that tool's manual.
#include "base/words.h"
#include "exec/stand_in.h"

namespace gpudiag::test {
namespace {

constexpr const char* kSanitizerScript = R"(#!/bin/bash
while [[ $1 == --* ]]; do
  [[ $1 != --log-file=* ]] || log=${1#*=}
  echo "$1" >> "$F/options"
  shift
done
cp "$F/log" "${log//%%/%}"
"$@" || exit
! grep -q 'SUMMARY: [1-9]' "$F/log"
)";

class Sanitized : public StandIn {
 protected:
  Sanitized() {
    write(folder() / "cuda/bin/compute-sanitizer", kSanitizerScript);
    fs::permissions(folder() / "cuda/bin/compute-sanitizer", fs::perms::owner_all);
    set("CUDA_HOME", folder() / "cuda");
    fs::create_directory(folder() / "path");
    for (const char* program : {"cp", "grep", "sh"})
      fs::create_symlink(fs::path("/bin") / program, folder() / "path" / program);
    set("PATH", folder() / "path");
  }

  // Each of `lines` gets the tool's prefix.
  Execution checked(const std::string& check, const Words& lines, const std::string& script = "true") {
    std::string log;
    for (const std::string& line : Words{"COMPUTE-SANITIZER"} + lines) log += "========= " + line + "\n";
    write(folder() / "log", log);
    return run_script(script, {"--sanitize", check});
  }
};

TEST_F(Sanitized, names_both_lines_of_a_race) {
  const Execution ran = checked(
      "race", {"Error: Race reported between Write access at void sum<(int)4>(float *)+0x90 in sum.cu:41",
               "    and Read access at void sum<(int)4>(float *)+0x100 in sum.cu:51 [508 hazards]", "",
               "RACECHECK SUMMARY: 1 hazard displayed (1 error, 0 warnings)"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.root().message, "kernel `sum` has a write of shared memory that races with other threads");
  EXPECT_EQ(ran.root().source.at(0).line, 41U);
  EXPECT_THAT(ran.root().notes, ElementsAre("it races with the read at sum.cu:51"));
  EXPECT_THAT(read(folder() / "options"), HasSubstr("--tool=racecheck\n"));
  const Report later = gpudiag({"explain", "--json", folder() / "evidence"}).report();
  EXPECT_EQ(later.findings.size(), 1U);
  EXPECT_EQ(later.program.value().sanitizer, "racecheck");
}

TEST_F(Sanitized, fails_a_race_that_the_tool_calls_a_warning) {
  const Execution ran =
      checked("race", {"Warning: Potential RAW hazard detected at __shared__ 0x8 in block (2, 0, 0) :",
                       "    Write Thread (35, 0, 0) at 0x1f0 in sum.cu:17:sum(float *)",
                       "RACECHECK SUMMARY: 0 errors, 1 warning"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.root().thread.value().index, (Dim3{35, 0, 0}));
  EXPECT_EQ(ran.root().source.at(0).line, 17U);
}

TEST_F(Sanitized, places_a_fault_in_an_intrinsic_at_its_caller) {
  Words lines;
  for (const std::string line : {"6", "9"}) {
    lines = lines + Words{"Invalid __global__ atomic of size 4 bytes",
                          "    at atomicAdd(float *, float)+0x50 in device_atomic_functions.hpp:78",
                          "        Device Frame: add(float *)+0x40 in /home/user/My Code/add.cu:" + line};
  }
  const Report report = checked("memory", lines + Words{"ERROR SUMMARY: 2 errors"}).saved;
  ASSERT_EQ(report.findings.size(), 2U);
  EXPECT_EQ(words::place(report.findings[1].source.at(0)), "/home/user/My Code/add.cu:9");
}

TEST_F(Sanitized, groups_the_threads_that_fail_at_one_place) {
  Words lines;
  for (const std::string kernel : {"add", "add", "add", "scale"}) {
    lines = lines + Words{"Uninitialized __global__ memory read of size 4 bytes",
                          "    at " + kernel + "(int *)+0x70",
                          "    by thread (" + std::to_string(lines.size()) + ",0,0) in block (1,0,0)", ""};
  }
  const Execution ran = checked("uninit", lines + Words{"ERROR SUMMARY: 4 errors"});
  ASSERT_EQ(ran.saved.findings.size(), 2U) << ran.err;
  EXPECT_EQ(ran.root().log.value().count, 3U);
  EXPECT_EQ(ran.root().thread.value().index, (Dim3{0, 0, 0}));
  EXPECT_THAT(ran.saved.findings[1].message, HasSubstr("`scale`"));
}

TEST_F(Sanitized, explains_the_error_that_the_program_then_prints) {
  const Execution ran =
      checked("memory",
              {"Invalid __global__ write of size 4 bytes", "    at fill(float *)+0x50 in fill.cu:9",
               "    by thread (3,0,0) in block (0,0,0)", "ERROR SUMMARY: 1 error"},
              "echo 'RuntimeError: CUDA error: unspecified launch failure' >&2; exit 7");
  EXPECT_EQ(ran.status, 7);
  EXPECT_EQ(ran.saved.findings.size(), 1U);
  EXPECT_EQ(ran.root().source.at(0).file, "fill.cu");
}

TEST_F(Sanitized, passes_only_when_the_tool_has_checked_everything) {
  EXPECT_EQ(checked("sync", {"ERROR SUMMARY: 0 errors"}).saved.verdict.status, Status::pass);
  EXPECT_EQ(checked("sync", {}).saved.verdict.status, Status::unknown);
  EXPECT_EQ(gpudiag({"explain", "--json", folder() / "log"}).report().verdict.status, Status::unknown);
  const Execution skipped =
      checked("race", {"Internal Sanitizer Error: it didn't track the launch",
                       "RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)"});
  EXPECT_EQ(skipped.saved.verdict.status, Status::unknown);
  EXPECT_THAT(skipped.err, HasSubstr("did not check all of the program"));
}

TEST_F(Sanitized, turns_pools_off_where_they_hide_errors_and_records_nothing) {
  set("PYTHONPATH", "mine");
  const std::string show = "echo $PYTHONPATH-$XLA_PYTHON_CLIENT_ALLOCATOR-$GPUDIAG_RECORD_DIR";
  EXPECT_THAT(checked("memory", {}, show).out, testing::EndsWith("/python:mine-platform-\n"));
  EXPECT_EQ(checked("race", {}, show).out, "mine--\n");
  set("XLA_PYTHON_CLIENT_ALLOCATOR", "bfc");
  EXPECT_THAT(checked("uninit", {}, show).out, testing::EndsWith("/python:mine-bfc-\n"));
}

TEST_F(Sanitized, says_what_is_missing) {
  EXPECT_EQ(exec({"--sanitize", "race"}, {"no-such-program"}).status, 127);
  set("CUDA_HOME", folder());
  const Execution ran = checked("race", {}, "echo ran");
  EXPECT_EQ(ran.status, 3);
  EXPECT_EQ(ran.out, "");
  EXPECT_THAT(ran.err, HasSubstr("cuda-sanitizer-api"));
}

}  // namespace
}  // namespace gpudiag::test
