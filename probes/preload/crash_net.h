// Turns a crash of the driver after a dump into an abort that says why.
//
// A kernel that goes on after its dump may raise another exception, as one that has overflowed its stack
// does. Driver 580 can then crash in a thread of its own.
#pragma once

namespace gpudiag::preload {

// Once, when a dump has been written. A crash elsewhere still reaches the program's own handler of SIGSEGV.
// `live_folder` must last.
void spread_crash_net(const char* live_folder);

}  // namespace gpudiag::preload
