#include "diagnose/process/shortage_rules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/process/launch_facts.h"

namespace gpudiag {
namespace {

constexpr std::size_t kHoldersNamed = 5;
constexpr std::uint64_t kLeastStepsOfAPile = 8;
// What a context, its code and its libraries may take without an allocation that we see.
constexpr std::uint64_t kDriversShare = std::uint64_t{2} << 30U;
// The driver keeps a little back, and a pool asks for more than the tensor needs.
constexpr std::uint64_t kSlackBytes = std::uint64_t{64} << 20U;

constexpr const char* kFindItsSize =
    "find where its size comes from: a shape that is broadcast, a length that is squared, or a count that "
    "has "
    "overflowed";

std::uint64_t excess(std::uint64_t one, std::uint64_t other) { return one - std::min(one, other); }

// Several stacks may lead to one line of the user's.
std::vector<MemoryHolder> holders_by_line(const ProcessEvidence& evidence,
                                          const std::vector<Holding>& holdings) {
  std::vector<MemoryHolder> holders;
  for (const Holding& holding : holdings) {
    Stack source = source_of(evidence, holding.site);
    auto same = std::ranges::find(holders, own_place(source),
                                  [](const MemoryHolder& holder) { return own_place(holder.source); });
    if (same == holders.end()) same = holders.insert(same, {std::move(source)});
    same->bytes += holding.bytes;
    same->blocks += holding.blocks;
    if (holding.steps != 0) same->steps = std::max(same->steps.value_or(0), holding.steps);
  }
  std::ranges::stable_sort(holders, std::greater(), &MemoryHolder::bytes);
  return holders;
}

std::vector<MemorySample> samples_until(const ProcessEvidence& evidence, const Shortage& shortage,
                                        const std::vector<MemoryHolder>& holders) {
  std::vector<UsageSample> usage = evidence.recording.value().usage;
  std::erase_if(usage,
                [&](const UsageSample& sample) { return sample.time_unix_ns > shortage.call.time_unix_ns; });
  usage.push_back({shortage.call.time_unix_ns, shortage.live_bytes, shortage.largest});
  std::vector<MemorySample> samples;
  for (const UsageSample& each : usage) {
    MemorySample& sample = samples.emplace_back(MemorySample{
        static_cast<double>(excess(each.time_unix_ns, usage[0].time_unix_ns)) / 1e9, each.bytes});
    const std::vector<MemoryHolder> then = holders_by_line(evidence, each.largest);
    for (const MemoryHolder& holder : std::span(holders).first(std::min(holders.size(), kHoldersNamed))) {
      const auto same = std::ranges::find(then, own_place(holder.source),
                                          [](const MemoryHolder& other) { return own_place(other.source); });
      sample.held.push_back(same != then.end() ? same->bytes : 0);
    }
  }
  return samples;
}

MemoryUse use_at(const ProcessEvidence& evidence, const Shortage& shortage) {
  MemoryUse use{.asked_bytes = shortage.call.bytes.value_or(0),
                .live_bytes = shortage.live_bytes,
                .free_bytes = shortage.free_bytes,
                .total_bytes = shortage.total_bytes,
                .holders = holders_by_line(evidence, shortage.largest)};
  const std::uint64_t own = std::max(shortage.own_bytes, shortage.pool_bytes.value_or(0));
  if (shortage.pool_bytes) {
    use.cached_bytes = excess(*shortage.pool_bytes, shortage.live_bytes);
    use.outside_bytes = own - *shortage.pool_bytes;
  }
  if (shortage.total_bytes && evidence.recording.value().allocations_complete)
    use.other_bytes = excess(*shortage.total_bytes, shortage.free_bytes.value_or(0) + own);
  use.samples = samples_until(evidence, shortage, use.holders);
  return use;
}

std::string holder_words(const MemoryHolder& holder, std::string_view block) {
  const std::string place = own_place(holder.source);
  return fmt::format("{} in {} {}", words::size(holder.bytes), words::counted(holder.blocks, block),
                     place.empty() ? "with no line, as the backward pass makes them" : "made at " + place);
}

std::string balance_words(const MemoryUse& use) {
  std::vector<std::string> parts = {fmt::format(
      "{} {}", words::size(use.live_bytes), use.cached_bytes ? "in tensors" : "allocated by this process")};
  const auto add = [&](std::optional<std::uint64_t> bytes, std::string_view what) {
    if (bytes > 0U) parts.push_back(fmt::format("{} {}", words::size(bytes.value_or(0)), what));
  };
  add(use.cached_bytes, "cached by PyTorch and unused");
  add(use.outside_bytes, "allocated outside its pool");
  add(use.other_bytes,
      use.other_bytes > kDriversShare ? "held by other processes and the driver" : "the driver's");
  add(use.free_bytes, "free");
  return fmt::format(
      "{}: {}", use.total_bytes ? "of the GPU's " + words::size(*use.total_bytes) : "the GPU's memory was",
      fmt::join(parts, ", "));
}

struct ShortageCause {
  std::string_view name;
  std::string reason;
  std::string help;
  Blame blame = Blame::application;
  const MemoryHolder* holder = nullptr;
};

std::optional<ShortageCause> pile_up(const MemoryUse& use, std::string_view block) {
  const auto piles = [](const MemoryHolder& holder) {
    return holder.steps >= kLeastStepsOfAPile && has_line(holder.source);
  };
  std::uint64_t piled = 0;
  for (const MemoryHolder& holder : use.holders) piled += piles(holder) ? holder.bytes : 0;
  const auto largest = std::ranges::find_if(use.holders, piles);
  const bool would_fit_without =
      !use.free_bytes || piled + *use.free_bytes + use.cached_bytes.value_or(0) >= use.asked_bytes;
  if (largest == use.holders.end() || piled < use.live_bytes / 4 || !would_fit_without) return std::nullopt;
  return ShortageCause{
      "pile-up",
      fmt::format("the {}s made at {} pile up, step after step", block, own_place(largest->source)),
      use.cached_bytes ? "find what keeps them: a list or a sum of results that still have their graphs "
                         "needs `.item()`, `.detach()` or `torch.no_grad()`; if they are meant to stay, as "
                         "weights are, the model is too large"
                       : "free them in each step, or allocate once before the loop",
      Blame::application, &*largest};
}

ShortageCause cause_of_shortage(const MemoryUse& use, std::string_view block) {
  const std::uint64_t free = use.free_bytes.value_or(0);
  const std::uint64_t others = excess(use.other_bytes.value_or(0), kDriversShare);
  if (use.total_bytes && use.asked_bytes > use.total_bytes)
    return {"too-large", "that one request is larger than the whole GPU", kFindItsSize};
  if (use.other_bytes && others == 0 &&
      use.asked_bytes > excess(use.total_bytes.value_or(0), *use.other_bytes))
    return {"too-large", "that one request would not fit even if all else were freed", kFindItsSize};
  if (use.cached_bytes && free > use.asked_bytes + kSlackBytes)
    return {"capped", fmt::format("PyTorch's pool is capped, though {} are free", words::size(free)),
            "raise the cap, which `torch.cuda.set_per_process_memory_fraction` or "
            "`per_process_memory_fraction` in PYTORCH_CUDA_ALLOC_CONF sets"};
  // Only a pool of the driver's that has a largest size refuses while there is room.
  if (const std::optional<ShortageCause> pile = pile_up(use, block);
      pile && free > use.asked_bytes + kSlackBytes)
    return *pile;
  if (others > use.total_bytes.value_or(0) / 10 && others + free >= use.asked_bytes)
    return {"other-process",
            fmt::format("other processes hold about {}", words::size(use.other_bytes.value_or(0))),
            "see which with `nvidia-smi`; if they are this job's own ranks, give each its own GPU",
            Blame::environment};
  if (use.outside_bytes > use.total_bytes.value_or(UINT64_MAX) / 4 &&
      use.outside_bytes.value_or(0) + free >= use.asked_bytes)
    return {"other-library",
            fmt::format("this process holds {} outside PyTorch", words::size(use.outside_bytes.value_or(0))),
            "see what else in it uses the GPU: TensorFlow and JAX take most of it as they start"};
  if (use.cached_bytes && *use.cached_bytes + free >= use.asked_bytes &&
      *use.cached_bytes > use.live_bytes / 8)
    return {"fragmented",
            fmt::format("PyTorch's pool is fragmented: {} of it are unused, but in smaller pieces",
                        words::size(*use.cached_bytes)),
            "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"};
  if (std::optional<ShortageCause> cause = pile_up(use, block)) return *cause;
  return {"full", "the program needs more than the GPU has",
          use.cached_bytes ? "make the batch or the model smaller, checkpoint activations, use a narrower "
                             "type, or shard across GPUs"
                           : "make the problem smaller, or spread it across GPUs"};
}

}  // namespace

void explain_shortage(const ProcessEvidence& evidence, const Shortage& shortage, Finding& finding) {
  const MemoryUse& use = finding.memory.emplace(use_at(evidence, shortage));
  const std::string_view block = shortage.pool_bytes ? "tensor" : "block";
  ShortageCause cause = cause_of_shortage(use, block);
  const std::string place = own_place(source_of(evidence, shortage.call.site));
  finding.cause = cause.name;
  finding.blame = cause.blame;
  const bool has_room = !use.cached_bytes && use.free_bytes > use.asked_bytes + kSlackBytes;
  finding.message =
      fmt::format("{} had no room for {}: {}", has_room ? "the program's memory pool" : "the GPU",
                  words::size(use.asked_bytes), cause.reason);
  finding.source = cause.holder != nullptr ? cause.holder->source : source_of(evidence, shortage.call.site);
  if (!has_line(finding.source)) finding.source.clear();
  if (shortage.pool_bytes && !place.empty()) finding.notes = {"the request was made at " + place};
  finding.notes.push_back(balance_words(use));
  for (const MemoryHolder& holder :
       std::span(use.holders).first(std::min(use.holders.size(), kHoldersNamed))) {
    if (&holder != use.holders.data() && holder.bytes < use.live_bytes / 100) break;
    finding.notes.push_back(holder_words(holder, block) +
                            (holder.steps >= kLeastStepsOfAPile
                                 ? fmt::format(", over {} steps", words::number(holder.steps.value_or(0)))
                                 : ""));
  }
  if (shortage.ending == Shortage::Ending::by_choice)
    finding.notes.emplace_back(
        "the program caught the error; if it then exited for another reason, this is not why");
  finding.help = {std::move(cause.help)};
  if (const std::optional<ShortageCause> pile = pile_up(use, block); pile && cause.name == "capped")
    finding.help.push_back(fmt::format("{}; {}", pile->reason, pile->help));
}

}  // namespace gpudiag
