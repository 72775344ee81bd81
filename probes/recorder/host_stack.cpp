#include "recorder/host_stack.h"

#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include "contract/launcher.h"
#include "recorder/loaded_module.h"

namespace gpudiag::recorder {
namespace {

bool is_plumbing(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"libgpudiag", "libcuda.so", "libcudart.so", "libcupti", "libcublas", "libcudnn", "libcufft",
       "libcurand", "libcusolver", "libcusparse", "libcutensor", "libnccl.so"});
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return file.starts_with(prefix); });
}

format::Pool pool_of(std::string_view path) {
  using enum format::Pool;
  constexpr auto kMarks = std::to_array<std::pair<std::string_view, format::Pool>>({
      {"/libc10_cuda", kPyTorch},
      {"/xla_cuda_plugin", kXla},
      {"/cupy/cuda/memory.", kCuPy},
      {"/libtensorflow", kTensorFlow},
      {"/librmm", kRmm},
      {"/libgomp", kOpenAcc},
      {"/libaccdevice", kOpenAcc},
      {"/libacccuda", kOpenAcc},
  });
  const auto* found =
      std::ranges::find_if(kMarks, [&](const auto& m) { return path.find(m.first) != path.npos; });
  if (found == kMarks.end()) return kNone;
  const bool turned_off =
      found->second == kPyTorch && number_in_environment<int>("PYTORCH_NO_CUDA_MEMORY_CACHING") > 0;
  return turned_off ? kNone : found->second;
}

constexpr std::size_t kDeepest = 64;
constexpr std::size_t kOwnFrames = 5;  // At most, before the one at which `walk` begins.

struct Unwound {
  std::array<std::uint64_t, kDeepest> addresses{};
  std::array<const std::uint64_t*, kDeepest> places{};  // Null where the frame was not made by a call.
  std::size_t depth = 0;
};

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* data) {
  auto& unwound = *static_cast<Unwound*>(data);
  int after_signal = 0;
  const std::uint64_t address = _Unwind_GetIPInfo(context, &after_signal);
  if (address == 0) return _URC_END_OF_STACK;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
  const auto* place = reinterpret_cast<const std::uint64_t*>(_Unwind_GetCFA(context)) - 1;
  unwound.addresses[unwound.depth] = address;
  unwound.places[unwound.depth] = after_signal == 0 && *place == address ? place : nullptr;
  return ++unwound.depth < kDeepest ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// Gathers the program's frames from the steps of a walk.
struct Gathered {
  std::span<std::uint64_t> frames;
  std::size_t count = 0;
  format::Pool pool = format::Pool::kNone;

  // False when there is no room for more.
  bool add(const auto& step) {
    if (pool == format::Pool::kNone) pool = step.pool;
    if (!step.plumbing) frames[count++] = step.address;
    return count < frames.size();
  }
};

}  // namespace

HostStack::KnownFrame& HostStack::step_at(const std::uint64_t* place, std::uint64_t address) {
  for (std::size_t index = mixed(reinterpret_cast<std::uintptr_t>(place) + (address << 16U));; ++index) {
    KnownFrame& step = steps_[index % steps_.size()];
    if (step.place == nullptr || (step.place == place && step.address == address)) return step;
  }
}

// This and the next read other functions' frames, as any unwinder does.
[[gnu::noinline, gnu::no_sanitize_address]] format::Pool HostStack::walk(std::span<std::uint64_t> frames,
                                                                         std::uintptr_t hint) {
  const auto* start = static_cast<const std::uint64_t*>(__builtin_frame_address(0)) + 1;
  Path& path = paths_[mixed(reinterpret_cast<std::uintptr_t>(start) + (hint << 8U)) % paths_.size()];
  bool same = path.start == start && path.room == frames.size();
  for (std::size_t i = 0, count = 0; same && i < path.length; ++i) {
    const Path::PathFrame& stop = path.stops[i];
    same = start[stop.words_in] == stop.address;
    if (!stop.plumbing) frames[count++] = stop.address;
  }
  const volatile format::Pool pool =
      same ? path.pool : follow_steps(start, frames, path);  // No tail call: it would move `start`.
  return pool;
}

[[gnu::no_sanitize_address]] format::Pool HostStack::follow_steps(const std::uint64_t* start,
                                                                  std::span<std::uint64_t> frames,
                                                                  Path& path) {
  std::ranges::fill(frames, 0);
  path.start = nullptr;
  Gathered gathered{frames};
  std::size_t depth = 0;
  for (const std::uint64_t* place = start; depth < kDeepest - kOwnFrames;) {
    const KnownFrame& step = step_at(place, *place);
    if (step.place == nullptr) {
      std::ranges::fill(frames, 0);
      return unwind(frames);
    }
    if (depth < Path::kLongest)
      path.stops[depth] = {step.address, static_cast<std::uint32_t>(place - start), step.plumbing};
    ++depth;
    if (!gathered.add(step) || step.words_to_next == 0) break;
    place += step.words_to_next;
  }
  if (depth <= Path::kLongest) {
    path.start = start;
    path.length = static_cast<std::uint8_t>(depth);
    path.room = static_cast<std::uint8_t>(frames.size());
    path.pool = gathered.pool;
  }
  return gathered.pool;
}

format::Pool HostStack::unwind(std::span<std::uint64_t> frames) {
  Unwound unwound;
  _Unwind_Backtrace(add_frame, &unwound);
  if (step_count_ > steps_.size() * 3 / 4) {
    steps_.fill({});
    step_count_ = 0;
  }
  Gathered gathered{frames};
  for (std::size_t i = 0; i < unwound.depth; ++i) {
    const Module module = module_at(unwound.addresses[i]);
    KnownFrame step{unwound.places[i], unwound.addresses[i], 0, module.plumbing, module.pool};
    const bool last = i + 1 == unwound.depth;
    const std::ptrdiff_t words = last || step.place == nullptr || unwound.places[i + 1] == nullptr
                                     ? 0
                                     : unwound.places[i + 1] - step.place;
    constexpr std::ptrdiff_t kLargestFrame = 1 << 24;
    if (step.place != nullptr && (last ? unwound.depth < kDeepest : words > 0 && words < kLargestFrame)) {
      step.words_to_next = static_cast<std::uint32_t>(words);
      if (std::exchange(step_at(step.place, step.address), step).place == nullptr) ++step_count_;
    }
    if (!gathered.add(step)) break;
  }
  return gathered.pool;
}

HostStack::Module HostStack::module_at(std::uint64_t address) {
  for (const Module& module : modules_) {
    if (address >= module.begin && address < module.end) return module;
  }
  if (modules_.size() == ring_.section(format::kModules).capacity) return {};
  LoadedModule loaded = module_holding(address);
  if (loaded.name == nullptr) return {};  // A JIT compiler's code is in no file.
  std::string resolved(PATH_MAX, '\0');  // Not on the stack, since the program's thread may have a small one.
  const char* name = *loaded.name == '\0' ? "/proc/self/exe" : loaded.name;
  const std::string_view path = realpath(name, resolved.data()) != nullptr ? resolved.c_str() : loaded.name;

  modules_.push_back({loaded.bounds.begin, loaded.bounds.end, is_plumbing(path), pool_of(path)});
  if (!modules_.back().plumbing) {
    loaded.bounds.path = ring_.intern(path);
    loaded.bounds.build_id = ring_.intern(loaded.build_id);
    ring_.append(format::kModules, loaded.bounds);
  }
  return modules_.back();
}

}  // namespace gpudiag::recorder
