#pragma once

#include <string>

namespace gpudiag::test {

// Where a report breaks docs/report.schema.json, a line each. The published schema allows keys that later
// versions add; here they are refused, so that it cannot fall behind the program.
std::string schema_violations(const std::string& report);

}  // namespace gpudiag::test
