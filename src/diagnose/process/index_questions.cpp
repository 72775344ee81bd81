#include "diagnose/process/index_questions.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/pattern.h"
#include "base/words.h"
#include "diagnose/process/arguments.h"
#include "diagnose/process/dump_join.h"
#include "diagnose/process/fault_context.h"
#include "diagnose/process/launch_facts.h"
#include "diagnose/process/loaded_value_rules.h"
#include "knowledge/index_kernels.h"
#include "model/launch_progress.h"
#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

constexpr std::uint64_t kPoolRounding = 512;
const Pattern kIndexArrayType =
    R"(^(?:(?P<unsigned>unsigned |u|std::u)?(?:(?P<narrow>int|int32_t)|long|long long|int64_t))(?: const)? ?\*$|^\*(?:(?P<triton>i32)|i64)$)";
const Pattern kUpperBound =
    R"(Assertion `(?:index out of bounds: 0 <= )?[^<]*(?:<= [^<]*)?< (?P<bound>\w+)\s*(?:&&|`))";

// What is known of the launch's arguments.
struct Given {
  const ProcessEvidence& evidence;
  const GuiltyLaunch& guilty;
  KnownMemory memory;
  Kernel kernel;

  // A pool rounds an array up, and what lies behind its end is not its own. A size among the arguments, or
  // the launch's shape, may show where that end is.
  [[nodiscard]] std::optional<std::uint64_t> elements_of(const PointerArgument& array,
                                                         std::uint64_t element_bytes) const {
    if (!array.block || (!array.block->facts.tensor && !array.block->facts.pool.empty())) return std::nullopt;
    const std::uint64_t room = (array.block->range.last + 1 - array.value) / element_bytes;
    const Dim3 grid = guilty.grid.grid.value_or(Dim3{});
    std::set<std::uint64_t> sizes;
    for (const auto& [argument, size] : memory.sizes) sizes.insert(size);
    sizes.insert({grid[0], std::uint64_t{grid[0]} * guilty.grid.block.value_or(Dim3{})[0]});
    if (!array.block->facts.tensor || sizes.contains(room)) return room;
    std::erase_if(sizes, [&](std::uint64_t size) {
      return size > room || (room - size) * element_bytes >= kPoolRounding;
    });
    return sizes.size() == 1 ? std::optional(*sizes.begin()) : std::nullopt;
  }

  [[nodiscard]] std::string type_of(const PointerArgument& pointer) const {
    const Argument& declared = kernel.arguments.at(pointer.index);
    const KernelSource* source = source_of_kernel(evidence, kernel);
    if (source != nullptr && pointer.index < source->triton_types.size())
      return source->triton_types[pointer.index];
    return declared.type.empty() ? declared.declared_type : declared.type;
  }

  // Those whose type is that of indices, and whose length is known.
  [[nodiscard]] std::vector<IndexSurvey> integer_arrays() const {
    std::vector<IndexSurvey> arrays;
    for (const PointerArgument& pointer : memory.pointers) {
      const std::string type = type_of(pointer);
      const std::optional<Match> match = pointer.in_struct ? std::nullopt : kIndexArrayType.find(type);
      if (!match) continue;
      const std::uint32_t bytes = (*match)["narrow"].empty() && (*match)["triton"].empty() ? 8 : 4;
      if (const std::optional<std::uint64_t> count = elements_of(pointer, bytes)) {
        arrays.push_back({.basis = IndexSurvey::Basis::sizes,
                          .argument = pointer.index + 1,
                          .address = {pointer.value},
                          .element_bytes = bytes,
                          .is_unsigned = !(*match)["unsigned"].empty(),
                          .count = count});
      }
    }
    return arrays;
  }
};

// From the load that fed the faulting address. Every thread must index the array in the same way.
std::optional<IndexSurvey> question_of_load(const Stop& stop, const MemoryInstruction& instruction,
                                            const Given& given) {
  std::optional<IndexSurvey> survey;
  const PointerArgument* source = nullptr;
  for (const ThreadAccess& thread : stop.warps.at(0).threads) {
    if (thread.ran == ThreadAccess::Ran::no) continue;
    const std::optional<IndexUse> use = index_use(thread, instruction, given.memory);
    if (!use) return std::nullopt;
    const LoadedValue& loaded = use->loaded;
    if (!survey) {
      source = use->source;
      survey = {.basis = IndexSurvey::Basis::load,
                .argument = source->index + 1,
                .address = {source->value},
                .element_bytes = loaded.size,
                .is_unsigned = given.type_of(*source).starts_with("unsigned "),
                .count = given.elements_of(*source, loaded.size),
                .lowest = use->lowest,
                .bound = use->bound};
    }
    if (use->source != source || use->bound != survey->bound) return std::nullopt;
    survey->suspects.push_back(use->element);
  }
  if (!survey) return std::nullopt;
  std::vector<std::uint64_t>& suspects = survey->suspects;
  std::ranges::sort(suspects);
  suspects.erase(std::ranges::unique(suspects).begin(), suspects.end());
  // What lies between indices that are not side by side may be something else.
  if (suspects.back() - suspects.front() >= suspects.size() || suspects.back() >= survey->count)
    survey->count.reset();
  return survey;
}

// The assert's condition names the bound, by its value or by an argument.
std::vector<IndexSurvey> questions_of_assert(const Given& given) {
  const std::string name = kUpperBound.capture(given.evidence.witnessed.assert_line, "bound");
  const std::vector<Argument>& arguments = given.kernel.arguments;
  std::optional<std::int64_t> bound = words::to_number<std::int64_t>(name);
  const bool is_an_argument = !bound;
  for (const auto& [argument, size] : given.memory.sizes) {
    if (!name.empty() && arguments.at(argument).name == name) bound = static_cast<std::int64_t>(size);
  }
  std::vector<IndexSurvey> surveys = bound > 1 ? given.integer_arrays() : std::vector<IndexSurvey>();
  const bool wraps = given.kernel.name.starts_with("triton_");  // As `torch.compile` takes a negative index.
  for (IndexSurvey& survey : surveys) {
    survey.bound = bound.value_or(0);
    survey.lowest = wraps ? -survey.bound : 0;
    survey.holder = is_an_argument ? fmt::format("`{}`", name) : "the assert's bound";
  }
  return surveys;
}

// With no instruction to go by: an index that lies beyond even the longest of the other arrays.
std::vector<IndexSurvey> questions_of_sizes(const Given& given) {
  std::vector<IndexSurvey> surveys = given.integer_arrays();
  for (IndexSurvey& survey : surveys) {
    for (const PointerArgument& other : given.memory.pointers) {
      if (other.value == survey.address.value) continue;
      if (!other.block) return {};  // That pointer is a likelier cause.
      const std::uint64_t room =
          (other.block->range.last + 1 - other.value) / other.element_bytes.value_or(1);
      survey.bound = std::max(survey.bound, static_cast<std::int64_t>(room));
    }
    survey.lowest = -survey.bound;  // Many kernels pass over a -1.
    survey.holder = "the longest array beside it";
    survey.unit = "elements";
  }
  std::erase_if(surveys, [](const IndexSurvey& survey) { return survey.bound == 0; });
  return surveys;
}

GuiltyLaunch as_recorded(const Launch& launch) {
  return {{launch.kernel, std::nullopt, launch.grid, launch.block, launch.arguments},
          launch.arguments_complete,
          &launch};
}

}  // namespace

std::optional<GuiltyLaunch> guilty_launch(const ProcessEvidence& evidence) {
  const std::optional<Recording>& recording = evidence.recording;
  if (const std::optional<Dump>& dump = evidence.dump; dump && !dump->stops.empty()) {
    if (dump->stops[0].reason == Stop::Reason::running) return std::nullopt;
    const Grid& grid = dump->stops[0].grid;
    const Matches matches = recording ? find_matches(*recording, grid) : Matches();
    if (grid.grid) return GuiltyLaunch{grid, true, matches.latest()};
    return matches.launches.size() == 1 ? std::optional(as_recorded(*matches.launches[0])) : std::nullopt;
  }
  if (!recording || !recording->fault) return std::nullopt;
  const Suspects suspects = unfinished_launches(*recording, recording->fault->context);
  const std::vector<const Launch*> named =
      named_by_assert(evidence.witnessed.assert_line, *recording, suspects.launches);
  if (!suspects.complete || named.size() != 1 || named[0]->graph) return std::nullopt;
  return as_recorded(*named[0]);
}

std::vector<IndexSurvey> index_questions(const ProcessEvidence& evidence) {
  const std::optional<GuiltyLaunch> guilty = guilty_launch(evidence);
  if (!guilty || !evidence.recording || !guilty->has_all_arguments) return {};
  const Grid& grid = guilty->grid;
  Given given{
      evidence, *guilty, memory_in_dump({}, grid, evidence.recording), {.name = demangle(grid.kernel)}};
  add_recorded_memory(given.memory, evidence, *evidence.recording, guilty->launch);
  given.kernel.arguments = typed_arguments(given.kernel.name, grid.arguments, true);
  if (const KernelSource* source = source_of_kernel(evidence, given.kernel))
    name_arguments(*source, given.kernel.arguments);

  std::vector<IndexSurvey> known = indices_of_known_kernel(given.kernel.name, grid);
  std::erase_if(known, [&](const IndexSurvey& survey) {
    const KnownAllocation* block = given.memory.block_at(survey.address.value);
    return block == nullptr || survey.bound < 0 ||
           survey.count > (block->range.last + 1 - survey.address.value) / survey.element_bytes;
  });
  if (!known.empty()) return known;
  if (!evidence.witnessed.assert_line.empty()) return questions_of_assert(given);

  constexpr int kIllegalAddress = 700;
  if (!evidence.dump || evidence.dump->stops.empty()) {
    const std::optional<Call>& fault = evidence.recording->fault;
    return fault && fault->error == kIllegalAddress ? questions_of_sizes(given) : std::vector<IndexSurvey>();
  }
  const Stop& stop = evidence.dump->stops[0];
  if (!stop.instruction || stop.warps.empty()) return {};
  const std::optional<IndexSurvey> of_load = question_of_load(stop, *stop.instruction, given);
  return of_load ? std::vector{*of_load} : std::vector<IndexSurvey>();
}

}  // namespace gpudiag
