#include "subcommand.h"

namespace gpudiag::cmd {

Subcommand add_list(CLI::App& app) {
  return {app.add_subcommand("list", "List the cases and the finding codes"),
          [](const OutputOptions& /*output*/) { return list_catalog(); }};
}

}  // namespace gpudiag::cmd
