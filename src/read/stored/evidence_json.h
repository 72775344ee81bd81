// The JSON files of an evidence folder. Each carries the folder's version.
#pragma once

#include "base/files.h"
#include "model/json/common_fields.h"

namespace gpudiag {

inline constexpr int kEvidenceVersion = 1;

template <typename T>
Result<> write_evidence_file(const fs::path& path, const T& value) {
  OrderedJson json = {{"evidence_version", kEvidenceVersion}};
  json.update(mapping::write(value));
  return write_file(path, json_text(json));
}

template <typename T>
Result<T> read_evidence_file(const fs::path& path) {
  const Result<MappedFile> file = MappedFile::open(path);
  if (!file) return file.error();
  const Result<Json> json = parse_json(file->bytes(), kMostOwnJsonBytes);
  if (!json) return unreadable(path, json.error());
  const Result<> known = check_version(*json, "evidence_version", kEvidenceVersion, "an evidence file");
  if (!known) return unreadable(path, known.error());
  Result<T> value = from_json<T>(*json);
  if (!value) return unreadable(path, value.error());
  return value;
}

}  // namespace gpudiag
