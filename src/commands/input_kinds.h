// Tells each kind of input from the others, and what might be evidence from plain data.
#pragma once

#include "base/files.h"

namespace gpudiag {

enum class FileKind { log, dump, recording, json, archive, flight_record, ras_json };
enum class FolderKind { plain, capture, relaunch, run, check, process, job, bundle };

// By how it starts. Whatever is nothing else is taken for a log.
FileKind kind_of_file(std::string_view start, const fs::path& path);
FolderKind kind_of_folder(const fs::path& folder);

// Whether `entry` is one of those that make up a folder of this kind. People put their logs in beside them.
bool is_part_of(FolderKind kind, const fs::path& entry);

// A page that gpudiag made of a report, which may since have been overtaken. A log may begin with one.
bool is_own_page(std::string_view start, const fs::path& path);

bool is_named_like_a_dump(const fs::path& path);
bool is_named_like_evidence(const fs::path& path);

// For a file that could not be read as any input. False for a checkpoint, an image or a program.
bool might_be_evidence(const fs::path& path);
bool might_be_evidence(const fs::path& path, std::string_view start);

// A tar archive that `gpudiag bundle` made.
bool is_bundle_archive(std::string_view start);

// JSON of another program's that holds its output, such as a notebook or a cloud console's export.
bool is_json_of_a_log(std::string_view json);

}  // namespace gpudiag
