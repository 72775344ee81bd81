#include "read/stored/process_folder.h"

#include "base/build_info.h"
#include "read/dump/dump_file.h"
#include "read/recording/reader.h"
#include "read/result_check/check_file.h"
#include "read/stored/evidence_json.h"
#include "read/symbols/host_symbols.h"
#include "read/symbols/kernel_source.h"
#include "read/symbols/software.h"
#include "read/symbols/source_text.h"

namespace gpudiag {

struct CallSite {
  Address address;
  std::optional<Address> tail_call_to;  // With it, the frames stand between this address and the one above.
  Stack frames;
};

// A line that the dump names by `path`, as it was found when the process ended.
struct DeviceLine {
  std::string path;
  SourceFrame frame;
};

struct ProcessFile {
  std::optional<Outcome> outcome;
  Witnessed witnessed;
  std::vector<Gap> gaps;
  std::vector<ValueCheck> value_checks;
  std::vector<LineCheck> line_checks;
  std::vector<CallSite> call_sites;
  std::vector<DeviceLine> device_lines;
  std::vector<KernelSource> kernel_sources;
  std::vector<Software> software;
};

void fields(auto& field, Is<WrongValue> auto& wrong) {
  field("index", wrong.index);
  field("expected", wrong.expected);
  field("actual", wrong.actual);
}

void fields(auto& field, Is<Shift> auto& shift) {
  field("elements", shift.elements);
  field("explained", shift.explained);
  field("beyond_buffer", shift.beyond_buffer);
}

void fields(auto& field, Is<ValueCheck> auto& check) {
  field("name", check.name);
  field("address", check.address);
  field("extents", check.extents);
  field("element_bytes", check.element_bytes);
  field("count", check.count);
  field("wrong", check.wrong);
  field("max_error", check.max_error);
  field("first_wrong", check.first_wrong);
  field("shift", check.shift);
  field("constant", check.constant);
}

void fields(auto& field, Is<LineCheck> auto& check) {
  field("name", check.name);
  field("expected", check.expected);
  field("arrived", check.arrived);
  field("repeated", check.repeated);
}

void fields(auto& field, Is<AddressRange> auto& range) {
  field("first", range.first);
  field("last", range.last);
}

constexpr auto names(IndexSurvey::Basis /*tag*/) { return name_list("load", "known-kernel", "sizes"); }

void fields(auto& field, Is<IndexSurvey> auto& survey) {
  field("basis", survey.basis);
  field("argument", survey.argument);
  field("address", survey.address);
  field("element_bytes", survey.element_bytes);
  field("is_unsigned", survey.is_unsigned);
  field("count", survey.count);
  field("lowest", survey.lowest);
  field("bound", survey.bound);
  field("ignored", survey.ignored);
  field("holder", survey.holder);
  field("unit", survey.unit);
  field("out_of_range", survey.out_of_range);
  field("suspects_out_of_range", survey.suspects_out_of_range);
  field("element", survey.element);
  field("value", survey.value);
}

void fields(auto& field, Is<Witnessed> auto& witnessed) {
  field("host", witnessed.host);
  field("pid", witnessed.pid);
  field("dumps_on", witnessed.dumps_on);
  field("start_error", witnessed.start_error);
  field("start_error_at", witnessed.start_error_at);
  field("full_flush_lines", witnessed.full_flush_lines);
  field("dumped_at", witnessed.dumped_at);
  field("ended_at", witnessed.ended_at);
  field("stalled_seconds", witnessed.stalled_seconds);
  field("host_memory", witnessed.host_memory);
  field("survived_error", witnessed.survived_error);
  field("abort_reason", witnessed.abort_reason);
  field("profiled", witnessed.profiled);
  field("assert_line", witnessed.assert_line);
  field("libraries", witnessed.libraries);
  field("stacks", witnessed.stacks);
  field("other_plugin", witnessed.other_plugin);
  field("no_values", witnessed.no_values);
  field("indices", witnessed.indices);
  field("unread_because", witnessed.unread_because);
}

void fields(auto& field, Is<KernelSource> auto& source) {
  field("kernel", source.kernel);
  field("names", source.names);
  field("types", source.types);
  field("fused", source.fused);
  field("triton_types", source.triton_types);
}

void fields(auto& field, Is<CallSite> auto& site) {
  field("address", site.address);
  field("tail_call_to", site.tail_call_to);
  field("frames", site.frames);
}

void fields(auto& field, Is<DeviceLine> auto& line) {
  field("path", line.path);
  field("frame", line.frame);
}

void fields(auto& field, Is<ProcessFile> auto& process) {
  field("outcome", process.outcome);
  field("witnessed", process.witnessed);
  field("gaps", process.gaps);
  field("value_checks", process.value_checks);
  field("line_checks", process.line_checks);
  field("call_sites", process.call_sites);
  field("device_lines", process.device_lines);
  field("kernel_sources", process.kernel_sources);
  field("software", process.software);
}

namespace {

constexpr std::size_t kFewLines = 3;
constexpr std::size_t kTailBytes = 1024;

Result<Recording> read_recording_file(const fs::path& path) {
  const Result<MappedFile> file = MappedFile::open(path);
  if (!file) return file.error();
  Result<Recording> recording = read_recording(file->bytes());
  if (!recording) return Error{fmt::format("cannot read `{}`: {}", path.string(), recording.error().message)};
  return recording;
}

void add_recording(ProcessEvidence& evidence, Recording recording, const fs::path& path) {
  for (const std::string& problem : recording.problems)
    evidence.gaps.push_back({"part of the recording", problem});
  evidence.recording = std::move(recording);
  evidence.used.push_back(path.filename());
}

void add_dump(ProcessEvidence& evidence, Dump dump, const fs::path& path) {
  for (const std::string& problem : dump.problems) evidence.gaps.push_back({"part of the dump", problem});
  evidence.dump = std::move(dump);
  evidence.used.push_back(path.filename());
}

std::optional<fs::path> dump_in(const fs::path& folder) {
  for (const fs::path& path : files_in(folder)) {
    if (path.filename().string().starts_with(process_file::kDump)) return path;
  }
  return std::nullopt;
}

std::vector<DeviceLine> find_device_lines(const Dump& dump) {
  std::vector<DeviceLine> lines;
  for (const Stop& stop : dump.stops) {
    Stack found = stop.source;
    add_source_text(found, {{std::string(build::kSourceFolder), ""}});
    for (std::size_t i = 0; i < found.size(); ++i) lines.push_back({stop.source[i].file, found[i]});
  }
  return lines;
}

void apply_device_lines(const std::vector<DeviceLine>& lines, Dump& dump) {
  for (Stop& stop : dump.stops) {
    for (SourceFrame& frame : stop.source) {
      const auto line = std::ranges::find_if(
          lines, [&](const DeviceLine& l) { return l.path == frame.file && l.frame.line == frame.line; });
      if (line != lines.end()) frame = {line->frame.file, frame.line, frame.function, line->frame.text};
    }
  }
}

void measure_checks(const fs::path& folder, ProcessFile& process) {
  const Result<MappedFile> output = MappedFile::open(folder / process_file::kOutput);
  for (const fs::path& path : files_in(folder)) {
    if (path.extension() == ".part")
      process.gaps.push_back({"a result check", "it was not written to its end"});
    if (path.extension() != ".check") continue;
    const Result<MappedFile> file = MappedFile::open(path);
    const Result<MeasuredCheck> check =
        file ? measure_check(file->bytes(), output ? output->bytes() : "") : file.error();
    if (!check) {
      process.gaps.push_back({"result check " + path.filename().string(), check.error().message});
      continue;
    }
    if (const auto& lines = check->lines; lines && output) process.line_checks.push_back(*lines);
    if (check->lines && !output)
      process.gaps.push_back(
          {"the check of `" + check->lines->name + "`", "the program's output was not captured"});
    if (const auto& values = check->values) {
      process.value_checks.push_back(*values);
      std::error_code ignored;
      if (values->wrong == 0) fs::remove(path, ignored);  // Two equal arrays tell nobody anything.
    }
  }
}

// The last few lines of a file, and whether they are all of it.
std::pair<std::vector<std::string>, bool> tail_of(const fs::path& path) {
  const Result<MappedFile> file = MappedFile::open(path);
  if (!file) return {};
  const std::string_view all = file->bytes();
  std::vector<std::string> lines;
  for (std::string_view rest = all.substr(all.size() - std::min(all.size(), kTailBytes)); !rest.empty();) {
    if (const std::string_view line = take_line(rest); !line.empty()) lines.emplace_back(line);
  }
  const bool whole = all.size() <= kTailBytes && lines.size() <= kFewLines;
  if (lines.size() > kFewLines) lines.erase(lines.begin(), lines.end() - kFewLines);
  return {lines, whole};
}

}  // namespace

Result<> seal_process_folder(const fs::path& folder, const ProcessEvidence& seen) {
  ProcessFile process{.outcome = seen.outcome, .witnessed = seen.witnessed, .gaps = seen.gaps};
  measure_checks(folder, process);
  ProcessEvidence here{.witnessed = seen.witnessed};
  if (Result<Recording> recording = read_recording_file(folder / process_file::kRecording)) {
    here.call_sites = resolve_call_sites(*recording);
    here.recording = std::move(*recording);
  }
  for (const auto& [address, frames] : here.call_sites.lines)
    process.call_sites.push_back({{address}, {}, frames});
  for (const auto& [pair, frames] : here.call_sites.tail_calls)
    process.call_sites.push_back({{pair.second}, Address{pair.first}, frames});
  if (const std::optional<fs::path> path = dump_in(folder)) {
    if (Result<Dump> dump = read_dump_file(*path)) {
      process.device_lines = find_device_lines(*dump);
      here.dump = std::move(*dump);
    }
  }
  process.kernel_sources = find_kernel_sources(here);
  process.software = find_software(here);
  return write_evidence_file(folder / process_file::kProcess, process);
}

ProcessEvidence read_process_folder(const fs::path& folder) {
  ProcessEvidence evidence;
  std::vector<DeviceLine> device_lines;
  if (Result<ProcessFile> process = read_evidence_file<ProcessFile>(folder / process_file::kProcess)) {
    evidence.outcome = process->outcome;
    evidence.witnessed = std::move(process->witnessed);
    device_lines = std::move(process->device_lines);
    evidence.gaps = std::move(process->gaps);
    evidence.kernel_sources = std::move(process->kernel_sources);
    evidence.software = std::move(process->software);
    evidence.value_checks = std::move(process->value_checks);
    evidence.line_checks = std::move(process->line_checks);
    for (auto& [address, inner, frames] : process->call_sites) {
      CallSites& sites = evidence.call_sites;
      (inner ? sites.tail_calls[{inner->value, address.value}] : sites.lines[address.value]) =
          std::move(frames);
    }
    evidence.used.emplace_back(process_file::kProcess);
  } else {
    evidence.gaps.push_back({"how the process ended", process.error().message});
  }

  if (const fs::path path = folder / process_file::kRecording; is_there(path)) {
    if (Result<Recording> recording = read_recording_file(path)) {
      add_recording(evidence, std::move(*recording), path);
    } else {
      evidence.gaps.push_back({"the recording", recording.error().message});
    }
  }

  if (const std::optional<fs::path> path = dump_in(folder)) {
    if (Result<Dump> dump = read_dump_file(*path)) {
      apply_device_lines(device_lines, *dump);
      add_dump(evidence, std::move(*dump), *path);
    } else {
      evidence.gaps.push_back({"the dump", dump.error().message});
    }
  }

  const auto note_lost = [&](const std::string& what) {
    if (std::ranges::count(evidence.gaps, what, &Gap::what) == 0)
      evidence.gaps.push_back({what, "it is no longer in the folder"});
  };
  if (evidence.witnessed.dumped_at && !evidence.dump) note_lost("the dump");
  if (evidence.witnessed.pid && !evidence.witnessed.start_error && !evidence.recording)
    note_lost("the recording");

  if (auto [lines, whole] = tail_of(folder / process_file::kOutput); whole)
    evidence.output = std::move(lines);
  evidence.error_tail = tail_of(folder / process_file::kErrors).first;
  return evidence;
}

ProcessEvidence with_dump(ProcessEvidence seen, const fs::path& dump_file) {
  if (Result<Dump> dump = read_dump_file(dump_file))
    seen.dump = lone_dump(std::move(*dump), {}, {{std::string(build::kSourceFolder), ""}}).dump;
  seen.kernel_sources = find_kernel_sources(seen);
  return seen;
}

ProcessEvidence with_host_lines(ProcessEvidence seen) {
  if (seen.recording) seen.call_sites = resolve_call_sites(*seen.recording);
  seen.kernel_sources = find_kernel_sources(seen);
  seen.software = find_software(seen);
  return seen;
}

ProcessEvidence lone_dump(Dump dump, const fs::path& file, const SourceMap& map) {
  for (Stop& stop : dump.stops) add_source_text(stop.source, map);
  ProcessEvidence evidence;
  add_dump(evidence, std::move(dump), file);
  return evidence;
}

Result<ProcessEvidence> read_lone_recording(const fs::path& file) {
  Result<Recording> recording = read_recording_file(file);
  if (!recording) return recording.error();
  ProcessEvidence evidence{.call_sites = resolve_call_sites(*recording)};
  add_recording(evidence, std::move(*recording), file);
  return evidence;
}

}  // namespace gpudiag
