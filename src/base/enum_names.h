// The names that enums have in JSON and in text, in the order of their values.
#pragma once

#include <array>
#include <string_view>

#include "gpudiag/report.h"

namespace gpudiag {

template <typename... Texts>
constexpr auto name_list(Texts... texts) {
  return std::array{std::string_view(texts)...};
}

constexpr auto names(Status /*tag*/) { return name_list("pass", "warn", "fail", "unknown", "skipped"); }
constexpr auto names(Confidence /*tag*/) { return name_list("certain", "likely", "possible"); }
constexpr auto names(Blame /*tag*/) {
  return name_list("none", "application", "environment", "hardware", "toolchain", "undetermined");
}
constexpr auto names(AccessKind /*tag*/) { return name_list("read", "write", "atomic"); }
constexpr auto names(MemorySpace /*tag*/) { return name_list("global", "generic", "shared", "local"); }
constexpr auto names(Sign::Kind /*tag*/) {
  return name_list("gpu-error", "failed-check", "suspect-gpu", "stray-gpu-error", "program-xid", "many-gpus",
                   "passed-checks", "clocks-differ");
}
constexpr auto names(Collective::Stage /*tag*/) {
  return name_list("unknown", "called", "queued", "started", "ended");
}
constexpr auto names(Level /*tag*/) { return name_list("passive", "quick", "deep"); }
constexpr auto names(Mode /*tag*/) { return name_list("dump", "trace", "sanitize"); }
constexpr auto names(ProcessResult::State /*tag*/) {
  return name_list("finished", "failed", "ended", "waiting", "running");
}
constexpr auto names(Outcome::Ending /*tag*/) {
  return name_list("exited", "signalled", "timed-out", "interrupted", "not-started");
}

template <typename Enum>
constexpr std::string_view name_of(Enum value) {
  return names(value).at(static_cast<std::size_t>(value));
}

}  // namespace gpudiag
