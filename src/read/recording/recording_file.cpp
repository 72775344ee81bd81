#include "read/recording/recording_file.h"

#include <fmt/format.h>

#include <algorithm>

namespace gpudiag {
namespace {

constexpr std::size_t kMostBytes = std::size_t{16} << 20U;
constexpr std::size_t kLongestText = std::size_t{16} << 10U;  // Every event may repeat it.

constexpr std::array<std::uint32_t, format::kSectionCount> kLeastEntryBytes = {
    sizeof(format::Stream),     1,
    sizeof(format::Event),      sizeof(format::Event),
    sizeof(format::Event),      sizeof(format::Module),
    sizeof(format::Frames),     sizeof(format::Allocation),
    sizeof(format::Context),    sizeof(format::Communicator),
    sizeof(format::Collective), sizeof(format::Tensor),
    sizeof(format::Usage),      sizeof(format::Shortage)};

}  // namespace

Result<RecordingFile> RecordingFile::open(std::string_view bytes) {
  if (!bytes.starts_with(format::kMagic)) {
    return Error{format::kMagic.starts_with(bytes) ? "it is empty, or cut off in its first bytes"
                                                   : "it is not a recording of gpudiag's"};
  }
  auto header = load<format::Header>(bytes);
  if (header.version > format::kVersion) {
    return Error{fmt::format(
        "it is a recording of version {}, and this gpudiag reads up to version {}; use a newer gpudiag",
        header.version, format::kVersion)};
  }
  const bool is_version_1 = header.version < 2;
  if (bytes.size() < (is_version_1 ? format::kHeaderBytesOfVersion1 : sizeof header))
    return Error{"it is cut off inside its header"};
  if (bytes.size() > kMostBytes) return Error{"it is larger than the limit for a recording, 16 MiB"};
  for (std::size_t i = 0; i < format::kSectionCount; ++i) {
    if (is_version_1 && i > format::kContexts) header.sections[i] = {.entry_bytes = kLeastEntryBytes[i]};
    if (header.sections[i].entry_bytes < kLeastEntryBytes[i]) return Error{"its header is damaged"};
  }
  return RecordingFile{bytes, header};
}

std::uint64_t RecordingFile::used_bytes(std::size_t index) const {
  const format::Section& section = header.sections[index];
  return std::min<std::uint64_t>(section.count, section.capacity) * section.entry_bytes;
}

std::string_view RecordingFile::text(format::TextRef reference) const {
  const std::string_view entry = slice(section(format::kText), reference);
  const auto length = load_at<std::uint32_t>(entry, 0);
  const std::string_view found = slice(entry, sizeof length, length);
  return reference != 0 && found.size() == length ? found.substr(0, kLongestText) : std::string_view();
}

ReturnAddresses RecordingFile::site(std::uint32_t number) const {
  const std::uint64_t offset = std::uint64_t{number - 1} * header.sections[format::kSites].entry_bytes;
  const std::string_view entry = slice(section(format::kSites), offset);
  return number != 0 && entry.size() >= sizeof(format::Frames) ? site_of(load<format::Frames>(entry))
                                                               : ReturnAddresses();
}

ReturnAddresses site_of(const format::Frames& frames) {
  return {frames.begin(), std::ranges::find(frames, 0)};
}

}  // namespace gpudiag
