#include "read/sass/arithmetic.h"

#include <algorithm>

#include "read/sass/opcodes.h"

namespace gpudiag::sass {
namespace {

using Calculation = Arithmetic::Kind;
using From = Operand::Kind;

constexpr unsigned kExtended = 74;  // .X: it takes a carry.

std::optional<Operand> constant(const Instruction& instruction, std::uint32_t offset) {
  return instruction.field(54, 5) == 0 ? std::optional(Operand{From::constant, offset}) : std::nullopt;
}

// Operands a, b and c. The form says what bits 32 to 63 hold, and whether that is b or c.
std::optional<std::vector<Operand>> three_operands(const Instruction& instruction) {
  const unsigned form = instruction.field(9, 3);
  std::optional<Operand> varied;
  if (form == 1) varied = Operand{From::general, instruction.field(32, 8)};
  if (form == 2 || form == 4) varied = Operand{From::immediate, instruction.field(32, 32)};
  if (form == 3 || form == 5) varied = constant(instruction, instruction.field(38, 16));
  if (form == 6 || form == 7) varied = Operand{From::uniform, instruction.uniform_register(32)};
  if (!varied || (varied->kind != From::immediate && instruction.bit(63))) return std::nullopt;

  const Operand first{From::general, instruction.field(24, 8)};
  const Operand last{From::general, instruction.field(64, 8)};
  const bool swapped = form == 2 || form == 3 || form == 7;
  return std::vector{first, swapped ? last : *varied, swapped ? *varied : last};
}

// Loads of constants and of special registers, and moves between uniform registers.
std::optional<Arithmetic> decode_source(const Instruction& instruction) {
  const unsigned opcode = instruction.opcode();
  const unsigned size = instruction.field(73, 3);  // 4 is one word, 5 two and 6 four.
  Arithmetic move{.destination = {From::uniform, instruction.uniform_register(16)}};
  if (opcode == kLdc || opcode == kS2r) move.destination = {From::general, instruction.field(16, 8)};
  std::optional<Operand> source;
  if (opcode == kS2r || opcode == kS2ur) {
    source = Operand{From::special, instruction.field(72, 8)};
  } else if (opcode == kUmov) {
    if (instruction.field(9, 3) == 4) source = Operand{From::immediate, instruction.field(32, 32)};
  } else if (size >= 4 && size <= 6) {
    move.words = 1U << (size - 4);
    const bool indexed =
        opcode == kUldc ? instruction.field(9, 3) != 5 : instruction.field(24, 8) != kZeroRegister;
    const bool bindless = opcode == kLdcu ? instruction.field(9, 3) != 3 : instruction.bit(91);
    const std::uint32_t offset = opcode == kLdcu ? instruction.field(37, 17) : instruction.field(38, 16);
    if (!indexed && !bindless) source = constant(instruction, offset);
  }
  if (!source) return std::nullopt;
  move.operands = {*source};
  return move;
}

std::optional<Arithmetic> decode_add(const Instruction& instruction, unsigned opcode, Arithmetic add) {
  add.kind = Calculation::add;
  if (instruction.bit(72) || instruction.bit(75)) return std::nullopt;
  if (opcode == kIadd3) {
    if (instruction.bit(kExtended)) add.carries_in = {instruction.predicate(87), instruction.predicate(77)};
    if (instruction.field(84, 3) == kTruePredicate) add.carry_out = instruction.field(81, 3);
    return add;
  }
  add.operands.pop_back();
  if (opcode == kViadd) return instruction.field(72, 8) == 0 ? std::optional(add) : std::nullopt;
  add.words = instruction.bit(73) ? 2 : 1;
  const bool negative = add.operands[1].kind == From::immediate && instruction.bit(63);
  if (instruction.architecture() < 100 || instruction.bit(kExtended) || negative) return std::nullopt;
  return add;
}

std::optional<Arithmetic> decode_multiply(const Instruction& instruction, bool wide, Arithmetic multiply) {
  if (instruction.bit(72) || instruction.bit(75) || (wide && instruction.bit(kExtended))) return std::nullopt;
  if (wide && multiply.operands[2].kind == From::immediate) return std::nullopt;
  multiply.kind = wide ? Calculation::multiply_wide : Calculation::multiply_add;
  multiply.words = wide ? 2 : 1;
  multiply.is_signed = instruction.bit(73);
  if (instruction.bit(kExtended)) multiply.carries_in = {instruction.predicate(87)};
  return multiply;
}

std::optional<Arithmetic> decode_shift_add(const Instruction& instruction, Arithmetic lea) {
  if (instruction.bit(72)) return std::nullopt;
  const bool high = instruction.bit(80);
  lea.kind = high ? Calculation::shift_add_high : Calculation::shift_add;
  lea.shift = instruction.field(75, 5);
  if (!high || instruction.bit(73)) lea.operands.pop_back();
  if (instruction.bit(kExtended)) lea.carries_in = {instruction.predicate(87)};
  lea.carry_out = instruction.field(81, 3);
  return lea;
}

// `shift` is the most that it shifts by.
std::optional<Arithmetic> decode_funnel_shift(const Instruction& instruction, Arithmetic funnel) {
  if (instruction.bit(75)) return std::nullopt;  // The count wraps around.
  funnel.kind = Calculation::funnel_shift;
  funnel.is_signed = !instruction.bit(73);
  funnel.shift = instruction.bit(74) ? 32 : 63;
  funnel.rightwards = instruction.bit(76);
  funnel.upper_half = instruction.bit(80);
  return funnel;
}

// Of 32-bit values, and joined to the condition by AND.
std::optional<Arithmetic> decode_choice(const Instruction& instruction, Arithmetic choice) {
  choice.operands.pop_back();
  choice.condition = instruction.predicate(87);
  const unsigned form = instruction.field(9, 3);
  if (form == 2 || form == 3 || form == 7) return std::nullopt;  // From sm_120 on, these have 64 bits.
  if (instruction.opcode() == kSel) {
    choice.kind = Calculation::select;
    return instruction.field(72, 9) == 0 ? std::optional(choice) : std::nullopt;
  }
  if (instruction.bit(72) || instruction.field(74, 2) != 0 || instruction.field(79, 2) != 0)
    return std::nullopt;
  choice.kind = Calculation::compare;
  choice.destination = {};
  choice.is_signed = instruction.bit(73);
  choice.table = instruction.field(76, 3);
  choice.carry_out = instruction.field(81, 3);
  return choice;
}

// `HFMA2 R, -RZ, RZ, HIGH, LOW` is how the compiler sets a register while the integer unit is busy.
bool is_a_move_by_halves(const Instruction& instruction) {
  constexpr unsigned kOnlyNegatesFirst = 1;
  const bool is_hfma2 =
      instruction.opcode() == kHfma2 || (instruction.opcode() == kIadd && instruction.architecture() < 100);
  return is_hfma2 && instruction.field(9, 3) == 2 && instruction.field(24, 8) == kZeroRegister &&
         instruction.field(64, 8) == kZeroRegister && instruction.field(72, 24) == kOnlyNegatesFirst;
}

std::optional<Arithmetic> decode_general(const Instruction& instruction, unsigned opcode) {
  std::optional<std::vector<Operand>> operands = three_operands(instruction);
  if (!operands) return std::nullopt;
  Arithmetic decoded{.destination = {From::general, instruction.field(16, 8)},
                     .operands = std::move(*operands)};
  if (is_a_move_by_halves(instruction)) {
    decoded.operands = {decoded.operands[2]};
    return decoded;
  }
  switch (opcode) {
    case kMov:
      decoded.words = instruction.bit(80) ? 2 : 1;
      decoded.operands = {decoded.operands[1]};
      // Forms 2 and 3 are other moves, and bits 72 to 75 choose the bytes that are moved.
      if (instruction.field(9, 3) == 2 || instruction.field(9, 3) == 3 || instruction.field(72, 4) != 0xf)
        return {};
      return decoded;
    case kIadd3:
    case kIadd:
    case kViadd:
      return decode_add(instruction, opcode, std::move(decoded));
    case kImad:
    case kImadWide:
      return decode_multiply(instruction, opcode == kImadWide, std::move(decoded));
    case kLea:
      return decode_shift_add(instruction, std::move(decoded));
    case kShf:
      return decode_funnel_shift(instruction, std::move(decoded));
    case kSel:
    case kIsetp:
      return decode_choice(instruction, std::move(decoded));
    case kLop3:
      decoded.kind = Calculation::logic;
      decoded.table = instruction.field(72, 8);
      return decoded;
    default:
      return std::nullopt;
  }
}

// Such an instruction is encoded as its general twin is, with a bit more in its opcode.
std::optional<Arithmetic> decode_uniform(const Instruction& instruction) {
  constexpr unsigned kUniformBit = 0x80;
  constexpr unsigned kNarrowZero = 63;
  const unsigned opcode = instruction.opcode() - kUniformBit;
  const unsigned form = instruction.field(9, 3);
  // From sm_100 on, an add may have 64 bits.
  if ((form != 1 && form != 2 && form != 4) || (opcode == kIadd3 && instruction.architecture() >= 100))
    return std::nullopt;
  std::optional<Arithmetic> decoded = decode_general(instruction, opcode);
  if (!decoded) return decoded;
  const auto make_uniform = [&](Operand& operand) {
    if (operand.kind != From::general) return;
    const bool is_zero = instruction.architecture() < 100 && operand.value == kNarrowZero;
    operand = {From::uniform, is_zero ? kZeroRegister : operand.value};
  };
  make_uniform(decoded->destination);
  std::ranges::for_each(decoded->operands, make_uniform);
  for (Predicate& carry : decoded->carries_in) carry.number = as_uniform_predicate(carry.number);
  decoded->carry_out = as_uniform_predicate(decoded->carry_out);
  return decoded;
}

}  // namespace

std::optional<Arithmetic> decode_arithmetic(const Instruction& instruction) {
  const unsigned opcode = instruction.opcode();
  for (const unsigned source : {kLdc, kUldc, kLdcu, kS2r, kS2ur, kUmov}) {
    if (opcode == source) return decode_source(instruction);
  }
  for (const unsigned uniform : {kUiadd3, kUlea, kUshf, kUimad, kUimadWide}) {
    if (opcode == uniform) return decode_uniform(instruction);
  }
  return decode_general(instruction, opcode);
}

}  // namespace gpudiag::sass
