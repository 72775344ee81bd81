// The cases, and what each is known to do. Only the final comparison looks at the answers.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpudiag/basics.h"
#include "gpudiag/commands.h"
#include "gpudiag/node.h"
#include "gpudiag/result.h"

namespace gpudiag {

// The one case that is no GPU program.
inline constexpr std::string_view kToolchainCase = "compiler-crash";
inline constexpr std::string_view kToolchainSummary =
    "mirrored module arrays, built with each GPU compiler here; not part of `all`";

struct KnownAnswer {
  std::string code;
  std::string kernel;  // Without its parameters.
  std::uint64_t launch = 0;
  Dim3 grid{};
  Dim3 block{};
  std::optional<std::uint64_t> surfaced_bytes;  // The size of the copy that returns the error.
  std::optional<std::int64_t> shift_bytes;
  std::string cause;  // In place of a launch, where none is guilty.
};

// One process of a case.
struct Variant {
  enum class Kind {
    faulty,   // Fails in the known way.
    control,  // Has the bug, but does not show it.
    fixed,
    dump,      // The faulty variant once more, with core dumps on in place of the recorder.
    survived,  // It faults with dumps on, and lives to see its error.
  };

  std::string name;  // Of the step and of its evidence folder.
  Kind kind = Kind::fixed;
  std::string purpose;  // What it shows, when it passes.

  [[nodiscard]] std::string argument() const { return kind == Kind::dump ? "faulty" : name; }
};

struct Case {
  std::string name;
  std::string summary;
  bool raises_xid = false;
  KnownAnswer answer;
  std::vector<Variant> variants;
  std::optional<Sanitize> sanitize;  // The check that all of its variants run under.

  // Empty unless this node's driver lacks what the case shows or needs.
  [[nodiscard]] std::string why_of_no_use_on(const Node& node) const;
};

const std::vector<Case>& all_cases();

// The cases of `from` that `names` asks for, each once, in the order asked. "all" stands for every one.
// The toolchain's case is a known name, but none of these.
Result<std::vector<Case>> select_cases(const std::vector<Case>& from, std::span<const std::string> names,
                                       bool fixed_only);

}  // namespace gpudiag
