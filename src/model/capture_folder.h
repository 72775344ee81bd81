// The folder that holds a captured launch.
#pragma once

#include "base/files.h"
#include "model/launch_capture.h"

namespace gpudiag {

namespace capture_file {
inline constexpr std::string_view kLaunch = "capture.json";
inline constexpr std::string_view kCode = "code.zst";
inline constexpr std::string_view kData = "data.zst";
inline constexpr std::string_view kReport = "report.json";  // Only of a launch that faulted.
}  // namespace capture_file

// In the evidence of `run DIR`: its report, which the folders of its launches alone would not give.
inline constexpr std::string_view kRelaunchReport = "relaunch-report.json";

// Even of one that is damaged.
bool is_capture_folder(const fs::path& folder);

Result<> write_capture(const fs::path& folder, const LaunchCapture& capture);

// Refuses sizes and addresses that do not fit together. It does not look at the other files.
Result<LaunchCapture> read_capture(const fs::path& folder);

// Refuses code or data that is not what was saved. Gives the diagnosis, if the launch had faulted.
Result<std::optional<Finding>> check_capture(const fs::path& folder, const LaunchCapture& capture);

}  // namespace gpudiag
