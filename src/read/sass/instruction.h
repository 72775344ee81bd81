// Decodes the 128-bit machine instructions of sm_75 to sm_121, as far as a diagnosis needs. NVIDIA does not
// publish the encodings: tests/sass checks each against nvdisasm. What is not known decodes to nothing, or,
// where something must be assumed, to the worst.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <string_view>

#include "gpudiag/dump.h"

namespace gpudiag::sass {

inline constexpr std::size_t kInstructionBytes = 16;
inline constexpr unsigned kZeroRegister = 255;  // RZ, and URZ too once decoded.
inline constexpr unsigned kStackPointer = 1;
inline constexpr unsigned kTruePredicate = 7;
inline constexpr unsigned kFirstUniformPredicate = 8;  // UP0, once decoded. UPT becomes PT.

inline unsigned as_uniform_predicate(unsigned number) {
  return number == kTruePredicate ? number : kFirstUniformPredicate + number;
}

// `architecture` is a compute capability, with 90 for 9.0.
bool is_known_architecture(int architecture);

struct Predicate {
  unsigned number = kTruePredicate;
  bool negated = false;

  [[nodiscard]] bool always() const { return number == kTruePredicate && !negated; }
};

struct Registers {
  std::bitset<256> general;
  std::bitset<256> uniform;
  std::bitset<16> predicates;

  static Registers all();
  Registers& operator|=(const Registers& other);
};

struct Flow {
  enum class Kind { next, branch, call, exit, diverge, reconverge, trap, anywhere };

  Kind kind = Kind::next;
  std::optional<std::int64_t> distance;  // In bytes from the next instruction, for a direct branch or call.
  bool plain = true;                     // Nothing but the guard decides whether it is taken.
};

// The address is base * scale + uniform + offset.
struct MemoryOperation {
  AccessKind kind = AccessKind::read;
  MemorySpace space = MemorySpace::global;
  std::optional<std::uint32_t> size;
  unsigned base = kZeroRegister;
  bool wide_base = false;  // The base is a pair of registers.
  unsigned scale = 1;
  unsigned uniform = kZeroRegister;  // A pair, where addresses have 64 bits.
  std::int64_t offset = 0;
};

class Instruction {
 public:
  Instruction(std::string_view bytes, int architecture);

  [[nodiscard]] std::uint64_t bits(unsigned first, unsigned count) const;
  [[nodiscard]] std::int64_t signed_bits(unsigned first, unsigned count) const;
  [[nodiscard]] bool bit(unsigned position) const { return bits(position, 1) != 0; }
  [[nodiscard]] unsigned field(unsigned first, unsigned count) const {
    return static_cast<unsigned>(bits(first, count));
  }
  [[nodiscard]] unsigned uniform_register(unsigned first) const;
  [[nodiscard]] Predicate predicate(unsigned first) const { return {field(first, 3), bit(first + 3)}; }

  [[nodiscard]] int architecture() const { return architecture_; }
  [[nodiscard]] unsigned opcode() const {
    return field(0, 9);
  }  // The next three bits give its operands' form.
  [[nodiscard]] Predicate guard() const { return predicate(12); }

  // Whether this instruction cannot start until `earlier` has delivered its result.
  [[nodiscard]] bool waits_for(const Instruction& earlier) const;

  [[nodiscard]] Registers may_write() const;
  [[nodiscard]] Flow flow() const;
  [[nodiscard]] std::optional<MemoryOperation> memory() const;

 private:
  std::array<std::uint64_t, 2> words_;
  int architecture_;
};

}  // namespace gpudiag::sass
