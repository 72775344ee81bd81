// A GPU that is full, and the values in its memory, end to end.
#include "exec/stand_in.h"

namespace gpudiag::test {
namespace {

constexpr const char* kPoolScript = TESTS_DIR "/stand_ins/pool.py";

class FullGpu : public StandIn {
 protected:
  FullGpu() { set("STAND_IN_FREE_MIB", "50"); }
  Execution fill(const std::string& how) { return exec({}, {"python3", "-B", kPoolScript, how}); }
  Execution catch_and(const std::string& statement, const Words& options = {}) {
    return exec(options, {"python3", "-B", kPoolScript, "then", statement});
  }
};

TEST_F(FullGpu, names_the_line_whose_tensors_pile_up) {
  const Execution ran = fill("leak");
  EXPECT_EQ(ran.root().cause, "pile-up") << ran.err;
  EXPECT_THAT(ran.root().source, has_line("# piles"));
  const MemoryUse& use = ran.root().memory.value();
  EXPECT_EQ(use.holders.at(0).blocks, 141U);
  EXPECT_THAT(use.holders.at(1).source, has_line("# weights"));
  EXPECT_THAT(render(ran.saved, Format::html), HasSubstr("<polygon"));
}

TEST_F(FullGpu, does_not_take_the_layers_of_one_pass_for_steps) {
  EXPECT_EQ(fill("deep").root().cause, "full");
}

TEST_F(FullGpu, is_no_cause_once_the_program_has_made_do_with_less) {
  const Execution ran = fill("falls-back");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.saved.findings, IsEmpty()) << ran.err;
}

TEST_F(FullGpu, is_no_cause_of_a_program_that_ends_in_another_exception) {
  for (const char* statement :
       {"open('/memory/no-such-file')", "{}['batch_size']", "assert 1 == 2", "raise Exception"}) {
    const Execution ran = catch_and(statement, {"--no-scan-output"});
    EXPECT_EQ(ran.status, 1);
    EXPECT_THAT(ran.saved.findings, IsEmpty()) << ran.err;
    EXPECT_THAT(gpudiag({"explain", "--json", folder() / "evidence"}).report().findings, IsEmpty());
  }
}

TEST_F(FullGpu, is_no_cause_of_a_worker_that_is_then_ended_from_outside) {
  EXPECT_THAT(catch_and("import os; os.kill(os.getpid(), 15)").saved.findings, IsEmpty());
}

TEST_F(FullGpu, stays_the_cause_of_an_exception_that_comes_of_it) {
  const char* in_a_thread =
      "import threading as t; w = t.Thread(target=torch['empty'], args=[15_000 * MIB]); w.start(); w.join(); "
      "1 / 0";
  for (const char* statement :
       {"raise RuntimeError('No executable batch size found, reached zero.')",
        "raise RuntimeError('CUDA OOM')",
        "sys.modules['_pytest.runner'] = sys; sys.last_value = KeyError(); sys.exit(1)",
        "try: torch['empty'](15_000 * MIB)\nexcept MemoryError: raise ValueError('too big') from None",
        in_a_thread}) {
    const Execution ran = catch_and(statement, {"--no-scan-output"});
    EXPECT_EQ(ran.root().code, "out-of-memory") << statement;
    EXPECT_EQ(ran.saved.verdict.status, Status::fail) << statement;
  }
}

TEST_F(FullGpu, is_not_cleared_by_an_exception_of_another_process) {
  const Execution ran =
      run_script("python3 -B " TESTS_DIR "/stand_ins/pool.py leak 2> $F/log; python3 -c 'open(\"\")'");
  EXPECT_EQ(ran.root().cause, "pile-up");
  EXPECT_EQ(run_script("python3 -B " TESTS_DIR "/stand_ins/pool.py leak; true").saved.verdict.status,
            Status::warn);
}

TEST_F(FullGpu, says_so_where_the_program_caught_it_and_chose_to_exit) {
  EXPECT_THAT(catch_and("sys.exit('too big')").root().notes, Contains(HasSubstr("caught the error")));
}

TEST_F(FullGpu, is_only_a_warning_where_the_program_logged_it_and_got_over_it) {
  const Execution ran = catch_and(
      "print('torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 14.00 GiB'); "
      "torch['empty'](MIB); 1 / 0");
  EXPECT_TRUE(ran.root().warning) << ran.err;
  EXPECT_EQ(ran.saved.verdict.status, Status::unknown);
}

TEST_F(FullGpu, has_its_account_from_a_worker_that_passed_the_error_on) {
  const Execution ran =
      run_script("python3 -B " TESTS_DIR
                 "/stand_ins/pool.py then 'sys.exit(0)'; "
                 "echo 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 14.00 GiB'; exit 1");
  EXPECT_THAT(ran.root().memory.value().holders.at(0).source, has_line("# weights")) << ran.err;
}

TEST_F(FullGpu, leaves_the_programs_exit_and_its_forked_children_alone) {
  const Execution ran = catch_and(
      "import atexit, os; atexit.register(print, 'bye'); child = os.fork(); child and os.wait(); "
      "sys.exit(0)");
  EXPECT_EQ(ran.out, "bye\nbye\n");
  EXPECT_EQ(ran.err, "");
  EXPECT_EQ(ran.status, 0);
}

TEST_F(FullGpu, is_no_cause_once_a_program_has_had_less_elsewhere_unless_it_then_copies_to_null) {
  EXPECT_THAT(run("start allocate=99 settle exit=1").saved.findings, IsEmpty());
  EXPECT_EQ(run("start allocate=99 settle copy=9000000 exit=1").root().code, "call-failed");
  EXPECT_EQ(run("start allocate=99 settle copy-to-null good exit=1").root().code, "out-of-memory");
}

TEST_F(FullGpu, guard_says_that_it_is_blind_in_a_pool) {
  const Words program = {"python3", "-B", kPoolScript, "fits"};
  EXPECT_EQ(exec({}, program).saved.verdict.status, Status::pass);
  const Execution ran = exec({"--guard"}, program);
  EXPECT_EQ(ran.saved.verdict.status, Status::warn);
  EXPECT_THAT(ran.err, HasSubstr("PYTORCH_NO_CUDA_MEMORY_CACHING=1"));
}

TEST_F(FullGpu, names_the_line_of_a_program_that_allocates_for_itself) {
  std::string words = "start";
  for (int step = 0; step < 15; ++step) words += " allocate=1 good";
  const Execution ran = run(words + " allocate=99 exit=1");
  EXPECT_EQ(ran.root().cause, "too-large");
  EXPECT_THAT(ran.root().memory.value().holders.at(0).source, has_line("// asks"));
  EXPECT_EQ(ran.root().memory.value().holders.at(0).steps, 15U);
}

TEST_F(FullGpu, keeps_its_account_past_later_launches_if_the_program_ends_in_that_error) {
  const std::string tidies_up = "$P start allocate=1 allocate=99 good exit=1; ";
  const Execution ran = run_script(
      tidies_up +
          "echo 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 99.00 GiB' >&2; exit 1",
      {"--scan-output"});
  EXPECT_EQ(ran.saved.findings.size(), 1U) << ran.err;
  EXPECT_THAT(ran.root().memory.value().holders.at(0).source, has_line("// asks"));
  EXPECT_THAT(run_script(tidies_up + "echo 'KeyError: 3' >&2; exit 1", {"--scan-output"}).saved.findings,
              IsEmpty());
}

using BadValues = StandIn;

TEST_F(BadValues, are_quoted_and_listed_in_a_bundle_unless_they_are_withheld) {
  shell("xz -dc " TESTS_DIR "/../replay/bad-index/dump/dump.core.xz > $F/dump");
  const auto bundle = [&] { return shell("$G bundle $F/evidence -o $F/t.tar.gz; rm -r $F/evidence").out; };
  EXPECT_EQ(run("start fault wait").root().value.value().index, INT32_MAX);
  EXPECT_THAT(bundle(), HasSubstr("included from the program's data: the index 2,147,483,647\n"));

  const Execution ran = run("start fault wait", {"--no-values"});
  EXPECT_EQ(ran.root().value.value().element, 1234U);
  EXPECT_THAT(ran.err + render_json(ran.saved), Not(testing::ContainsRegex("2,?147,?483,?647")));
  EXPECT_THAT(shell("$G explain $F/evidence").out, HasSubstr("the index was read from element 1,234"));
  EXPECT_THAT(bundle(), Not(HasSubstr("from the program's data")));
}

}  // namespace
}  // namespace gpudiag::test
