// A recorded launch or call, in the terms of a report.
#pragma once

#include <span>
#include <string>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

// The source lines of a recorded stack, as far as they are known; where none is, the program's functions.
Stack source_of(const ProcessEvidence& evidence, const ReturnAddresses& site);

bool has_line(const Stack& stack);

// The user's own line in such a stack, or else its innermost function. Empty when neither is known.
std::string own_place(const Stack& stack);

// Null where the source was not at hand.
const KernelSource* source_of_kernel(const ProcessEvidence& evidence, const Kernel& kernel);

void name_arguments(const KernelSource& source, std::vector<Argument>& arguments);

Kernel describe_launch(const ProcessEvidence& evidence, const Recording& recording, const Launch& launch);

// A kernel that was put into a graph. It has no launch of its own.
Kernel describe_graph_node(const ProcessEvidence& evidence, const Recording& recording, const Launch& node);

// Says what each pointer among `values` led to when launch number `launch` was made.
void place_arguments(const ProcessEvidence& evidence, std::uint64_t launch, const std::vector<Bytes>& values,
                     Kernel& kernel);

// Sets the finding's `kernel` when `launches` is one and `settled`, and its `candidates` otherwise.
void name_launches(const ProcessEvidence& evidence, const Recording& recording,
                   std::span<const Launch* const> launches, bool settled, Finding& finding);

// Adds the last of them to the finding's `candidates`.
void add_candidates(std::vector<Kernel> kernels, Finding& finding);

// Adds the launches just before the finding's, and what the user should know of its host line.
void add_surroundings(const ProcessEvidence& evidence, const Recording& recording, Finding& finding);

// The subject of a message: "kernel `saxpy`", "a kernel of a CUDA graph", "a kernel".
std::string kernel_subject(const Finding& finding);

}  // namespace gpudiag
