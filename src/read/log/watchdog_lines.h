// Gathers what PyTorch's watchdog prints of each rank: the collective that timed out, its stack, and how far
// the rank had got. Memory grows with the number of ranks, and with nothing else.
#pragma once

#include "model/collectives.h"
#include "read/log/log_line.h"

namespace gpudiag {

class WatchdogLines {
 public:
  static constexpr std::string_view kTriggers = "last enqueued|Stack trace of the failed collective";
  static constexpr std::string_view kFrameTrigger = " from /";  // It counts only below one of those.

  // Returns whether the line was the watchdog's. `run` counts the runs that came before it in its log.
  bool take(const LogLine& line, int run);
  [[nodiscard]] std::vector<RankRecord> records(const std::string& file) const;

 private:
  struct Rank {
    std::optional<Collective> timed_out;  // The first. Those behind it follow.
    std::optional<std::string> its_group;
    int place_in_group = 0;
    std::optional<double> timeout_seconds;
    Stack stack;
    std::map<std::string, std::pair<std::int64_t, std::int64_t>>
        progress;  // The last enqueued and completed.
  };

  // Null where the line does not say which of the job's ranks it is.
  Rank* rank_of(std::string_view prefix, const Match& match, int run);
  bool take_timeouts(const LogLine& line, int run);
  void take_timeout(const Match& match, Rank& rank);
  bool take_frame(const LogLine& line);

  std::map<int, Rank> ranks_;
  std::map<std::string, std::string> names_;                  // Of the groups.
  std::map<std::pair<std::string, int>, const Rank*> seats_;  // Who has each rank within each group.
  std::set<std::string> shared_names_;  // Two ranks have had one seat, so these name several groups.
  Rank* printing_its_stack_ = nullptr;
  int run_ = 0;
  bool is_muddled_ = false;  // Two processes have passed for one rank.
};

}  // namespace gpudiag
