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

bool is_named(std::string_view path, std::initializer_list<std::string_view> prefixes) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return file.starts_with(prefix); });
}

bool is_nvidias_library(std::string_view path) {
  return is_named(path, {"libcublas", "libcudnn", "libcufft", "libcurand", "libcusolver", "libcusparse",
                         "libcutensor", "libnccl.so", "libnvshmem"});
}

bool is_plumbing(std::string_view path) {
  return is_named(path, {"libgpudiag", "libcuda.so", "libcudart.so", "libcupti"}) || is_nvidias_library(path);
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

// Arm may sign a return address in its top bits. A real address that used them would only miss the cache.
std::uint64_t address_in(std::uint64_t word) { return word & ((std::uint64_t{1} << 48U) - 1); }

// NOLINTBEGIN(performance-no-int-to-ptr): the unwinder gives addresses as integers.
struct UnwoundFrame {
  const std::uint64_t* bottom = nullptr;
  std::uint64_t address = 0;
  bool interrupted = false;  // By a signal, so that it made no call.
  const std::uint64_t* frame_pointer = nullptr;
};

struct Unwound {
  std::array<UnwoundFrame, kDeepest> frames{};
  std::size_t depth = 0;
};

// On x86-64 a call pushes the return address. On Arm the function saves it anywhere in its frame, in a record
// that register 29 points to.
#ifdef __aarch64__
const std::uint64_t* frame_pointer_of(_Unwind_Context* context) {
  return reinterpret_cast<const std::uint64_t*>(_Unwind_GetGR(context, 29));
}
const std::uint64_t* usual_place(const UnwoundFrame& frame, const UnwoundFrame& /*caller*/) {
  return frame.frame_pointer + 1;
}
#else
const std::uint64_t* frame_pointer_of(_Unwind_Context* /*context*/) { return nullptr; }
const std::uint64_t* usual_place(const UnwoundFrame& /*frame*/, const UnwoundFrame& caller) {
  return caller.bottom - 1;
}
#endif

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* data) {
  auto& unwound = *static_cast<Unwound*>(data);
  int after_signal = 0;
  const std::uint64_t address = _Unwind_GetIPInfo(context, &after_signal);
  if (address == 0) return _URC_END_OF_STACK;
  unwound.frames[unwound.depth] = {reinterpret_cast<const std::uint64_t*>(_Unwind_GetCFA(context)), address,
                                   after_signal != 0, frame_pointer_of(context)};
  return ++unwound.depth < kDeepest ? _URC_NO_REASON : _URC_END_OF_STACK;
}
// NOLINTEND(performance-no-int-to-ptr)

// How many words below its top `frame` keeps its return address. 0 where that is not clear.
[[gnu::no_sanitize_address]] std::uint16_t return_address_depth(const UnwoundFrame& frame,
                                                                const UnwoundFrame& caller) {
  constexpr std::ptrdiff_t kLargestFrame = 1 << 24;
  const std::uint64_t* place = usual_place(frame, caller);
  const bool inside = place >= frame.bottom && place < caller.bottom;
  if (caller.interrupted || !inside || caller.bottom - frame.bottom >= kLargestFrame) return 0;
  const std::ptrdiff_t depth = caller.bottom - place;
  return depth <= UINT16_MAX && address_in(*place) == caller.address ? static_cast<std::uint16_t>(depth) : 0;
}

// Gathers the program's frames from the steps of a walk.
struct Gathered {
  std::span<std::uint64_t> frames;
  std::size_t count = 0;
  format::Pool pool = format::Pool::kNone;

  // False when there is no room for more.
  bool add(const auto& step) {
    if (pool == format::Pool::kNone) pool = step.pool;
    if (!step.plumbing) frames[count++] = step.frame.address;
    return count < frames.size();
  }
};

}  // namespace

HostStack::KnownFrame& HostStack::step_at(const Frame& frame) {
  const std::uint64_t key = reinterpret_cast<std::uintptr_t>(frame.bottom) + (frame.address << 16U);
  for (std::size_t index = mixed(key);; ++index) {
    KnownFrame& step = steps_[index % steps_.size()];
    if (step.frame.bottom == nullptr || step.frame == frame) return step;
  }
}

// This and the next read other functions' frames, as any unwinder does.
[[gnu::hot, gnu::noinline, gnu::no_sanitize_address]] format::Pool HostStack::walk(
    std::span<std::uint64_t> frames, std::uintptr_t hint) {
  const Frame start{static_cast<const std::uint64_t*>(__builtin_dwarf_cfa()),
                    address_in(reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)))};
  Path& path = paths_[mixed(reinterpret_cast<std::uintptr_t>(start.bottom) + (hint << 8U)) % paths_.size()];
  bool same = path.start == start && path.room == frames.size();
  for (std::size_t i = 0, count = 0; same && i < path.length; ++i) {
    const Path::PathFrame& stop = path.stops[i];
    same = i == 0 || address_in(start.bottom[stop.words_in]) == stop.address;
    if (!stop.plumbing) frames[count++] = stop.address;
  }
  return same ? path.pool : follow_steps(start, frames, path);
}

[[gnu::no_sanitize_address]] format::Pool HostStack::follow_steps(const Frame& start,
                                                                  std::span<std::uint64_t> frames,
                                                                  Path& path) {
  std::ranges::fill(frames, 0);
  path.start = {};
  Gathered gathered{frames};
  std::size_t depth = 0;
  const std::uint64_t* place = start.bottom;
  for (Frame frame = start; depth < kDeepest - kOwnFrames;) {
    const KnownFrame& step = step_at(frame);
    if (step.frame.bottom == nullptr) {
      std::ranges::fill(frames, 0);
      return unwind(frames);
    }
    if (depth < Path::kLongest)
      path.stops[depth] = {frame.address, static_cast<std::uint32_t>(place - start.bottom), step.plumbing};
    ++depth;
    if (!gathered.add(step) || step.words == 0) break;
    frame.bottom += step.words;
    place = frame.bottom - step.return_address_depth;
    frame.address = address_in(*place);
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
  ++unwindings_;
  Unwound unwound;
  _Unwind_Backtrace(add_frame, &unwound);
  if (step_count_ > steps_.size() * 3 / 4) {
    steps_.fill({});
    step_count_ = 0;
  }
  Gathered gathered{frames};
  for (std::size_t i = 0; i < unwound.depth; ++i) {
    const UnwoundFrame& frame = unwound.frames[i];
    const Module module = module_at(frame.address);
    KnownFrame step{.frame = {frame.bottom, frame.address}, .plumbing = module.plumbing, .pool = module.pool};
    const bool last = i + 1 == unwound.depth;
    if (!last) {
      const UnwoundFrame& caller = unwound.frames[i + 1];
      step.words = static_cast<std::uint32_t>(caller.bottom - frame.bottom);
      step.return_address_depth = return_address_depth(frame, caller);
    }
    const bool understood = last ? unwound.depth < kDeepest : step.return_address_depth != 0;
    if (understood && std::exchange(step_at(step.frame), step).frame.bottom == nullptr) ++step_count_;
    if (!gathered.add(step)) break;
  }
  return gathered.pool;
}

bool HostStack::is_inside_a_library() {
  Unwound unwound;
  _Unwind_Backtrace(add_frame, &unwound);
  for (const UnwoundFrame& frame : std::span(unwound.frames).first(unwound.depth)) {
    if (const Module module = module_at(frame.address); module.library || !module.plumbing)
      return module.library;
  }
  return false;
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

  modules_.push_back(
      {loaded.bounds.begin, loaded.bounds.end, is_plumbing(path), pool_of(path), is_nvidias_library(path)});
  if (!modules_.back().plumbing) {
    loaded.bounds.path = ring_.intern(path);
    loaded.bounds.build_id = ring_.intern(loaded.build_id);
    ring_.append(format::kModules, loaded.bounds);
  }
  return modules_.back();
}

}  // namespace gpudiag::recorder
