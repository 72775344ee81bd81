#include "preload/waiting.h"

#include <pthread.h>

#include <atomic>
#include <csignal>

#include "preload/loader.h"

namespace gpudiag::preload {

namespace {

using Create = int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);
using Detach = int(pthread_t);

constinit std::atomic<Create*> create = nullptr;
constinit std::atomic<Detach*> detach = nullptr;

// The driver brings an old glibc's libpthread.
void* thread_function(const char* name) {
  void* function = next_symbol(name);
  return function != nullptr ? function : driver_symbol(name);
}

}  // namespace

void prepare_threads() {
  create = reinterpret_cast<Create*>(thread_function("pthread_create"));
  detach = reinterpret_cast<Detach*>(thread_function("pthread_detach"));
}

bool start_thread(void* (*work)(void*), void* argument) {
  if (create == nullptr || detach == nullptr) return false;
  sigset_t all{};
  sigset_t before{};
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool started = create.load()(&thread, nullptr, work, argument) == 0;
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return started && detach.load()(thread) == 0;
}

}  // namespace gpudiag::preload
