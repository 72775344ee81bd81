#include "diagnose/log/memory_sums.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace gpudiag {
namespace {

constexpr double kGiB = 1 << 30;
constexpr double kAbsurdBytes = 16'384 * kGiB;
constexpr double kContextBytes = 1.5 * kGiB;  // What CUDA and its libraries may take beside PyTorch's pool.
const Pattern kSize = R"((?P<number>\d[\d,]*(?:\.\d+)?) ?(?P<unit>[KMGTPE])?)";
const Pattern kProcess = R"(Process \d+ has (?P<size>[\d.]+ \w+))";

std::optional<double> bytes_in(const std::string& text) {
  const std::optional<Match> size = kSize.find(text);
  if (!size) return std::nullopt;
  std::string digits = (*size)["number"];
  std::erase(digits, ',');
  double number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  const std::string unit = (*size)["unit"];
  return number * std::pow(1024, unit.empty() ? 0 : std::string_view("KMGTPE").find(unit) + 1);
}

std::string amount(double bytes) {
  return bytes >= kGiB ? fmt::format("{:.1f} GiB", bytes / kGiB)
                       : fmt::format("{:.0f} MiB", bytes / kGiB * 1024);
}

struct Figures {
  double wanted = 0;
  double total = 0;
  double free = 0;
  double tensors = 0;
  double unused = 0;  // In PyTorch's pool.
  std::optional<double> allowed;
  std::optional<double> own;  // All that this process holds.

  [[nodiscard]] double pool() const { return tensors + unused; }
};

// In a container PyTorch does not know its own process, and lists it among the others.
std::optional<double> own_among(const std::string& processes, double pool) {
  std::optional<double> own;
  for (auto match = kProcess.find(processes); match; match = kProcess.find(processes, match->end)) {
    const double size = bytes_in((*match)["size"]).value_or(0);
    if (size >= 0.99 * pool && size <= own.value_or(size)) own = size;
  }
  return own;
}

std::optional<Figures> figures_of(const LogFacts& facts) {
  const auto figure = [&](const char* name) { return bytes_in(facts.value(name)); };
  if (!figure("wanted") || figure("total").value_or(0) <= 0 || !figure("free") || !figure("allocated"))
    return std::nullopt;
  Figures figures{*figure("wanted"), *figure("total"), *figure("free"), *figure("allocated")};
  figures.unused = figure("unused").value_or(std::max(figure("reserved").value_or(0) - figures.tensors, 0.0));
  figures.allowed = figure("allowed");
  figures.own = figure("own") ? figure("own") : own_among(facts.value("processes"), figures.pool());
  return figures;
}

// It counts where the request would have fitted without it, and is no mere trifle.
bool is_in_the_way(double bytes, const Figures& figures) {
  return bytes + figures.free >= figures.wanted && bytes >= 0.1 * figures.total;
}

std::optional<LoggedShortage> held_elsewhere(const Figures& figures, bool has_ranks) {
  const double used = figures.total - figures.free;
  const double outside_the_pool = used - figures.pool();
  const double by_others = figures.own ? used - *figures.own : 0;
  if (by_others >= kGiB && is_in_the_way(by_others, figures)) {
    return LoggedShortage{
        "other-process", fmt::format("other processes hold {}", amount(by_others)), "",
        fmt::format(
            "see in `nvidia-smi` who they are, and end them or choose another GPU{}",
            has_ranks ? "; if they are this job's own ranks, call `torch.cuda.set_device(local_rank)` first, "
                        "and load checkpoints with `map_location`"
                      : ""),
        has_ranks ? Blame::undetermined : Blame::environment};
  }
  if (outside_the_pool < 2 * kContextBytes || outside_the_pool < 0.25 * figures.total ||
      !is_in_the_way(outside_the_pool - kContextBytes, figures))
    return std::nullopt;
  if (figures.own) {
    return LoggedShortage{
        "other-library",
        fmt::format("this process holds {} outside PyTorch", amount(*figures.own - figures.pool())), "",
        "see what else in it uses the GPU: TensorFlow and JAX take most of it as they start, and NCCL "
        "takes some for each communicator"};
  }
  return LoggedShortage{
      "other-process", fmt::format("another process or library holds {}", amount(outside_the_pool)), "",
      "see in `nvidia-smi` whether another process is on this GPU; if none is, TensorFlow or JAX "
      "in this one may have taken the memory",
      Blame::undetermined};
}

LoggedShortage shortage_in(const Figures& figures, bool has_ranks) {
  if (figures.wanted > figures.total) {
    return {"too-large", "that one tensor is larger than the whole GPU", "",
            "look at the shapes on the traceback's line, for a broadcast or a matrix that grows with the "
            "square of the "
            "input; freeing other memory cannot help"};
  }
  if (figures.allowed && figures.free >= figures.wanted &&
      figures.pool() + figures.wanted > *figures.allowed) {
    return {"capped", fmt::format("this process is capped at {}", amount(*figures.allowed)), "",
            "raise or remove the cap, which `torch.cuda.set_per_process_memory_fraction` or "
            "`per_process_memory_fraction` set"};
  }
  if (std::optional<LoggedShortage> shortage = held_elsewhere(figures, has_ranks)) return *shortage;
  if (figures.unused >= figures.wanted && figures.unused >= 0.05 * figures.total) {
    return {
        "fragmented",
        fmt::format("PyTorch's pool is fragmented, with {} unused in smaller pieces", amount(figures.unused)),
        "",
        "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or before PyTorch 2.1 `max_split_size_mb`; "
        "pad inputs to "
        "a few fixed sizes"};
  }
  if (figures.free >= 2 * figures.wanted + kGiB) {
    return {"", "though that much was free when it looked", "",
            "another process may have held the memory for a moment; on Windows and WSL the host's memory or "
            "its page "
            "file may be what ran out",
            Blame::undetermined};
  }
  return {"full", fmt::format("it is full, with {} of this program's tensors", amount(figures.tensors)), "",
          "use a smaller batch or input, mixed precision or activation checkpointing, or shard the model; if "
          "it fails "
          "only after many steps, look for tensors that are kept from step to step"};
}

}  // namespace

bool is_absurd_request(const LogFacts& facts) {
  const double wanted = bytes_in(facts.value("wanted")).value_or(0);
  const std::optional<double> total = bytes_in(facts.value("total"));
  return wanted >= kAbsurdBytes || (total && wanted > 10 * *total && wanted > 512 * kGiB);
}

std::optional<LoggedShortage> judge_memory(const LogFacts& facts) {
  const std::optional<Figures> figures = figures_of(facts);
  if (!figures && is_absurd_request(facts)) {
    return LoggedShortage{
        "too-large", fmt::format("a request for {} is no real size", facts.value("wanted")), "",
        "find where that size came from: an overflow, or a collective that failed or did not match "
        "across ranks"};
  }
  if (!figures) return std::nullopt;
  LoggedShortage shortage = shortage_in(*figures, facts.rank.has_value());
  shortage.sums = fmt::format(
      "of {}, {} is this program's tensors, {} is unused in its pool, {} is outside the pool, and {} is free",
      amount(figures->total), amount(figures->tensors), amount(figures->unused),
      amount(std::max(figures->total - figures->free - figures->pool(), 0.0)), amount(figures->free));
  return shortage;
}

}  // namespace gpudiag
