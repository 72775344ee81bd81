// Most programs reach the driver through `dlopen` and `dlsym`. What those two do depends on who calls them
// (RTLD_NEXT, the caller's search path), so ours only choose a function and jump to it, leaving no frame.
// They may run before any constructor has.
#include "preload/loader.h"

#include <dlfcn.h>

#include <atomic>
#include <cstring>

#include "driver_symbol.h"
#include "preload/assembly.h"
#include "preload/c_library.h"
#include "preload/hooks.h"
#include "preload/tap.h"

namespace gpudiag::preload {
namespace {

using Dlsym = void* (*)(void*, const char*);
using Dlopen = void* (*)(const char*, int);

template <typename Function>
Function the_loaders(std::atomic<Function>& known, const char* name) {
  if (known == nullptr) known = reinterpret_cast<Function>(loader_function(name));
  return known;
}

Dlsym real_dlsym() {
  static constinit std::atomic<Dlsym> known = nullptr;
  return the_loaders(known, "dlsym");
}

Dlopen real_dlopen() {
  static constinit std::atomic<Dlopen> known = nullptr;
  return the_loaders(known, "dlopen");
}

void* dlsym_of_hooked(void* handle, const char* name) {
  void* symbol = real_dlsym()(handle, name);
  Dl_info found{};
  Dl_info own{};
  if (symbol == nullptr || dladdr(symbol, &found) == 0) return symbol;
  dladdr(reinterpret_cast<void*>(dlsym_of_hooked), &own);
  if (found.dli_fbase != own.dli_fbase) return in_front_of(name, symbol);
  // Our own export must not make a program believe that a driver is loaded.
  if (driver_symbol(name) != nullptr) return symbol;
  if (void* next = next_symbol(name)) return next;
  // This fails too, and leaves an error for `dlerror`, which RTLD_NEXT does not before glibc 2.24.
  void* c_library = real_dlopen()("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  return c_library != nullptr ? real_dlsym()(c_library, name) : nullptr;
}

}  // namespace

void* next_symbol(const char* name) {
  if (real_dlsym() == nullptr) return stdio_function(name);
  void* volatile symbol = real_dlsym()(RTLD_NEXT, name);  // A tail call would make our caller the caller.
  return symbol;
}

void* driver_symbol(const char* name) {
  static constinit std::atomic<void*> library = nullptr;
  if (real_dlopen() == nullptr) return nullptr;  // The driver would have brought libdl.
  if (library == nullptr) library = real_dlopen()(kDriverLibrary, RTLD_LAZY | RTLD_NOLOAD);
  void* symbol = library != nullptr ? real_dlsym()(library, name) : nullptr;
  if (symbol == nullptr) dlerror();  // Or the program would find our failure there.
  return symbol;
}

extern "C" {

[[gnu::used]] Dlsym gpudiag_choose_dlsym(void* handle, const char* name) {
  const bool hooked = handle != RTLD_NEXT && name != nullptr && name[0] == 'c' && is_hooked(name);
  return hooked ? dlsym_of_hooked : real_dlsym();
}

[[gnu::used]] Dlopen gpudiag_choose_dlopen(const char* file, int flags) {
  if (file != nullptr && (flags & RTLD_NOLOAD) == 0 && std::strstr(file, "libcuda.so") != nullptr)
    driver_wanted();
  return real_dlopen();
}

}  // extern "C"

GPUDIAG_EXPORT_CHOICE("dlsym", "gpudiag_choose_dlsym")
GPUDIAG_EXPORT_CHOICE("dlopen", "gpudiag_choose_dlopen")

}  // namespace gpudiag::preload
