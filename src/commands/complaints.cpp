#include "commands/complaints.h"

#include <algorithm>
#include <functional>

#include "commands/captures.h"
#include "knowledge/messages.h"

namespace gpudiag {
namespace {

constexpr std::uint64_t kLinesOfAComplaint = 8;

// Nothing unless it is that of a host that gave no capture. Empty if that host has no name.
std::optional<std::string> host_that_gave_none(std::span<const Capture> captures, const LogEvidence& log,
                                               const LogEvent& event) {
  const std::string& file = event.quote.file;
  const std::string host =
      event.facts.host.empty() ? wording::kLabelOfAHost.capture(event.quote.text, "host") : event.facts.host;
  if (host.empty() && log.lines <= kLinesOfAComplaint) return host_named_by(file);
  if (event.first.seconds) return std::nullopt;  // It is from a journal.

  const auto first = std::ranges::find(captures, file, &Capture::file);
  const auto any_beside_it = [&](const auto& holds) {
    return std::any_of(first, captures.end(),
                       [&](const Capture& each) { return each.file == file && holds(each); });
  };
  if (!host.empty()) {
    const bool gave_one = std::ranges::any_of(captures, [&](const Capture& each) {
      return each.host.empty() ? each.answerer == host || each.title == host : each.host == host;
    });
    const bool file_names_hosts = first == captures.end() || any_beside_it(std::mem_fn(&Capture::is_named));
    return !gave_one && file_names_hosts ? std::optional(host) : std::nullopt;
  }
  const bool is_among_other_nodes =
      event.facts.label
          ? first != captures.end() &&
                !any_beside_it([&](const Capture& each) { return each.label == event.facts.label; })
          : any_beside_it([&](const Capture& each) { return !have_the_same_gpus(*first, each); });
  return is_among_other_nodes ? std::optional(std::string()) : std::nullopt;
}

}  // namespace

bool place_complaints(std::span<const Capture> captures, LogEvidence& log) {
  bool has_placed_one = false;
  for (LogEvent& event : log.events) {
    if (captures.empty() || !wording::kInPlaceOfACapture.occurs_in(event.quote.text)) continue;
    const std::optional<std::string> host = host_that_gave_none(captures, log, event);
    if (!host) continue;
    event.facts.host = *host;
    if (event.role == Role::handled) event.role = Role::cause;
    has_placed_one = true;
  }
  // What went well further down did so on other nodes.
  if (has_placed_one) std::erase_if(log.marks, [](const LogMark& mark) { return mark.host.empty(); });
  return has_placed_one;
}

}  // namespace gpudiag
