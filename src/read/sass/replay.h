// What one thread's registers held on its way to a faulting instruction. A value is known if its register
// cannot have been written since, or if the instructions that made it can be worked out again.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string_view>

#include "gpudiag/dump.h"
#include "read/sass/arithmetic.h"
#include "read/sass/fault_path.h"

namespace gpudiag::sass {

// A thread as the dump has it. The views are arrays of 32-bit words, and may be short or empty.
struct StoppedThread {
  Dim3 thread{};
  Dim3 block{};
  bool active = false;
  std::string_view registers;
  std::string_view predicates;
  std::string_view uniform_registers;
};

// A word of constant bank 0, which holds the launch's shape and arguments.
using Constants = std::function<std::optional<std::uint32_t>(std::uint32_t offset)>;

struct FaultScene {
  const Code* code = nullptr;
  std::size_t fault = 0;
  const FaultPath* path = nullptr;
  const StoppedThread* thread = nullptr;
  const Constants* constants = nullptr;
};

// A position means "just before that instruction".
class Replay {
 public:
  using Word = std::optional<std::uint32_t>;
  using Wide = std::optional<std::uint64_t>;

  // As if the load at this position had read this value.
  struct Supposition {
    std::size_t load = 0;
    std::uint64_t value = 0;
  };

  // What the answers so far were made from.
  struct Sources {
    std::set<std::uint32_t> constants;  // Their offsets.
    std::set<std::size_t> loads;
    std::size_t last_unread = 0;  // The last instruction that wrote a source, and that cannot be worked out.
  };

  // Unless it may `derive`, it knows only the registers that were kept.
  explicit Replay(const FaultScene& scene, bool derive = true, std::optional<Supposition> supposed = {});

  // Whether the thread ran the faulting instruction.
  ThreadAccess::Ran ran();

  // Only the address is filled in.
  ThreadAccess address(const MemoryOperation& operation, std::size_t position);

  Wide value(Operand operand, unsigned words, std::size_t position);

  // A value that was worked out differs from one that was kept.
  [[nodiscard]] bool contradicted() const { return contradicted_; }
  [[nodiscard]] const Sources& sources() const { return sources_; }

 private:
  struct Definition {
    std::size_t position = 0;
    std::optional<Arithmetic> arithmetic;  // Empty for a load.
  };

  [[nodiscard]] Registers written_since(std::size_t position) const;
  std::optional<Definition> definition(std::size_t position, const auto& is_it);
  Word reconcile(Word kept, Word derived, int supposed_before);
  std::optional<bool> truth(Predicate predicate, std::size_t position);
  Word word(Operand operand, unsigned index, std::size_t position);
  Word defined_word(const Definition& made, Operand place);
  Wide result(const Arithmetic& operation, std::size_t position, unsigned part);

  const Code& code_;
  std::size_t fault_;
  std::size_t start_;
  const FaultPath& path_;
  const StoppedThread& thread_;
  const Constants& constants_;
  std::optional<Supposition> supposed_;
  int supposed_reads_ = 0;
  int steps_;
  bool contradicted_ = false;
  Sources sources_;
};

// The first of the registers that a load fills.
inline Operand destination_of(const Instruction& load) { return {Operand::Kind::general, load.field(16, 8)}; }

}  // namespace gpudiag::sass
