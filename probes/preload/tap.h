// The recorder's tap in dump mode, and in both modes what changes a program's calls: guards and the printf
// FIFO.
#pragma once

#include <functional>

#include "recorder/recorder.h"

namespace gpudiag::preload {

// `pass_on` makes the program's call as it stands. `call.context` is filled in here.
CUresult intercept(recorder::DriverCall call, const std::function<CUresult()>& pass_on);

void driver_wanted();

}  // namespace gpudiag::preload
