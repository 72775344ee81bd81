#include <fmt/format.h>

#include "base/build_info.h"
#include "base/enum_names.h"
#include "diagnose/health/check_table.h"
#include "gpudiag/commands.h"
#include "knowledge/case_table.h"
#include "knowledge/codes.h"
#include "model/toolchain.h"

namespace gpudiag {

std::string_view tool_version() { return build::kVersion; }

Report list_catalog() {
  Catalog catalog;
  for (const Case& each : all_cases()) catalog.cases.push_back({each.name, each.summary, each.raises_xid});
  catalog.cases.push_back({std::string(kToolchainCase), std::string(kToolchainSummary)});
  for (const CheckKind& each : all_checks())
    catalog.checks.push_back(
        {std::string(each.name), fmt::format("{}: {}", name_of(each.level), each.summary)});
  for (const code::Code& each : code::kAll) catalog.codes.push_back({each, std::string(each.summary)});
  return {.verdict = {.summary = fmt::format("{} cases, {} checks and {} finding codes", catalog.cases.size(),
                                             catalog.checks.size(), catalog.codes.size())},
          .catalog = catalog,
          .tool_version = std::string(tool_version()),
          .command = "list"};
}

}  // namespace gpudiag
