// What the dumps of PyTorch's Flight Recorder say of a hang, and how far their silence goes.
#pragma once

#include "diagnose/ranks/parties.h"

namespace gpudiag {

// One for each job whose dumps show a hang. `job` is given the files, and the reasons why it may be no pass.
std::vector<Finding> findings_in_dumps(const FlightRecords& flight, JobAccount& job);

}  // namespace gpudiag
