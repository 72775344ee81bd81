// The JSON keys of what was read from a log, for evidence that keeps that and not the log.
#pragma once

#include "model/json/common_fields.h"
#include "model/log_evidence.h"

namespace gpudiag {

constexpr auto names(Role /*tag*/) {
  return name_list("cause", "symptom", "peer", "warning", "handled", "host_failure", "aftermath", "harmless",
                   "detail", "frame", "command", "place");
}

constexpr auto names(MarkKind /*tag*/) {
  return name_list("boot", "gpu_present", "gpu_answers", "driver_answers", "gpu_recovered", "bug_report",
                   "run", "step", "finished", "ready", "connected", "taken_back", "retried", "good_exit",
                   "bad_exit", "killed", "setting", "application", "ranks", "end", "check_began",
                   "check_ended");
}

void fields(auto& field, Is<Stamp> auto& stamp) {
  field("seconds", stamp.seconds);
  field("has_year", stamp.has_year);
  field("has_zone", stamp.has_zone);
  field("uptime", stamp.uptime);
}

inline constexpr std::string_view kRankKey = "rank ";
inline constexpr std::string_view kTasksKey = "labels of ";

inline Captures texts_of(const LogPlaces& places) {
  Captures texts = places.uuids;
  for (const auto& [rank, host] : places.hosts) texts[fmt::format("{}{}", kRankKey, rank)] = host;
  for (const std::string& file : places.files_of_tasks)
    texts[fmt::format("{}{}", kTasksKey, file)] = "are no ranks";
  return texts;
}

inline LogPlaces places_from(const Captures& texts) {
  LogPlaces places;
  for (const auto& [key, text] : texts) {
    if (key.starts_with(kTasksKey)) {
      places.files_of_tasks.insert(key.substr(kTasksKey.size()));
    } else if (!key.starts_with(kRankKey)) {
      places.uuids[key] = text;
    } else if (const std::optional<int> rank = words::to_number<int>(key.substr(kRankKey.size()))) {
      places.hosts[*rank] = text;
    }
  }
  return places;
}

// `value` is stored as the texts that `to_texts` gives.
template <typename T>
void texts_field(mapping::Writer& field, const char* key, const T& value, auto to_texts,
                 auto /*from_texts*/) {
  field(key, to_texts(value));
}

template <typename T>
void texts_field(mapping::Reader& field, const char* key, T& value, auto /*to_texts*/, auto from_texts) {
  Captures texts;
  field(key, texts);
  value = from_texts(texts);
}

void fields(auto& field, Is<LogEvent> auto& event) {
  field("role", event.role);
  field("code", event.code);
  field("blame", event.blame);
  field("message", event.message);
  field("help", event.help);
  field("notes", event.notes);
  texts_field(field, "facts", event.facts, captures_of, facts_from);
  field("error", event.error);
  field("thrown", event.thrown);
  field("traceback", event.traceback);
  field("quote", event.quote);
  field("last_line", event.last_line);
  field("first", event.first);
  field("last", event.last);
  field("rank", event.rank);
  field("ranks", event.ranks);
  field("is_retried", event.is_retried);
  field("doubted", event.doubted);
  field.if_set("programs", event.programs);
  field.if_set("boot", event.boot);
  field.if_set("run", event.run);
}

void fields(auto& field, Is<LogMark> auto& mark) {
  field("kind", mark.kind);
  field("value", mark.value);
  field("file", mark.file);
  field("line", mark.line);
  field("stamp", mark.stamp);
  field("host", mark.host);
  field("rank", mark.rank);
}

void fields(auto& field, Is<RankRecord> auto& record) {
  field("rank", record.rank);
  field("file", record.file);
  field("activity", record.activity);
  field("damage", record.damage);
}

void fields(auto& field, Is<LogEvidence> auto& logs) {
  field("lines", logs.lines);
  field("events", logs.events);
  field("marks", logs.marks);
  texts_field(field, "places", logs.places, texts_of, places_from);
  field("watchdogs", logs.watchdogs);
  field("used", logs.used);
  field("gaps", logs.gaps);
}

}  // namespace gpudiag
