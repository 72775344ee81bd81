// A Python program may catch a lack of memory, make no more use of the GPU, and fail for another reason. Its
// calls then look as if the lack had ended it. Only the exception that it ends in tells the two apart.
#pragma once

#include "contract/recording_format.h"

namespace gpudiag::recorder {

using TellEnding = void (*)(void* listener, format::ShortageSequel ending);

// Has the interpreter call `tell` as it exits, with `kEndedInAnotherError` or `kEndedByChoice`. It is not
// called if a lack of memory may have ended the program. Any thread may ask, once, with or without the GIL.
void ask_how_python_ends(TellEnding tell, void* listener);

}  // namespace gpudiag::recorder
