// What the Xids that `exec` heard add to a job's findings: is it the application, or the GPU?
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// The stage. An Xid on a GPU that the program did not use says nothing about it.
void add_heard_xids(const Evidence& evidence, Diagnosis& diagnosis);

}  // namespace gpudiag
