#include "commands/read_archive.h"

#include <algorithm>

#include "base/archive_members.h"
#include "base/pattern.h"
#include "commands/input_kinds.h"
#include "read/log/log_file.h"
#include "read/stored/key_file.h"

namespace gpudiag {
namespace {

// A repository's own files, and what macOS adds to each file.
const Pattern kClutter = R"((?:^|/)(?:\.git/|__MACOSX/|\._|\.DS_Store$))";

void read_member(const Input& member, InputStream& stream, const ExplainOptions& options, ReadInput& all) {
  const auto leave = [&](std::string why, bool is_harmless) {
    all.unread.push_back({{member.name, std::move(why), is_harmless}});
  };
  const std::string_view start = stream.block();
  const FileKind kind = kind_of_file(start, member.path);
  const bool is_stored_evidence = start.substr(0, 256).find("\"evidence_version\"") != std::string_view::npos;
  if (start.find_first_not_of(" \t\r\n") == std::string_view::npos && stream.is_last_block()) {
    leave("it is empty", true);
  } else if (is_own_page(start, member.path) || is_key(start)) {
    leave("gpudiag made it, and it is no evidence", true);
  } else if (kind == FileKind::flight_record || kind == FileKind::ras_json) {
    if (const Result<> added = add_rank_states(kind, member, stream, all); !added)
      leave(added.error().message, false);
  } else if (is_stored_evidence || (kind != FileKind::log && kind != FileKind::json)) {
    leave("only logs and reports are read inside an archive; unpack it, and give the folder",
          !might_be_evidence(member.path, start));
  } else if (Result<ReadLog> log = read_log(member.path, stream, options.on_progress)) {
    add_log(member, std::move(*log), all);
  } else {
    leave(log.error().message, !might_be_evidence(member.path, start));
  }
}

}  // namespace

Result<ReadInput> read_archive(const Input& input, InputStream& stream, const ExplainOptions& options) {
  ReadInput all;
  const Result<> whole = for_each_member(stream, [&](const std::string& name, Result<InputStream> bytes) {
    const std::string inside = "/" + fs::path(name).lexically_normal().relative_path().string();
    const Input member{log_name(input.path) + inside, log_name(input.name) + inside, true};
    if (kClutter.occurs_in(name)) return;
    if (bytes) {
      read_member(member, *bytes, options, all);
    } else {
      all.unread.push_back({{member.name, bytes.error().message}});
    }
  });
  const bool has_nothing = all.logs.empty() && all.captures.empty() && all.flight.empty();
  if (!whole && has_nothing) return unreadable(input.path, whole.error());
  if (!whole) all.unread.push_back({{"the rest of " + log_name(input.name), whole.error().message}});
  if (has_nothing && all.unread.empty())
    all.unread.push_back({{log_name(input.name), "it holds no file", true}});
  return all;
}

}  // namespace gpudiag
