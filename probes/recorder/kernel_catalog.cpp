#include "recorder/kernel_catalog.h"

#include <cstring>

#include "recorder/printing_kernels.h"

namespace gpudiag::recorder {
namespace {

constexpr std::size_t kMostKernels = 16384;

// Arguments may come as one buffer, in a list of keys and values, in place of a pointer to each.
std::string_view argument_buffer(void** extra) {
  const char* buffer = nullptr;
  std::size_t bytes = 0;
  for (; extra != nullptr && extra[0] != nullptr; extra += 2) {
    const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
    if (key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) buffer = static_cast<const char*>(extra[1]);
    if (key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT && extra[1] != nullptr) {
      bytes = *static_cast<const std::size_t*>(extra[1]);
    }
  }
  return buffer == nullptr ? std::string_view() : std::string_view(buffer, bytes);
}

}  // namespace

void KernelCatalog::module_loaded(std::string_view cubin) {
  for (const std::string_view name : printing_functions(cubin)) {
    if (const format::TextRef reference = ring_.intern(name)) printing_.insert(reference);
  }
}

bool KernelCatalog::describe(const LaunchRequest& request, format::Event& event) const {
  const auto known = kernels_.find(request.function);
  if (known == kernels_.end()) return false;
  const Kernel& kernel = known->second;
  event.kernel = kernel.name;

  const std::string_view buffer = argument_buffer(request.extra);
  std::uint8_t* packed = event.arguments.data();
  for (std::size_t i = 0; i < kernel.parameters.kept.size(); ++i) {
    const auto [offset, bytes] = kernel.parameters.kept[i];
    const void* value = request.arguments != nullptr ? request.arguments[i] : nullptr;
    if (value == nullptr && offset + bytes <= buffer.size()) value = &buffer[offset];
    if (value == nullptr) return true;  // The driver will refuse this launch.
    std::memcpy(packed, value, bytes);
    packed += bytes;
  }
  event.argument_sizes = kernel.sizes;
  if (kernel.parameters.complete) event.flags |= format::kArgumentsComplete;
  return true;
}

KernelCatalog::Parameters KernelCatalog::ask_driver(CUfunction function) const {
  Parameters parameters;
  for (std::size_t room = sizeof(format::Event::arguments);;) {
    const std::size_t index = parameters.kept.size();
    Parameter parameter{};
    CUresult result = driver_.function_parameter(function, index, &parameter.offset, &parameter.bytes);
    // The launch calls take a CUkernel too, and the runtime passes one.
    if (result == CUDA_ERROR_INVALID_HANDLE) {
      result = driver_.kernel_parameter(reinterpret_cast<CUkernel>(function), index, &parameter.offset,
                                        &parameter.bytes);
    }
    parameters.complete = result == CUDA_ERROR_INVALID_VALUE;  // The answer for an index past the last.
    if (result != CUDA_SUCCESS || parameter.bytes == 0 || parameter.bytes > room) return parameters;
    room -= parameter.bytes;
    parameters.kept.push_back(parameter);
  }
}

void KernelCatalog::learn(CUfunction function, format::TextRef name, Parameters parameters) {
  std::vector<std::uint16_t> sizes;
  sizes.reserve(parameters.kept.size());
  for (const Parameter& parameter : parameters.kept)
    sizes.push_back(static_cast<std::uint16_t>(parameter.bytes));
  if (kernels_.size() == kMostKernels) kernels_.clear();
  kernels_[function] = {
      name, ring_.intern({reinterpret_cast<const char*>(sizes.data()), sizes.size() * sizeof sizes[0]}),
      std::move(parameters)};
}

}  // namespace gpudiag::recorder
