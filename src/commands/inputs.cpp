#include "commands/inputs.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/json_mapping.h"
#include "commands/input_kinds.h"
#include "read/stored/bundle_archive.h"

namespace gpudiag {
namespace {

constexpr int kDeepest = 16;

bool can_list(const fs::path& folder) {
  std::error_code code;
  const fs::directory_iterator entries(folder, code);
  if (code) errno = code.value();
  return !code && access(folder.c_str(), X_OK) == 0;
}

bool lies_within(const fs::path& inner, const fs::path& outer) {
  std::error_code code;
  const fs::path rest = fs::canonical(inner, code).lexically_relative(fs::canonical(outer, code));
  return !rest.empty() && *rest.begin() != "..";
}

// Names alone are compared, since a folder may have been moved, and a bundle's paths redacted.
bool is_report_of(const Report& report, const fs::path& folder, const std::vector<Input>& inputs) {
  const auto name_of_folder = [](const fs::path& path) {
    return (fs::absolute(path) / "").lexically_normal().parent_path().filename();
  };
  const EvidenceSummary files = report.evidence.value_or(EvidenceSummary());
  if (report.command != "explain") return false;
  if (!files.folder.empty())
    return files.folder == "." || name_of_folder(files.folder) == name_of_folder(folder);
  std::set<fs::path> names;
  for (const Input& input : inputs) names.insert(input.path.filename());
  const auto is_here = [&](const fs::path& used) { return names.contains(used.filename()); };
  return report.fleet || std::ranges::any_of(files.used, is_here);
}

// What `explain` or `bundle` made of these same inputs can be made again.
bool is_made_from(const fs::path& file, const fs::path& folder, const std::vector<Input>& inputs) {
  Result<InputStream> stream = InputStream::open(file);
  if (!stream) return false;
  const std::string_view start = stream->block();
  if (start.empty() || is_own_page(start, file)) return true;
  if (!is_tar(start) && kind_of_file(start, file) != FileKind::json) return false;
  const Result<Report> report =
      is_tar(start) ? read_bundle(*stream) : parse_report(stream->rest(kMostOwnJsonBytes));
  return report && is_report_of(*report, folder, inputs);
}

class Lister {
 public:
  // Names are given from `root`. `output` is a file that is to be replaced, or empty.
  Lister(fs::path named, fs::path root, fs::path output, Inputs& found)
      : named_(std::move(named)), root_(std::move(root)), output_(std::move(output)), found_(found) {}

  void take_entries(const fs::path& folder, FolderKind kind, int depth) {
    for (const fs::path& path : files_in(folder)) {
      if (is_part_of(kind, path)) continue;
      const fs::path name = path.lexically_relative(root_);
      const Input input{path, name.empty() ? path : name, true, kind != FolderKind::plain};
      type_of(path) == fs::file_type::directory ? take_folder(input, depth) : take_file(input);
    }
  }

  [[nodiscard]] bool met_the_output() const { return met_the_output_; }

 private:
  void skip(const Input& input, std::string why, bool harmless) {
    found_.skipped.push_back({{input.name, std::move(why), harmless}});
  }

  static bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

  void take_folder(const Input& input, int depth) {
    std::error_code code;
    const FolderKind kind = kind_of_folder(input.path);
    const bool is_link = fs::is_symlink(input.path, code);
    if (is_link && lies_within(input.path, named_)) {
      skip(input, "it is a link to a folder that is read under its own name", true);
    } else if (kind != FolderKind::plain) {
      found_.inputs.push_back(input);
      if (!is_link) take_entries(input.path, kind, depth + 1);
    } else if (is_hidden(input.path)) {
      skip(input, "it is a hidden folder", true);
    } else if (!can_list(input.path)) {
      skip(input, fmt::format("the folder cannot be read: {}", std::strerror(errno)), false);
    } else if (is_link) {
      skip(input, "it is a link to a folder elsewhere; name it to have it read",
           files_in(input.path).empty());
    } else if (depth >= kDeepest) {
      skip(input, fmt::format("it is more than {} folders down; name it to have it read", kDeepest), false);
    } else {
      take_entries(input.path, kind, depth + 1);
    }
  }

  void take_file(const Input& input) {
    const fs::path& path = input.path;
    std::error_code code;
    if (is_same_file(path, output_)) {
      met_the_output_ = true;
    } else if (type_of(path) != fs::file_type::regular) {
      found_.skipped.push_back(unread_file(
          input, is_there(path) ? "it is not a regular file" : "it is a link that leads nowhere"));
    } else if (fs::file_size(path, code) == 0 && path.extension() != ".json") {
      skip(input, "it is empty", !is_named_like_a_dump(path));  // A dump is begun only at a fault.
    } else if (is_hidden(path) && !is_named_like_evidence(path)) {
      skip(input, "it is a hidden file", true);
    } else if (path.extension() == ".part") {
      found_.skipped.push_back(unread_file(input, "it is still being written, or was cut off"));
    } else {
      found_.inputs.push_back(input);
    }
  }

  fs::path named_;
  fs::path root_;
  fs::path output_;
  Inputs& found_;
  bool met_the_output_ = false;
};

}  // namespace

Unread unread_file(const Input& input, std::string why) {
  const bool is_plain_data =
      type_of(input.path) != fs::file_type::directory && !might_be_evidence(input.path);
  const bool is_report = input.path.filename().string().find(".json") != std::string::npos;
  return {{input.name, std::move(why), is_plain_data}, is_report};
}

std::vector<fs::path> paths_in(const ExplainOptions& options) {
  std::vector<fs::path> paths = options.more_inputs;
  paths.insert(paths.begin(), options.input);
  return paths;
}

Result<Inputs> list_inputs(const ExplainOptions& options) {
  const std::vector<fs::path> paths = paths_in(options);
  if (const Result<> safe = check_not_replaced(options.output, paths); !safe) return safe.error();
  const fs::path& output = options.output;
  const bool is_replaced = is_there(output) && !is_stream(output);

  Inputs found;
  std::set<fs::path> seen;
  for (const fs::path& path : paths) {
    if (!seen.insert(path.lexically_normal()).second) continue;
    if (path == "-" || type_of(path) != fs::file_type::directory) {
      found.inputs.push_back({path, path});
      continue;
    }
    const std::size_t before = found.inputs.size();
    const std::size_t skipped_before = found.skipped.size();
    const FolderKind kind = kind_of_folder(path);
    if (kind != FolderKind::plain) found.inputs.push_back({path, path});
    if (kind == FolderKind::plain && !can_list(path)) return file_error("read", path);
    Lister lister(path, paths.size() == 1 ? path : "", is_replaced ? output : "", found);
    lister.take_entries(path, kind, 1);
    if (is_replaced && (lister.met_the_output() || lies_within(output, path)) &&
        !is_made_from(output, path, found.inputs))
      return Error{fmt::format("`{}` is among the inputs in `{}`; name another file with `--output`",
                               output.string(), path.string())};
    // With `--expect-hosts`, it is an answer that no node has left a report yet.
    if (found.inputs.size() != before || !options.expect_hosts.empty()) continue;
    const auto is_harmless = [](const Unread& each) { return each.gap.harmless; };
    if (std::ranges::all_of(std::span(found.skipped).subspan(skipped_before), is_harmless))
      return Error{fmt::format("`{}` holds no evidence or report, and no log", path.string())};
  }
  return found;
}

}  // namespace gpudiag
