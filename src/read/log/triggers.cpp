#include "read/log/triggers.h"

#include <algorithm>

#include "base/words.h"
#include "read/log/capture_sieve.h"
#include "read/log/ras_lines.h"
#include "read/log/report_sieve.h"
#include "read/log/watchdog_lines.h"

namespace gpudiag {
namespace {

using enum Trigger::Wakes;

Triggers gather() {
  std::vector<Trigger> all;
  const auto add = [&](std::string_view text, Trigger::Wakes wakes) -> Trigger& {
    const auto found = std::ranges::find(all, text, &Trigger::text);
    Trigger& trigger = found != all.end() ? *found : all.emplace_back(Trigger{.text = text});
    trigger.wakes = std::max(trigger.wakes, wakes);
    return trigger;
  };
  for (const Message& message : messages()) {
    Trigger::Wakes wakes = message.role == Role::detail ? after_an_error : always;
    if (message.role == Role::harmless) wakes = never;
    for (const std::string_view text : words::split(message.triggers, '|'))
      add(text, wakes).messages.push_back(&message);
  }
  for (const CudaError& error : cuda_errors()) {
    for (const std::string_view text : words::split(error.spelling.texts, '|')) {
      const bool is_common = text.starts_with('~');
      Trigger& trigger = add(text.substr(is_common ? 1 : 0), always);
      trigger.error = &error;
      trigger.is_common = is_common;
    }
  }
  for (const std::string_view word : words::split(kFailureWords, '|'))
    add(word, with_a_gpu_word).may_name_a_measure = true;
  add("Error: ", never).may_name_a_measure = true;
  add(ReportSieve::kMarker, once);
  for (const std::string_view marker : CaptureSieve::kMarkers) add(marker, once);
  add(kLastError, after_an_error).wakes_the_next_line = true;
  for (const std::string_view list : {WatchdogLines::kTriggers, RasLines::kTriggers}) {
    for (const std::string_view text : words::split(list, '|')) add(text, always);
  }
  add(WatchdogLines::kFrameTrigger, after_an_error);
  add(RasLines::kSummaryHeading, always).wakes_the_next_line = true;
  for (const MarkRule& rule : mark_rules()) {
    for (const std::string_view text : words::split(rule.triggers, '|'))
      add(text, rule.pattern.text().empty() ? once : always).marks.push_back(&rule);
  }

  std::vector<std::string_view> texts(all.size());
  std::ranges::transform(all, texts.begin(), &Trigger::text);
  return {std::move(all), LiteralSet(texts), LiteralSet(words::split(kGpuWords, '|'))};
}

}  // namespace

const Triggers& triggers() {
  static const Triggers known = gather();
  return known;
}

}  // namespace gpudiag
