// What one `exec`, or one process on its own, shows by itself.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// The stage that makes a part of each.
void examine_processes(const Evidence& evidence, Diagnosis& diagnosis);

// The stage for a program that failed without ever starting CUDA.
void add_unstarted_driver(const Evidence& evidence, Diagnosis& diagnosis);

// Null unless the part is of an `exec` whose evidence is at hand.
const Job* job_of(const JobAccount& part);

// It has ended, and badly.
bool has_failed(const Job& job);

}  // namespace gpudiag
