// The recorder, inside programs that are not cases.
#include "base/installation.h"
#include "collect/watch/observed_run.h"
#include "diagnose/process/process_rules.h"
#include "read/stored/process_folder.h"
#include "support/command.h"

namespace gpudiag::test {
namespace {

ProcessEvidence observe(const std::string& scenario, EnvironmentChanges environment = {}) {
  const ScratchFolder folder = scratch();
  must(run_observed({.command = {installation::prefix() / "libexec/gpudiag/tests/guest", scenario},
                     .environment = std::move(environment),
                     .deadline = std::chrono::minutes(1)},
                    Mode::trace, folder.path()));
  return read_process_folder(folder.path());
}

Kernel guilty(const ProcessEvidence& evidence) {
  Kernel kernel = find_failures(evidence).at(0).kernel.value();
  EXPECT_THAT(kernel.launched_from.at(0).text, EndsWith("// guilty"));
  return kernel;
}

TEST(Guest, that_is_healthy_has_no_finding) {
  const ProcessEvidence evidence = observe("healthy");
  EXPECT_TRUE(evidence.outcome.value().succeeded());
  EXPECT_EQ(evidence.recording.value().streams.at(0).completed, 100U);
  EXPECT_THAT(find_failures(evidence), IsEmpty());
}

TEST(Guest, has_the_right_launch_and_host_line_named) {
  const std::map<std::string, std::uint64_t> launches = {{"same-kernel", 8}, {"wrapped", 20001},
                                                         {"per-thread", 3},  {"many-streams", 301},
                                                         {"reset", 4},       {"refused", 3}};
  for (const auto& [scenario, launch] : launches)
    EXPECT_EQ(guilty(observe(scenario)).launch, launch) << scenario;
  EXPECT_EQ(guilty(observe("same-kernel", {{"CUDA_LAUNCH_BLOCKING", "1"}})).launch, 8U);
}

TEST(Guest, with_many_threads_on_one_stream_has_the_right_arguments_named) {
  EXPECT_EQ(guilty(observe("threads")).arguments.at(1).value, "68719476736");
}

TEST(Guest, that_forks_is_unharmed_and_its_child_records_nothing) {
  const ProcessEvidence evidence = observe("fork");
  EXPECT_THAT(evidence.output, ElementsAre("child status 0"));
  EXPECT_EQ(guilty(evidence).launch, 4U);
  EXPECT_EQ(evidence.recording.value().calls.back().error, 700);
}

TEST(Guest, with_two_busy_streams_gets_both_as_candidates) {
  const Finding finding = find_failures(observe("two-streams")).at(0);
  EXPECT_FALSE(finding.kernel);
  EXPECT_EQ(finding.candidates.size(), 2U);
}

TEST(Guest, captures_a_graph_of_its_own_nodes_only) {
  const ProcessEvidence evidence = observe("graph");
  EXPECT_THAT(evidence.output, ElementsAre("2 nodes"));
  EXPECT_TRUE(find_failures(evidence).at(0).kernel.value().graph);
}

}  // namespace
}  // namespace gpudiag::test
