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
#include "preload/cublas_products.h"
#include "preload/hooks.h"
#include "preload/own_definition.h"
#include "preload/tap.h"
#include "recorder/loaded_module.h"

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

// This fails too, and leaves an error for `dlerror`, which RTLD_NEXT does not before glibc 2.24.
void* not_found(const char* name) {
  void* c_library = real_dlopen()("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  return c_library != nullptr ? real_dlsym()(c_library, name) : nullptr;
}

void* dlsym_of_hooked(void* handle, const char* name) {
  void* symbol = real_dlsym()(handle, name);
  if (symbol == nullptr) return symbol;
  if (!is_in_this_library(symbol)) return in_front_of(name, symbol);
  // Our own export must not make a program believe that a driver is loaded.
  if (driver_symbol(name) != nullptr) return symbol;
  void* next = next_symbol(name);
  return next != nullptr ? next : not_found(name);
}

// Our own export must not make a program believe that cuBLAS is loaded, nor stand in for a certain copy of
// it.
void* dlsym_of_product(void* handle, const char* name) {
  void* symbol = real_dlsym()(handle, name);
  if (symbol == nullptr || !is_in_this_library(symbol)) return symbol;
  void* found =
      handle == RTLD_DEFAULT ? definition_for(__builtin_return_address(0), name) : next_symbol(name);
  return found != nullptr ? found : not_found(name);
}

}  // namespace

bool is_in_this_library(const void* address) {
  const auto file_of = [](const void* place) {
    return recorder::module_holding(reinterpret_cast<std::uintptr_t>(place)).name;
  };
  return file_of(address) == file_of(reinterpret_cast<void*>(is_in_this_library));
}

void* symbol_of_library(const char* file, const char* name) {
  void* library = real_dlopen() != nullptr ? real_dlopen()(file, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  void* symbol = library != nullptr ? real_dlsym()(library, name) : nullptr;
  if (library != nullptr) reinterpret_cast<decltype(&dlclose)>(loader_function("dlclose"))(library);
  dlerror();  // Or the program would find our failure there.
  return symbol;
}

void keep_loaded(const char* file) {
  if (file != nullptr && real_dlopen()(file, RTLD_LAZY | RTLD_NOLOAD) == nullptr) dlerror();
}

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
  if (handle == RTLD_NEXT || name == nullptr || name[0] != 'c' || name[1] != 'u') return real_dlsym();
  if (is_hooked(name)) return dlsym_of_hooked;
  return is_a_product(name) ? dlsym_of_product : real_dlsym();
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
