// Turns a crash of the driver, between a dump and the end of its context, into an abort that says why.
//
// A kernel that goes on after its dump may raise the same kind of exception again, as one that has overflowed
// its stack does. Driver 580 then crashes in a thread of its own.
#pragma once

namespace gpudiag::preload {

// The handler of SIGSEGV is ours only between these two. A crash elsewhere still reaches the program's own.
// `live_folder` must last.
void spread_crash_net(const char* live_folder);
void remove_crash_net();

}  // namespace gpudiag::preload
