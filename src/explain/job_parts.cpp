#include "explain/job_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "exec/job_report.h"
#include "gpudiag/commands.h"
#include "rules/job_rules.h"

namespace gpudiag {
namespace {

constexpr int kDeepest = 4;  // Enough for a pattern such as %j/%h/%r.

struct Parts {
  std::vector<fs::path> folders;
  std::vector<fs::path> reports;
};

void find_parts(const fs::path& folder, int depth, Parts& parts) {
  for (const fs::path& path : files_in(folder)) {
    if (is_there(path / job_file::kJob)) {
      parts.folders.push_back(path);
    } else if (path.extension() == ".json" && type_of(path) == fs::file_type::regular) {
      parts.reports.push_back(path);
    } else if (std::error_code code; depth < kDeepest && fs::is_directory(fs::symlink_status(path, code))) {
      find_parts(path, depth + 1, parts);
    }
  }
}

Result<Report> read_report(const fs::path& path) {
  const Result<MappedFile> file = MappedFile::open(path);
  return file ? parse_report(file->bytes()) : file.error();
}

}  // namespace

Result<Report> explain_job_parts(const fs::path& folder) {
  Parts parts;
  find_parts(folder, 1, parts);
  Report report{.tool_version = std::string(tool_version()), .evidence = EvidenceSummary()};
  std::vector<Node> nodes;
  const auto add = [&](const fs::path& path, Result<Report> part, bool is_folder) {
    const fs::path name = path.lexically_relative(folder);
    if (!part) {
      report.evidence->missing.push_back({name, part.error().message});
      return;
    }
    std::vector<std::string>& used = (part->evidence ? *part->evidence : part->evidence.emplace()).used;
    if (!is_folder) used = {""};
    for (std::string& file : used) file = is_folder ? name / file : name;
    report.time = std::max(report.time, part->time);
    if (part->node) nodes.push_back(*part->node);
    merge_into(report, std::move(*part));
  };
  std::set<fs::path> names;
  for (const fs::path& path : parts.folders) {
    names.insert(path.filename());
    add(path, explain_job(path), true);
  }
  for (const fs::path& path : parts.reports) {
    Result<Report> part = read_report(path);
    const bool is_counted =
        part && part->evidence && names.contains(fs::path(part->evidence->folder).filename());
    if (!part || (part->program && !is_counted)) add(path, std::move(part), false);
  }
  if (!report.program) {
    const std::vector<Gap>& unread = report.evidence->missing;
    return Error{fmt::format("`{}` holds no evidence or report that gpudiag can read{}", folder.string(),
                             unread.empty() ? "; give the folder that `--evidence` named"
                                            : fmt::format(" (`{}`: {})", unread[0].what, unread[0].why))};
  }
  judge_job(report);
  const auto node =
      std::ranges::find(nodes, report.findings.empty() ? "" : report.findings[0].host, &Node::host);
  if (node != nodes.end()) report.node = *node;
  return report;
}

}  // namespace gpudiag
