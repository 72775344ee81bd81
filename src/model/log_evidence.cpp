#include "model/log_evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/host_list.h"
#include "base/words.h"

namespace gpudiag {
namespace {

constexpr double kDay = 86'400;
constexpr std::size_t kMostPrograms = 16;

// The same day and time in 2000, where a stamp without a year lies.
double without_its_year(double seconds) {
  using namespace std::chrono;
  const sys_days day(days(static_cast<int>(seconds / kDay)));
  const year_month_day date(day);
  return seconds +
         static_cast<double>((sys_days(year(2000) / date.month() / date.day()) - day).count()) * kDay;
}

// A report of a bug holds several boots' logs, the latest first, and some of them twice.
bool is_of_an_earlier_boot(const LogEvent& event, const LogEvent& other) {
  if (event.boot == other.boot || event.quote.file != other.quote.file ||
      event.facts.host != other.facts.host)
    return false;
  const std::optional<double> later_by = seconds_between(event.last, other.first, true);
  if (event.last.seconds && other.first.seconds) return later_by > 0;
  return is_from_kernel_log(event) && is_from_kernel_log(other) && later_by != 0 && event.boot < other.boot;
}

bool is_earlier(const LogEvent& event, const LogEvent& other) {
  const bool same_file = event.quote.file == other.quote.file;
  const double later_by = seconds_between(other.first, event.first, same_file).value_or(0);
  return later_by != 0 ? later_by < 0 : same_file && event.quote.line < other.quote.line;
}

}  // namespace

void LogPlaces::add(const LogPlaces& more) {
  hosts.insert(more.hosts.begin(), more.hosts.end());
  uuids.insert(more.uuids.begin(), more.uuids.end());
  files_of_tasks.insert(more.files_of_tasks.begin(), more.files_of_tasks.end());
}

std::optional<double> seconds_between(const Stamp& from, const Stamp& to, bool same_file) {
  if (!from.seconds || !to.seconds)
    return same_file && from.uptime && to.uptime ? std::optional(*to.uptime - *from.uptime) : std::nullopt;
  if (same_file && from.has_year != to.has_year && !from.has_zone && !to.has_zone)
    return std::remainder(without_its_year(*to.seconds) - without_its_year(*from.seconds), 366 * kDay);
  double seconds = *to.seconds - *from.seconds;
  const bool alike = from.has_year == to.has_year;
  if (!from.has_year || !to.has_year) seconds = std::remainder(seconds, (alike ? 366 : 365.25) * kDay);
  if (alike && from.has_zone == to.has_zone && (same_file || from.has_zone)) return seconds;
  // Leap days, too, blur a date without its year.
  return std::abs(seconds) > (alike ? 1.1 : 2.1) * kDay ? std::optional(seconds) : std::nullopt;
}

bool ended_long_before(const LogEvent& early, const LogEvent& late, double seconds) {
  if (is_of_an_earlier_boot(early, late)) return true;
  if (is_of_an_earlier_boot(late, early)) return false;
  return seconds_between(early.last, late.first, early.quote.file == late.quote.file) > seconds;
}

bool are_apart(const LogEvent& one, const LogEvent& other, double seconds) {
  return ended_long_before(one, other, seconds) || ended_long_before(other, one, seconds);
}

bool in_other_runs(const LogEvent& one, const LogEvent& other) {
  return one.run != other.run && one.quote.file == other.quote.file && !is_from_kernel_log(one) &&
         !is_from_kernel_log(other);
}

std::string plain_address(std::string_view address) {
  constexpr std::size_t kWithDomain = std::string_view("0000:3b:00").size();
  address = address.substr(0, address.find('.'));
  return words::lower(address.substr(address.size() - std::min(address.size(), kWithDomain)));
}

bool is_a_kernels_line(const LogQuote& quote) {
  return quote.text.starts_with("NVRM") || quote.text.find("Xid (PCI") != std::string::npos;
}

bool is_from_kernel_log(const LogEvent& event) {
  return event.facts.xid || !event.facts.nvswitch.empty() || event.quote.text.starts_with("NVRM");
}

bool is_of_a_node(const LogEvent& event) {
  return is_from_kernel_log(event) || !event.facts.gpu.empty() || code::is_gpu_fault(event.code) ||
         (code::is_start_failure(event.code) && wording::kInPlaceOfACapture.occurs_in(event.quote.text));
}

bool can_be_handled(const LogEvent& event) {
  return (event.role == Role::cause || event.role == Role::symptom) && !event.facts.xid &&
         !code::is_kernel_fault(event.code) && !code::is_gpu_fault(event.code) &&
         !code::is_compiler_failure(event.code);
}

bool name_the_same_host(const LogEvent& one, const LogEvent& other) {
  if (one.host_is_ambiguous || other.host_is_ambiguous) return one.facts.host == other.facts.host;
  return is_same_host(one.facts.host, other.facts.host);
}

std::string kind_of(const LogEvent& event) {
  const LogFacts& facts = event.facts;
  std::string kind = fmt::format("{} {} {} {} {} {} {} {}", event.code, static_cast<int>(event.role),
                                 event.thrown, event.doubted, event.error.value_or(0), facts.xid.value_or(0),
                                 facts.needs_reset, facts.line.value_or(0));
  for (const std::string* text :
       {&facts.name, &facts.gpu, &facts.file, &facts.condition, &facts.stage, &facts.source, &facts.headline})
    kind.append("\n").append(*text);
  if (facts.file.empty()) kind += facts.function;  // Code without lines has only that for a place.
  const bool has_only_its_words = event.role == Role::host_failure || event.role == Role::aftermath ||
                                  code::kUnrecognisedError == event.code;
  if (has_only_its_words && facts.gpu.empty()) {
    const std::size_t length = event.role == Role::aftermath ? 12 : 100;
    std::ranges::copy_if(event.quote.text.substr(0, length), std::back_inserter(kind),
                         [](char c) { return c < '0' || c > '9'; });
  }
  return kind;
}

void add_repeat(LogEvent& known, LogEvent repeat) {
  if (is_earlier(repeat, known)) std::swap(repeat, known);
  known.quote.count += repeat.quote.count;
  known.ranks.merge(repeat.ranks);
  if (known.programs.size() < kMostPrograms) known.programs.merge(repeat.programs);
  const bool same_file = repeat.quote.file == known.quote.file;
  const bool is_further_down = same_file && repeat.last_line > known.last_line;
  const std::optional<double> later_by = seconds_between(known.last, repeat.last, same_file);
  if (later_by ? *later_by > 0 : is_further_down) known.last = repeat.last;
  if (is_further_down) known.last_line = repeat.last_line;
}

}  // namespace gpudiag
