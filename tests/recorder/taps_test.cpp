// Both taps, end to end: the real gpudiag, the real libraries, a real program, and stand_ins/cupti.cpp for
// the driver. This file is also built with sanitizers, and is then given a program and taps that have them.
#include <cupti.h>

#include "base/installation.h"
#include "support/exec.h"

namespace gpudiag::test {
namespace {

class Tap : public testing::Test {
 protected:
  // `words` are those of stand_ins/program.cpp, and `settings` are NAME=VALUE.
  Execution run(const Words& options, const Words& words, const Words& settings = {}) {
    const Words command =
        Words{"env", "LD_PRELOAD=" PRELOAD_TAP} + settings + Words{stand_in_program(TAPPED_PROGRAM)} + words;
    Execution ran = exec_in(
        folder_.path(), options, command,
        {{"LD_LIBRARY_PATH", TESTS_BUILD_DIR "/stand_ins"}, {"CUDA_MPS_PIPE_DIRECTORY", folder_.path()}});
    EXPECT_THAT(ran.err, Not(testing::ContainsRegex("Sanitizer|runtime error")));
    return ran;
  }

  Execution trace(const Words& words, const Words& settings = {}) {
    const Words usual = {"CUDA_INJECTION64_PATH=" TRACE_TAP, "STAND_IN_CUDA=12090", "STAND_IN_CUPTI=12"};
    return run({"--mode", "trace"}, words, usual + settings);
  }

 private:
  ScratchFolder folder_ = scratch();
};

TEST(Recorder, exports_its_two_entries_and_needs_no_shared_cxx_runtime) {
  const std::string library = installation::recorder();
  const Ran symbols =
      run_command({"/usr/bin/env", "nm", "-D", "--defined-only", "--format=just-symbols", library});
  EXPECT_EQ(symbols.out, "InitializeInjection\ngpudiag_listener\n");
  const Ran needs = run_command({"/usr/bin/env", "readelf", "-d", library});
  EXPECT_THAT(needs.out, HasSubstr("libc.so.6"));
  EXPECT_THAT(needs.out, Not(HasSubstr("libstdc++")));
}

using TraceTap = Tap;
using PreloadTap = Tap;

TEST_F(TraceTap, names_the_first_launch_that_never_finished_and_lets_the_program_see_its_error) {
  const Execution ran = trace({"start", "good=2", "fault", "good=3", "wait=9"});
  EXPECT_EQ(ran.status, 9);
  EXPECT_EQ(ran.root().code, "illegal-address");
  EXPECT_THAT(ran.kernel().name, HasSubstr("bad_load"));
  EXPECT_EQ(ran.kernel().launch, 3U);
  EXPECT_THAT(ran.kernel().launched_from, has_line("// guilty"));
}

TEST_F(TraceTap, finds_nothing_in_a_healthy_program) {
  const Execution ran = trace({"start", "good=5", "wait", "free", "say=1"});
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.out, "1\n");
  EXPECT_THAT(ran.saved.findings, IsEmpty());
  EXPECT_EQ(ran.saved.program.value().launches, 5U);
}

// There are more launches than the ring holds.
TEST_F(TraceTap, counts_every_launch_of_four_threads) {
  const Execution ran = trace({"start", "threads=1000", "fault", "wait"});
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.kernel().launch, 4001U);
}

TEST_F(TraceTap, lets_go_in_a_forked_child) {
  const Execution ran = trace({"start", "good=2", "fork", "good=1", "wait"});
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.saved.program.value().launches, 3U);
}

TEST_F(TraceTap, records_a_refused_allocation) {
  const Execution ran = trace({"start", "allocate=64", "exit=1"});
  EXPECT_EQ(ran.root().code, "out-of-memory");
}

TEST_F(TraceTap, records_a_bad_shape_once_whether_the_runtime_or_the_driver_refused_it) {
  for (const auto& [runtime, call] : {std::pair("STAND_IN_RUNTIME_TAKES=1024", "cudaLaunchKernel"),
                                      std::pair("STAND_IN_RUNTIME_TAKES=9999", "cuLaunchKernel")}) {
    const Execution ran = trace({"start", "good=2", "launch=2048", "exit=1"}, {runtime});
    EXPECT_THAT(ran.root().message, HasSubstr("2048 threads"));
    EXPECT_EQ(ran.root().surfaced_at.value().call, call);
    EXPECT_THAT(ran.kernel().launched_from, has_line("// launches"));
    EXPECT_EQ(ran.saved.program.value().launches, 3U);
  }
}

TEST_F(TraceTap, beside_a_profiler_says_that_it_was_refused) {
  const Execution ran = trace({"start", "good=2", "sleep=1000", "say=1"}, {"STAND_IN_PROFILER=1"});
  EXPECT_EQ(ran.saved.program.value().processes, 1U);
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.out, "1\n");
  EXPECT_THAT(ran.err, HasSubstr("CUPTI refused the recorder with error " +
                                 std::to_string(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)));
}

TEST_F(TraceTap, takes_the_cupti_of_the_drivers_cuda) {
  for (const auto& [driver, cupti] : {std::pair("12020", "12"), std::pair("13000", "13")}) {
    const Execution ran = trace({"start", "good=2"}, {std::string("STAND_IN_CUDA=") + driver,
                                                      std::string("STAND_IN_CUPTI=") + cupti});
    EXPECT_EQ(ran.saved.program.value().launches, 2U) << driver;
  }
}

TEST_F(TraceTap, sees_the_error_of_a_wait_that_only_cuda_13_has) {
  const Execution ran =
      trace({"start", "fault", "wait-as=13000"}, {"STAND_IN_CUDA=13000", "STAND_IN_CUPTI=13"});
  EXPECT_THAT(ran.root().surfaced_at.value().call, HasSubstr("cuCtxSynchronize"));
}

// NVIDIA's own CUPTIs, which will not work with a stand-in for the driver, lie beside the tap as it ships.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_F(TraceTap, refused_by_the_real_cupti_leaves_the_program_running) {
  for (const char* driver : {"STAND_IN_CUDA=12020", "STAND_IN_CUDA=13000"}) {
    const Execution ran = trace({"start", "good=2", "say=1"}, {driver, "STAND_IN_CUPTI="});
    EXPECT_EQ(ran.status, 0);
    EXPECT_EQ(ran.out, "1\n");
    EXPECT_THAT(ran.err, HasSubstr("CUPTI refused the recorder"));
  }
}
#else
TEST_F(TraceTap, without_a_cupti_leaves_the_program_running_and_says_so) {
  const Execution ran = trace({"start", "good=2", "say=1"}, {"STAND_IN_CUDA=12020", "STAND_IN_CUPTI=13"});
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.out, "1\n");
  EXPECT_THAT(ran.err, HasSubstr("no CUPTI that loads with a driver for CUDA 12.2"));
}
#endif

TEST_F(PreloadTap, counts_every_launch_of_four_threads_and_none_of_a_forked_child) {
  const Execution ran = run({"--mode", "dump"}, {"start", "look-up=1", "threads=1000", "fork", "wait"});
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.saved.program.value().launches, 4000U);
}

TEST_F(PreloadTap, guards_allocations_and_leaves_breadcrumbs_while_it_records_a_fault) {
  const Execution ran = run({"--mode", "dump", "--guard", "--hang-after", "1m"},
                            {"start", "threads=10", "free", "fault", "wait=9"});
  EXPECT_EQ(ran.status, 9);
  EXPECT_EQ(ran.kernel().launch, 41U);
}

}  // namespace
}  // namespace gpudiag::test
