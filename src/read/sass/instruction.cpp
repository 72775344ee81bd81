#include "read/sass/instruction.h"

#include <algorithm>

#include "base/bytes.h"
#include "read/sass/opcodes.h"

namespace gpudiag::sass {
namespace {

void mark(std::bitset<256>& registers, unsigned first, unsigned count) {
  for (unsigned number = first; number < std::min(first + count, kZeroRegister); ++number)
    registers.set(number);
}

// For a load, by the field that gives its size.
unsigned registers_loaded(const Instruction& instruction) {
  constexpr std::array<unsigned, 8> kCounts = {1, 1, 1, 1, 1, 2, 4, 4};
  return kCounts.at(instruction.field(73, 3));
}

}  // namespace

bool is_known_architecture(int architecture) {
  constexpr std::array kKnown = {70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121};
  return std::ranges::find(kKnown, architecture) != kKnown.end();
}

Registers Registers::all() { return {~std::bitset<256>(), ~std::bitset<256>(), ~std::bitset<16>()}; }

Registers& Registers::operator|=(const Registers& other) {
  general |= other.general;
  uniform |= other.uniform;
  predicates |= other.predicates;
  return *this;
}

Instruction::Instruction(std::string_view bytes, int architecture)
    : words_(load<std::array<std::uint64_t, 2>>(bytes)), architecture_(architecture) {}

std::uint64_t Instruction::bits(unsigned first, unsigned count) const {
  std::uint64_t value = words_.at(first / 64) >> (first % 64);
  if (first < 64 && first + count > 64) value |= words_[1] << (64 - first);
  return value & ((std::uint64_t{1} << count) - 1);
}

std::int64_t Instruction::signed_bits(unsigned first, unsigned count) const {
  return static_cast<std::int64_t>(bits(first, count) << (64 - count)) >> (64 - count);
}

unsigned Instruction::uniform_register(unsigned first) const {
  if (architecture_ >= 100) return field(first, 8);
  constexpr unsigned kNarrowZero = 63;
  return field(first, 6) == kNarrowZero ? kZeroRegister : field(first, 6);
}

bool Instruction::waits_for(const Instruction& earlier) const {
  constexpr unsigned kScoreboards = 6;
  const unsigned scoreboard = earlier.field(110, 3);
  return scoreboard < kScoreboards && bit(116 + scoreboard);
}

Registers Instruction::may_write() const {
  Registers written;
  const auto general = [&](unsigned count) { mark(written.general, field(16, 8), count); };
  const auto uniform = [&](unsigned count) { mark(written.uniform, uniform_register(16), count); };
  const auto predicates = [&] {
    written.predicates.set(field(81, 3)).set(field(84, 3)).reset(kTruePredicate);
  };
  const auto one_predicate = [&] { written.predicates.set(field(81, 3)).reset(kTruePredicate); };
  const auto uniform_predicates = [&] {
    written.predicates.set(as_uniform_predicate(field(81, 3)))
        .set(as_uniform_predicate(field(84, 3)))
        .reset(kTruePredicate);
  };
  const unsigned may_be_pair = architecture_ >= 100 ? 2 : 1;  // These gained 64-bit forms.

  // clang-format off
  switch (opcode()) {
    case kNop: case kDepbar: case kBar: case kBsync: case kBreak: case kBssy: case kYield: case kBra:
    case kWarpsync: case kExit: case kBmovIn: case kBpt: case kNanosleep: case kSt: case kStg: case kStl:
    case kSts: case kRed: case kRedFloat: case kCctl: case kMembar: case kErrbar: case kLdgsts:
    case kLdgdepbar:
      break;
    case kFsel: case kFmnmx: case kIabs: case kPrmt: case kShf: case kFmul: case kFadd: case kFfma:
    case kHadd2: case kHfma2: case kHmul2: case kViadd: case kF2fp: case kI2fp: case kBrev: case kMufu:
    case kPopc: case kS2r: case kBmovOut:
      general(1);
      break;
    case kMov: general(bit(80) || field(9, 3) == 2 || field(9, 3) == 3 ? 2 : 1); break;
    case kSel: general(may_be_pair); break;
    case kCs2r: case kDmul: case kDadd: case kDfma: case kF2f: case kF2i: case kI2f: case kFrnd: case kF2f64:
    case kF2i64: case kI2f64: case kLepc:
      general(2);
      break;
    case kFsetp: case kIsetp: case kPlop3: case kDsetp: predicates(); break;
    case kFchk: one_predicate(); break;
    case kIadd3: general(1); predicates(); break;
    case kImnmx: case kViaddmnmx: case kVimnmx: general(may_be_pair); predicates(); break;
    case kVote: case kLea: case kLop3: case kImad: case kFlo: case kShfl: case kQspc:
      general(1);
      one_predicate();
      break;
    case kImadWide: case kImadHi: general(2); one_predicate(); break;
    case kIadd:
      general(architecture_ >= 100 && bit(73) ? 2 : 1);
      if (architecture_ >= 100) one_predicate();
      break;
    case kLd: case kLdc: case kLdl: case kLds: general(registers_loaded(*this)); break;
    case kLdg: general(registers_loaded(*this)); one_predicate(); break;
    case kAtom: case kAtomCas: case kAtoms: case kAtomsCas: case kAtomFloat: case kAtomgFloat: case kAtomg:
    case kAtomgCas:
      general(memory().value_or(MemoryOperation()).size.value_or(16) / 4);
      one_predicate();
      break;
    case kUmov: case kUsel: case kUshf: case kS2ur: case kUpopc: case kRedux: uniform(may_be_pair); break;
    case kUiadd3: case kUlea: case kUlop3: case kUimad: case kVoteu: case kUflo:
      uniform(may_be_pair);
      uniform_predicates();
      break;
    case kUisetp: uniform_predicates(); break;
    case kUimadWide: uniform(2); uniform_predicates(); break;
    case kCs2ur: uniform(2); break;
    case kUldc: case kLdcu: uniform(registers_loaded(*this)); break;
    case kR2ur: uniform(1); one_predicate(); break;
    default:
      return Registers::all();
  }
  // clang-format on
  return written;
}

Flow Instruction::flow() const {
  using Kind = Flow::Kind;
  // In units of four bytes. From sm_90 on, the lowest eight bits of it stand apart.
  const std::int64_t words =
      architecture_ >= 90 ? signed_bits(34, 48) * 256 + field(16, 8) : signed_bits(34, 48);
  const bool direct = field(9, 3) == 4;
  const bool plain = predicate(87).always();
  switch (opcode()) {
    case kBra:
      return {Kind::branch, words * 4, plain && direct && field(32, 2) == 0};
    case kCallRel:
      return {Kind::call, direct ? std::optional(words * 4) : std::nullopt};
    case kCallAbs:
      return {Kind::call};
    case kExit:
      return {Kind::exit, std::nullopt, plain};
    case kBssy:
      return {Kind::diverge};
    case kBsync:
      return {Kind::reconverge};
    case kWarpsync:
      return {Kind::reconverge, std::nullopt, false};  // It has no BSSY to go with it.
    case kBpt:
      return {Kind::trap};
    case kBreak:
    case kYield:
    case kLepc:
    case kBmovOut:
    case kBmovIn:
    case kNanosleep:
      return {};
    default:  // Returns and indirect branches, among others.
      return {opcode() >= kFirstControl && opcode() <= kLastControl ? Kind::anywhere : Kind::next};
  }
}

}  // namespace gpudiag::sass
