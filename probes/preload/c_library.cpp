#include "preload/c_library.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "preload/assembly.h"
#include "preload/dynamic_section.h"

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming)
#pragma weak dlvsym
#pragma weak on_exit

// What glibc's `pthread_atfork` calls. That one is linked into each library, and could not be made weak.
extern "C" [[gnu::weak]] int __register_atfork(void (*before)(), void (*parent)(), void (*child)(),
                                               void* library);

// glibc's other names for three functions that this library stands in front of.
extern "C" [[gnu::weak]] int _IO_vfprintf(std::FILE* stream, const char* format, std::va_list values);
extern "C" [[gnu::weak]] int _IO_fflush(std::FILE* stream);
extern "C" [[gnu::weak]] int _IO_fclose(std::FILE* stream);

namespace gpudiag::preload {
namespace {

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers.
// musl and the old libdl and libpthread all have the hash table that gives the number of symbols.
void* defined_in(const dl_phdr_info& library, const char* name) {
  const DynamicSection section(library);
  const auto* hashes = section.table<Elf64_Word>(DT_HASH);
  const auto* symbols = section.table<Elf64_Sym>(DT_SYMTAB);
  const auto* names = section.table<char>(DT_STRTAB);
  for (Elf64_Word i = 0; hashes != nullptr && i < hashes[1]; ++i) {
    if (symbols[i].st_shndx != SHN_UNDEF && std::strcmp(names + symbols[i].st_name, name) == 0)
      return reinterpret_cast<void*>(library.dlpi_addr + symbols[i].st_value);
  }
  return nullptr;
}
// NOLINTEND(performance-no-int-to-ptr)

// In the libraries that were loaded after this one, whenever that was.
void* find_loaded(const char* name) {
  struct Search {
    const char* name = nullptr;
    bool is_past_us = false;
    void* found = nullptr;
  } search{name};
  const auto look = [](dl_phdr_info* library, std::size_t /*size*/, void* data) {
    auto& state = *static_cast<Search*>(data);
    if (state.is_past_us) state.found = defined_in(*library, state.name);
    state.is_past_us |= std::strstr(library->dlpi_name, "gpudiag-preload") != nullptr;
    return state.found != nullptr ? 1 : 0;
  };
  dl_iterate_phdr(look, &search);
  return search.found;
}

// `Bound` is null if the program started without its library, which may have been loaded since.
template <auto* Bound>
auto* bound_or_loaded(const char* name) {
  static constinit std::atomic<decltype(Bound)> function = Bound;
  if (function == nullptr) function = reinterpret_cast<decltype(Bound)>(find_loaded(name));
  return function.load();
}

}  // namespace

void* loader_function(const char* name) {
  // A tail call would make our caller the one that RTLD_NEXT starts from.
  void* volatile function =
      dlvsym != nullptr ? dlvsym(RTLD_NEXT, name, GPUDIAG_OLDEST_GLIBC) : find_loaded(name);
  return function;
}

void* stdio_function(const char* name) {
  if (std::strcmp(name, "vfprintf") == 0) return reinterpret_cast<void*>(_IO_vfprintf);
  if (std::strcmp(name, "fclose") == 0) return reinterpret_cast<void*>(_IO_fclose);
  return std::strcmp(name, "fflush") == 0 ? reinterpret_cast<void*>(_IO_fflush) : nullptr;
}

void call_in_forked_child(void (*handler)()) {
  if (__register_atfork != nullptr) __register_atfork(nullptr, nullptr, handler, nullptr);
}

void call_at_exit(void (*handler)(int status, void* unused)) {
  if (on_exit != nullptr) on_exit(handler, nullptr);
}

// The linker sends each reference to NAME, the C++ runtime's too, to __wrap_NAME, and __real_NAME to the real
// one.
extern "C" {
#pragma GCC visibility push(default)
[[gnu::weak]] void* __real___tls_get_addr(void* index);
[[gnu::weak]] char* __real_dlerror();
[[gnu::weak]] int __real_dladdr(const void* address, Dl_info* found);
[[gnu::weak]] int __real_pthread_once(pthread_once_t* once, void (*work)());
[[gnu::weak]] int __real_pthread_mutex_trylock(pthread_mutex_t* mutex);
#pragma GCC visibility pop

// A strong reference would make this library need glibc's loader by its file name.
void* __wrap___tls_get_addr(void* index) { return __real___tls_get_addr(index); }

char* __wrap_dlerror() {
  auto* const real = bound_or_loaded<__real_dlerror>("dlerror");
  return real != nullptr ? real() : nullptr;
}

int __wrap_dladdr(const void* address, Dl_info* found) {
  auto* const real = bound_or_loaded<__real_dladdr>("dladdr");
  return real != nullptr ? real(address, found) : 0;
}

// The C++ runtime does the work itself where this fails.
int __wrap_pthread_once(pthread_once_t* once, void (*work)()) {
  auto* const real = bound_or_loaded<__real_pthread_once>("pthread_once");
  return real != nullptr ? real(once, work) : ENOSYS;
}

// Without libpthread there is one thread.
int __wrap_pthread_mutex_trylock(pthread_mutex_t* mutex) {
  auto* const real = bound_or_loaded<__real_pthread_mutex_trylock>("pthread_mutex_trylock");
  return real != nullptr ? real(mutex) : 0;
}

// Never called. The C++ runtime takes no locks unless this is there, and threads may come with a later
// library.
int __wrap___pthread_key_create() { return ENOSYS; }
}

}  // namespace gpudiag::preload
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp, readability-identifier-naming)
