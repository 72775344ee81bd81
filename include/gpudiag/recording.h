// What the recorder saw of one process, as plain values.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gpudiag/basics.h"
#include "gpudiag/ranks.h"

namespace gpudiag {

// Host return addresses, or numbers that stand for Python frames, innermost first. `CallSites` turns them
// into source lines.
using ReturnAddresses = std::vector<std::uint64_t>;

struct CallSites {
  std::map<std::uint64_t, Stack> lines;
  // The frames that tail calls left out between two return addresses, the inner one first.
  std::map<std::pair<std::uint64_t, std::uint64_t>, Stack> tail_calls;
};

// As it is stored: by columns, and before any transposing. Distances are in elements.
struct Matrix {
  Address address;
  std::optional<std::uint64_t> room_bytes;  // From there to the end of its guarded block.
  std::int64_t stride = 0;                  // From one matrix of a batch to the next.
  std::int32_t count = 1;                   // Of the batch.
  std::int32_t rows = 0;
  std::int32_t columns = 0;
  std::int32_t leading = 0;  // From one column to the next.
  std::uint32_t element_bytes = 0;
};

// A call of cuBLAS's that works out C = A B.
struct Product {
  std::string routine;
  std::array<Matrix, 3> matrices;
  std::uint64_t time_unix_ns = 0;
  ReturnAddresses site;
};

struct Launch {
  std::uint64_t number = 0;    // Counts the program's launches from 1, refused ones too.
  std::uint64_t previous = 0;  // What the stream's breadcrumb reads until this launch has finished.
  std::uint32_t context = 0;
  std::uint64_t stream = 0;
  std::string kernel;  // Mangled. Empty for a graph, or when the recorder had no room for the name.
  bool graph = false;
  bool prints = false;      // The kernel calls device printf.
  bool breadcrumb = false;  // A breadcrumb was queued behind it.
  bool untracked = false;   // No breadcrumbs follow its stream.
  bool finished = false;    // A breadcrumb, or a wait that succeeded, shows it.
  bool no_python_frame = false;
  Dim3 grid{};
  Dim3 block{};
  std::uint32_t shared_bytes = 0;
  std::vector<Bytes> arguments;  // The leading ones that fitted in the record.
  bool arguments_complete = false;
  std::optional<std::uint64_t> digest;  // Of the others.
  std::uint64_t least_grid_id = 0;
  std::optional<int> error;
  std::uint64_t time_unix_ns = 0;
  ReturnAddresses site;
  ReturnAddresses python_stack;   // All of it.
  ReturnAddresses forward_stack;  // Of the operation whose backward pass this is,
  std::string backward_node;      // and the mangled class that computes that.
  std::uint64_t repetition = 0;   // Which time it is that this stack launches this kernel. 0 is unknown.
  std::string test;
  std::string cell;
  std::optional<Product> product;  // That it is part of.
};

// A copy or a memset, or any other call that failed.
struct Call {
  std::string name;                   // As the driver spells it, such as "cuMemcpyDtoH_v2".
  std::uint64_t launches_before = 0;  // Includes the call itself, if it is a launch.
  std::uint32_t context = 0;
  bool allocates = false;
  std::optional<std::uint64_t> bytes;
  std::optional<Address> source;
  std::optional<int> error;
  std::uint64_t time_unix_ns = 0;
  ReturnAddresses site;
  std::optional<Address> destination;
};

// The last time that a call failed at one place, with an error that is not sticky.
struct Refusal {
  Call call;
  std::optional<Launch> launch;
  bool retried = false;     // It succeeded later, from the same place or for the same kernel.
  bool in_library = false;  // One of NVIDIA's libraries made the call.
  bool carried_on = false;  // The process went on to allocate memory.
  std::optional<std::uint64_t> cublas_parameter;  // The one that cuBLAS refused, in the routine `call.name`.
};

struct StreamProgress {
  std::uint32_t context = 0;
  std::uint64_t stream = 0;
  std::uint64_t submitted = 0;  // The last launch that was queued.
  std::uint64_t completed = 0;  // The last launch whose breadcrumb arrived.
};

struct Allocation {
  enum class Kind { device, managed, stream_ordered, mapped, pinned_host, tensor };

  Kind kind = Kind::device;
  Address address;
  std::uint64_t bytes = 0;
  std::uint32_t context = 0;
  std::string pool;  // The library that hands out pieces of it.
  std::uint64_t launches_before = 0;
  std::optional<std::uint64_t> launches_before_free;  // Empty while it is live.
  ReturnAddresses site;
  ReturnAddresses free_site;
};

// The live memory that one place had made.
struct Holding {
  ReturnAddresses site;
  std::uint64_t bytes = 0;
  std::uint64_t blocks = 0;
  std::uint64_t steps = 0;  // In so many they were made. 0 where the place had stopped making them.
};

struct UsageSample {
  std::uint64_t time_unix_ns = 0;
  std::uint64_t bytes = 0;
  std::vector<Holding> largest;
};

// The last request for device memory to be refused, and how that GPU's memory stood then.
struct Shortage {
  Call call;
  bool retried = false;
  std::uint64_t live_bytes = 0;
  std::optional<std::uint64_t> pool_bytes;  // Where it was PyTorch's pool that refused.
  std::uint64_t own_bytes = 0;              // All that the process had from the driver.
  std::optional<std::uint64_t> free_bytes;
  std::optional<std::uint64_t> total_bytes;
  std::vector<Holding> largest;
  bool carried_on = false;  // A later request from another place succeeded.

  // It is known only of a Python program that caught the pool's error.
  enum class Ending { unknown, another_error, by_choice };
  Ending ending = Ending::unknown;
};

struct HostModule {
  std::string path;
  Bytes build_id;
  std::uint64_t load_bias = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

struct Recording {
  int pid = 0;
  std::optional<int> rank;
  std::optional<int> ranks;
  bool breadcrumbs = false;
  std::uint64_t launch_count = 0;
  std::vector<Launch> launches;  // The most recent ones, oldest first.
  std::vector<Call> calls;       // Likewise.
  std::optional<Call> fault;     // The first call to return a sticky error. Recording stops there.
  std::uint64_t errors_after_fault = 0;
  std::vector<Launch> graph_nodes;            // Their `number` counts the launches before they were made.
  std::vector<Refusal> refusals;              // Oldest first.
  std::map<std::uint32_t, std::string> gpus;  // The UUID of each context's GPU.
  std::map<std::uint64_t, Stack> python_frames;
  std::vector<StreamProgress> streams;
  std::vector<Allocation> allocations;
  std::vector<HostModule> modules;
  std::optional<std::uint64_t> printf_fifo_bytes;
  std::optional<std::uint64_t> printf_fifo_default_bytes;

  // Each of these, when false, forbids a kind of claim.
  bool allocations_complete = true;  // "Outside every allocation".
  bool progress_complete = true;     // "No other launch was unfinished".
  bool graph_nodes_complete = true;  // "No other node of a graph fits".
  bool events_complete = true;       // "No other launch printed", and the like.

  std::vector<std::string> problems;  // What was not recorded or could not be read, and why.

  // False on a driver before 550, which cannot say where a kernel's arguments lie.
  bool has_arguments = true;

  std::string python_version;

  std::vector<Communicator> communicators;
  std::vector<ReturnAddresses> collective_sites;
  std::vector<Allocation> tensors;  // Each lies in one of the `allocations`.
  std::vector<UsageSample> usage;
  std::optional<Shortage> shortage;
  std::vector<Product> overrunning_products;  // Those that `--guard` caught, one for each place.
};

}  // namespace gpudiag
