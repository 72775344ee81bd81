// `--guard` in a framework, whose pool it turns off.
#include <fmt/format.h>

#include "exec/stand_in.h"

namespace gpudiag::test {
namespace {

class PoolGuard : public StandIn {
 protected:
  PoolGuard() { set("PYTHONPATH", fmt::format("{}/stand_ins/framework:{}", TESTS_DIR, folder().string())); }

  Execution python(const std::string& script, const Words& options = {"--guard"}) {
    return exec(options, {"python3", "-B", "-c", "import ctypes, torch\n" + script});
  }
};

TEST_F(PoolGuard, turns_the_pool_off_and_lends_it_to_a_graph) {
  const std::string script =
      "graph = torch.cuda.CUDAGraph(); graph.capture_begin(); graph.capture_end(); print(torch.switches)";
  EXPECT_EQ(python(script).out, "[False, True, False]\n");
  EXPECT_EQ(python(script, {}).out, "[]\n");
}

TEST_F(PoolGuard, uses_a_freed_block_again_and_still_ends_it_at_a_page) {
  const Execution ran = python(R"(
first = torch.allocator.take(1024)
torch.allocator.give_back(ctypes.c_void_p(first))
second = torch.allocator.take(4096)
print(first + 1024 == second + 4096, (second + 4096) % 4096, len(ctypes.string_at(second, 4096))))");
  EXPECT_EQ(ran.out, "True 0 4096\n") << ran.err;
  EXPECT_EQ(ran.saved.verdict.status, Status::pass);
}

TEST_F(PoolGuard, keeps_the_error_that_programs_catch_for_a_full_gpu) {
  const Execution ran = python(R"(
for text in "CUDA error: out of memory", "CUDA error: invalid argument":
    try: raise torch.AcceleratorError(text)
    except torch.OutOfMemoryError as error: print(error)
    except torch.AcceleratorError as error: print("other", error))");
  EXPECT_EQ(ran.out, "CUDA out of memory. CUDA error: out of memory\nother CUDA error: invalid argument\n")
      << ran.err;
}

TEST_F(PoolGuard, still_runs_the_users_own_sitecustomize) {
  write(folder() / "sitecustomize.py", "mark = 'mine'\n");
  EXPECT_EQ(python("import sitecustomize; print(sitecustomize.mark, torch.switches)").out, "mine [False]\n");
}

}  // namespace
}  // namespace gpudiag::test
