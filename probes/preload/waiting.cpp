#include "preload/waiting.h"

#include <pthread.h>

#include <csignal>

#include "preload/loader.h"

namespace gpudiag::preload {

bool start_thread(void* (*work)(void*), void* argument) {
  const auto find = [](const char* name) {
    void* function = next_symbol(name);
    return function != nullptr ? function
                               : driver_symbol(name);  // The driver brings an old glibc's libpthread.
  };
  const auto create = reinterpret_cast<decltype(&pthread_create)>(find("pthread_create"));
  const auto detach = reinterpret_cast<decltype(&pthread_detach)>(find("pthread_detach"));
  if (create == nullptr || detach == nullptr) return false;
  sigset_t all{};
  sigset_t before{};
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool started = create(&thread, nullptr, work, argument) == 0;
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return started && detach(thread) == 0;
}

}  // namespace gpudiag::preload
