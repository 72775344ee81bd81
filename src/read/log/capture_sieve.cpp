#include "read/log/capture_sieve.h"

#include <algorithm>
#include <cstring>

#include "base/words.h"
#include "read/log/line_finder.h"
#include "read/log/log_line.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostCaptures = 16'384;
constexpr std::size_t kLinesBetweenFields = 2000;
constexpr std::string_view kHostOfABugReport = "uname: Linux ";
constexpr std::string_view kListOfLinks = "(UUID: GPU-";

const Pattern kStart = R"(<nvidia_smi_log[ >]|=*NVSMI LOG=)";
// Where the lines above have been left out.
const Pattern kLateStart = R"(Attached GPUs\s*: +\d+\s*$|GPU [0-9A-F]{8}:[0-9A-F]{2}:[0-9A-F]{2}\.\d\s*$)";
const Pattern kUname = R"(^uname: Linux (?P<host>[\w.-]+))";
// As a loop over hosts prints it, or a shell's prompt, Ansible or pssh.
const Pattern kTitle =
    R"(^\W*(?:(?i:host|node):? )?(?P<host>[A-Za-z][\w.-]*\d(?:[\w.-]*\w)?)\W*$|\w@(?P<prompt>[\w.-]+)[: ].*nvidia-smi)"
    R"(|^(?P<ansible>[\w.-]+) \| (?:CHANGED|SUCCESS) \||\[SUCCESS\] (?:\w+@)?(?P<pssh>[\w.-]+))";
// pdsh's and clush's.
const Pattern kHostLabel = R"(^(?P<host>[A-Za-z][\w.-]*|\d+(?:\.\d+){3}):$)";

bool holds(std::string_view text, std::string_view part) {
  return memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

std::string title_at_end_of(std::string_view text) {
  static const Pattern no_title = R"(^\W*$|<\?xml|<!DOCTYPE)";
  std::vector<std::string_view> lines = words::split(text, '\n');
  std::erase_if(lines, [](std::string_view line) { return no_title.occurs_in(line); });
  const std::optional<Match> title = lines.empty() ? std::nullopt : kTitle.find(lines.back());
  return title ? title->captures.begin()->second : "";
}

// How much of `line` is like `prefix`, but for numbers of other widths, such as times or `grep -n`'s.
std::optional<std::size_t> length_like(std::string_view prefix, std::string_view line) {
  constexpr std::string_view kOfANumber = "0123456789. ";
  const auto end_of_number = [&](std::string_view text, std::size_t from) {
    return text.find_last_not_of(' ', std::min(text.find_first_not_of(kOfANumber, from), text.size()) - 1) +
           1;
  };
  std::size_t length = 0;
  for (std::size_t i = 0; i < prefix.size();) {
    if (length == line.size()) return std::nullopt;
    const bool are_numbers =
        kOfANumber.find(prefix[i]) != std::string_view::npos && end_of_number(prefix, i) > i &&
        kOfANumber.find(line[length]) != std::string_view::npos && end_of_number(line, length) > length;
    const bool is_context = prefix[i] == ':' && line[length] == '-';
    if (!are_numbers && !is_context && prefix[i] != line[length]) return std::nullopt;
    i = are_numbers ? end_of_number(prefix, i) : i + 1;
    length = are_numbers ? end_of_number(line, length) : length + 1;
  }
  return length;
}

std::string host_in(std::string_view prefix) {
  const std::string named = kHostLabel.capture(words::trimmed(prefix), "host");
  return named.empty() ? unwrap_line(std::string(prefix) + " NVSMI").at(0).origin.host : named;
}

// Ansible prints each answer twice, and only the first under the host's name.
bool is_a_copy(const Capture& capture, const Capture& first) {
  return capture.host == first.host && capture.title.empty() && capture.time == first.time &&
         capture.nvml.readings == first.nvml.readings;
}

}  // namespace

bool CaptureSieve::has_marker(std::string_view text) {
  return std::ranges::any_of(kMarkers, [&](std::string_view marker) { return holds(text, marker); });
}

bool CaptureSieve::has_escaped_capture(std::string_view text) {
  return holds(text, "NVSMI LOG=") && holds(text, R"(\nTimestamp)");
}

void CaptureSieve::feed(std::string_view text) {
  const bool may_matter = lines_to_watch_ > 0 || has_marker(text) || holds(text, kHostOfABugReport) ||
                          (!speakers_.empty() && holds(text, kListOfLinks));
  if (!may_matter) {
    remember(text);
    pass_on_(text);
    return;
  }
  std::string rest;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    if (has_escaped_capture(line)) {
      rest += take_escaped_lines(line);
    } else if (!take_line(line)) {
      rest += line;
    } else if (line.ends_with('\n')) {
      rest += '\n';
    }
  }
  pass_on_(rest);
}

std::string CaptureSieve::take_escaped_lines(std::string_view line) {
  std::string rest;
  constexpr std::string_view kEscape = "\\n";
  for (std::size_t end = 0; (end = line.find(kEscape)) != std::string_view::npos;
       line.remove_prefix(end + kEscape.size())) {
    const std::string_view inner = line.substr(0, end);
    const std::size_t length = inner.ends_with("\\r") ? end - 2 : end;
    if (!take_line(std::string(inner.substr(0, length)) + '\n')) rest += inner;
    rest += kEscape;
  }
  take_line(line);  // It closes the string, so it stays.
  return rest.append(line);
}

void CaptureSieve::remember(std::string_view text) {
  constexpr std::size_t kEnough = 512;
  if (recent_.size() > 4 * kEnough) recent_.erase(0, recent_.size() - kEnough);
  recent_ += text.substr(text.size() - std::min(text.size(), kEnough));
}

bool CaptureSieve::take_line(std::string_view line) {
  const bool is_whole = line.ends_with('\n');
  if (Speaker* speaker = std::exchange(in_a_long_line_, nullptr); speaker != nullptr && speaker->xml) {
    speaker->xml->feed(line);
    in_a_long_line_ = is_whole ? nullptr : speaker;
    return true;
  }
  std::string room;
  line = without_escapes(line, room);
  std::string unwrapped;
  if (line.starts_with("{\"")) line = unwrapped = unwrap_line(line).at(0).whole;  // By a container engine.
  if (line.starts_with(kHostOfABugReport)) host_of_bug_report_ = kUname.capture(line, "host");
  lines_to_watch_ -= lines_to_watch_ > 0 ? 1 : 0;

  const std::string_view whole = line;
  const bool is_marked = has_marker(line);
  Speaker* speaker = is_marked && kStart.occurs_in(line) ? nullptr : speaker_of(line);
  if (speaker == nullptr && is_marked) speaker = begin_at(line);
  remember(whole);
  if (speaker == nullptr) return false;
  if (!speaker->xml) return take_text(words::trimmed(line), *speaker);
  if (!is_whole && unwrapped.empty()) in_a_long_line_ = speaker;
  return take_xml(line, *speaker);
}

CaptureSieve::Speaker* CaptureSieve::begin_at(std::string_view& line) {
  const std::optional<Match> start = kStart.occurs_in(line) ? kStart.find(line) : kLateStart.find(line);
  if (!start) return nullptr;
  const bool is_xml = line.substr(start->begin).starts_with(kXmlStart);
  std::string_view before = line.substr(0, std::min(start->begin, line.find("<?xml")));
  before = before.substr(0, before.find_last_not_of(" \t") + 1);
  if (before.size() > LinePrefix::kLongest || before == "\xef\xbb\xbf") before = {};
  if (!speakers_.contains(LinePrefix::of(before)) && speakers_.size() == kMostCaptures) return nullptr;

  Speaker& speaker = speakers_[LinePrefix::of(before)];
  speaker.host = before.empty() ? host_of_bug_report_ : host_in(before);
  speaker.next_title = title_at_end_of(recent_);
  if (speaker.xml) keep(std::exchange(speaker.xml, nullptr)->finish(), speaker);
  if (is_xml) {
    keep(speaker.text.finish(), speaker);
    speaker.title = speaker.next_title;
    speaker.xml = std::make_unique<SmiXml>();
  }
  lines_to_watch_ = kLinesBetweenFields;
  latest_ = &speaker;
  latest_prefix_ = before;
  line.remove_prefix(before.size());
  return &speaker;
}

CaptureSieve::Speaker* CaptureSieve::speaker_of(std::string_view& line) {
  if (latest_ == nullptr) return nullptr;
  // A host's name has numbers too, but another host's lines are not this one's.
  const std::optional<std::size_t> like = length_like(latest_prefix_, line);
  const bool is_the_latests =
      like && (latest_->host.empty() || host_in(line.substr(0, *like)) == latest_->host);
  const auto found = find_by_prefix(speakers_, line, [](std::string_view /*rest*/) { return true; });
  if (found != speakers_.end() && (found->first.length != 0 || latest_prefix_.empty() || !is_the_latests)) {
    line.remove_prefix(found->first.length);
    return &found->second;
  }
  if (is_the_latests) {
    line.remove_prefix(*like);
    return latest_;
  }
  // Something stood before its first line alone, such as a Markdown fence.
  const std::string_view text = words::trimmed(line);
  if (!text.starts_with("Timestamp") && !text.starts_with("<timestamp>")) return nullptr;
  latest_prefix_.clear();
  latest_->host.clear();
  return latest_;
}

bool CaptureSieve::take_text(std::string_view line, Speaker& speaker) {
  if (line.ends_with("\",")) line.remove_suffix(2);  // In a list of lines, as Ansible's `stdout_lines`.
  if (speaker.text.is_outdated_by(line)) keep(speaker.text.finish(), speaker);
  if (!speaker.text.take(line)) return false;
  if (line.starts_with("GPU 0")) speaker.title = speaker.next_title;
  lines_to_watch_ = kLinesBetweenFields;
  static const Pattern alarming = R"(: +(?:Yes|Active|Reset|Reboot|Drain|Unknown Error|GPU )|Uncorrectable)";
  return alarming.occurs_in(line);
}

bool CaptureSieve::take_xml(std::string_view line, Speaker& speaker) {
  if (const std::size_t start = line.find(kXmlStart); start != std::string_view::npos)
    line.remove_prefix(start);
  // What else nvidia-smi or another program printed meanwhile is for the log.
  const bool is_markup = words::trimmed(line).starts_with('<');
  if (is_markup || line.find_first_of("<&") == std::string_view::npos) speaker.xml->feed(line);
  if (is_markup) lines_to_watch_ = kLinesBetweenFields;
  if (speaker.xml->has_ended()) keep(std::exchange(speaker.xml, nullptr)->finish(), speaker);
  return is_markup;
}

void CaptureSieve::keep(const SmiQuery& query, Speaker& speaker) {
  std::optional<Capture> capture = capture_of(query);
  if (!capture) return;
  capture->host = speaker.host;
  capture->title = speaker.title;
  if (!found_.empty() && is_a_copy(*capture, found_.back())) return;
  // As `nvidia-smi -q --loop` gives them. One that says less does not take the other's place.
  if (Capture* last = speaker.last_capture ? &found_.at(*speaker.last_capture) : nullptr;
      last != nullptr && last->host == capture->host && last->title == capture->title &&
      last->time < capture->time && have_the_same_gpus(*last, *capture) &&
      last->nvml.readings.size() <= capture->nvml.readings.size()) {
    *last = std::move(*capture);
  } else if (found_.size() < kMostCaptures) {
    speaker.last_capture = found_.size();
    found_.push_back(std::move(*capture));
  } else {
    found_.back().gap = "the file holds more captures than the limit of " + words::number(kMostCaptures);
  }
}

std::vector<Capture> CaptureSieve::finish() {
  for (auto& [prefix, speaker] : speakers_)
    keep(speaker.xml ? speaker.xml->finish() : speaker.text.finish(), speaker);
  return std::move(found_);
}

}  // namespace gpudiag
