// Finds a dumped grid among the recorded launches. The driver's grid id cannot do that, since the driver's
// own kernels take ids too and a graph's nodes keep theirs. So it goes by kernel, shape and argument bytes.
#pragma once

#include <vector>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

// All point into the recording, oldest first.
struct Matches {
  std::vector<const Launch*> launches;
  std::vector<const Launch*> graph_nodes;
  std::vector<const Launch*> graph_launches;  // Those that may have run the nodes.

  // The last launch that may be the one, or null.
  [[nodiscard]] const Launch* latest() const;
};

Matches find_matches(const Recording& recording, const Grid& grid);

// Adds to the finding's kernel what all of the matches agree on, and lists them where they differ.
void name_matches(const ProcessEvidence& evidence, const Recording& recording, const Matches& matches,
                  const Grid& grid, Finding& finding);

}  // namespace gpudiag
