// Reads what PyTorch's Flight Recorder saves of one rank, as a pickle or as JSON.
#pragma once

#include "base/files.h"
#include "model/collectives.h"

namespace gpudiag {

inline constexpr std::size_t kMostFlightRecordBytes = std::size_t{64} << 20U;

// By how it starts. One that is cut off very early is known by its name too.
bool is_flight_record(std::string_view start, const fs::path& path);

struct FlightRecord {
  RankRecord rank;  // If it is damaged, it says so.
  // Each group's ranks, as "[0, 1, 2]". Every rank has these, so in a large job they are nearly all of the
  // input, and are parsed only once.
  std::map<std::string, std::string> groups;
};

// Only its file's name says which rank it is. The error does not name the file.
Result<FlightRecord> read_flight_record(std::string_view bytes, const fs::path& name);

void add_flight_record(FlightRecord record, FlightRecords& all);

}  // namespace gpudiag
