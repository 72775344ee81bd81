#include "fuzzing.h"

namespace gpudiag::fuzz {

void try_input(std::string_view bytes) {
  const Result<Report> report = parse_report(bytes);
  if (!report) return;
  use_report(*report);
  if (const Result<Report> redacted = redact(*report, {.serials = true})) use_report(*redacted);
  explain_bytes(bytes, {.fleet = true});
}

}  // namespace gpudiag::fuzz
