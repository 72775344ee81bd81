#include "base/installation.h"
#include "support/known_results.h"

namespace gpudiag::test {
namespace {

// Runs missing-interface with a script in its place.
Ran run_with_script(const std::string& script) {
  const Sandbox sandbox;
  sandbox.replace_case("missing-interface", script);
  return run_command({sandbox.program(), "run", "missing-interface", "--json", "--timeout", "3"},
                     {{"PROGRAMS", installation::prefix() / "libexec/gpudiag"}});
}

TEST(Run, all_gives_the_known_results_and_so_does_its_evidence) {
  const ScratchFolder folder = scratch();
  const std::vector<fs::path> shared_before = files_in("/dev/shm");
  const Ran ran = gpudiag({"run", "all", "--json", "--evidence", folder.path()});
  EXPECT_EQ(ran.status, 0);
  expect_known_results(ran.report());
  EXPECT_THAT(files_in("/dev/shm"), testing::IsSubsetOf(shared_before));

  Report explained = gpudiag({"explain", folder.path(), "--json"}).report();
  explained.command = "run";
  EXPECT_EQ(render_json(explained), ran.out);
}

TEST(Run, takes_the_gpu_by_uuid_and_ignores_launch_blocking) {
  const Report first = gpudiag({"run", "missing-interface", "--fixed-only", "--json"}).report();
  const Ran ran = gpudiag({"run", "coef-table", "--device", first.node.value().gpus.at(0).uuid},
                          {{"CUDA_LAUNCH_BLOCKING", "1"}});
  EXPECT_EQ(ran.status, 0) << ran.out;
}

TEST(Run, says_so_when_the_gpus_are_hidden) {
  const Ran ran = gpudiag({"run", "all", "--json"}, {{"CUDA_VISIBLE_DEVICES", ""}});
  EXPECT_EQ(ran.status, 3);
  EXPECT_EQ(ran.report().findings.at(0).code, "no-device");
}

TEST(Run, fails_when_the_faulty_variant_does_not_fail) {
  const Ran ran = run_with_script(R"(exec "$PROGRAMS/cases/missing-interface" fixed)");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.report().findings.at(0).message, HasSubstr("did not fail"));
}

TEST(Run, fails_when_another_launch_is_guilty) {
  const Ran ran = run_with_script(R"(exec "$PROGRAMS/cases/coef-table" "$1")");
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.report().findings.at(0).step, "attribution");
}

TEST(Run, names_the_kernel_that_overran_the_deadline) {
  const Ran ran = run_with_script(R"(test "$1" = fixed || exec "$PROGRAMS/tests/guest" slow)");
  EXPECT_EQ(ran.status, 1);
  const Finding finding = ran.report().cases.at(0).findings.at(0);
  EXPECT_EQ(finding.code, "kernel-unfinished");
  EXPECT_THAT(finding.kernel.value().name, HasSubstr("spin"));
}

}  // namespace
}  // namespace gpudiag::test
