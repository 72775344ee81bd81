// What the recorder knows of each kernel, worked out at its first launch.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "recorder/driver.h"
#include "recorder/driver_calls.h"
#include "recorder/ring.h"

namespace gpudiag::recorder {

class KernelCatalog {
 public:
  KernelCatalog(Ring& ring, const Driver& driver) : ring_(ring), driver_(driver) {}

  void module_loaded(std::string_view cubin);

  // The driver may give an unloaded kernel's handle to another.
  void module_unloaded() { kernels_.clear(); }

  // Puts the kernel's name and the values of its arguments into `event`, if the kernel has been learnt.
  bool describe(const LaunchRequest& request, format::Event& event) const;

  struct Parameter {
    std::size_t offset;
    std::size_t bytes;
  };

  struct Parameters {
    std::vector<Parameter> kept;  // The leading ones that fit in an event.
    bool complete = false;
  };

  // Needs no lock, and is to be called without one, after the kernel's first launch: before it, the question
  // would load the kernel from inside a callback, where CUPTI does not announce the module.
  [[nodiscard]] Parameters ask_driver(CUfunction function) const;
  void learn(CUfunction function, format::TextRef name, Parameters parameters);

  // A kernel that is loaded lazily is known to print only once its first launch has returned.
  [[nodiscard]] bool prints(format::TextRef name) const { return printing_.contains(name); }

 private:
  struct Kernel {
    format::TextRef name = 0;
    format::TextRef sizes = 0;
    Parameters parameters;
  };

  Ring& ring_;
  const Driver& driver_;
  std::unordered_map<CUfunction, Kernel> kernels_;
  std::unordered_set<format::TextRef> printing_;
};

}  // namespace gpudiag::recorder
