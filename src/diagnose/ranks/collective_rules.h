// What the collectives of a job's ranks say of its hang.
#pragma once

#include "diagnose/ranks/wait_graph.h"

namespace gpudiag {

std::optional<Finding> mismatch_finding(const Parties& parties);

// The rank that waits for nobody, the cycle, or else the collective that all came to. Nothing where nobody
// waits.
std::optional<Finding> waiting_finding(const Parties& parties, const WaitGraph& graph);

// The first of those two that there is.
std::optional<Finding> mismatch_or_wait(const Parties& parties);

// For a collective that every rank came to.
inline constexpr std::string_view kAllCame = "all-came";

}  // namespace gpudiag
