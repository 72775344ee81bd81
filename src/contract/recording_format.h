// The recording's layout: the contract between the recorder, which writes it in shared memory, and the
// reader. Little-endian. docs/evidence.md gives the rules for changing it.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"

namespace gpudiag::format {

inline constexpr std::string_view kMagic = "GPUDIAGR";
inline constexpr std::uint32_t kVersion = 2;

// Errors that leave a context unusable: every later call repeats them.
constexpr bool is_sticky(int error) {
  return error == 214 || error == 220 || error == 226 || error == 700 || error == 702 || error == 710 ||
         (error >= 714 && error <= 719) || error == 721 || error == 810 || error == 911;
}

// An array in the file. Readers step by `entry_bytes`, so entries may grow without a new version.
struct Section {
  std::uint64_t offset;
  std::uint32_t entry_bytes;
  std::uint32_t capacity;
  std::uint64_t count;  // Entries in use. For events, entries ever written, which wrap around.
};

enum SectionIndex : std::uint8_t {
  kStreams,
  kText,
  kEvents,
  kGraphNodes,  // Events too: the kernels that were put into graphs, which may run any time later.
  kRefusals,    // Events too: calls that failed with an error that is not sticky, one for each place.
  kModules,
  kSites,
  kAllocations,
  kContexts,
  // Version 1 ends here.
  kCommunicators,
  kCollectives,  // They wrap around, as events do.
  kTensors,
  kUsage,
  kShortage,  // Only the last.
  kSectionCount
};

enum Trouble : std::uint32_t {
  kAllocationsOverflowed = 1U << 0U,
  kTextFull = 1U << 1U,
  kBreadcrumbsRefused = 1U << 2U,  // `trouble_detail` is the CUresult.
  kTapRefused = 1U << 3U,          // `trouble_detail` is the CUptiResult. Nothing was recorded.
  kStopped = 1U << 4U,             // An error inside the recorder ended the recording early.
  kStreamsOverflowed = 1U << 5U,   // Some launches are untracked.
  kUnknownPython = 1U << 6U,       // The program is Python, of a version whose frames cannot be read.
  kNoCupti = 1U << 7U,             // `trouble_detail` is the driver's CUDA version. Nothing was recorded.
  kNoParameterLayouts = 1U << 8U,  // The driver cannot say where a kernel's arguments lie: none are kept.
  kTensorsOverflowed = 1U << 9U,
};

enum State : std::uint32_t {
  kLeavesBreadcrumbs = 1U << 0U,
  kFaulted = 1U << 1U,
};

struct Header {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t header_bytes;
  std::array<char, 16> tool_version;
  std::int32_t pid;
  std::uint32_t troubles;
  std::int64_t trouble_detail;
  std::uint32_t state;
  std::int32_t rank;             // As the process's launcher gave it, or -1.
  std::int32_t ranks;            // Likewise.
  std::uint32_t python_version;  // A TextRef.
  std::uint64_t launches;
  std::uint64_t errors_after_fault;
  std::uint64_t printf_fifo_bytes;  // This and the next are 0 when they were never asked for.
  std::uint64_t printf_fifo_default_bytes;
  std::array<Section, kSectionCount> sections;
};

// Where a 32-bit length and that many bytes stand in the text section. 0 is no text.
using TextRef = std::uint32_t;

struct Stream {
  std::uint32_t breadcrumb;  // Written by the GPU: the low half of the last finished launch's number.
  std::uint32_t context;
  std::uint64_t stream;
  std::uint64_t submitted;
  std::uint32_t in_use;
  std::uint32_t queued;  // The low half of the last launch that the driver has taken.
};

struct Context {
  std::uint32_t id;
  std::array<std::uint8_t, 16> gpu_uuid;
};

// Return addresses and Python frames, innermost first, padded with 0.
using Frames = std::array<std::uint64_t, 16>;

// In `Frames` it has the top bit set, which no address of a program has.
struct PythonFrame {
  std::uint64_t line : 23;
  std::uint64_t function : 20;  // Both are a TextRef.
  std::uint64_t file : 20;
  std::uint64_t is_python : 1;
};

// A Python stack is a chain of these, each a text of its own, from the innermost frame outwards.
struct StackLink {
  std::uint64_t frame;   // A PythonFrame.
  std::uint64_t caller;  // A TextRef, which is below this link's own.
};

// What a launch has in place of a copy's `destination`, `source` and `bytes`. In each, 0 is unknown.
struct Origin {
  TextRef python_stack;
  TextRef forward_stack;  // Of the operation whose backward pass this launch is.
  TextRef backward_node;  // The mangled class that computes that pass.
  std::uint32_t unused;
  std::uint64_t repetition;  // How often this stack has launched this kernel.
};

enum class EventKind : std::uint16_t {
  kCall = 1,
  kCopy,
  kAllocation,
  kLaunch,
  kGraphLaunch,
  kStreamWait,   // The launches up to `previous` on the stream have finished.
  kContextWait,  // Those of the whole context have.
  // These hold for `launch` and later ones. A text takes several: each has `bytes` of it, from offset
  // `previous`, in its `arguments`.
  kTest,  // The name of pytest's case.
  kCell,  // The text of IPython's cell.
  // The `call` of cuBLAS's that made `launch`; or, among the refusals, one that overran a guarded block. Its
  // `arguments` hold the `Matrices` of matrix_product.h.
  kProduct,
};

enum EventFlag : std::uint16_t {
  kBreadcrumbQueued = 1U << 0U,
  kUntracked = 1U << 1U,
  kPrints = 1U << 2U,
  kArgumentsComplete = 1U << 3U,
  kHasDigest = 1U << 4U,
  kNoPythonFrame = 1U << 5U,  // In a Python program, on a thread that runs no Python.
  kBlocked = 1U << 6U,        // The launch returned only when its kernel had finished.
  kRetried = 1U << 7U,        // Of a refusal: the same place, or the same kernel, succeeded later.
  kInLibrary = 1U << 8U,      // Of a refusal: one of NVIDIA's libraries made the call.
  kCarriedOn = 1U << 9U,      // Of a refusal: the process went on to allocate memory.
  kOfCublas = 1U << 10U,      // Of a refusal: cuBLAS refused the parameter whose number is `bytes`.
  kInTest = 1U << 11U,
  kInCell = 1U << 12U,
};

struct Event {
  std::uint64_t sequence;  // From 1. It is written last, so 0 marks an entry that a kill left half written.
  std::uint64_t time_unix_ns;
  EventKind kind;
  std::uint16_t flags;
  std::int32_t result;
  std::uint32_t thread;
  std::uint32_t context;
  TextRef call;
  TextRef kernel;
  std::uint64_t stream;
  std::uint64_t launch;  // The launches so far, this one included.
  std::uint64_t previous;
  std::array<std::uint32_t, 3> grid;
  std::array<std::uint32_t, 3> block;
  std::uint32_t shared_bytes;
  TextRef argument_sizes;  // A 16-bit size for each argument that is kept.
  std::uint64_t destination;
  std::uint64_t source;
  std::uint64_t bytes;
  std::uint64_t least_grid_id;  // The driver numbers its own kernels too, so a dump's id may be higher.
  std::uint64_t digest;         // Of the arguments that did not fit.
  Frames frames;
  std::array<std::uint8_t, 248> arguments;  // Packed, without padding.
};

inline Origin origin_of(const Event& launch) {
  return std::bit_cast<Origin>(std::array{launch.destination, launch.source, launch.bytes});
}

inline void set_origin(Event& launch, const Origin& origin) {
  const auto words = std::bit_cast<std::array<std::uint64_t, 3>>(origin);
  launch.destination = words[0];
  launch.source = words[1];
  launch.bytes = words[2];
}

// Adds an argument's first KiB to a digest.
inline std::uint64_t fold_into_digest(std::uint64_t digest, std::string_view argument) {
  argument = argument.substr(0, 1024);
  std::uint64_t sum = 0;
  for (std::uint64_t word = 0; argument.size() >= sizeof word; argument.remove_prefix(sizeof word)) {
    std::memcpy(&word, argument.data(), sizeof word);
    sum += word;
    digest += sum;  // So that the order of the words counts.
  }
  return std::rotl(digest, 7) + load<std::uint64_t>(argument);
}

struct Module {
  std::uint64_t load_bias;
  std::uint64_t begin;
  std::uint64_t end;
  TextRef path;
  TextRef build_id;
};

enum class AllocationKind : std::uint16_t { kDevice = 1, kManaged, kStreamOrdered, kMapped, kPinnedHost };

// Whose block it is, where that is a library that hands out pieces of it.
enum class Pool : std::uint8_t { kNone, kPyTorch, kXla, kCuPy, kTensorFlow, kRmm, kOpenAcc };

struct Allocation {
  std::uint64_t address;
  std::uint64_t bytes;
  std::uint64_t launches_before;
  std::uint64_t launches_before_free;
  AllocationKind kind;
  std::uint8_t freed;
  Pool pool;
  std::uint32_t context;
  std::uint32_t site;  // Counts the entries of the sites section from 1. 0 is unknown.
  std::uint32_t free_site;
};

// One block of PyTorch's pool.
struct Tensor {
  std::uint64_t address;
  std::uint64_t bytes;
  std::uint64_t launches_before;
  std::uint64_t launches_before_free;
  std::uint32_t site;
  std::uint16_t step;  // The low half of the count of times that the program had come round its loop.
  std::uint8_t device;
  std::uint8_t freed;
};

// The live memory that one place has made.
struct Holder {
  std::uint64_t bytes;
  std::uint32_t site;
  std::uint32_t blocks;
  std::uint32_t steps;  // In so many were they made. 0 where the place has stopped making them.
  std::uint32_t unused;
};

// A sample of the memory in use. They are evenly spaced by the count of allocations.
struct Usage {
  std::uint64_t time_unix_ns;
  std::uint64_t bytes;
  std::array<Holder, 8> holders;  // The largest first, padded with 0.
};

enum ShortageSequel : std::uint32_t {
  kGrantedThere = 1U << 0U,  // A later request from the same place succeeded.
  kGrantedElsewhere = 1U << 1U,
  kEndedInAnotherError = 1U << 2U,  // Python did, in an exception that has nothing to do with it.
  kEndedByChoice = 1U << 3U,        // Python caught it, and exited in no exception.
};

// How one GPU's memory stood when a request was refused.
struct Shortage {
  std::uint64_t time_unix_ns;
  std::uint64_t launches_before;
  std::uint64_t asked_bytes;
  std::uint64_t live_bytes;
  std::uint64_t pool_bytes;  // All that the pool has from the driver. 0 where the driver itself refused.
  std::uint64_t own_bytes;   // All that the process has from the driver.
  std::uint64_t free_bytes;
  std::uint64_t total_bytes;  // 0 where the driver would not say.
  std::uint32_t by_the_pool;
  std::uint32_t sequel;  // Of ShortageSequel.
  Frames frames;
  std::array<Holder, 16> holders;
};

enum CommunicatorFlag : std::uint32_t {
  kIsNamed = 1U << 0U,     // It has its hash and its rank. An old NCCL tells those with the first call.
  kMiscounted = 1U << 1U,  // This NCCL counts the replays of a graph on some ranks only.
};

struct Communicator {
  std::uint64_t hash;
  std::uint64_t collectives;  // Of all kinds, without sends and receives.
  TextRef name;
  std::int32_t rank;
  std::int32_t ranks;  // 0 is unknown.
  std::uint32_t flags;
};

enum CollectiveFlag : std::uint16_t {
  kBetweenTwo = 1U << 0U,  // A send or a receive.
  kQueued = 1U << 1U,
  kFollowed = 1U << 2U,  // NCCL was asked to tell when its kernel starts and ends.
};

struct Collective {
  std::uint64_t sequence;  // As an event's.
  std::uint64_t called_unix_ns;
  std::uint64_t started_unix_ns;
  std::uint64_t ended_unix_ns;
  std::uint64_t number;  // From 1. Sends count for each peer, and so do receives.
  std::uint64_t count;
  TextRef kind;  // This and the next as NCCL spells them.
  TextRef type;
  std::int32_t root_or_peer;   // -1 is unknown.
  std::uint16_t communicator;  // Counts the entries of their section from 1.
  std::uint16_t flags;
  std::uint32_t channels_started;
  std::uint32_t channels_ended;
  Frames frames;
};

inline constexpr std::size_t kHeaderBytesOfVersion1 = 312;

static_assert(sizeof(Tensor) == 40 && sizeof(Usage) == 208 && sizeof(Shortage) == 584 &&
              sizeof(Communicator) == 32 && sizeof(Collective) == 200);
static_assert(sizeof(Header) == 432 && sizeof(PythonFrame) == 8 && sizeof(Stream) == 32 &&
              sizeof(Event) == 512 && sizeof(Module) == 32 && sizeof(Allocation) == 48);

}  // namespace gpudiag::format
