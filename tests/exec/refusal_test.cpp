// Failures with no fault, and the errors that are none.
#include "exec/stand_in.h"

namespace gpudiag::test {
namespace {

using ExecRefusal = StandIn;

TEST_F(ExecRefusal, names_a_launch_of_a_bad_shape) {
  const Execution ran = run("start launch=2048 exit=1");
  EXPECT_EQ(ran.root().code, "invalid-configuration");
  EXPECT_THAT(ran.root().message, HasSubstr("2048 threads"));
  EXPECT_THAT(ran.kernel().launched_from, has_line("// launches"));
  EXPECT_EQ(ran.saved.verdict.status, Status::fail);
}

TEST_F(ExecRefusal, warns_of_a_kernel_that_never_ran_in_a_program_that_succeeded) {
  const Execution ran = run("start launch=1024");
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.root().code, "out-of-resources");
  EXPECT_EQ(ran.saved.verdict.status, Status::warn);
  EXPECT_THAT(ran.err, HasSubstr("warning[out-of-resources]"));
}

TEST_F(ExecRefusal, finds_nothing_in_errors_that_were_handled) {
  for (const char* words : {"start launch=1024 launch=256", "start allocate=99 good", "start allocate=99",
                            "start allocate=99 allocate=1 exit=1", "start allocate=99 good exit=1",
                            "start launch=2048 good exit=1"}) {
    EXPECT_THAT(run(words).saved.findings, IsEmpty()) << words;
  }
}

TEST_F(ExecRefusal, names_a_call_that_failed_back_to_the_program) {
  const Execution ran = run("start copy=9000000 good wait");
  EXPECT_EQ(ran.root().code, "call-failed");
  EXPECT_EQ(ran.saved.verdict.status, Status::warn);
  EXPECT_THAT(ran.root().surfaced_at.value().source, has_line("// copies"));
  EXPECT_EQ(run("start copy=9000000 good exit=1").saved.verdict.status, Status::fail);
  EXPECT_THAT(run("start copy=9000000 copy=64 exit=1").saved.findings, IsEmpty());
}

TEST_F(ExecRefusal, names_the_parameter_that_cublas_turned_down) {
  const Execution ran = run("start good multiply=8");
  EXPECT_THAT(ran.root().message, HasSubstr("`SGEMM` did nothing: its `lda`"));
  EXPECT_THAT(ran.root().surfaced_at.value().source, has_line("// multiplies"));
  EXPECT_THAT(ran.err, HasSubstr("parameter number 8 had an illegal value"));
}

TEST_F(ExecRefusal, ignores_an_error_that_a_library_went_on_from) {
  set("STAND_IN_LOAD_ERROR", "209");
  const std::string start =
      "import ctypes as c; d = c.CDLL('libcuda.so.1'); d.cuInit(0); p = c.byref(c.c_long()); "
      "d.cuModuleGetFunction(p, None, b'k'); ";
  EXPECT_EQ(exec({}, {"/usr/bin/python3", "-c", start + "exit(1)"}).root().code, "no-kernel-image");
  EXPECT_THAT(exec({}, {"/usr/bin/python3", "-c", start + "d.cuMemAlloc_v2(p, 8); open('no-such-file')"})
                  .saved.findings,
              IsEmpty());
}

TEST_F(ExecRefusal, says_what_to_try_when_a_program_fails_and_nothing_was_found) {
  EXPECT_THAT(run("start good wait exit=1").saved.verdict.summary, HasSubstr("`--sanitize race`"));
}

TEST_F(ExecRefusal, names_the_allocation_that_ended_the_program) {
  const Execution ran = run("start good allocate=99 raise=11");
  EXPECT_EQ(ran.status, 139);
  EXPECT_EQ(ran.root().code, "out-of-memory");
  EXPECT_EQ(ran.root().surfaced_at.value().bytes, 99ULL << 30U);
  EXPECT_THAT(ran.root().surfaced_at.value().source, has_line("// asks"));
  EXPECT_EQ(ran.root().memory.value().live_bytes, 320000U);
  EXPECT_EQ(ran.root().cause, "too-large");
}

TEST_F(ExecRefusal, of_a_child_that_the_job_outlives_is_no_failure) {
  EXPECT_EQ(run_script("$P start allocate=99 exit=1; $P start good wait").saved.verdict.status, Status::warn);
  EXPECT_EQ(run_script("RANK=1 $P start allocate=99 exit=1; RANK=1 $P start good").saved.verdict.status,
            Status::fail);
  EXPECT_THAT(run_script("STAND_IN_INIT_ERROR=100 $P start; $P start good exit=1").saved.findings, IsEmpty());
}

TEST_F(ExecRefusal, blames_the_environment_for_a_build_for_another_gpu) {
  set("STAND_IN_LOAD_ERROR", "209");
  const Execution ran = run("start good");
  EXPECT_EQ(ran.root().code, "no-kernel-image");
  EXPECT_EQ(ran.saved.verdict.blame, Blame::environment);
}

TEST_F(ExecRefusal, names_a_driver_that_would_not_start_in_either_mode) {
  for (const auto& [error, code] :
       {std::pair("100", "no-device"), {"803", "driver-mismatch"}, {"999", "driver-failure"}}) {
    set("STAND_IN_INIT_ERROR", error);
    EXPECT_EQ(run("start").root().code, code);
    EXPECT_EQ(run("start", {"--mode", "trace"}).root().code, code);
  }
  EXPECT_EQ(run_script("$P start; true").saved.verdict.status, Status::pass);  // It only looked for a GPU.
}

TEST_F(ExecRefusal, calls_a_missing_driver_a_possible_cause_and_only_of_a_failure) {
  write(folder() / "libcuda.so.1", "not a library");
  set("LD_LIBRARY_PATH", folder());
  const std::string attempt = "import ctypes\ntry: ctypes.CDLL('libcuda.so.1')\nexcept OSError: ";
  const Execution ran = exec({}, {"/usr/bin/python3", "-c", attempt + "exit(1)"});
  EXPECT_EQ(ran.root().code, "no-driver");
  EXPECT_EQ(ran.root().confidence, Confidence::possible);
  EXPECT_EQ(exec({}, {"/usr/bin/python3", "-c", attempt + "pass"}).saved.verdict.status, Status::pass);
}

}  // namespace
}  // namespace gpudiag::test
