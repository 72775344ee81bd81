#include "preload/launch_book.h"

#include <cupti.h>

#include <span>

#include "contract/launcher.h"
#include "contract/live_folder.h"
#include "preload/own_calls.h"

namespace gpudiag::preload {
namespace {

using recorder::as;
using recorder::DriverCall;

constexpr std::size_t kMostLaunches = 4096;
constexpr std::size_t kMostGraphNodes = 16'384;
constexpr std::size_t kMostParameters = 8192;

// A mangled name spells each part of a name with its length in front. Parameters in `wanted` do not count.
bool is_called(std::string_view kernel, std::string_view wanted) {
  if (wanted.empty() || kernel == wanted) return !wanted.empty();
  wanted = wanted.substr(0, wanted.find_first_of("(<"));
  std::string spelt;
  while (!wanted.empty()) {
    const std::string_view part = wanted.substr(0, wanted.find("::"));
    spelt += std::to_string(part.size()) + std::string(part);
    wanted.remove_prefix(std::min(part.size() + 2, wanted.size()));
  }
  return kernel.starts_with("_Z") && !spelt.empty() && kernel.find(spelt) != std::string_view::npos;
}

void add_attributes(const DriverCall& call, lending::Launch& head) {
  const std::string_view name = call.name;
  if (name.starts_with("cuLaunchCooperativeKernel")) head.is_cooperative = 1;
  if (!name.starts_with("cuLaunchKernelEx")) return;
  const CUlaunchConfig& config = *as<cuLaunchKernelEx_params>(call.parameters).config;
  for (const CUlaunchAttribute& each :
       std::span(config.attrs, config.attrs != nullptr ? config.numAttrs : 0)) {
    if (each.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) head.is_cooperative = each.value.cooperative != 0 ? 1 : 0;
    if (each.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      head.cluster = {each.value.clusterDim.x, each.value.clusterDim.y, each.value.clusterDim.z};
  }
}

}  // namespace

LaunchBook::LaunchBook(CodeShelf& shelf)
    : shelf_(shelf),
      driver_(recorder::loaded_driver(driver_symbol)),
      wanted_number_(number_in_environment<std::uint64_t>(live::kWantedLaunchVariable).value_or(1)) {
  if (const char* name = std::getenv(live::kWantedKernelVariable)) wanted_ = name;
}

std::shared_ptr<const LaunchBook::Kernel> LaunchBook::kernel_of(CUfunction function) {
  std::unique_lock guard(lock_);
  if (const auto known = kernels_.find(function); known != kernels_.end()) return known->second;
  guard.unlock();
  const OwnCalls own;
  const recorder::KernelDescription description =
      recorder::describe_kernel(driver_, function, kMostParameters);
  Kernel kernel{.name = description.name != nullptr ? description.name : "",
                .image = description.complete ? shelf_.number_of(function) : 0};
  kernel.is_wanted = is_called(kernel.name, wanted_);
  for (const auto& [offset, bytes] : description.parameters)
    kernel.parameters.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(bytes)});
  guard.lock();
  return kernels_[function] = std::make_shared<const Kernel>(std::move(kernel));
}

lending::Launch LaunchBook::common_to(std::uint32_t context) {
  std::unique_lock guard(lock_);
  if (contexts_[context].gpu == lending::GpuId()) {
    guard.unlock();
    const lending::GpuId gpu = current_gpu();
    guard.lock();
    contexts_[context].gpu = gpu;
  }
  return contexts_[context];
}

bool LaunchBook::enter(const DriverCall& call, const recorder::LaunchRequest& request) {
  if (request.function == nullptr) return false;
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  if (!request.node && request.stream != CU_STREAM_LEGACY) driver_.is_capturing(request.stream, &capture);
  const bool is_a_node = request.node || capture != CU_STREAM_CAPTURE_STATUS_NONE;

  Entry entry{kernel_of(request.function), common_to(call.context)};
  entry.head.grid = request.grid;
  entry.head.block = request.block;
  entry.head.shared_bytes = request.shared_bytes;
  add_attributes(call, entry.head);
  for (std::size_t i = 0; const auto& [offset, bytes] : entry.kernel->parameters) {
    const char* value = recorder::argument_value(request, i++, {offset, bytes});
    if (value == nullptr) return false;  // The driver will refuse this launch.
    entry.buffer.resize(offset);
    entry.buffer.append(value, bytes);
  }

  const std::scoped_lock guard(lock_);
  const bool is_chosen = !is_a_node && entry.kernel->is_wanted && ++wanted_so_far_ == wanted_number_;
  if (is_chosen) chosen_ = entry;
  std::deque<Entry>& entries = is_a_node ? graph_nodes_ : launches_;
  if (entries.size() == (is_a_node ? kMostGraphNodes : kMostLaunches)) entries.pop_front();
  entries.push_back(std::move(entry));
  return is_chosen;
}

void LaunchBook::follow(const DriverCall& call) {
  const std::scoped_lock guard(lock_);
  if (call.callback_id == CUPTI_DRIVER_TRACE_CBID_cuCtxSetLimit) {
    const auto& p = as<cuCtxSetLimit_params>(call.parameters);
    if (p.limit == CU_LIMIT_STACK_SIZE) contexts_[call.context].stack_bytes = p.value;
    if (p.limit == CU_LIMIT_MALLOC_HEAP_SIZE) contexts_[call.context].heap_bytes = p.value;
  }
  // The driver may give an unloaded kernel's handle to another.
  if (std::string_view(call.name).ends_with("Unload")) kernels_.clear();
}

std::string LaunchBook::Entry::message() const {
  lending::Launch whole = head;
  whole.image = kernel->image;
  whole.parameters = static_cast<std::uint32_t>(kernel->parameters.size());
  whole.buffer_bytes = static_cast<std::uint32_t>(buffer.size());
  std::string bytes(lending::bytes_of(whole));
  for (const lending::Parameter& parameter : kernel->parameters) bytes += lending::bytes_of(parameter);
  return bytes + buffer + kernel->name;
}

std::vector<std::string> LaunchBook::launches_of(std::string_view kernel) {
  const std::scoped_lock guard(lock_);
  std::vector<std::string> messages;
  if (kernel.empty() && chosen_) return {chosen_->message()};
  for (const std::deque<Entry>* entries : {&graph_nodes_, &launches_}) {
    for (const Entry& entry : *entries) {
      if (entry.kernel->name == kernel) messages.push_back(entry.message());
    }
  }
  return messages;
}

}  // namespace gpudiag::preload
