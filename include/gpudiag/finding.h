// One cause of failure: what failed, where, whose problem it is, and what to do next.
// docs/report.md describes each field as it appears in JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gpudiag/basics.h"
#include "gpudiag/dump.h"
#include "gpudiag/ranks.h"

namespace gpudiag {

enum class Blame { none, application, environment, hardware, toolchain, undetermined };
enum class Confidence { certain, likely, possible };

struct Argument {
  std::string type;
  std::string value;
  std::uint64_t bytes = 0;
  std::string points_to;  // In words, where a recorded allocation holds the value.
  std::string name;       // From the kernel's source, as are the next two.
  std::string declared_type;
  bool hidden = false;  // The compiler added it.
  std::string holds;    // Like `points_to`, for a pointer inside a struct.
};

struct Kernel {
  std::string name;  // Demangled. Empty when only a graph's launch is known.
  bool graph = false;
  std::optional<std::uint64_t> launch;
  std::optional<std::uint64_t> launch_count;
  std::optional<std::uint64_t> grid_id;  // The driver's own number, which is not the count of launches.
  std::optional<Dim3> grid;
  std::optional<Dim3> block;
  std::optional<std::uint64_t> shared_bytes;
  std::optional<std::uint64_t> stream;
  std::vector<Argument> arguments;
  Stack launched_from;  // For a graph's kernel, from where it was put into the graph.
  Stack replayed_from;  // From where that graph was launched.
  bool no_python_frame = false;
  Stack python_stack;                       // All of it, innermost first.
  std::optional<std::uint64_t> repetition;  // Which time it was that this stack launched this kernel.
  std::string test;                         // pytest's case.
  std::string cell;                         // The text of the notebook's cell.
  std::string backward_of;                  // The operation whose gradient it computes,
  Stack forward_stack;                      // and where that was called.
};

// What a user asked a framework for, where the kernel is the framework's own.
struct Operation {
  std::string framework;
  std::string name;                // Such as "embedding". Empty when it is not known.
  bool backward = false;           // Its lines are then those of the forward pass.
  std::vector<std::string> fused;  // What a compiled kernel does.
  Stack lines;                     // The model's line in an installed package, if any, and then the user's.
};

struct Software {
  std::string name;
  std::string version;
};

// The allocation that a faulting address lay in, or missed.
struct MemoryBlock {
  Address address;
  std::uint64_t bytes = 0;
  std::string pool;
  Stack allocated_at;
  bool freed = false;
  Stack freed_at;
  bool tensor = false;  // It is one of the pieces that the pool hands out.
};

// The live memory that one line has made.
struct MemoryHolder {
  Stack source;
  std::uint64_t bytes = 0;
  std::uint64_t blocks = 0;
  std::optional<std::uint64_t> steps;  // In so many they were made, where the line was still making them.
};

struct MemorySample {
  double seconds = 0;  // Since the first.
  std::uint64_t bytes = 0;
  std::vector<std::uint64_t> held;  // By the first few holders, in their order.
};

// How a GPU's memory stood when a request was refused.
struct MemoryUse {
  std::uint64_t asked_bytes = 0;
  std::uint64_t live_bytes = 0;
  std::optional<std::uint64_t> cached_bytes;   // The pool has them, and no tensor does.
  std::optional<std::uint64_t> outside_bytes;  // The process has them, and the pool does not.
  std::optional<std::uint64_t> other_bytes;    // Other processes', and the driver's own.
  std::optional<std::uint64_t> free_bytes;
  std::optional<std::uint64_t> total_bytes;
  std::vector<MemoryHolder> holders;  // The largest first.
  std::vector<MemorySample> samples;
};

// One process of a job, and what became of it.
struct ProcessResult {
  enum class State {
    finished,
    failed,   // It has a GPU failure of its own.
    ended,    // Badly, but with no GPU failure.
    waiting,  // In a collective.
    running,
  };

  std::string host;
  std::optional<int> pid;
  std::optional<int> rank;
  std::optional<int> ranks;
  State state = State::finished;
  std::string summary;                   // It follows the process's name: "exited with status 1".
  std::optional<double> unix_seconds;    // When it failed or ended.
  std::optional<double> job_started_at;  // By the same host's clock.
  std::optional<int> exit_status;
  std::optional<Activity> activity;  // Of a rank.
};

struct InstructionPlace {
  std::string function;
  Address offset;
};

struct Thread {
  Dim3 block{};
  std::optional<Dim3> index;
};

struct Access {
  AccessKind kind = AccessKind::read;
  std::optional<std::uint32_t> size;
  MemorySpace space = MemorySpace::global;
  std::optional<Address> address;
};

// The value in the program's data that led to the failure.
struct BadValue {
  std::optional<std::int64_t> index;  // One of these two, unless it is lost or withheld.
  std::optional<Address> pointer;
  std::optional<std::uint64_t> argument;  // That holds it, counted from 1.
  std::optional<std::uint64_t> element;
  std::optional<std::uint64_t> bound;         // An index from 0 to just below this is in range.
  std::optional<std::uint64_t> out_of_range;  // So many of the array's `count` elements are.
  std::optional<std::uint64_t> count;
};

struct WarpPlace {
  std::string kernel;
  Stack source;
  std::optional<Address> offset;
  std::optional<std::uint64_t> warps;
  bool at_barrier = false;
};

struct SurfacedAt {
  std::string call;
  std::optional<std::uint64_t> bytes;
  int error = 0;
  std::string error_name;
  Stack source;
  std::optional<std::uint64_t> repeats;  // Later calls that returned the same error.
  std::optional<std::uint64_t> after_launch;
};

struct LostLines {
  std::uint64_t expected = 0;
  std::uint64_t arrived = 0;
  std::uint64_t lost = 0;
  std::uint64_t fifo_bytes = 0;
  std::uint64_t bytes_per_line = 0;
  std::uint64_t enough_bytes = 0;
  std::optional<std::uint64_t> default_bytes;
  std::optional<std::uint64_t> default_lines;
};

struct Mismatch {
  std::string buffer;
  std::optional<Address> address;
  std::uint64_t count = 0;
  std::uint64_t wrong = 0;
  std::optional<std::int64_t> shift_bytes;
  std::optional<std::uint64_t> beyond_buffer;
};

// A line of a log, standing for all its repeats.
struct LogQuote {
  std::string file;
  std::uint64_t line = 0;
  std::string text;  // Without the prefixes of launchers and journals.
  std::uint64_t count = 1;
  std::string ranks;  // That printed it, as "1,4-7".
};

// What a compiler's vendor asks for.
struct Compiler {
  std::string name;
  std::string version;
  std::string stage;
  std::optional<int> signal;
  std::string command;
  std::string source;
};

// One of the launches around the guilty one.
struct TimelineEntry {
  std::uint64_t launch = 0;
  std::uint64_t stream = 0;
  std::string name;  // Without its parameters.
  bool finished = false;
};

// Something beside a failure itself that bears on whose problem it is, or on how sure that is.
struct Sign {
  enum class Kind {
    gpu_error,        // The GPU raised an error of its own at that time.
    failed_check,     // The GPU fails a health check.
    suspect_gpu,      // Other programs fail on this GPU too.
    stray_gpu_error,  // A GPU raised an error of its own, and nothing shows which GPU or when.
    program_xid,      // The driver raised only the Xids of a program's own fault.
    many_gpus,        // The same line fails on other GPUs.
    passed_checks,    // The GPU passes its passive checks.
    clocks_differ,    // Which rank failed first rests on clocks that disagree.
  };

  Kind kind = Kind::gpu_error;
  std::string note;  // In a report, this is among the finding's `notes` too.
};

struct Finding {
  std::string code;
  Blame blame = Blame::undetermined;
  Confidence confidence = Confidence::certain;
  std::string message;
  std::string cause;      // The likely one, by a stable name.
  std::string case_name;  // With `step`, where a `case-failed` finding belongs.
  std::string step;
  bool warning = false;  // The program succeeded all the same.
  std::string host;
  std::optional<int> rank;
  std::optional<int> pid;
  std::string gpu;
  std::string time;
  std::optional<Kernel> kernel;
  std::vector<Kernel> candidates;  // Where the evidence leaves several launches.
  std::vector<Kernel> preceding;   // The launches just before, oldest first.
  Stack source;
  std::optional<InstructionPlace> instruction;
  std::optional<Thread> thread;
  std::optional<Access> access;
  std::optional<MemoryBlock> allocation;
  std::vector<WarpPlace> places;  // Where there is more than one warp.
  std::optional<SurfacedAt> surfaced_at;
  std::optional<LostLines> lines;
  std::optional<Mismatch> mismatch;
  std::vector<ProcessResult> knock_on;
  std::vector<std::string> notes;
  std::vector<std::string> help;
  std::optional<LogQuote> log;
  std::vector<LogQuote> knock_on_errors;
  std::optional<Compiler> compiler;
  std::optional<int> xid;
  std::vector<TimelineEntry> timeline;
  std::vector<MemoryBlock> nearby;  // The allocations on either side of the address, without their stacks.
  std::string check;                // That found it.
  std::string hosts;                // In a fleet, all that have it, as "node[01-14,16]".
  std::vector<Sign> signs;
  bool inconclusive = false;  // It is so, but it need be no failure: a kernel was running when it was dumped.
  std::string last_time;      // Of a failure that came again.
  std::string not_after;  // Of a node's error whose line has no full time: the latest that it can have come.
  std::optional<Operation> operation;
  std::string assertion;           // The condition that failed.
  std::vector<Software> software;  // Of a Python program.
  std::vector<RankGroup> ranks;    // Of a hang.
  std::optional<MemoryUse> memory;
  std::optional<BadValue> value;
};

}  // namespace gpudiag
