// For each finding code: its usual causes, and what to do.
#pragma once

#include <span>
#include <string_view>

#include "base/pattern.h"
#include "gpudiag/finding.h"
#include "knowledge/codes.h"

namespace gpudiag {

struct CodePage {
  code::Code code;
  Blame blame;              // As a rule.
  std::string_view causes;  // With `|` between.
  std::string_view help;
  std::string_view case_name;  // That shows it.
  bool help_is_to_watch =
      false;  // It only advises `gpudiag exec`, which is no help to one who has used that.
};

// Null for a code that this version does not give.
const CodePage* find_page(std::string_view code);

// With the blame and the help of the code's page.
Finding usual_finding(code::Code code, std::string message);

// What usually lies behind a kernel's bad access in one language.
struct Dialect {
  std::string_view name;
  Pattern pattern;  // For the error's line and the files of its traceback.
  std::string_view causes;
  std::string_view case_name;
  std::string_view command;  // That names the kernel.
};

// The first that matches counts, and the last matches anything.
std::span<const Dialect> dialects();

}  // namespace gpudiag
