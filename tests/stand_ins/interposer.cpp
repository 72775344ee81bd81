// Somebody else's preloaded library. It counts launches, and finds the driver's function by RTLD_NEXT.
#include <cuda.h>
#include <dlfcn.h>

#include <iostream>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream stream, void** arguments, void** extra) {
  // Were gpudiag's `dlsym` to change what RTLD_NEXT means, this would skip a library or find itself.
  std::cout << "interposed " << (dlsym(RTLD_NEXT, "dlopen") == dlsym(RTLD_DEFAULT, "dlopen")) << '\n'
            << std::flush;
  const auto next = reinterpret_cast<decltype(&cuLaunchKernel)>(dlsym(RTLD_NEXT, "cuLaunchKernel"));
  return next(function, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra);
}
