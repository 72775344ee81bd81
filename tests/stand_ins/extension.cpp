// A library that launches from a thread of its own, as PyTorch's backward pass does.
#include <cuda.h>

#include <array>
#include <thread>

#include "settings.h"

extern "C" void fault_on_a_thread() {
  std::jthread([] {
    CUfunction function = nullptr;
    cuModuleGetFunction(&function, nullptr, "_Z8bad_loadPfPKfil");
    std::array<long, 4> values = {0x7fd8afe00000, 0x7fd8afe27200, 40000, stand_in::kFar};
    std::array<void*, 4> arguments = {values.data(), &values[1], &values[2], &values[3]};
    cuLaunchKernel(function, 157, 1, 1, 256, 1, 1, 0, nullptr, arguments.data(), nullptr);  // guilty
  }).join();
}
