// The rows that text, Markdown and HTML all show.
#pragma once

#include "gpudiag/report.h"

namespace gpudiag {

struct CheckRow {
  Status status;
  std::string name;
  std::string text;
};

// GPUs with the same result share a row. Without `details`, so do all those that pass.
std::vector<CheckRow> check_rows(const Report& report, bool details);

// What a vendor asks for first, as labels and values.
std::vector<std::pair<std::string, std::string>> node_rows(const Node& node);

// "fail (a hardware fault)"
std::string verdict_words(const Verdict& verdict);
std::string_view status_words(Status status);
std::string_view blame_words(const Verdict& verdict);

}  // namespace gpudiag
