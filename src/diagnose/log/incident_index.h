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
  // the event's file, host, rank, job or meaning; and for a job's error, the lines of its host's kernel.
  [[nodiscard]] std::vector<std::size_t> near(const PlacedEvent& event) const;

 private:
  void add_ends(const std::string& name, std::size_t most, std::vector<std::size_t>& near) const;

  std::unordered_map<std::string, std::vector<std::size_t>> groups_;
  std::size_t count_ = 0;
};

}  // namespace gpudiag
