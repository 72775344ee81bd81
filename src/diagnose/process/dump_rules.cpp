#include "diagnose/process/dump_rules.h"

#include <cudadebugger.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/enum_names.h"
#include "base/words.h"
#include "contract/exceptions.h"
#include "diagnose/process/arguments.h"
#include "diagnose/process/dump_join.h"
#include "diagnose/process/fault_causes.h"
#include "diagnose/process/launch_facts.h"
#include "diagnose/process/loaded_value_rules.h"
#include "knowledge/cuda_errors.h"
#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostListed = 16;

// What an exception says of the address.
FaultKind kind_of_exception(std::uint32_t exception) {
  switch (exception) {
    case CUDBG_EXCEPTION_WARP_ILLEGAL_ADDRESS:
    case CUDBG_EXCEPTION_WARP_MMU_FAULT:
    case CUDBG_EXCEPTION_WARP_INVALID_ADDRESS_SPACE:
      return FaultKind::unmapped;
    case CUDBG_EXCEPTION_WARP_OUT_OF_RANGE_ADDRESS:
      return FaultKind::out_of_range;
    case CUDBG_EXCEPTION_WARP_MISALIGNED_ADDRESS:
      return FaultKind::misaligned;
    default:
      return FaultKind::other;
  }
}

// The exceptions that say more than their errors do.
struct Telling {
  CUDBGException_t exception;
  std::string_view deed;
  std::string_view help;  // Empty for the error's own.
};

constexpr auto kTellings = std::to_array<Telling>({
    {CUDBG_EXCEPTION_WARP_CALL_REQUIRES_NEWER_DRIVER, "called a function that this driver is too old to have",
     ""},
    {CUDBG_EXCEPTION_WARP_ARRIVE, "arrived at an mbarrier that was locked, or that expected no more arrivals",
     "compare the count that the barrier was given with the threads and copies that arrive at it"},
    {CUDBG_EXCEPTION_CLUSTER_POISON, "met an uncorrectable error in its cluster's shared memory", ""},
    {CUDBG_EXCEPTION_WARP_BLOCK_NOT_PRESENT,
     "reached for a block of its cluster that had not started, or had exited",
     "call `cluster.sync()` before the first use of another block's memory, and again before any block "
     "exits"},
});

Kernel kernel_of(const Grid& grid) {
  Kernel kernel{.name = demangle(grid.kernel), .grid_id = grid.id, .grid = grid.grid, .block = grid.block};
  kernel.arguments = typed_arguments(kernel.name, grid.arguments, true);
  return kernel;
}

// Stops on one source line are one place.
std::vector<WarpPlace> places_of(const Dump& dump) {
  std::vector<WarpPlace> places;
  for (const Stop& stop : dump.stops) {
    const std::string kernel = demangle(stop.grid.kernel);
    const auto same = std::ranges::find_if(places, [&](const WarpPlace& place) {
      const bool is_here = has_line(stop.source) || (stop.offset && place.offset == Address{*stop.offset});
      return is_here && place.source == stop.source && place.kernel == kernel &&
             place.at_barrier == stop.at_barrier;
    });
    const std::optional<std::uint64_t> warps =
        stop.warp_count != 0 ? std::optional(stop.warp_count) : std::nullopt;
    if (same == places.end()) {
      places.push_back(
          {kernel, stop.source, stop.offset ? std::optional(Address{*stop.offset}) : std::nullopt, warps});
      places.back().at_barrier = stop.at_barrier;
    } else if (warps) {
      same->warps = same->warps.value_or(0) + *warps;
    }
  }
  std::ranges::stable_sort(places, std::greater(), &WarpPlace::warps);
  places.resize(std::min(places.size(), kMostListed));
  return places;
}

void locate(const Dump& dump, const Stop& stop, Finding& finding) {
  if (!stop.grid.kernel.empty() || stop.grid.id) finding.kernel = kernel_of(stop.grid);
  finding.source = stop.source;
  if (stop.offset && !stop.function.empty()) finding.instruction = {stop.function, {*stop.offset}};
  if (dump.stops.size() > 1 || stop.warp_count > 1) finding.places = places_of(dump);
  if (!stop.callers_known) {
    finding.notes.push_back(fmt::format(
        "the calls that led to `{}` are not in this dump; one with local memory has them", stop.function));
  }
}

void list_grids(const Dump& dump, Finding& finding) {
  for (std::size_t i = 0; i < std::min(dump.grids.size(), kMostListed); ++i)
    finding.candidates.push_back(kernel_of(dump.grids[i]));
}

void describe_access(const MemoryInstruction& instruction, const Guilty& guilty, Finding& finding) {
  Access access{.kind = instruction.kind, .size = instruction.size, .space = instruction.space};
  const AddressRange* range = guilty.thread && guilty.thread->range ? &*guilty.thread->range : nullptr;
  if (range != nullptr && range->exact()) access.address = {range->first};
  finding.access = access;
  if (guilty.inferred) {
    finding.confidence = Confidence::likely;
    finding.notes.emplace_back("the thread is inferred from where the addresses of its warp lie");
  }
  if (range != nullptr && !range->exact()) {
    finding.notes.push_back(fmt::format(
        "the address's lower half was overwritten; it lay in the 4 GiB from {}", words::hex(range->first)));
  } else if (range == nullptr && finding.thread) {
    finding.notes.emplace_back(guilty.thread
                                   ? "the registers no longer hold the address"
                                   : "the registers do not single out the guilty thread or its address");
  }
}

void describe_block(const KnownAllocation& block, Finding& finding) {
  const MemoryBlock& facts = finding.allocation.emplace(block.facts);
  std::vector<std::string> history;
  if (const std::string place = own_place(facts.allocated_at); !place.empty())
    history.push_back("allocated at " + place);
  if (const std::string place = own_place(facts.freed_at); !place.empty())
    history.push_back("freed at " + place);
  if (facts.tensor) {
    const std::string place = own_place(facts.allocated_at);
    if (!place.empty())
      finding.notes.insert(finding.notes.begin(), fmt::format("that tensor, of {}, was made at {}",
                                                              words::counted(facts.bytes, "byte"), place));
  } else if (!facts.pool.empty()) {
    finding.notes.insert(
        finding.notes.begin(),
        fmt::format("{} hands out pieces of that block, so the bounds of the array itself are not known",
                    facts.pool));
  } else if (!history.empty()) {
    finding.notes.insert(finding.notes.begin(),
                         fmt::format("that block, of {}, was {}", words::counted(facts.bytes, "byte"),
                                     fmt::join(history, " and ")));
  }
}

void blame_the_stack(const Stop& stop, Finding& finding) {
  finding.code = code::kStackOverflow;
  finding.cause = "stack-overflow";
  finding.message = kernel_subject(finding) + " overflowed its stack";
  finding.notes.push_back(
      stop.recursive ? fmt::format("`{}` calls itself, so the recursion likely went too deep", stop.function)
                     : "a recursion or a large `alloca` is the likely cause");
  finding.help.insert(finding.help.begin(),
                      "bound the recursion or make it a loop, or raise `cudaLimitStackSize`");
}

// "Out of range" is for shared and local memory, and for an address with more bits than any address has.
FaultKind kind_of(const Stop& stop) {
  const FaultKind kind = kind_of_exception(stop.exception);
  if (kind != FaultKind::out_of_range || !stop.instruction || stop.warps.empty()) return kind;
  const auto too_wide = [](const ThreadAccess& thread) {
    return thread.range && thread.range->first >= kAddressLimit;
  };
  const bool unmapped =
      stop.instruction->space == MemorySpace::global || std::ranges::any_of(stop.warps[0].threads, too_wide);
  return unmapped ? FaultKind::unmapped : kind;
}

// The nearest two that begin at or below the address, and the nearest two above it.
std::vector<MemoryBlock> blocks_near(std::uint64_t address, const KnownMemory& memory) {
  std::map<std::uint64_t, MemoryBlock> sorted;
  for (const KnownAllocation& block : memory.blocks) {
    const MemoryBlock& facts = block.facts;
    const bool holds_tensors = !facts.tensor && facts.pool == "PyTorch" && memory.blocks[0].facts.tensor;
    if (facts.bytes != 0 && !holds_tensors && (!facts.freed || memory.block_at(address) == &block))
      sorted.emplace(
          facts.address.value,
          MemoryBlock{
              .address = facts.address, .bytes = facts.bytes, .freed = facts.freed, .tensor = facts.tensor});
  }
  auto first = sorted.upper_bound(address);
  auto last = first;
  for (int step = 0; step < 2; ++step) {
    if (first != sorted.begin()) --first;
    if (last != sorted.end()) ++last;
  }
  std::vector<MemoryBlock> near;
  for (; first != last; ++first) near.push_back(first->second);
  return near;
}

void explain_fault(const Stop& stop, int error_number, const KnownMemory& memory, Finding& finding) {
  // An instruction outside all loaded code was reached by a bad jump, whatever it then did.
  const bool astray = error_number == 715 && !stop.offset && !stop.grid.kernel.empty();
  const CudaError& error = *find_cuda_error(astray ? 718 : error_number);
  finding.code = error.code;
  finding.blame = error.blame;
  const auto* telling = std::ranges::find(kTellings, stop.exception, &Telling::exception);
  const bool tells = telling != kTellings.end();
  finding.message = fmt::format("{} {}", kernel_subject(finding), tells ? telling->deed : error.meaning);
  const FaultKind kind = kind_of(stop);
  std::optional<Guilty> guilty = find_guilty(stop, kind, memory);
  if (kind == FaultKind::unmapped && guilty && !guilty->has_an_address()) {
    if (std::optional<Guilty> by_index = guilty_by_its_index(stop, memory)) guilty = std::move(by_index);
  }
  if (guilty)
    finding.thread = {guilty->block, guilty->thread ? std::optional(guilty->thread->thread) : std::nullopt};

  std::optional<Cause> cause;
  if (const std::optional<MemoryInstruction>& instruction = stop.instruction) {
    const bool on_stack = kind == FaultKind::out_of_range && instruction->space == MemorySpace::local &&
                          (instruction->from_stack_pointer || stop.recursive);
    if (on_stack) {
      finding.access = {instruction->kind, instruction->size, instruction->space};
      blame_the_stack(stop, finding);
      if (instruction->from_stack_pointer) return;
      finding.confidence = Confidence::likely;
      finding.help.emplace_back(
          "if the recursion is shallow, check the index into the local array on this line");
      return;
    }
    describe_access(*instruction, guilty.value_or(Guilty()), finding);
    if (const auto& access = finding.access;
        access && access->address && access->space <= MemorySpace::generic)
      finding.nearby = blocks_near(access->address->value, memory);
    cause = likely_cause(*instruction, kind, guilty.value_or(Guilty()), memory);
    if (!cause && kind == FaultKind::unmapped && guilty) {
      cause = overrun_by_shape(stop, *guilty, memory);
      if (cause) finding.confidence = Confidence::likely;
    }
    const std::optional<ValueAccount> loaded =
        kind == FaultKind::misaligned
            ? std::nullopt
            : account_of_loaded_value(*instruction, guilty.value_or(Guilty()), memory, cause);
    if (loaded && loaded->cause) cause = loaded->cause;
    if (cause) {
      constexpr auto kVerbs = name_list("read", "wrote", "ran an atomic");
      const std::string_view verb = kVerbs.at(static_cast<std::size_t>(instruction->kind));
      finding.cause = cause->name;
      finding.message = fmt::format("{} {} {}", kernel_subject(finding), verb, cause->deed);
      if (cause->block) describe_block(*cause->block, finding);
      if (!cause->note.empty()) finding.notes.insert(finding.notes.begin(), cause->note);
    }
    if (loaded) {
      finding.value = loaded->value;
      finding.notes.insert(finding.notes.begin(), loaded->note);
    }
  }
  finding.help.insert(
      finding.help.begin(),
      cause ? cause->help : std::string(tells && !telling->help.empty() ? telling->help : error.help));
}

Finding fault_finding(const Dump& dump, const Stop& stop, const KnownMemory& memory) {
  Finding finding;
  locate(dump, stop, finding);
  if (!finding.kernel) list_grids(dump, finding);
  if (stop.reason == Stop::Reason::trap) {
    finding.code = code::kDeviceTrap;
    finding.blame = Blame::application;
    finding.message = kernel_subject(finding) + " ran a trap";
    finding.help.insert(finding.help.begin(),
                        "find the check that leads to it: `__trap()` is how device code gives up");
    const std::optional<Guilty> guilty = find_guilty(stop, FaultKind::other, memory);
    if (guilty && guilty->thread) finding.thread = {guilty->block, guilty->thread->thread};
  } else if (const std::optional<int> error = error_of_exception(stop.exception)) {
    explain_fault(stop, *error, memory, finding);
  } else {
    finding.code = code::kLaunchFailure;
    finding.message = fmt::format("{} raised exception {}, which this gpudiag does not know",
                                  kernel_subject(finding), stop.exception);
    finding.help.emplace_back("open the dump in the cuda-gdb that matches its driver");
  }
  if (stop.warp_count == 0 && dump.whole) {
    finding.notes.emplace_back(
        "the warp had exited by the time of the dump, which has no thread, address or arguments for it");
    finding.help.emplace_back("for the thread and the address, run the program under `compute-sanitizer`");
  }
  return finding;
}

Finding running_finding(const Dump& dump) {
  Finding finding{.code = code::kKernelUnfinished};
  finding.places = places_of(dump);
  const WarpPlace& fullest = finding.places[0];
  const auto one_grid = [&](const Stop& stop) { return stop.grid.id == dump.stops[0].grid.id; };
  if (std::ranges::all_of(dump.stops, one_grid)) {
    locate(dump, *std::ranges::find(dump.stops, fullest.source, &Stop::source), finding);
  } else {
    list_grids(dump, finding);
  }
  finding.message = (finding.kernel ? kernel_subject(finding) + " was" : "several kernels were") +
                    " still running, with no fault";
  finding.notes.emplace_back("one dump cannot tell a kernel that is stuck from one that is slow");
  const auto waiting = std::ranges::find_if(finding.places, &WarpPlace::at_barrier);
  const auto others = std::ranges::find_if_not(finding.places, &WarpPlace::at_barrier);
  if (waiting != finding.places.end() && others != finding.places.end() &&
      waiting->kernel == others->kernel && has_line(waiting->source) && has_line(others->source)) {
    finding.notes.insert(finding.notes.begin(),
                         fmt::format("warps wait at the barrier at {}, while others are still at {}",
                                     own_place(waiting->source), own_place(others->source)));
    finding.help.emplace_back(
        "if those others wait for something that is done after the barrier, neither can go on");
  }
  finding.help.emplace_back("look at where the warps are for a loop or a wait that cannot end");
  return finding;
}

Finding judge(const Dump& dump, const KnownMemory& memory) {
  Finding finding;
  if (!dump.stops.empty() && dump.stops[0].reason != Stop::Reason::running) {
    finding = fault_finding(dump, dump.stops[0], memory);
  } else if (!dump.stops.empty() && dump.whole) {
    finding = running_finding(dump);
  } else {
    finding = {.code = code::kIncomplete,
               .message = dump.whole ? "the dump shows no fault and no running kernel"
                                     : "what is left of the dump does not show the fault"};
    list_grids(dump, finding);
  }
  if (!dump.whole) {
    finding.notes.insert(finding.notes.end(), dump.problems.begin(), dump.problems.end());
    finding.help.emplace_back(
        "for a whole dump, let the process finish writing, and use the flags in the manual's page on dumps");
  }
  if (dump.time_unix) finding.time = words::utc(static_cast<double>(*dump.time_unix));
  return finding;
}

}  // namespace

Finding finding_from_dump(const ProcessEvidence& evidence) {
  const Dump& dump = evidence.dump.value();
  if (dump.stops.empty()) return judge(dump, {});
  const Grid& grid = dump.stops[0].grid;
  KnownMemory memory = memory_in_dump(dump, grid, evidence.recording);
  memory.is_private = evidence.witnessed.no_values;
  memory.indices = evidence.witnessed.indices;
  if (!evidence.recording) return judge(dump, memory);

  const Recording& recording = *evidence.recording;
  const Matches matches = find_matches(recording, grid);
  add_recorded_memory(memory, evidence, recording, matches.latest());
  Finding finding = judge(dump, memory);
  if (finding.kernel) name_matches(evidence, recording, matches, grid, finding);
  return finding;
}

}  // namespace gpudiag
