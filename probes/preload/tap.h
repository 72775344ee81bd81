// How the hooks reach this process's `Tap`, which is made when CUDA starts, and how the process ends.
#pragma once

#include <cstdio>
#include <functional>
#include <string_view>

#include "recorder/recorder.h"

namespace gpudiag::preload {

// `pass_on` makes the program's call as it stands. `call.context` is filled in here.
CUresult intercept(recorder::DriverCall call, const std::function<CUresult()>& pass_on);

// The same for a call that matters only if it fails, or if a fault has come.
CUresult look_at_result(const char* name, const std::function<CUresult()>& pass_on);

// Of whichever tap records. Null until CUDA has started, and in a forked child.
recorder::Listener* recording_listener();

// From `address` to the end of the guarded block that holds it. 0 where none does.
std::uint64_t guarded_room(std::uint64_t address);

void driver_wanted();
void assert_failed(std::string_view line);
void cublas_refused(const char* routine, int parameter);

// Calls `close`. If that file is the driver's dump, the GPU is stopped until this returns. The caller does
// not show that: driver 580 writes dumps from a library of its own.
void close_file(std::FILE* file, const std::function<void()>& close);

}  // namespace gpudiag::preload
