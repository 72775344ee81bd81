// gpudiag's own report, in the log of a job that it watched.
#include "knowledge/log_rules/sources.h"

namespace gpudiag::log_rules {

// clang-format off
std::vector<Message> own_reports() {
  using enum Blame;
  using enum Role;
  return {
    {"error[", R"(^error\[(?P<code>[a-z-]+)\]: (?P<headline>.+))", cause, {}, undetermined, "{headline}"},
  };
}
// clang-format on

}  // namespace gpudiag::log_rules
