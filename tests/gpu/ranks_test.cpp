// Hangs of real NCCL and gloo ranks, which share one GPU.
#include <unistd.h>

#include "gpu/frameworks.h"

namespace gpudiag::test {
namespace {

class RealRanks : public WithPyTorch {
 protected:
  // The limit also has to cover PyTorch's start.
  static Execution run_ranks(const Words& scenario, const Words& options = {"--stall-after", "15s"}) {
    const std::string port = std::to_string(20'000 + getpid() % 10'000);  // So that shards can run at once.
    const Words launcher = {"python3",
                            "-m",
                            "torch.distributed.run",
                            "--master-addr=127.0.0.1",
                            "--master-port=" + port,
                            "--nproc-per-node=3"};
    return exec_in(scratch().path(), options, launcher + Words{gpu_script("ranks.py")} + scenario,
                   {{"GLOO_SOCKET_IFNAME", "lo"}});
  }

  static void expect_rank_1(const Execution& ran, const std::string& code, const std::string& comment) {
    SCOPED_TRACE(ran.err);
    EXPECT_EQ(ran.root().code, code);
    EXPECT_EQ(ran.root().rank, 1);
    EXPECT_THAT(ran.root().source, has_line(comment));
  }
};

TEST_F(RealRanks, that_are_only_uneven_raise_nothing) {
  const Execution ran = run_ranks({"healthy"});
  EXPECT_EQ(ran.saved.verdict.status, Status::pass) << ran.err;
}

TEST_F(RealRanks, that_replay_a_graph_and_then_go_on_without_it_come_to_their_end) {
  const Execution ran = run_ranks({"graph"});
  EXPECT_EQ(ran.status, 0) << ran.err;
  EXPECT_EQ(ran.saved.verdict.status, Status::pass);
}

TEST_F(RealRanks, that_were_given_one_gpu_are_told_so) {
  const Execution ran = run_ranks({"one-host"});
  EXPECT_THAT(ran.root().message, HasSubstr("were given the same GPU")) << ran.err;
}

TEST_F(RealRanks, name_the_one_that_is_asleep) {
  expect_rank_1(run_ranks({"asleep"}), "collective-timeout", "# asleep");
}

TEST_F(RealRanks, name_it_when_the_watchdog_ends_the_job) {
  expect_rank_1(run_ranks({"asleep"}, {}), "collective-timeout", "# asleep");
}

TEST_F(RealRanks, name_it_under_gloo) {
  expect_rank_1(run_ranks({"asleep", "gloo"}), "job-stalled", "# asleep");
}

TEST_F(RealRanks, name_the_one_that_died) { expect_rank_1(run_ranks({"dead"}), "program-failed", "# dead"); }

TEST_F(RealRanks, name_a_wrong_kind) { expect_rank_1(run_ranks({"kind"}), "collective-mismatch", "# kind"); }

TEST_F(RealRanks, name_a_wrong_size) { expect_rank_1(run_ranks({"size"}), "collective-mismatch", "# size"); }

TEST_F(RealRanks, name_a_send_with_no_receive) {
  expect_rank_1(run_ranks({"send"}), "collective-timeout", "# send");
}

TEST_F(RealRanks, name_the_one_that_closes_a_cycle) {
  expect_rank_1(run_ranks({"cycle"}), "collective-timeout", "# cycle");
}

}  // namespace
}  // namespace gpudiag::test
