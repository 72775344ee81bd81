#include "read/sass/replay.h"

#include "base/bytes.h"
#include "read/sass/opcodes.h"

namespace gpudiag::sass {
namespace {

using Word = Replay::Word;
using Wide = Replay::Wide;
using From = Operand::Kind;
using Calculation = Arithmetic::Kind;

constexpr int kMostSteps = 400;
constexpr std::uint32_t kThreadX = 0x21;  // Special registers; Y and Z follow each.
constexpr std::uint32_t kBlockX = 0x25;

Word word_at(std::string_view words, unsigned index) {
  return index < words.size() / sizeof(std::uint32_t) ? Word(load_at<std::uint32_t>(words, index))
                                                      : std::nullopt;
}

bool writes(const Registers& written, Operand place) {
  return (place.kind == From::uniform ? written.uniform : written.general).test(place.value);
}

std::uint64_t extended(std::uint64_t word) {
  return static_cast<std::uint64_t>(static_cast<std::int32_t>(word));
}

// A 32-bit result has its carry above it.
std::uint64_t calculate(const Arithmetic& operation, std::uint64_t a, std::uint64_t b, std::uint64_t c) {
  switch (operation.kind) {
    case Calculation::multiply_add:
    case Calculation::multiply_wide:
      return (operation.is_signed ? extended(a) * extended(b) : a * b) + c;
    case Calculation::shift_add:
      return ((a << operation.shift) & UINT32_MAX) + b;
    case Calculation::shift_add_high:
      return ((operation.operands.size() == 3 ? c << 32U | a : extended(a)) << operation.shift >> 32U) + b;
    case Calculation::funnel_shift: {
      const std::uint64_t count = std::min<std::uint64_t>(b, operation.shift);
      const std::uint64_t pair = c << 32U | a;
      std::uint64_t shifted = operation.rightwards ? pair >> count : pair << count;
      if (operation.rightwards && operation.is_signed)
        shifted = static_cast<std::uint64_t>(static_cast<std::int64_t>(pair) >> count);
      return operation.upper_half ? shifted >> 32U : shifted & UINT32_MAX;
    }
    case Calculation::logic: {
      std::uint64_t bits = 0;
      for (unsigned row = 0; row < 8; ++row) {
        if ((operation.table >> row & 1U) != 0)
          bits |= (row & 4U ? a : ~a) & (row & 2U ? b : ~b) & (row & 1U ? c : ~c);
      }
      return bits & UINT32_MAX;
    }
    case Calculation::compare: {
      const bool less =
          operation.is_signed ? static_cast<std::int32_t>(a) < static_cast<std::int32_t>(b) : a < b;
      const unsigned unequal = less ? 1 : 4;
      return (operation.table & (a == b ? 2 : unequal)) != 0 ? std::uint64_t{1} << 32U : 0;
    }
    default:
      return a + b + c;
  }
}

bool loads_a_register(const Instruction& instruction) {
  const std::optional<MemoryOperation> operation = instruction.memory();
  return operation && operation->kind == AccessKind::read && instruction.opcode() != kLdgsts;
}

}  // namespace

Replay::Replay(const FaultScene& scene, bool derive, std::optional<Supposition> supposed)
    : code_(*scene.code),
      fault_(scene.fault),
      start_(code_.run_start(fault_)),
      path_(*scene.path),
      thread_(*scene.thread),
      constants_(*scene.constants),
      supposed_(supposed),
      steps_(derive ? kMostSteps : 0) {}

ThreadAccess Replay::address(const MemoryOperation& operation, std::size_t position) {
  ThreadAccess access;
  const bool window = operation.space == MemorySpace::shared || operation.space == MemorySpace::local;
  const Operand base{From::general, operation.base};
  const Word low = word(base, 0, position);
  const Word high = operation.wide_base ? word(base, 1, position) : 0;
  const Wide added = value({From::uniform, operation.uniform}, window ? 1 : 2, position);
  if (!added) return access;

  const std::uint64_t rest = *added + static_cast<std::uint64_t>(operation.offset);
  if (low) access.low_half = static_cast<std::uint32_t>(std::uint64_t{*low} * operation.scale + rest);
  if (window) {
    if (access.low_half) access.range = {*access.low_half, *access.low_half};
  } else if (high && (low || operation.wide_base)) {
    const std::uint64_t first = (std::uint64_t{*high} << 32U) + low.value_or(0) + rest;
    const std::uint64_t last = low ? first : first + UINT32_MAX;
    if (first <= last) access.range = {first, last};
  }
  return access;
}

ThreadAccess::Ran Replay::ran() {
  using Ran = ThreadAccess::Ran;
  const std::optional<bool> guard = truth(code_[fault_].guard(), fault_);
  if (!path_.possible || guard == false) return Ran::no;
  bool sure = thread_.active && guard.has_value();
  if (!path_.threads_may_have_joined) return sure ? Ran::yes : Ran::maybe;

  // Threads that joined since had branched away between the matching BSSY and the fault.
  int open = path_.reconvergences.value_or(0);
  sure = sure && open > 0;
  for (std::size_t at = fault_; open > 0 && at-- > start_;) {
    const Flow flow = code_[at].flow();
    if (flow.kind == Flow::Kind::diverge) --open;
    if (flow.kind != Flow::Kind::branch) continue;
    const std::optional<bool> taken = flow.plain ? truth(code_[at].guard(), at) : std::nullopt;
    if (taken == true && sure) return Ran::no;
    sure = sure && taken.has_value() && !*taken;
  }
  return sure && open == 0 ? Ran::yes : Ran::maybe;
}

Registers Replay::written_since(std::size_t position) const {
  Registers written = path_.overwritten;
  for (; position < fault_; ++position) written |= code_[position].may_write();
  return written;
}

// The instruction of the run that last wrote what `is_it` looks for, if it is known to have done so.
std::optional<Replay::Definition> Replay::definition(std::size_t position, const auto& is_it) {
  while (position-- > start_) {
    const Instruction instruction = code_[position];
    if (!is_it(instruction.may_write())) continue;
    std::optional<Arithmetic> arithmetic = decode_arithmetic(instruction);
    // The guard of an instruction on uniform registers is a uniform predicate, which is not followed.
    const bool is_readable =
        arithmetic ? arithmetic->destination.kind != From::uniform || instruction.guard().always()
                   : loads_a_register(instruction);
    const std::optional<bool> ran =
        steps_-- > 0 && is_readable ? truth(instruction.guard(), position) : std::nullopt;
    if (ran == true) return Definition{position, std::move(arithmetic)};
    if (ran) continue;
    sources_.last_unread = std::max(sources_.last_unread, position);
    break;
  }
  return std::nullopt;
}

// What was kept says nothing of a value that rests on the supposition.
Word Replay::reconcile(Word kept, Word derived, int supposed_before) {
  if (supposed_reads_ != supposed_before) return derived;
  contradicted_ = contradicted_ || (kept && derived && kept != derived);
  return kept ? kept : derived;
}

std::optional<bool> Replay::truth(Predicate predicate, std::size_t position) {
  if (predicate.number == kTruePredicate) return !predicate.negated;
  Word kept =
      predicate.number >= kFirstUniformPredicate || written_since(position).predicates.test(predicate.number)
          ? Word()
          : word_at(thread_.predicates, predicate.number);
  if (kept) kept = *kept != 0 ? 1 : 0;
  const int supposed_before = supposed_reads_;
  Word derived;
  const auto made = definition(
      position, [&](const Registers& written) { return written.predicates.test(predicate.number); });
  if (made && made->arithmetic && made->arithmetic->carry_out == predicate.number) {
    if (const Wide sum = result(*made->arithmetic, made->position, 0)) derived = (*sum >> 32U) != 0 ? 1 : 0;
  } else if (made) {
    sources_.last_unread = std::max(sources_.last_unread, made->position);
  }
  const Word known = reconcile(kept, derived, supposed_before);
  return known ? std::optional((*known != 0) != predicate.negated) : std::nullopt;
}

// Word `index` of an operand.
Word Replay::word(Operand operand, unsigned index, std::size_t position) {
  switch (operand.kind) {
    case From::immediate:
      return index == 0 ? operand.value : 0;
    case From::constant:
      sources_.constants.insert(operand.value + 4 * index);
      return constants_(operand.value + 4 * index);
    case From::special:
      if (operand.value - kThreadX < 3) return thread_.thread.at(operand.value - kThreadX);
      return operand.value - kBlockX < 3 ? Word(thread_.block.at(operand.value - kBlockX)) : std::nullopt;
    case From::general:
    case From::uniform:
      break;
  }
  if (operand.value + index >= kZeroRegister) return 0;
  const Operand place{operand.kind, operand.value + index};
  const std::string_view saved = place.kind == From::uniform ? thread_.uniform_registers : thread_.registers;
  const Word kept = writes(written_since(position), place) ? Word() : word_at(saved, place.value);

  const int supposed_before = supposed_reads_;
  const auto made = definition(position, [&](const Registers& written) { return writes(written, place); });
  const Word derived = made ? defined_word(*made, place) : Word();
  return reconcile(kept, derived, supposed_before);
}

Word Replay::defined_word(const Definition& made, Operand place) {
  const Operand destination =
      made.arithmetic ? made.arithmetic->destination : destination_of(code_[made.position]);
  if (destination.kind != place.kind) return std::nullopt;
  const unsigned part = place.value - destination.value;
  if (!made.arithmetic) {
    sources_.loads.insert(made.position);
    if (!supposed_ || supposed_->load != made.position || part > 1) return std::nullopt;
    ++supposed_reads_;
    return static_cast<std::uint32_t>(supposed_->value >> (32 * part));
  }
  const Arithmetic& operation = *made.arithmetic;
  const Wide whole = part < operation.words ? result(operation, made.position, part) : std::nullopt;
  if (!whole) return std::nullopt;
  return static_cast<std::uint32_t>(operation.kind == Calculation::move ? *whole : *whole >> (32 * part));
}

Wide Replay::value(Operand operand, unsigned words, std::size_t position) {
  const Word low = word(operand, 0, position);
  const Word high = words == 2 ? word(operand, 1, position) : 0;
  return low && high ? Wide(std::uint64_t{*high} << 32U | *low) : std::nullopt;
}

// Of a move, only word `part` is given.
Wide Replay::result(const Arithmetic& operation, std::size_t position, unsigned part) {
  if (operation.kind == Calculation::move) return word(operation.operands[0], part, position);
  const std::optional<bool> holds = truth(operation.condition, position);
  if (!holds) return std::nullopt;
  if (operation.kind == Calculation::select) return word(operation.operands[*holds ? 0 : 1], 0, position);
  if (!*holds) return 0;
  std::array<std::uint64_t, 3> in{};
  bool known = true;  // All operands are looked at even so, to learn which constants they come from.
  for (std::size_t i = 0; i < operation.operands.size(); ++i) {
    const bool pair = operation.words == 2 && (operation.kind == Calculation::add || i == 2);
    const Wide operand = value(operation.operands[i], pair ? 2 : 1, position);
    known = known && operand;
    in.at(i) = operand.value_or(0);
  }
  std::uint64_t carry = 0;
  for (const Predicate predicate : operation.carries_in) {
    const std::optional<bool> set = truth(predicate, position);
    known = known && set;
    carry += set == true ? 1U : 0U;
  }
  return known ? Wide(calculate(operation, in[0], in[1], in[2]) + carry) : std::nullopt;
}

}  // namespace gpudiag::sass
