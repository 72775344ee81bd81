// What leaves gpudiag beside the printed report: the exit status, and the saved file.
#include <unistd.h>

#include "base/files.h"
#include "gpudiag/commands.h"

namespace gpudiag {

ExitStatus exit_status(const Report& report) {
  if (report.verdict.status == Status::pass || report.verdict.status == Status::warn) return kExitPass;
  return report.verdict.status == Status::fail ? kExitFailure : kExitUnknown;
}

Result<> check_report_path(const fs::path& file) {
  const fs::file_type type = type_of(file);
  if (type == fs::file_type::directory)
    return file_error("write", file, std::make_error_code(std::errc::is_a_directory));
  if (is_there(file) && access(file.c_str(), W_OK) != 0) return file_error("write", file);
  if (is_there(file) && type != fs::file_type::regular) return {};
  const fs::path folder = fs::absolute(file).parent_path() / "";
  if (access(folder.c_str(), W_OK | X_OK) != 0) return file_error("write", file);
  return {};
}

Result<> save_report(const Report& report, const fs::path& file) {
  return write_file(file, render_json(report));
}

}  // namespace gpudiag
