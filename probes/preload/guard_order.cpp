#include "preload/guard_order.h"

#include <cupti.h>

#include <utility>

namespace gpudiag::preload {
namespace {

// Null for a call that puts no work on a stream. The few copies whose stream is not read count as being on
// each thread's own, which never passes for the same one twice.
CUstream stream_of(const recorder::DriverCall& call) {
  if (const recorder::LaunchRequest* launch = call.launch()) return launch->stream;
  const std::string_view name = call.name;
  if (!recorder::moves_memory(name)) return nullptr;
  const bool per_thread = name.ends_with("_ptsz") || name.ends_with("_ptds");
  if (name.find("Async") == std::string_view::npos) return recorder::named_stream(nullptr, per_thread);
  // The stream is the fourth parameter of each of these.
  const bool is_plain =
      name.starts_with("cuMemsetD8") ||
      (std::holds_alternative<recorder::CopyRequest>(call.request) && !name.starts_with("cuMemcpyPeer"));
  return is_plain
             ? recorder::named_stream(recorder::as<cuMemcpyAsync_params>(call.parameters).hStream, per_thread)
             : CU_STREAM_PER_THREAD;
}

}  // namespace

bool GuardOrder::must_wait_before(const recorder::DriverCall& call) {
  const auto* capture = std::get_if<recorder::CaptureRequest>(&call.request);
  const std::pair stream(call.context, stream_of(call));
  const std::scoped_lock guard(lock_);
  if (captures_ != 0) return false;
  if (capture != nullptr && capture->begins) return true;
  if (stream.second == nullptr) return false;
  if (std::exchange(last_stream_, stream) == stream && stream.second != CU_STREAM_PER_THREAD) return false;
  has_changed_streams_ = true;
  return std::exchange(has_reused_, false);
}

void GuardOrder::after(const recorder::DriverCall& call, CUresult result) {
  if (const auto* capture = std::get_if<recorder::CaptureRequest>(&call.request)) {
    const std::scoped_lock guard(lock_);
    captures_ = std::max(captures_ + capture->change(result), 0);
  }
}

bool GuardOrder::must_wait_to_reuse() {
  const std::scoped_lock guard(lock_);
  if (captures_ != 0) return false;
  has_reused_ = !has_changed_streams_;
  return std::exchange(has_changed_streams_, false);
}

bool GuardOrder::is_capturing() {
  const std::scoped_lock guard(lock_);
  return captures_ != 0;
}

}  // namespace gpudiag::preload
