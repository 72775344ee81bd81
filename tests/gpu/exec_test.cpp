// `exec` on a real driver. The tests of frameworks and launchers skip where those are not installed.
#include "support/exec.h"
#include "base/build_info.h"
#include "base/words.h"
#include "gpu/frameworks.h"

namespace gpudiag::test {
namespace {

std::string guest() { return installation::prefix() / "libexec/gpudiag/tests/guest"; }

Execution exec(const Words& options, const Words& command, EnvironmentChanges environment = {}) {
  return exec_in(scratch().path(), options, command, std::move(environment));
}

Execution exec_and_live(const Words& command, const Words& options = {}) {
  return exec(Words{"--on-fault", "error"} + options, command);
}

Execution run(const std::string& scenario, const Words& options = {}) {
  return exec(options, {guest(), scenario});
}

TEST(Exec, names_the_launch_and_its_host_line_from_a_dump) {
  const std::map<std::string, std::optional<std::uint64_t>> launches = {
      {"same-kernel", 8}, {"wrapped", 20001}, {"per-thread", 3},    {"two-streams", 4},       {"reset", 4},
      {"fork", 4},        {"graph", 2},       {"other-work", 4001}, {"threads", std::nullopt}};
  for (const auto& [scenario, launch] : launches) {
    const Execution ran = run(scenario);
    SCOPED_TRACE(ran.err);
    EXPECT_EQ(ran.status, 134);
    EXPECT_THAT(ran.kernel().launched_from.at(0).text, EndsWith("// guilty"));
    EXPECT_EQ(ran.kernel().launch.value(), launch.value_or(ran.kernel().launch.value()));
    EXPECT_EQ(ran.saved.verdict.blame, Blame::application);
  }
}

// Each thread prints what its wait and its copy returned.
TEST(Exec, lets_a_program_see_the_error_that_it_would_see_without_a_dump) {
  for (const char* kind : {"load", "assert", "trap", "misaligned"}) {
    const Words program = {guest(), "survive", kind, "800", "4"};
    const Execution ran = exec_and_live(program);
    SCOPED_TRACE(ran.err);
    if (ran.err.find("only on driver 580") != std::string::npos) GTEST_SKIP() << "another driver aborts it";
    EXPECT_EQ(ran.out, run_command(program).out);
    EXPECT_EQ(ran.status, 134);
    EXPECT_TRUE(ran.root().instruction);
    EXPECT_THAT(ran.saved.xids, IsEmpty());
  }
  const Words program = {guest(), "survive", "load", "0", "1"};
  EXPECT_EQ(exec_and_live(program, {"--preserve-status"}).status, 75);
  EXPECT_EQ(exec({"--on-fault", "abort"}, program).out, "");
}

TEST(Exec, lets_no_wait_succeed_after_a_last_store) {
  const Words program = {guest(), "survive", "store", "0", "4"};
  const Execution ran = exec_and_live(program);
  EXPECT_THAT(ran.out, Not(testing::ContainsRegex("(^|\n)0 "))) << ran.err;
  EXPECT_EQ(ran.status, 134);
  EXPECT_EQ(exec({"--on-fault", "abort"}, program).status, 134);
}

// Ten rounds make 200 faults. Each is a test, so that a hang can be told from a slow node.
class Soak : public testing::TestWithParam<int> {};

TEST_P(Soak, no_wait_succeeds_and_nothing_hangs_in_20_faults) {
  const std::string script = R"(for kind in load store assert trap misaligned; do
      for shape in '0 1' '0 4' '800 1' '800 4'; do "$0" survive $kind $shape; echo "ended $?"; done; done)";
  const Execution ran = exec({"--no-values", "--evidence-limit", "1M"}, {"sh", "-c", script, guest()});
  std::map<std::string, int> lines;
  for (const std::string_view line : words::split(ran.out, '\n')) ++lines[std::string(line)];
  lines.erase("");
  const std::map<std::string, int> expected = {
      {"700 700", 20}, {"710 710", 10}, {"716 716", 10}, {"719 719", 10}, {"ended 134", 20}};
  EXPECT_EQ(lines, expected);
}

INSTANTIATE_TEST_SUITE_P(Round, Soak, testing::Range(0, 10));

// The kernel goes on after its dump, and the driver may not outlive its next exception.
TEST(Exec, gives_the_error_of_a_fault_that_repeats_or_says_why_not) {
  for (const char* kind : {"misaligned-again", "assert-again"}) {
    const Words program = {guest(), "survive", kind, "0", "1"};
    const Execution ran = exec_and_live(program);
    EXPECT_EQ(ran.status, 134) << ran.err;
    if (ran.err.find("gpudiag aborted the process") != std::string::npos) continue;
    EXPECT_EQ(ran.out, run_command(program).out) << ran.err;
  }
}

TEST(Exec, warns_of_a_copy_that_failed_unnoticed) {
  const Execution ran = run("long-copy");
  EXPECT_EQ(ran.saved.verdict.status, Status::warn);
  EXPECT_THAT(ran.root().surfaced_at.value().source, has_line("// guilty"));
}

TEST(Exec, in_trace_mode_lets_the_program_see_its_error) {
  const Execution ran = run("other-work", {"--mode", "trace"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, HasSubstr("FAILED: 700"));
  EXPECT_EQ(ran.kernel().launch, 4001U);
  EXPECT_THAT(ran.kernel().launched_from, has_line("// guilty"));
}

TEST(Exec, guard_catches_an_overrun_of_one_element_that_passes_without_it) {
  EXPECT_EQ(run("overrun").saved.verdict.status, Status::pass);
  for (const Execution& ran : {run("overrun", {"--guard"}), run("odd-overrun", {"--guard-align", "4"})}) {
    SCOPED_TRACE(ran.err);
    EXPECT_EQ(ran.root().cause, "overrun");
    EXPECT_THAT(ran.root().source, has_line("// overruns"));
    const MemoryBlock& block = ran.root().allocation.value();
    EXPECT_THAT(block.allocated_at, has_line("// allocates"));
    EXPECT_EQ(ran.root().access.value().address.value().value, block.address.value + block.bytes);
  }
}

TEST(Exec, sets_the_address_against_the_programs_memory) {
  const Execution freed = run("ordered-free");
  EXPECT_EQ(freed.root().cause, "use-after-free") << freed.err;
  EXPECT_THAT(freed.root().allocation.value().freed_at, has_line("// frees"));
  const Execution host = run("host-pointer");
  if (host.status == 0) GTEST_SKIP() << "this GPU can read the host's memory";
  EXPECT_EQ(host.root().cause, "host-pointer") << host.err;
}

TEST(Exec, finds_failures_with_no_fault) {
  EXPECT_THAT(run("bad-shape", {"--mode", "trace"}).root().message, HasSubstr("4096 threads"));
  // An older runtime keeps such a launch from the driver, and so from dump mode.
  if (build::kCudaMajor >= 13) {
    EXPECT_EQ(run("bad-shape").root().code, "invalid-configuration");
  }
  for (const char* mode : {"dump", "trace"}) {
    EXPECT_EQ(run("registers", {"--mode", mode}).root().code, "out-of-resources");
    EXPECT_THAT(run("out-of-memory", {"--mode", mode}).root().surfaced_at.value().source,
                has_line("// guilty"));
    EXPECT_EQ(exec({"--mode", mode}, {guest(), "healthy"}, {{"CUDA_VISIBLE_DEVICES", ""}}).root().code,
              "no-device");
  }
}

TEST(Exec, notices_a_full_printf_fifo_and_raises_it) {
  const Words overflows = {installation::case_program("printf-overflow"), "faulty"};
  EXPECT_EQ(exec({}, overflows).root().code, "printf-overflow");
  EXPECT_EQ(exec({"--mode", "trace"}, overflows).kernel().launch, 2U);
  EXPECT_THAT(exec({"--printf-fifo", "4M"}, overflows).saved.findings, IsEmpty());
  EXPECT_EQ(std::ranges::count(run("prints", {"--printf-fifo", "64M"}).out, '\n'), 102400);
}

TEST(Exec, names_a_stuck_kernel_and_its_line) {
  const Execution ran = run("slow", {"--hang-after", "1s"});
  EXPECT_EQ(ran.status, 124);
  EXPECT_THAT(ran.root().source.at(0).text, HasSubstr("clock64()")) << ran.err;
  EXPECT_EQ(ran.kernel().launch, 1U);
}

TEST(Exec, names_the_guilty_one_of_four_ranks) {
  if (run_command({"/bin/sh", "-c", "command -v mpirun"}).status != 0) GTEST_SKIP() << "no mpirun";
  const Words mpirun = {"mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4", guest()};
  for (const Execution& ran : {exec({}, mpirun + Words{"rank-faults"}),
                               exec({"--hang-after", "1s"}, mpirun + Words{"rank-absent"})}) {
    EXPECT_EQ(ran.root().rank, 2) << ran.err;
    EXPECT_EQ(ran.root().knock_on.size(), 3U) << ran.err;
  }
}

class Framework : public testing::TestWithParam<std::string> {};

TEST_P(Framework, gives_the_same_results_and_no_finding) {
  if (!has(GetParam())) GTEST_SKIP() << "not installed";
  const Words program = python("healthy-" + GetParam());
  const Ran plain = run_command(program);
  ASSERT_EQ(plain.status, 0) << plain.err;
  for (const char* mode : {"dump", "trace"}) {
    const Execution ran = exec({"--mode", mode}, program);
    EXPECT_EQ(ran.out, plain.out);
    EXPECT_EQ(ran.saved.verdict.status, Status::pass) << ran.err;
    EXPECT_GT(ran.saved.program.value().launches, 0U);
  }
}

INSTANTIATE_TEST_SUITE_P(Exec, Framework, testing::Values("torch", "jax", "cupy"));

TEST(Exec, names_the_users_line_in_pytorch) {
  if (!has("torch")) GTEST_SKIP() << "not installed";
  const Execution caught = exec_and_live(python("torch-checkpoint"));
  EXPECT_THAT(caught.out, HasSubstr("saved after CUDA error: device-side assert")) << caught.err;
  EXPECT_EQ(caught.root().operation.value().name, "embedding");
  EXPECT_THAT(caught.root().operation.value().lines, has_line("# guilty"));
  const Execution backward = exec({}, python("torch-backward"));
  EXPECT_EQ(backward.kernel().backward_of, "index_select") << backward.err;
  EXPECT_THAT(backward.kernel().forward_stack, has_line("# guilty"));
  EXPECT_THAT(exec({}, python("torch-memory")).root().surfaced_at.value().source, has_line("# guilty"));
  EXPECT_THAT(exec({}, python("torch-profiled")).root().notes, Contains(HasSubstr("turns dumps off")));
}

TEST(Exec, aborts_a_process_with_a_communicator_and_ignores_the_errors_that_nccl_handles) {
  if (!has("torch")) GTEST_SKIP() << "not installed";
  EXPECT_THAT(exec({}, python("torch-nccl-typo")).saved.findings, IsEmpty());
  const Execution ran = exec_and_live(python("torch-nccl-index"));
  EXPECT_THAT(ran.out, Not(HasSubstr("saved")));
  EXPECT_THAT(ran.root().notes, Contains(HasSubstr("gpudiag aborted the process"))) << ran.err;
}

TEST(Exec, calls_a_block_of_cupys_pool_that) {
  if (!has("cupy")) GTEST_SKIP() << "not installed";
  const Execution ran = exec({}, python("cupy-index"));
  EXPECT_THAT(ran.kernel().launched_from, has_line("# guilty"));
  EXPECT_THAT(ran.kernel().arguments.at(0).points_to, HasSubstr("block of CuPy's pool"));
}

}  // namespace
}  // namespace gpudiag::test
