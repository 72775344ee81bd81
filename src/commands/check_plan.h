// From the options and the configuration file to the checks that will run.
#pragma once

#include "gpudiag/commands.h"
#include "read/stored/check_folder.h"

namespace gpudiag {

Result<CheckPlan> plan_checks(CheckOptions options);

}  // namespace gpudiag
