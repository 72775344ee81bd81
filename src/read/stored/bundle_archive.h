// A bundle on disk: a .tar.gz of one folder, with a manifest of checksums. Reading one unpacks nothing.
#pragma once

#include <deque>

#include "base/input_stream.h"
#include "gpudiag/report.h"

namespace gpudiag {

inline constexpr std::string_view kBundleReport = "report.json";
inline constexpr std::string_view kBundleManifest = "manifest.json";
inline constexpr std::uint64_t kMostBundleBytes = std::uint64_t{1} << 30U;
inline constexpr std::size_t kMostBundleFiles = 20'000;

struct BundleFile {
  std::string name;
  std::string bytes;
};

// Adds the manifest.
Result<> write_bundle(const fs::path& path, const std::deque<BundleFile>& files,
                      const std::vector<Gap>& left_out, const std::vector<std::string>& values,
                      Readers readers);

bool is_tar(std::string_view start);

// The report in it. A file that differs from the manifest is listed as missing evidence. The error does not
// name the archive.
Result<Report> read_bundle(InputStream& stream);

// A bundle that someone has unpacked.
bool is_bundle_folder(const fs::path& folder);

}  // namespace gpudiag
