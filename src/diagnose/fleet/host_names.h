// A scheduler, a journal and a container may each spell one host's name in their own way.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// Where both "n1" and "n1.example.org" occur, all become "n1". They stay apart if "n1.example.com" occurs
// too.
void unify_host_names(Diagnosis& diagnosis);

}  // namespace gpudiag
