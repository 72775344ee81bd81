// The JSON keys of what was read from a log, for evidence that keeps that and not the log.
#pragma once

#include "model/json/common_fields.h"
#include "model/log_evidence.h"

namespace gpudiag {

constexpr auto names(Role /*tag*/) {
  return name_list("cause", "symptom", "peer", "warning", "handled", "host_failure", "aftermath", "harmless",
                   "detail", "frame", "command", "place");
}

void fields(auto& field, Is<Stamp> auto& stamp) {
  field("seconds", stamp.seconds);
  field("has_year", stamp.has_year);
  field("has_zone", stamp.has_zone);
  field("uptime", stamp.uptime);
}

void fields(auto& field, Is<LogEvent> auto& event) {
  field("role", event.role);
  field("code", event.code);
  field("blame", event.blame);
  field("message", event.message);
  field("help", event.help);
  field("notes", event.notes);
  field("facts", event.facts);
  field("error", event.error);
  field("thrown", event.thrown);
  field("traceback", event.traceback);
  field("quote", event.quote);
  field("last_line", event.last_line);
  field("first", event.first);
  field("last", event.last);
  field("rank", event.rank);
  field("ranks", event.ranks);
}

void fields(auto& field, Is<LogEvidence> auto& logs) {
  field("lines", logs.lines);
  field("events", logs.events);
  field("places", logs.places);
  field("used", logs.used);
  field("gaps", logs.gaps);
}

}  // namespace gpudiag
