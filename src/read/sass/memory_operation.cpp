// The address, size and space of a load, a store or an atomic.
#include "read/sass/instruction.h"
#include "read/sass/opcodes.h"

namespace gpudiag::sass {
namespace {

using enum AccessKind;
using enum MemorySpace;

constexpr unsigned kWideAddress = 72;
constexpr unsigned kWideBase = 90;
constexpr unsigned kHasUniform = 91;

std::optional<std::uint32_t> size_from(std::initializer_list<std::uint32_t> sizes, unsigned index) {
  if (index >= sizes.size() || std::data(sizes)[index] == 0) return std::nullopt;
  return std::data(sizes)[index];
}

MemoryOperation basic(const Instruction& instruction, AccessKind kind, MemorySpace space) {
  return {.kind = kind,
          .space = space,
          .size = size_from({1, 1, 2, 2, 4, 8, 16}, instruction.field(73, 3)),
          .base = instruction.field(24, 8),
          .offset = instruction.signed_bits(40, 24)};
}

// A load has its uniform register where a store has its data.
unsigned added_uniform(const Instruction& instruction, AccessKind kind) {
  return instruction.bit(kHasUniform) ? instruction.uniform_register(kind == read ? 32 : 64) : kZeroRegister;
}

MemoryOperation windowed(const Instruction& instruction, AccessKind kind, MemorySpace space) {
  constexpr std::array<unsigned, 4> kScales = {1, 4, 8, 16};
  MemoryOperation operation = basic(instruction, kind, space);
  operation.uniform = added_uniform(instruction, kind);
  if (space == shared) operation.scale = kScales.at(instruction.field(78, 2));
  if (kind == atomic) operation.size = size_from({4, 4, 8}, instruction.field(73, 2));
  return operation;
}

std::optional<MemoryOperation> load_or_store(const Instruction& instruction, AccessKind kind,
                                             MemorySpace space) {
  if (!instruction.bit(kWideAddress)) return std::nullopt;
  MemoryOperation operation = basic(instruction, kind, space);
  operation.wide_base = !instruction.bit(kHasUniform) || instruction.bit(kWideBase);
  // From sm_80 on, the uniform register may hold a descriptor, which is no part of the address.
  const bool descriptor = instruction.architecture() >= 80 && instruction.bit(76);
  if (!descriptor) operation.uniform = added_uniform(instruction, kind);
  if (space == generic && !instruction.bit(kHasUniform)) operation.offset = instruction.signed_bits(32, 32);
  return operation;
}

std::optional<MemoryOperation> atomic_operation(const Instruction& instruction, MemorySpace space) {
  const unsigned opcode = instruction.opcode();
  const bool reduction = opcode == kRed || opcode == kRedFloat;
  const bool moved_bits = instruction.architecture() >= 100 && !reduction;
  MemoryOperation operation = basic(instruction, atomic, space);
  operation.wide_base = true;
  if (instruction.bit(kHasUniform) && instruction.architecture() < 80 && operation.base == kZeroRegister) {
    operation.uniform = added_uniform(instruction, atomic);
  } else if (instruction.bit(kHasUniform)) {
    // Otherwise only the form with a descriptor and a pair of registers has been seen.
    const unsigned moved_descriptor = reduction ? 81 : 76;
    const bool descriptor = instruction.architecture() >= 80 &&
                            instruction.bit(instruction.architecture() >= 100 ? moved_descriptor : 71);
    const unsigned pair_bit = moved_bits ? 63 : 70;
    if (!descriptor || !instruction.bit(reduction ? kWideBase : pair_bit)) return std::nullopt;
    if (moved_bits) operation.offset = instruction.signed_bits(40, 23);
  }
  if (opcode == kAtomFloat || opcode == kAtomgFloat || opcode == kRedFloat) {
    operation.size = size_from({0, 0, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 8}, instruction.field(73, 4));
  } else if (instruction.architecture() >= 90) {
    operation.size = size_from({4, 4, 8}, instruction.field(73, 3));
  } else {
    operation.size = size_from({4, 4, 8, 4, 0, 0, 8}, instruction.field(73, 3));
  }
  return instruction.bit(kWideAddress) ? std::optional(operation) : std::nullopt;
}

// Its read of global memory. Its write to shared memory can fault too, with another exception.
std::optional<MemoryOperation> asynchronous_copy(const Instruction& instruction) {
  const bool moved_bits = instruction.architecture() >= 100;
  if (!instruction.bit(kHasUniform) || !instruction.bit(76) || !(moved_bits || instruction.bit(70)))
    return {};
  MemoryOperation operation = basic(instruction, read, global);
  operation.wide_base = true;
  operation.offset = instruction.signed_bits(32, 12);
  if (moved_bits) operation.size = size_from({4, 8, 16}, instruction.field(74, 2));
  return operation;
}

}  // namespace

std::optional<MemoryOperation> Instruction::memory() const {
  // clang-format off
  switch (opcode()) {
    case kLd: return load_or_store(*this, read, generic);
    case kLdg: return load_or_store(*this, read, global);
    case kSt: return load_or_store(*this, write, generic);
    case kStg: return load_or_store(*this, write, global);
    case kLdl: return windowed(*this, read, local);
    case kStl: return windowed(*this, write, local);
    case kLds: return windowed(*this, read, shared);
    case kSts: return windowed(*this, write, shared);
    case kAtoms: case kAtomsCas: return windowed(*this, atomic, shared);
    case kAtom: case kAtomCas: case kAtomFloat: return atomic_operation(*this, generic);
    case kAtomg: case kAtomgCas: case kAtomgFloat: case kRed: case kRedFloat: return atomic_operation(*this, global);
    case kLdgsts: return asynchronous_copy(*this);
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace gpudiag::sass
