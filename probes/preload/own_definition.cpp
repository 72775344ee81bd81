#include "preload/own_definition.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <string_view>

#include "preload/loader.h"
#include "recorder/loaded_module.h"
#include "recorder/ring.h"

namespace gpudiag::preload {
namespace {

// Empty for the program, and null where no file holds the address.
const char* file_holding(const void* address) {
  return recorder::module_holding(reinterpret_cast<std::uintptr_t>(address)).name;
}

// In that library, or in those that it needs. Python loads such libraries out of RTLD_NEXT's sight.
void* found_from(const char* library, const char* symbol) {
  void* found = library != nullptr && *library != '\0' ? symbol_of_library(library, symbol) : nullptr;
  return found != nullptr && !is_in_this_library(found) ? found : nullptr;
}

// The 12 of "libcublas.so.12.9". Empty for a file that has no such number.
std::string_view major_version(const void* function) {
  constexpr std::string_view kSuffix = ".so.";
  const char* file = file_holding(function);
  std::string_view name = file != nullptr ? file : "";
  name.remove_prefix(name.rfind('/') + 1);
  const std::size_t suffix = name.find(kSuffix);
  name = suffix != std::string_view::npos ? name.substr(suffix + kSuffix.size()) : "";
  return name.substr(0, name.find('.'));
}

// One at a time, since `dlopen` must not be called from inside `dl_iterate_phdr`.
const char* loaded_library(int number) {
  struct Search {
    int left = 0;
    const char* name = nullptr;
  } search{number};
  const auto look = [](dl_phdr_info* library, std::size_t /*size*/, void* data) {
    auto& state = *static_cast<Search*>(data);
    if (state.left-- == 0) state.name = library->dlpi_name;
    return state.name != nullptr ? 1 : 0;
  };
  dl_iterate_phdr(look, &search);
  return search.name;
}

void* look_up(const void* return_address, const char* symbol) {
  const int saved_errno = errno;
  void* found = definition_for(return_address, symbol);
  for (int number = 0; found == nullptr && loaded_library(number) != nullptr; ++number)
    found = found_from(loaded_library(number), symbol);
  if (found != nullptr) keep_loaded(file_holding(found));
  errno = saved_errno;
  return found;
}

// An entry is written once, and takes no lock, so that a fork can come at any time.
struct Binding {
  std::atomic<const void*> return_address = nullptr;  // Whoever sets it writes the rest,
  void* function = nullptr;
  std::atomic<const char*> symbol = nullptr;  // and this last.
};

constinit std::array<Binding, 4096> bindings;
constexpr std::size_t kMostProbes = 64;

}  // namespace

void* definition_for(const void* caller, const char* symbol) {
  void* global = next_symbol(symbol);
  void* own = found_from(file_holding(caller), symbol);
  dlerror();  // Or the program would find our failure there.
  if (global == nullptr || own == nullptr) return global != nullptr ? global : own;
  // Each major version of NVIDIA's libraries gives its symbols a version of their own, so two can be loaded.
  const bool is_another = !major_version(global).empty() && !major_version(own).empty() &&
                          major_version(global) != major_version(own);
  return is_another ? own : global;
}

void* definition_behind(const void* return_address, const char* symbol) {
  const std::size_t first = recorder::mixed(reinterpret_cast<std::uintptr_t>(return_address));
  for (std::size_t index = first; index < first + kMostProbes; ++index) {
    Binding& binding = bindings[index % bindings.size()];
    const void* taken_by = binding.return_address;
    if (taken_by == nullptr && binding.return_address.compare_exchange_strong(taken_by, return_address)) {
      binding.function = look_up(return_address, symbol);
      binding.symbol = symbol;
      return binding.function;
    }
    if (taken_by == return_address && binding.symbol == symbol) return binding.function;
  }
  return look_up(return_address, symbol);
}

}  // namespace gpudiag::preload
