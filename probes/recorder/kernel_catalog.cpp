#include "recorder/kernel_catalog.h"

#include <cstring>
#include <utility>

#include "recorder/printing_kernels.h"

namespace gpudiag::recorder {
namespace {

constexpr std::size_t kMostKernels = 8192;
constexpr std::size_t kMostParameters = 64;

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

// Most are pointers and integers, and a copy of a known size needs no call.
void copy_argument(std::uint8_t* packed, const char* value, std::size_t bytes) {
  if (bytes == sizeof(std::uint64_t)) {
    std::memcpy(packed, value, sizeof(std::uint64_t));
  } else if (bytes == sizeof(std::uint32_t)) {
    std::memcpy(packed, value, sizeof(std::uint32_t));
  } else {
    std::memcpy(packed, value, bytes);
  }
}

}  // namespace

KernelDescription describe_kernel(const Driver& driver, CUfunction function, std::size_t most_parameters) {
  // The launch calls take a CUkernel too, and the runtime passes one.
  auto* const kernel = reinterpret_cast<CUkernel>(function);
  KernelDescription description;
  while (description.parameters.size() < most_parameters) {
    const std::size_t index = description.parameters.size();
    KernelParameter parameter{};
    CUresult result = driver.function_parameter(function, index, &parameter.offset, &parameter.bytes);
    const bool is_kernel = result == CUDA_ERROR_INVALID_HANDLE;
    if (is_kernel) result = driver.kernel_parameter(kernel, index, &parameter.offset, &parameter.bytes);
    if (index == 0 && (is_kernel ? driver.kernel_name(&description.name, kernel)
                                 : driver.function_name(&description.name, function)) != CUDA_SUCCESS) {
      description.name = nullptr;
    }
    description.complete = result == CUDA_ERROR_INVALID_VALUE;  // The answer for an index past the last.
    if (result != CUDA_SUCCESS || parameter.bytes == 0) break;
    description.parameters.push_back(parameter);
  }
  return description;
}

const char* argument_value(const LaunchRequest& request, std::size_t index, KernelParameter parameter) {
  if (request.arguments != nullptr && request.arguments[index] != nullptr)
    return static_cast<const char*>(request.arguments[index]);
  const std::string_view buffer = argument_buffer(request.extra);
  return parameter.offset + parameter.bytes <= buffer.size() ? &buffer[parameter.offset] : nullptr;
}

void KernelCatalog::module_loaded(std::string_view cubin) {
  for (const std::string_view name : printing_functions(cubin)) {
    if (const format::TextRef reference = ring_.intern(name)) printing_.insert(reference);
  }
}

void KernelCatalog::Entry::describe(const LaunchRequest& request, format::Event& event) const {
  event.kernel = name;
  const std::vector<KernelParameter>& parameters = description.parameters;
  std::uint8_t* packed = event.arguments.data();
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::size_t bytes = parameters[i].bytes;
    const char* value = argument_value(request, i, parameters[i]);
    if (value == nullptr) return;  // The driver will refuse this launch.
    if (i < kept) {
      copy_argument(packed, value, bytes);
      packed += bytes;
    } else {
      event.digest = format::fold_into_digest(event.digest, {value, bytes});
    }
  }
  event.argument_sizes = sizes;
  if (description.complete && sizes != 0)
    event.flags |= kept == parameters.size() ? format::kArgumentsComplete : format::kHasDigest;
}

KernelDescription KernelCatalog::ask_driver(CUfunction function) const {
  return describe_kernel(driver_, function, kMostParameters);
}

const KernelCatalog::Entry& KernelCatalog::learn(CUfunction function, KernelDescription description) {
  std::vector<std::uint16_t> sizes;
  std::size_t room = sizeof(format::Event::arguments);
  for (const KernelParameter& parameter : description.parameters) {
    if (parameter.bytes > room) break;
    room -= parameter.bytes;
    sizes.push_back(static_cast<std::uint16_t>(parameter.bytes));
  }
  if (kernels_.size() == kMostKernels) kernels_.clear();
  const char* name = std::exchange(description.name, nullptr);  // It ends with its module.
  if (name == nullptr) name = looked_up_.find(function);
  return kernels_.put(
      reinterpret_cast<std::uintptr_t>(function),
      {name == nullptr ? 0 : ring_.intern(name),
       ring_.intern({reinterpret_cast<const char*>(sizes.data()), sizes.size() * sizeof sizes[0]}),
       std::move(description), sizes.size()});
}

}  // namespace gpudiag::recorder
