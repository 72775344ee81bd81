// Finds the function that a call would have reached, had this library not exported one of the same name.
#pragma once

namespace gpudiag::preload {

// As the loader would bind `symbol` for the code at `caller`. Null where it could not.
void* definition_for(const void* caller, const char* symbol);

// The same for a call that has been made, and so must have been bound to something. Its return address may
// lie in another library than the caller, after a tail call. `symbol` is a constant, and the answer is
// remembered.
void* definition_behind(const void* return_address, const char* symbol);

}  // namespace gpudiag::preload
