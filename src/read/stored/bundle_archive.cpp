#include "read/stored/bundle_archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <ctime>

#include "base/bytes.h"
#include "base/sha256.h"
#include "model/json/common_fields.h"

namespace gpudiag {

struct ManifestEntry {
  std::string name;
  std::uint64_t bytes = 0;
  std::string sha256;
};

struct BundleManifest {
  int bundle_version = 1;
  std::vector<ManifestEntry> files;
  std::vector<Gap> left_out;
  std::vector<std::string> values;  // Of the program's data, which its reports quote.
};

void fields(auto& field, Is<ManifestEntry> auto& entry) {
  field("name", entry.name);
  field("bytes", entry.bytes);
  field("sha256", entry.sha256);
}

void fields(auto& field, Is<BundleManifest> auto& manifest) {
  field("bundle_version", manifest.bundle_version);
  field("files", manifest.files);
  field("left_out", manifest.left_out);
  field("values", manifest.values);
}

namespace {

using Archive = std::unique_ptr<archive, int (*)(archive*)>;
constexpr std::string_view kFolder = "gpudiag-bundle/";

std::string problem_of(const Archive& handle) {
  const char* text = archive_error_string(handle.get());
  return text != nullptr ? text : "no detail";
}

bool add_file(const Archive& writer, const BundleFile& file, Readers readers) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_pathname(entry.get(), (std::string(kFolder) + file.name).c_str());
  archive_entry_set_size(entry.get(), std::ssize(file.bytes));
  archive_entry_set_mode(entry.get(), AE_IFREG | (readers == Readers::owner_only ? 0600 : 0644));
  archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
  return archive_write_header(writer.get(), entry.get()) >= ARCHIVE_WARN &&
         archive_write_data(writer.get(), file.bytes.data(), file.bytes.size()) == std::ssize(file.bytes);
}

struct Contents {
  std::map<std::string, std::string> sums;
  std::map<std::string, std::string> kept;  // The report and the manifest.
};

Result<> take_file(const Archive& reader, const std::string& name, Contents& contents) {
  const bool keeps = name == kBundleReport || name == kBundleManifest;
  Sha256 sum;
  std::string bytes;
  std::array<char, 65'536> block{};
  for (la_ssize_t count = 0; (count = archive_read_data(reader.get(), block.data(), block.size())) != 0;) {
    if (count < 0) return Error{"it is cut off or damaged (" + problem_of(reader) + ")"};
    sum.add({block.data(), static_cast<std::size_t>(count)});
    if (keeps) bytes.append(block.data(), static_cast<std::size_t>(count));
  }
  contents.sums[name] = sum.text();
  if (keeps) contents.kept[name] = std::move(bytes);
  return {};
}

Result<Contents> contents_of(InputStream& stream) {
  struct Source {
    InputStream& stream;
    bool begun = false;
    std::uint64_t given = 0;
  } source{stream};
  const auto next_block = [](archive* /*reader*/, void* state, const void** bytes) -> la_ssize_t {
    Source& from = *static_cast<Source*>(state);
    if (std::exchange(from.begun, true)) from.stream.advance();
    *bytes = from.stream.block().data();
    from.given += from.stream.block().size();
    return from.given > 2 * kMostBundleBytes ? -1 : std::ssize(from.stream.block());
  };
  const Archive reader(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(reader.get());
  int status = archive_read_open(reader.get(), &source, nullptr, next_block, nullptr);
  Contents contents;
  std::uint64_t bytes = 0;
  archive_entry* entry = nullptr;
  for (std::size_t files = 1;
       status >= ARCHIVE_WARN && (status = archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF &&
       status >= ARCHIVE_WARN;
       ++files) {
    bytes += std::min(static_cast<std::uint64_t>(archive_entry_size(entry)), kMostBundleBytes + 1);
    if (bytes > kMostBundleBytes) return Error{"it unpacks to more than the limit for a bundle, 1 GiB"};
    if (files > kMostBundleFiles) return Error{"it has more than the limit for a bundle, 20,000 files"};
    const std::string name = archive_entry_pathname(entry) != nullptr ? archive_entry_pathname(entry) : "";
    const std::size_t folder = name.find(kFolder);
    if (archive_entry_filetype(entry) != AE_IFREG || folder > 2 || name.size() > 1024) continue;
    if (const Result<> taken = take_file(reader, name.substr(folder + kFolder.size()), contents); !taken)
      return taken.error();
  }
  if (status != ARCHIVE_EOF) return Error{"it is cut off or damaged (" + problem_of(reader) + ")"};
  return contents;
}

}  // namespace

Result<> write_bundle(const fs::path& path, const std::deque<BundleFile>& files,
                      const std::vector<Gap>& left_out, const std::vector<std::string>& values,
                      Readers readers) {
  BundleManifest manifest{.left_out = left_out, .values = values};
  for (const BundleFile& file : files)
    manifest.files.push_back({file.name, file.bytes.size(), sha256(file.bytes)});
  std::string packed;
  const auto append = [](archive* /*writer*/, void* text, const void* bytes, std::size_t count) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), count);
    return static_cast<la_ssize_t>(count);
  };
  const Archive writer(archive_write_new(), archive_write_free);
  archive_write_add_filter_gzip(writer.get());
  archive_write_set_format_pax_restricted(writer.get());
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  const bool written =
      archive_write_open(writer.get(), &packed, nullptr, append, nullptr) == ARCHIVE_OK &&
      add_file(writer, {std::string(kBundleManifest), json_text(mapping::write(manifest))}, readers) &&
      std::ranges::all_of(files, [&](const BundleFile& file) { return add_file(writer, file, readers); }) &&
      archive_write_close(writer.get()) == ARCHIVE_OK;
  return written ? write_file(path, packed, readers)
                 : Error{"cannot make the archive: " + problem_of(writer)};
}

bool is_tar(std::string_view start) {
  constexpr std::size_t kMagicPlace = 257;
  return slice(start, kMagicPlace).starts_with("ustar") &&
         start.substr(0, kMagicPlace).find('\0') != std::string_view::npos;
}

Result<Report> read_bundle(InputStream& stream) {
  Result<Contents> contents = contents_of(stream);
  if (!contents) return contents.error();
  auto& [sums, kept] = *contents;
  if (kept.size() != 2)
    return Error{"it is a tar archive, but no bundle of gpudiag's; unpack it, and give the folder"};
  const Result<Json> json = parse_json(kept.at(std::string(kBundleManifest)));
  const Result<> known =
      json ? check_version(*json, "bundle_version", BundleManifest().bundle_version, "a bundle")
           : json.error();
  const Result<BundleManifest> manifest = known ? from_json<BundleManifest>(*json) : known.error();
  if (!manifest) return manifest.error();
  Result<Report> report = parse_report(kept.at(std::string(kBundleReport)));
  for (const ManifestEntry& entry : manifest->files) {
    if (!report || sums[entry.name] == entry.sha256) continue;
    if (entry.name == kBundleReport)
      return Error{"its report was changed after it was bundled, and does not match its checksum"};
    (report->evidence ? *report->evidence : report->evidence.emplace())
        .missing.push_back({entry.name, sums[entry.name].empty() ? "it is no longer in the bundle"
                                                                 : "it does not match its checksum"});
  }
  return report;
}

bool is_bundle_folder(const fs::path& folder) {
  const Result<MappedFile> manifest = MappedFile::open(folder / kBundleManifest);
  return manifest && manifest->bytes().substr(0, 64).find("bundle_version") != std::string_view::npos;
}

}  // namespace gpudiag
