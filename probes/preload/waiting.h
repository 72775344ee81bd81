// Threads and waits that ask nothing of the C library that an old one lacks.
#pragma once

#include <poll.h>

#include <cerrno>
#include <chrono>

namespace gpudiag::preload {

// Looks about once a millisecond.
bool comes_true(std::chrono::milliseconds limit, const auto& condition) {
  const int saved_errno = errno;
  for (std::chrono::milliseconds waited{}; waited < limit && !condition(); ++waited) poll(nullptr, 0, 1);
  errno = saved_errno;
  return condition();
}

// As CUDA starts. At a fault, a thread that waits for the dump may be holding the loader's lock.
void prepare_threads();

// The thread is detached, and takes none of the program's signals.
bool start_thread(void* (*work)(void*), void* argument);

}  // namespace gpudiag::preload
