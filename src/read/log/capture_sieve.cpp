#include "read/log/capture_sieve.h"

#include <algorithm>
#include <cstring>

#include "base/host_list.h"
#include "base/json_mapping.h"
#include "base/words.h"
#include "knowledge/messages.h"
#include "read/log/line_finder.h"
#include "read/log/log_line.h"

namespace gpudiag {
namespace {

constexpr std::size_t kLinesBetweenFields = 2000;
constexpr std::size_t kLinesAfterACut = 4;  // Such as a prompt, or the next host's title.
constexpr char kInnerLineEnd = '\r';        // The log's reader ends a line there without counting one.
constexpr std::string_view kHostOfABugReport = "uname: Linux ";
constexpr std::string_view kListOfLinks = "(UUID: GPU-";

const Pattern kStart = R"(<nvidia_smi_log[ >]|=*NVSMI LOG=)";
// Where the lines above have been left out.
const Pattern kLateStart = R"(Attached GPUs\s*: +\d+\s*$|GPU [0-9A-F]{8}:[0-9A-F]{2}:[0-9A-F]{2}\.\d\s*$)";
const Pattern kUname = R"(^uname: Linux (?P<host>[\w.-]+))";
// pdsh's and clush's.
const Pattern kHostLabel = R"(^(?P<host>[A-Za-z][\w.-]*|\d+(?:\.\d+){3}):$)";
// As Ansible prints a list of lines, and the answer of a command that failed.
const Pattern kQuotedLine = R"re(",?\s*$)re";
constexpr std::string_view kAnswerOfAPlay = " => {";

bool holds(std::string_view text, std::string_view part) {
  return memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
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

LogFacts origin_of(std::string_view prefix) {
  return unwrap_line(std::string(prefix) + " NVSMI").at(0).origin;
}

std::string host_in(std::string_view prefix) {
  const std::string named = kHostLabel.capture(words::trimmed(prefix), "host");
  return named.empty() ? origin_of(prefix).host : named;
}

}  // namespace

bool CaptureSieve::has_marker(std::string_view text) {
  return std::ranges::any_of(kMarkers, [&](std::string_view marker) { return holds(text, marker); });
}

bool CaptureSieve::has_escaped_capture(std::string_view text) {
  static const Pattern escaped = R"((?:NVSMI LOG=|nvidia_smi_log)[^\n]*(?:\\[nt]|")[^\n]*[Tt]imestamp)";
  return has_marker(text) && escaped.occurs_in(text);
}

void CaptureSieve::feed(std::string_view text) {
  // A file's first line comes alone, and may be the answer of a host that failed.
  const bool may_begin_answers =
      !std::exchange(has_begun_, true) && (holds(text, kAnswerOfAPlay) || holds(text, " | FAILED"));
  is_among_captures_ = lines_to_watch_ > 0 || escaped_ || has_marker(text);
  if (!is_among_captures_ && !may_begin_answers && !holds(text, kHostOfABugReport) &&
      (speakers_.empty() || !holds(text, kListOfLinks))) {
    titles_.pass_over(text);
    pass_on_(text);
    return;
  }
  std::string rest;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    const bool has_lines_inside =
        escaped_ || has_escaped_capture(line) || kQuotedLine.occurs_in(line) ||
        (holds(line, kAnswerOfAPlay) && wording::kInPlaceOfACapture.occurs_in(line));
    const std::optional<std::string> changed = has_lines_inside ? sift_inner_lines(line) : sift(line);
    rest += changed ? *changed : line;
    if (changed && line.ends_with('\n')) rest += '\n';
  }
  pass_on_(rest);
}

std::optional<std::string> CaptureSieve::sift_inner_lines(std::string_view piece) {
  const bool is_whole = !escaped_ && piece.ends_with('\n');
  if (!escaped_) escaped_.emplace(piece);
  const std::vector<std::string> lines = escaped_->feed(piece);
  if (piece.ends_with('\n')) escaped_.reset();
  std::string rest;
  bool has_changed = !is_whole;
  for (std::string_view before; const std::string& line : lines) {
    titles_.take_key_and_value(std::exchange(before, line), line);
    const std::optional<std::string> changed = sift(line);
    has_changed |= changed.has_value();
    rest.append(words::trimmed(changed ? *changed : line)) += kInnerLineEnd;
  }
  if (piece.ends_with("}\n") || piece.ends_with("}\r\n")) titles_.end_answer();
  return has_changed ? std::optional(rest) : std::nullopt;
}

std::optional<std::string> CaptureSieve::sift(std::string_view line) {
  std::string room;
  titles_.take(without_escapes(line, room));
  return take_line(line) ? std::string() : with_its_hosts(line);
}

// Where nvidia-smi fails, it leaves its complaint in the place of a capture. The log gets that as lines of
// JSON that name their host.
std::optional<std::string> CaptureSieve::with_its_hosts(std::string_view line) {
  if (!wording::kInPlaceOfACapture.occurs_in(line)) return std::nullopt;
  const bool names_its_host = line.starts_with("{\"") || wording::kLabelOfAHost.occurs_in(line);
  if (names_its_host) return std::nullopt;
  // A title without a digit is more often that of a script's step.
  const std::string title = is_among_captures_ ? titles_.title() : "";
  const std::string& list = title.find_first_of("0123456789") != std::string::npos ? title : titles_.host();
  const Result<std::vector<std::string>> hosts = expand_hosts(list);
  const LogLine alone = unwrap_line(line).at(0);
  if (!hosts || hosts->empty() || hosts->size() > FoundCaptures::kMost || alone.stamp.seconds)
    return std::nullopt;
  titles_are_hosts_ = true;
  lines_to_watch_ = kLinesBetweenFields;
  std::string lines;
  for (const std::string& host : *hosts)
    lines.append(words::trimmed(json_text({{"log", alone.text}, {"host", host}}, -1))) += kInnerLineEnd;
  return lines;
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

  const bool is_marked = has_marker(line);
  Speaker* speaker = is_marked && kStart.occurs_in(line) ? nullptr : speaker_of(line);
  if (speaker == nullptr && is_marked) speaker = begin_at(line);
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
  if (!speakers_.contains(LinePrefix::of(before)) && speakers_.size() == FoundCaptures::kMost) return nullptr;

  Speaker& speaker = speakers_[LinePrefix::of(before)];
  if (is_xml || speaker.xml || speaker.text.has_a_bare_header()) finish_queries(speaker);
  speaker.host = before.empty() ? host_of_bug_report_ : host_in(before);
  speaker.label = before.empty() ? std::nullopt : origin_of(before).label;
  speaker.next_names = {speaker.host, titles_.host(), titles_.title()};
  if (is_xml) {
    speaker.names = speaker.next_names;
    speaker.lines_since_a_field = 0;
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
  latest_->next_names.host.clear();
  return latest_;
}

bool CaptureSieve::take_text(std::string_view line, Speaker& speaker) {
  if (speaker.text.is_outdated_by(line)) keep(speaker.text.finish(), speaker);
  const bool is_a_field = speaker.text.take(line);
  speaker.lines_since_a_field = is_a_field ? 0 : speaker.lines_since_a_field + (line.empty() ? 0 : 1);
  if (!is_a_field) return false;
  if (speaker.text.has_only_begun()) speaker.names = speaker.next_names;
  lines_to_watch_ = kLinesBetweenFields;
  // These could pass for a program's error, or for its success.
  static const Pattern misleading =
      R"(: +(?:Yes|Active|Reset|Reboot|Drain|Unknown Error|GPU |Completed|Success)|Uncorrectable)";
  return misleading.occurs_in(line);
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
  // As `nvidia-smi -q | head` leaves it in a script's log.
  if (!capture || (!capture->has_health && speaker.lines_since_a_field > kLinesAfterACut)) return;
  capture->host = speaker.names.host;
  capture->title = speaker.names.title;
  capture->label = speaker.label;
  // A nearer title shows a loop inside that host's answer.
  if (capture->title.empty() || capture->title == speaker.names.answerer)
    capture->answerer = speaker.names.answerer;
  found_.add(std::move(*capture), speaker.last_capture);
}

void CaptureSieve::finish_queries(Speaker& speaker) {
  keep(speaker.xml ? std::exchange(speaker.xml, nullptr)->finish() : speaker.text.finish(), speaker);
  if (!speaker.text.has_a_bare_header()) return;
  speaker.names = speaker.next_names;
  keep(speaker.text.finish(), speaker);
}

std::vector<Capture> CaptureSieve::finish() {
  if (escaped_) pass_on_(sift_inner_lines("\n").value_or(""));
  for (auto& [prefix, speaker] : speakers_) finish_queries(speaker);
  return found_.take(titles_are_hosts_);
}

}  // namespace gpudiag
