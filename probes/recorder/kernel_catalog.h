// What the recorder knows of each kernel, worked out at its first launch.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "recorder/driver.h"
#include "recorder/driver_calls.h"
#include "recorder/looked_up_names.h"
#include "recorder/ring.h"

namespace gpudiag::recorder {

struct KernelParameter {
  std::size_t offset;
  std::size_t bytes;
};

struct KernelDescription {
  const char* name = nullptr;
  std::vector<KernelParameter> parameters;
  bool complete = false;  // The driver listed them all.
};

KernelDescription describe_kernel(const Driver& driver, CUfunction function, std::size_t most_parameters);

// Where a launch has the value of the parameter with this index. Null if it gives none.
const char* argument_value(const LaunchRequest& request, std::size_t index, KernelParameter parameter);

class KernelCatalog {
 public:
  KernelCatalog(Ring& ring, const Driver& driver) : ring_(ring), driver_(driver) {}

  void module_loaded(std::string_view cubin);

  void looked_up(const LookupRequest& lookup) {
    if (driver_.lacks_kernel_names) looked_up_.add(lookup);
  }

  // The driver may give an unloaded kernel's handle to another.
  void module_unloaded() { kernels_.clear(); }

  // Needs no lock, and is to be called without one. Under CUPTI it must wait until the kernel's first launch
  // has returned: the question would load the kernel inside a callback, where the module is not announced.
  [[nodiscard, gnu::cold, gnu::noinline]] KernelDescription ask_driver(CUfunction function) const;

  struct Entry {
    format::TextRef name = 0;
    format::TextRef sizes = 0;
    KernelDescription description;
    std::size_t kept = 0;  // The leading parameters that fit in an event.

    // Puts the name, and the values of the launch's arguments, into `event`.
    void describe(const LaunchRequest& request, format::Event& event) const;
  };

  // What these give lasts until the next call that changes the catalog.
  [[gnu::cold, gnu::noinline]] const Entry& learn(CUfunction function, KernelDescription description);
  [[nodiscard]] const Entry* find(CUfunction function) {
    return kernels_.find(reinterpret_cast<std::uintptr_t>(function));
  }

  // A kernel that is loaded lazily is known to print only once its first launch has returned.
  [[nodiscard]] bool prints(format::TextRef name) const {
    return !printing_.empty() && printing_.contains(name);
  }

 private:
  Ring& ring_;
  const Driver& driver_;
  NumberMap<Entry> kernels_;  // By their handles.
  std::unordered_set<format::TextRef> printing_;
  LookedUpNames looked_up_;
};

}  // namespace gpudiag::recorder
