#include "diagnose/process/product_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "contract/matrix_product.h"
#include "diagnose/process/launch_facts.h"
#include "diagnose/process/memory_map.h"
#include "knowledge/codes.h"
#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

// A matrix that reaches past the end of the memory that it begins in.
struct Misfit {
  const Product* product = nullptr;
  std::size_t index = 0;  // Of the matrix.
  std::uint64_t room_bytes = 0;
  const Allocation* block = nullptr;

  [[nodiscard]] const Matrix& matrix() const { return product->matrices.at(index); }
  [[nodiscard]] char name() const { return std::string_view("ABC").at(index); }
  [[nodiscard]] bool would_fit(const Matrix& other) const {
    return format::spanned_bytes(other) <= static_cast<double>(room_bytes);
  }
};

// One mapping may go on in the next, so its end says nothing.
std::optional<std::uint64_t> room_in(const Allocation* block, const Matrix& matrix) {
  if (block == nullptr || block->kind == Allocation::Kind::mapped) return matrix.room_bytes;
  return std::min(block->address.value + block->bytes - matrix.address.value,
                  matrix.room_bytes.value_or(UINT64_MAX));
}

// C comes first, since it is written. `launch` is 0 where only the guards' word counts.
std::vector<Misfit> find_misfits(const Recording& recording, const Product& product, std::uint64_t launch) {
  std::vector<Misfit> misfits;
  for (const std::size_t index : {2U, 0U, 1U}) {
    const Matrix& matrix = product.matrices.at(index);
    const Allocation* block = live_allocation(recording, matrix.address.value, launch);
    const std::optional<std::uint64_t> room = room_in(block, matrix);
    if (const Misfit misfit{&product, index, room.value_or(0), block}; room && !misfit.would_fit(matrix))
      misfits.push_back(misfit);
  }
  return misfits;
}

// The parameter at fault, as far as the sizes show it.
struct Culprit {
  std::string words;
  std::string help;
};

Culprit find_culprit(const Misfit& misfit) {
  constexpr double kPoolRoundingBytes = 512;
  const Matrix& matrix = misfit.matrix();
  const char name = misfit.name();
  Matrix dense = matrix;
  dense.leading = matrix.rows;
  if (misfit.would_fit(dense)) {
    const std::string leading = words::lower(fmt::format("`ld{}`", name));
    const std::string help = fmt::format(
        "{} is the distance from one column of {} to the next, as it is stored; with no gap between them it "
        "is {}",
        leading, name, words::signed_number(matrix.rows));
    // Memory that the dense matrix would fill was made for it. Otherwise it may be a part of a larger one.
    if (static_cast<double>(misfit.room_bytes) - format::spanned_bytes(dense) < kPoolRoundingBytes)
      return {fmt::format("{} is {}, which makes", leading, words::signed_number(matrix.leading)), help};
    return {fmt::format("{} and the sizes make", leading),
            help + "; if it is a part of a larger matrix, check its columns and where it starts"};
  }
  Matrix single = matrix;
  single.count = 1;
  if (misfit.would_fit(single)) {
    return {fmt::format("`stride{}` and `batchCount` make", name),
            "a stride counts elements, not bytes; compare it and `batchCount` with the allocation"};
  }
  return {"the sizes make",
          fmt::format("compare `m`, `n`, `k`, the transposes and the type of {} with the bytes that were "
                      "allocated for it",
                      name)};
}

std::string shape_text(const Matrix& matrix) {
  const std::string one = fmt::format(
      "{} and {} of {}-byte elements", words::counted(static_cast<std::uint64_t>(matrix.rows), "row"),
      words::counted(static_cast<std::uint64_t>(matrix.columns), "column"), matrix.element_bytes);
  return matrix.count == 1
             ? one
             : fmt::format("{} matrices, {} elements apart, each with {}", words::signed_number(matrix.count),
                           words::signed_number(matrix.stride), one);
}

// Exact, since rounding could make the two sizes look alike.
std::string span_text(const Matrix& matrix) {
  constexpr double kLargestExact = 0x1p53;
  const double bytes = format::spanned_bytes(matrix);
  return bytes < kLargestExact ? words::counted(static_cast<std::uint64_t>(bytes), "byte")
                               : fmt::format("{:.3g} bytes", bytes);
}

void describe_misfits(const ProcessEvidence& evidence, const std::vector<Misfit>& misfits, Finding& finding) {
  const Misfit& misfit = misfits.at(0);
  const char name = misfit.name();
  const Culprit culprit = find_culprit(misfit);
  const bool in_a_tensor = misfit.block != nullptr && misfit.block->kind == Allocation::Kind::tensor;
  const std::string_view holder = in_a_tensor ? "tensor" : "allocation";
  std::string_view routine = misfit.product->routine;
  if (routine.ends_with("_v2")) routine.remove_suffix(3);  // cuBLAS's header hides that from its users.

  finding.cause = "matrix-overrun";
  finding.message = fmt::format("`{}` {} past the end of {}: {} {} longer than its {}", routine,
                                name == 'C' ? "wrote" : "read", name, culprit.words, name, holder);
  std::string note = fmt::format("{} is stored as {}, and so spans {}; its {} has {} from there on", name,
                                 shape_text(misfit.matrix()), span_text(misfit.matrix()), holder,
                                 words::counted(misfit.room_bytes, "byte"));
  const Stack made_at = misfit.block != nullptr ? source_of(evidence, misfit.block->site) : Stack();
  if (has_line(made_at)) note += fmt::format(", and was made at {}", own_place(made_at));
  std::vector<std::string> notes = {std::move(note)};
  for (const Misfit& other : std::span(misfits).subspan(1))
    notes.push_back(fmt::format("{} {} too long as well", find_culprit(other).words, other.name()));
  finding.notes.insert(finding.notes.begin(), notes.begin(), notes.end());
  finding.help = {culprit.help};
}

// Several launches may fit a dump. They are then those of its kernel that had not been seen to finish.
bool may_be_guilty(const Launch& launch, const Finding& finding) {
  if (!finding.kernel) return std::ranges::count(finding.candidates, launch.number, &Kernel::launch) != 0;
  if (finding.kernel->launch) return launch.number == finding.kernel->launch;
  return !launch.finished && demangle(launch.kernel) == finding.kernel->name;
}

}  // namespace

void blame_the_product(const ProcessEvidence& evidence, const Recording& recording, Finding& finding) {
  if (code::kIllegalAddress != finding.code) return;
  for (const Launch& launch : recording.launches) {
    if (!launch.product || !may_be_guilty(launch, finding)) continue;
    const std::vector<Misfit> misfits = find_misfits(recording, *launch.product, launch.number);
    if (misfits.empty()) continue;
    if (!finding.kernel || !finding.kernel->launch) finding.confidence = Confidence::likely;
    describe_misfits(evidence, misfits, finding);
    return;
  }
}

std::vector<Finding> find_overrunning_products(const ProcessEvidence& evidence, const Recording& recording) {
  std::vector<Finding> findings;
  for (const Product& product : recording.overrunning_products) {
    const std::vector<Misfit> misfits = find_misfits(recording, product, 0);
    if (misfits.empty()) continue;
    Finding& finding = findings.emplace_back(Finding{
        .code = code::kIllegalAddress,
        .blame = Blame::application,
        .confidence = Confidence::likely,
        .time = words::utc(static_cast<double>(product.time_unix_ns) / 1e9),
        .source = source_of(evidence, product.site),
        .notes = {
            "this is known from the call's sizes; an access that lands in other memory raises no fault"}});
    describe_misfits(evidence, misfits, finding);
  }
  return findings;
}

}  // namespace gpudiag
