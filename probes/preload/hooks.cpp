#include "preload/hooks.h"

#include <cupti.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "preload/active_tap.h"
#include "preload/assembly.h"
#include "preload/hooked_functions.h"
#include "preload/loader.h"
#include "recorder/launch_calls.h"

namespace gpudiag::preload {
namespace {

// A linked call and a looked-up one each have their own target, since another preloaded library may stand
// on the one way and use the other.
struct Targets {
  const char* symbol;
  std::atomic<void*> linked = nullptr;
  std::atomic<void*> looked_up = nullptr;
};

// The driver may have been loaded for one library alone, out of RTLD_NEXT's sight.
void* find_linked(const char* symbol) {
  void* next = next_symbol(symbol);
  if (next != nullptr) return next;
  dlerror();
  return driver_symbol(symbol);
}

template <std::uint32_t Id, typename Parameters, typename Function, Targets& To>
struct Hook;

template <std::uint32_t Id, typename Parameters, typename... Arguments, Targets& To>
struct Hook<Id, Parameters, CUresult (*)(Arguments...), To> {
  template <std::atomic<void*> Targets::* Way>
  static CUresult call_target(Arguments... arguments) {
    return reinterpret_cast<CUresult (*)(Arguments...)>((To.*Way).load())(arguments...);
  }

  template <auto Way>
    requires(recorder::is_launch(Id))
  [[gnu::hot, gnu::flatten]] static CUresult pass(Arguments... arguments) {
    const Parameters parameters{arguments...};
    recorder::DriverCall call{.callback_id = Id,
                              .parameters = &parameters,
                              .name = To.symbol,
                              .request = recorder::decode_launch(Id, &parameters)};
    return intercept_launch(call, [=] { return call_target<Way>(arguments...); });
  }

  template <auto Way>
    requires(!recorder::is_launch(Id))
  static CUresult pass(Arguments... arguments) {
    const auto call = [&] { return call_target<Way>(arguments...); };
    if constexpr (std::is_void_v<Parameters>) {
      if (recorder::moves_memory(To.symbol)) return intercept({.name = To.symbol}, std::cref(call));
      return look_at_result(To.symbol, std::cref(call));
    } else if constexpr (requires { &Parameters::pfn; }) {  // cuGetProcAddress
      const Parameters parameters{arguments...};
      const CUresult result = call();
      if (result == CUDA_SUCCESS) *parameters.pfn = in_front_of(parameters.symbol, *parameters.pfn);
      return result;
    } else {
      const Parameters parameters{arguments...};
      return intercept({Id, &parameters, To.symbol}, std::cref(call));
    }
  }

  static CUresult linked(Arguments... arguments) {
    if (To.linked == nullptr) To.linked = find_linked(To.symbol);
    return To.linked != nullptr ? pass<&Targets::linked>(arguments...) : CUDA_ERROR_NOT_INITIALIZED;
  }

  static constexpr CUresult (*kLookedUp)(Arguments...) = pass<&Targets::looked_up>;
};

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
struct cuCtxSynchronize_params {};  // CUPTI has no block for a call without parameters.

// The export is in assembly because cuda.h declares some of these names, renames others, and hides the rest.
#define DEFINE_ANY_HOOK(name, targets, Class, linked_name, Type, id, Parameters)        \
  constinit Targets targets{name};                                                      \
  using Class = Hook<id, Parameters, Type, targets>;                                    \
  [[gnu::used]] constinit Type linked_name asm("gpudiag_linked_" name) = Class::linked; \
  GPUDIAG_EXPORT_JUMP(name, "gpudiag_linked_" name)
#define DEFINE_HOOK(symbol, Type)                                                  \
  DEFINE_ANY_HOOK(#symbol, targets_##symbol, Hook_##symbol, linked_##symbol, Type, \
                  CUPTI_DRIVER_TRACE_CBID_##symbol, symbol##_params)
#define DEFINE_WATCH(symbol, Type) \
  DEFINE_ANY_HOOK(#symbol, targets_##symbol, Hook_##symbol, linked_##symbol, Type, 0, void)
GPUDIAG_HOOKED_FUNCTIONS(DEFINE_HOOK)
GPUDIAG_WATCHED_FUNCTIONS(DEFINE_WATCH)
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

struct Entry {
  Targets* targets;
  void* hook;
};

#define LIST_HOOK(symbol, Type) Entry{&targets_##symbol, reinterpret_cast<void*>(Hook_##symbol::kLookedUp)},

auto all_hooks() {
  return std::array{GPUDIAG_HOOKED_FUNCTIONS(LIST_HOOK) GPUDIAG_WATCHED_FUNCTIONS(LIST_HOOK)};
}

}  // namespace

bool is_hooked(std::string_view symbol) {
  return std::ranges::any_of(all_hooks(),
                             [&](const Entry& entry) { return entry.targets->symbol == symbol; });
}

void* in_front_of(std::string_view name, void* function) {
  for (const auto& [targets, hook] : all_hooks()) {
    if (function == nullptr || !std::string_view(targets->symbol).starts_with(name) ||
        driver_symbol(targets->symbol) != function) {
      continue;
    }
    targets->looked_up = function;
    return hook;
  }
  return function;
}

}  // namespace gpudiag::preload
