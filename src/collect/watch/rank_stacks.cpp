#include "collect/watch/rank_stacks.h"

#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <future>
#include <set>

#include "base/words.h"
#include "collect/child/process_tree.h"
#include "collect/stacks/native_stack.h"
#include "contract/launcher.h"
#include "read/stored/stacks_file.h"

namespace gpudiag {
namespace {

constexpr auto kBetweenGlances = std::chrono::seconds(1);
constexpr std::size_t kMostWhereabouts = 6;
constexpr std::size_t kStacksAtOnce = 16;

// Two looks that find the same frames, with no work on the GPU in between, are one stay.
void note_whereabouts(Whereabouts seen, Watched& process) {
  if (seen.python.empty() && seen.native.empty()) return;
  std::vector<Whereabouts>& stays = process.witnessed.stacks;
  seen.from = seen.until = words::unix_seconds();
  const double idle_since = seen.until - seconds_since(process.last_activity);
  if (!stays.empty() && stays.back().python == seen.python && stays.back().until >= idle_since) {
    seen.from = stays.back().from;
    if (seen.native.empty()) seen.native = std::move(stays.back().native);
    stays.pop_back();
  }
  if (stays.size() == kMostWhereabouts) {
    // Of those that are as short, the oldest goes.
    stays.erase(std::ranges::min_element(stays.begin(), stays.end() - 2, {}, [](const Whereabouts& stay) {
      return std::round(stay.until - stay.from);
    }));
  }
  stays.push_back(std::move(seen));
}

Whereabouts python_whereabouts(Watched& process) {
  if (!std::exchange(process.was_searched_for_python, true))
    process.python = PythonProcess::find(process.pid);
  return process.python ? process.python->look() : Whereabouts();
}

// Python's frames are read first, since that takes no time and a launcher may be about to kill them all.
void take_stacks(const std::vector<Watched*>& processes) {
  for (Watched* process : processes) note_whereabouts(python_whereabouts(*process), *process);
  for (std::size_t first = 0; first < processes.size(); first += kStacksAtOnce) {
    const auto batch = std::span(processes).subspan(first, std::min(kStacksAtOnce, processes.size() - first));
    std::vector<std::future<Whereabouts>> natives;
    for (const Watched* process : batch)
      natives.push_back(
          std::async(std::launch::async | std::launch::deferred, native_whereabouts, process->pid));
    for (std::size_t i = 0; i < batch.size(); ++i) {
      Whereabouts native = natives[i].get();
      Whereabouts seen = python_whereabouts(*batch[i]);
      if (seen.python.empty()) seen.call = std::move(native.call);
      seen.native = std::move(native.native);
      note_whereabouts(std::move(seen), *batch[i]);
    }
  }
}

Rank rank_of_process(pid_t pid) {
  const std::string variables = '\0' + proc_file(pid, "environ");
  return rank_from_variables([&](const char* name) -> const char* {
    const std::string start = '\0' + std::string(name) + '=';
    const std::size_t place = variables.find(start);
    return place != std::string::npos ? &variables[place + start.size()] : nullptr;
  });
}

bool is_a_wrapper(pid_t pid) {
  const std::set<std::string_view> wrappers = {"sh",   "bash",    "dash", "zsh",   "ksh",  "tcsh",   "csh",
                                               "time", "timeout", "uv",   "conda", "sudo", "gpudiag"};
  std::error_code ignored;
  return wrappers.contains(fs::read_symlink(fmt::format("/proc/{}/exe", pid), ignored).filename().string());
}

}  // namespace

void glance_at_idle_ranks(ProcessTable& table) {
  for (auto& [pid, process] : table.processes()) {
    if (process.ended || !process.pulse.has_peers || !process.ring || process.is_leaving()) continue;
    if (Clock::now() - std::max(process.last_activity, process.last_glance) < kBetweenGlances) continue;
    process.last_glance = Clock::now();
    note_whereabouts(python_whereabouts(process), process);
    if (!process.witnessed.stacks.empty())
      write_stacks(process.ring->path.parent_path(), pid, process.witnessed.stacks);
  }
}

void take_all_stacks(ProcessTable& table) {
  std::vector<Watched*> living;
  for (auto& [pid, process] : table.processes()) {
    if (!process.ended && !process.is_leaving()) living.push_back(&process);
  }
  take_stacks(living);
}

std::vector<ProcessResult> ranks_without_cuda(const std::vector<pid_t>& family, ProcessTable& table) {
  std::map<pid_t, Rank> ranks;
  for (const pid_t pid : family) ranks[pid] = rank_of_process(pid);
  std::set<pid_t> launchers;
  std::set<std::optional<int>> taken;
  for (const auto& [pid, rank] : ranks) {
    if (table.processes().contains(pid)) taken.insert(rank.rank);
    for (auto above = ranks.find(parent_of(pid)); above != ranks.end();
         above = ranks.find(parent_of(above->first))) {
      if (above->second.rank != rank.rank) launchers.insert(above->first);
    }
  }
  const bool has_ranks =
      std::ranges::any_of(ranks, [](const auto& entry) { return entry.second.rank.has_value(); });
  const auto is_plain = [&](pid_t pid) {
    return ranks.contains(pid) && !launchers.contains(pid) && !is_a_wrapper(pid);
  };
  std::deque<Watched> chosen;
  std::vector<Watched*> pointers;
  for (const auto& [pid, rank] : ranks) {
    if (is_plain(pid) && !is_plain(parent_of(pid)) && rank.rank.has_value() == has_ranks &&
        taken.insert(rank.rank).second)
      pointers.push_back(&chosen.emplace_back(Watched{.pid = pid}));
  }
  take_stacks(pointers);
  std::vector<ProcessResult> results;
  results.reserve(chosen.size());
  for (Watched& process : chosen) {
    results.push_back({.pid = process.pid,
                       .rank = ranks[process.pid].rank,
                       .ranks = ranks[process.pid].ranks,
                       .state = ProcessResult::State::running,
                       .summary = "had not started CUDA",
                       .unix_seconds = words::unix_seconds(),
                       .activity = Activity{.stacks = std::move(process.witnessed.stacks)}});
  }
  return results;
}

}  // namespace gpudiag
