// Gathers the answers of NCCL's RAS service, as `ncclras` prints them.
#pragma once

#include "base/pattern.h"
#include "model/collectives.h"

namespace gpudiag {

class RasLines {
 public:
  static constexpr std::string_view kTriggers =
      "Communicators... (|) MISMATCH|) INCOMPLETE|) ERROR|ranks have status|Communicator ranks have "
      "different|launched up to "
      "operation|not launched any operations|"
      "managed by process|considered dead|Missing communicator data|managing GPU|The missing rank|ranks "
      "reported";
  // The line under this one has the job's size.
  static constexpr std::string_view kSummaryHeading = "per process    (total)";

  // Returns whether the line was one of an answer.
  bool take(std::string_view text);
  // The last two.
  [[nodiscard]] std::vector<RasAnswer> answers(const std::string& file) const;

 private:
  // What the processes that are listed next have in common.
  enum class List { none, dead, silent, missing, level, state, error };

  bool take_heading(std::string_view text);
  bool take_member(std::string_view text);
  static bool take_faction(std::string_view text, std::vector<RasAnswer::Faction>& factions);
  RasAnswer& answer();

  std::vector<RasAnswer> answers_;
  std::optional<std::uint64_t> gpus_;
  bool summary_follows_ = false;
  List list_ = List::none;
  std::string kind_;  // Whose counts differ.
  std::size_t lines_ = 0;
};

}  // namespace gpudiag
