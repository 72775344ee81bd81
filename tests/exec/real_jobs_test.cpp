// What `exec` kept of real programs on a GPU, against what is known to be wrong with each.
// tests/fixtures/jobs/README.md says where they are from.
#include "support/exec.h"

namespace gpudiag::test {
namespace {

class RealJob : public testing::Test {
 protected:
  [[nodiscard]] fs::path unpacked(const std::string& name) const {
    run_command(
        {"/usr/bin/env", "tar", "-xf", TESTS_DIR "/fixtures/jobs/" + name + ".tar.xz", "-C", folder_.path()});
    return folder_.path() / name;
  }

  [[nodiscard]] Report report(const std::string& name) const {
    return gpudiag({"explain", "--json", unpacked(name)}).report();
  }
  [[nodiscard]] Finding root(const std::string& name) const { return report(name).findings.at(0); }
  [[nodiscard]] std::string page(const std::string& name) const {
    return gpudiag({"explain", "--format", "html", unpacked(name)}).out;
  }
  [[nodiscard]] std::string text(const std::string& name) const {
    return gpudiag({"explain", unpacked(name)}).out;
  }

 private:
  ScratchFolder folder_ = scratch();
};

TEST_F(RealJob, that_hangs_has_rank_1_and_its_line_named) {
  struct Hang {
    std::string name;
    std::string code;
    std::string line;
  };
  const std::vector<Hang> hangs = {{"rank-absent", "collective-timeout", "time.sleep(15)"},
                                   {"nccl-stall", "collective-timeout", "time.sleep(14)"},
                                   {"gloo-stall", "collective-timeout", "time.sleep(14)"},
                                   {"lone-send", "collective-timeout", "# send"},
                                   {"cycle", "collective-timeout", "# cycle"},
                                   {"wrong-kind", "collective-mismatch", "dist.broadcast"},
                                   {"wrong-size", "collective-mismatch", "# size"},
                                   {"rank-dead", "program-failed", "# dead"}};
  for (const Hang& hang : hangs) {
    const Finding finding = root(hang.name);
    EXPECT_EQ(finding.code, hang.code) << hang.name;
    EXPECT_EQ(finding.rank, 1) << hang.name;
    EXPECT_THAT(finding.software, Contains(testing::Field(&Software::version, "2.11.0"))) << hang.name;
    EXPECT_THAT(texts_of(finding.source), Contains(HasSubstr(hang.line))) << hang.name;
  }
}

TEST_F(RealJob, is_not_blamed_for_the_errors_that_nccl_handles) {
  EXPECT_THAT(report("nccl-typo").findings, IsEmpty());
  EXPECT_EQ(root("shared-gpu").message, "ranks 0 and 1 were given the same GPU");
}

TEST_F(RealJob, has_its_bad_index_named_with_the_element_and_the_bound) {
  const auto facts_of = [&](const std::string& name) {
    const BadValue value = root(name).value.value();
    return std::tuple(value.index.value(), value.element.value(), value.bound.value());
  };
  EXPECT_EQ(facts_of("gather"), std::tuple(7000, 5U, 50U));
  EXPECT_EQ(facts_of("triton-index"), std::tuple(999'999, 40U, 256U));
  EXPECT_EQ(facts_of("wild-atomic"), std::tuple(1'900'000'000, 77U, 1024U));
  EXPECT_EQ(root("triton-index").value.value().out_of_range, 24U);
  EXPECT_EQ(root("wild-atomic").thread.value().index, (Dim3{77, 0, 0}));
}

TEST_F(RealJob, that_fills_the_gpu_gets_its_cause) {
  EXPECT_EQ(root("tensors-pile-up").cause, "pile-up");
  EXPECT_THAT(root("tensors-pile-up").message, HasSubstr("oom.py:12"));
  EXPECT_EQ(root("fragmented").cause, "fragmented");
  EXPECT_EQ(root("capped").cause, "capped");
}

TEST_F(RealJob, is_answered_in_its_authors_terms) {
  EXPECT_EQ(root("gather").operation.value().name, "gather");
  EXPECT_THAT(root("compiled-graph").message, HasSubstr("embedding_mul_sigmoid_sum"));
  EXPECT_THAT(text("backward"),
              HasSubstr("the backward of `gather` at /home/user/proj/workloads/backward.py:12"));
  // The driver lost that dump, so the forward launch is a candidate too. They share their line.
  EXPECT_THAT(text("backward"), HasSubstr("error[device-assert]: `gather` failed the assert"));
  EXPECT_THAT(page("backward"), HasSubstr("<title>gpudiag: `gather` failed the assert"));
  EXPECT_EQ(root("backward").operation.value().lines.at(0).line, 12U);
  EXPECT_THAT(root("backward").notes,
              Contains(HasSubstr("37 launches had not been waited for; 2 of them fit")));
  EXPECT_FALSE(root("backward").operation.value().backward);
  EXPECT_THAT(text("triton-index"), HasSubstr("argument 4, `n_used`: 40"));
  EXPECT_EQ(root("template-launch").kernel.value().launched_from.at(0).line, 26U);
}

TEST_F(RealJob, has_the_cause_of_its_fault_named) {
  EXPECT_EQ(root("recursion").code, "stack-overflow");
  EXPECT_THAT(root("struct-field").message, HasSubstr("as if a 32-bit offset had overflowed"));
  EXPECT_EQ(root("guarded-triton").cause, "overrun");
  EXPECT_EQ(root("guarded-triton").allocation.value().bytes, 12'800U);
  EXPECT_THAT(text("barrier"), HasSubstr("warps 6 at the barrier at /home/user/proj/workloads/silent.cu:22"));
}

TEST_F(RealJob, has_the_call_that_failed_named_with_its_line) {
  EXPECT_THAT(root("bad-pitch").message, HasSubstr("silent.cu:35"));
  EXPECT_THAT(root("graph-capture").message, HasSubstr("graph_capture.py:6"));
  EXPECT_THAT(root("cublas-parameter").message, HasSubstr("`lda` is not valid"));
}

}  // namespace
}  // namespace gpudiag::test
