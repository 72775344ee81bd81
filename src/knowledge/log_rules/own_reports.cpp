// gpudiag's own report, in the log of a job that it watched.
#include "knowledge/log_rules/sources.h"

namespace gpudiag::log_rules {

// clang-format off
std::vector<Message> own_reports() {
  using enum Blame;
  using enum Role;
  return {
    {"error[", R"(^error\[(?P<code>[a-z-]+)\]: (?P<headline>.+))", cause, {}, undetermined, "{headline}"},
    // The reader takes whole reports out of a log, so this is of one that lacks its start or has an unknown prefix.
    {"\"blame", R"re("blame\\*" *: *\\*"(?:application|environment|hardware|toolchain|undetermined)\\*")re", symptom, code::kIncomplete, undetermined,
     "the log has a part of a JSON report of gpudiag's that tells of a failure", "give `gpudiag explain` the whole report"},
  };
}
// clang-format on

}  // namespace gpudiag::log_rules
