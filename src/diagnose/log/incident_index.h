// Finds the few incidents that an error may have to do with, so that time stays linear in their number.
#pragma once

#include <unordered_map>

#include "diagnose/log/placed_events.h"

namespace gpudiag {

class IncidentIndex {
 public:
  // Incidents are numbered from 0, as they are added.
  void add(const PlacedEvent& event, bool is_recorded);

  // In rising order. While there are few, that is all of them; then, the first and the last few that share
  // the event's file, host, rank, job or meaning.
  [[nodiscard]] std::vector<std::size_t> near(const PlacedEvent& event) const;

 private:
  std::unordered_map<std::string, std::vector<std::size_t>> groups_;
  std::size_t count_ = 0;
};

}  // namespace gpudiag
