// The recorder's tap in trace mode: the driver loads the library that CUDA_INJECTION64_PATH names when
// CUDA starts, and calls InitializeInjection.
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "contract/live_folder.h"
#include "recorder/cuda_13.h"
#include "recorder/cupti_library.h"
#include "recorder/recorder.h"
#include "recorder/runtime_launches.h"

namespace gpudiag::recorder {
namespace {

// Never destroyed, since a program may call CUDA from its last destructor.
std::atomic<Recorder*> active_tap = nullptr;
// A forked child keeps this pointer, or LeakSanitizer would fail it for a leak that is ours.
[[gnu::used]] Recorder* made_tap = nullptr;

// One that only says why nothing is recorded. gpudiag takes a ring that is closed for its process's end.
[[gnu::used]] Ring* idle_ring = nullptr;

Cupti cupti{};  // Filled before the first callback.

// NVIDIA does not support driver calls from inside a callback. They work on driver 580 as long as the
// callbacks that they cause in turn are ignored.
thread_local bool inside_tap = false;

void on_driver_call(Recorder& tap, CUpti_CallbackId id, const CUpti_CallbackData& data) {
  const DriverCall call{id, data.functionParams, data.functionName, data.symbolName, data.contextUid};
  if (data.callbackSite == CUPTI_API_ENTER) {
    tap.before(call);
  } else if (data.functionReturnValue != nullptr) {
    tap.after(call, *static_cast<const CUresult*>(data.functionReturnValue));
  }
}

void on_runtime_launch(Recorder& tap, CUpti_CallbackId id, const CUpti_CallbackData& data) {
  if (data.callbackSite == CUPTI_API_ENTER) {
    Recorder::before_runtime_launch();
  } else if (data.functionReturnValue != nullptr &&
             *static_cast<const cudaError_t*>(data.functionReturnValue) == cudaErrorInvalidConfiguration) {
    tap.runtime_refused({.name = data.functionName, .kernel = data.symbolName, .context = data.contextUid},
                        decode_runtime_launch(id, data.functionParams), cudaErrorInvalidConfiguration);
  }
}

void on_resource(Recorder& tap, CUpti_CallbackId id, const CUpti_ResourceData& data) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    const auto* module = static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
    if (module != nullptr && module->pCubin != nullptr)
      tap.module_loaded({module->pCubin, module->cubinSize});
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    tap.module_unloaded();
  } else if (std::uint32_t context = 0; cupti.context_id(data.context, &context) == CUPTI_SUCCESS) {
    tap.context_destroyed(context);
  }
}

[[gnu::hot]] void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                       const void* data) {
  Recorder* tap = active_tap;
  if (tap == nullptr || inside_tap) return;
  inside_tap = true;
  const int saved_errno = errno;
  try {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
      on_driver_call(*tap, id, *static_cast<const CUpti_CallbackData*>(data));
    } else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
      on_runtime_launch(*tap, id, *static_cast<const CUpti_CallbackData*>(data));
    } else {
      on_resource(*tap, id, *static_cast<const CUpti_ResourceData*>(data));
    }
  } catch (const std::exception&) {
    tap->stop();
  }
  errno = saved_errno;
  inside_tap = false;
}

CUptiResult subscribe() {
  CUpti_SubscriberHandle subscriber = nullptr;
  CUptiResult result = cupti.subscribe(&subscriber, on_callback, nullptr);
  // All of the driver's calls, since any of them can be the first to return the error.
  if (result == CUPTI_SUCCESS) result = cupti.enable_domain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
  // But not those that frameworks or the recorder make at every launch, and that a program does not learn an
  // error from. An older CUPTI refuses the ones that it does not know, which does no harm.
  for (const CUpti_CallbackId id : std::initializer_list<CUpti_CallbackId>{
           CUPTI_DRIVER_TRACE_CBID_cuCtxGetCurrent, CUPTI_DRIVER_TRACE_CBID_cuCtxGetDevice,
           CUPTI_DRIVER_TRACE_CBID_cuCtxGetDevice_v2, CUPTI_DRIVER_TRACE_CBID_cuCtxGetId,
           CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxGetState, CUPTI_DRIVER_TRACE_CBID_cuDeviceGetAttribute,
           CUPTI_DRIVER_TRACE_CBID_cuKernelGetName, CUPTI_DRIVER_TRACE_CBID_cuStreamGetId,
           CUPTI_DRIVER_TRACE_CBID_cuStreamWriteValue32_v2}) {
    if (result == CUPTI_SUCCESS) cupti.enable_callback(0, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
  for (const CUpti_CallbackId id : kRuntimeLaunches) {
    if (result == CUPTI_SUCCESS) cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
  }
  for (const auto id : {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
                        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING}) {
    if (result == CUPTI_SUCCESS) result = cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  return result;
}

// A preloaded `dlsym` may give the preload tap's hook, which only passes the call on.
void* find_in_driver(const char* name) {
  static void* const library = dlopen(kDriverLibrary, RTLD_NOW | RTLD_NOLOAD);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

void start() {
  const char* folder = std::getenv(live::kFolderVariable);
  std::unique_ptr<Ring> ring = folder == nullptr ? nullptr : Ring::create(folder);
  if (ring == nullptr) return;
  int driver_cuda = 0;
  GPUDIAG_DRIVER_FUNCTION(find_in_driver, cuDriverGetVersion)(&driver_cuda);
  const std::optional<Cupti> loaded = load_cupti(driver_cuda);
  if (!loaded) {
    ring->note(format::kNoCupti, driver_cuda);
    idle_ring = ring.release();
    return;
  }
  cupti = *loaded;
  if (const CUptiResult result = subscribe(); result != CUPTI_SUCCESS) {
    ring->note(format::kTapRefused, result);
    idle_ring = ring.release();
    return;
  }
  // A forked child has no mapping of the ring, and may have inherited the tap's locks while they were held.
  pthread_atfork(nullptr, nullptr, [] { active_tap = nullptr; });
  active_tap = made_tap = new Recorder(std::move(ring), loaded_driver(find_in_driver), true);
}

}  // namespace
}  // namespace gpudiag::recorder

extern "C" __attribute__((visibility("default"))) gpudiag::recorder::Listener* gpudiag_listener() {
  return gpudiag::recorder::active_tap;
}

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  try {
    gpudiag::recorder::start();
  } catch (const std::exception&) {
    return 1;  // The program runs on unrecorded.
  }
  return 1;
}
