// For the tests that run real frameworks, which skip where those are not installed.
#pragma once

#include "support/exec.h"

namespace gpudiag::test {

inline std::string gpu_script(const std::string& name) { return installation::data() / "tests/gpu" / name; }

inline Words python(const std::string& scenario) {
  return {"/usr/bin/env", "python3", gpu_script("frameworks.py"), scenario};
}

inline bool has(const std::string& package) {
  return run_command({"/usr/bin/env", "python3", "-c",
                      "import importlib.util as u; exit(not u.find_spec('" + package + "'))"})
             .status == 0;
}

class WithPyTorch : public testing::Test {
 protected:
  void SetUp() override {
    if (!has("torch")) GTEST_SKIP() << "not installed";
  }
};

}  // namespace gpudiag::test
