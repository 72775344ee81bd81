// The few integer instructions that addresses are made with, decoded so that they can be worked out again.
#pragma once

#include <optional>
#include <vector>

#include "read/sass/instruction.h"

namespace gpudiag::sass {

struct Operand {
  enum class Kind { general, uniform, immediate, constant, special };

  Kind kind = Kind::general;
  std::uint32_t value = kZeroRegister;  // A number, or the offset in constant bank 0.
};

struct Arithmetic {
  enum class Kind {
    move,            // a
    add,             // The sum of the operands.
    multiply_add,    // a * b + c
    multiply_wide,   // The same in 64 bits, where c is a pair.
    shift_add,       // (a << shift) + b
    shift_add_high,  // The upper half of (c:a << shift), + b. Without c, a is sign-extended.
    funnel_shift,    // One half of c:a, shifted by b.
    logic,           // Each bit is the one of `table` that the bits of a, b and c number.
    select,          // a if `condition` holds, else b.
    compare,         // No value, but a carry: `condition`, and a < b, a == b or a > b as `table` allows.
  };

  Kind kind = Kind::move;
  Operand destination;
  unsigned words = 1;  // Of the result, and of the operands of a move or an add.
  std::vector<Operand> operands;
  bool is_signed = false;
  unsigned shift = 0;
  unsigned table = 0;
  bool rightwards = false;
  bool upper_half = false;
  Predicate condition;
  std::vector<Predicate> carries_in;
  unsigned carry_out = kTruePredicate;  // Set only where this one predicate holds the whole carry.
};

// Nothing for any other instruction, and for forms that negate an operand.
std::optional<Arithmetic> decode_arithmetic(const Instruction& instruction);

}  // namespace gpudiag::sass
