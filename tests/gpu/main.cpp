// The tests that need a GPU. They raise real faults, one at a time.
#include <iostream>

#include "support/command.h"

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  testing::InitGoogleMock(&argc, argv);
  const gpudiag::test::Ran ran = gpudiag::test::gpudiag({"run", "missing-interface", "--fixed-only"});
  if (ran.status == gpudiag::kExitUnknown) {
    std::cout << "skipped, because no GPU can be used:\n" << ran.out;
    return kSkipped;
  }
  return RUN_ALL_TESTS();
}
