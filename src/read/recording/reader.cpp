#include "read/recording/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <span>

#include "base/bytes.h"
#include "base/enum_names.h"
#include "base/words.h"
#include "contract/matrix_product.h"
#include "contract/recording_format.h"
#include "read/recording/collective_records.h"
#include "read/recording/memory_records.h"
#include "read/recording/recording_file.h"

namespace gpudiag {
namespace {

std::optional<int> error_of(const format::Event& event) {
  return event.result != 0 ? std::optional(event.result) : std::nullopt;
}

ReturnAddresses stack_at(const RecordingFile& file, std::uint64_t reference) {
  constexpr std::size_t kDeepest = 256;
  ReturnAddresses frames;
  while (frames.size() < kDeepest) {
    const std::string_view link = file.text(static_cast<format::TextRef>(reference));
    if (link.size() != sizeof(format::StackLink)) break;
    frames.push_back(load<format::StackLink>(link).frame);
    reference = load<format::StackLink>(link).caller;
  }
  return frames;
}

Launch to_launch(const RecordingFile& file, const format::Event& event) {
  Launch launch{.number = event.launch,
                .previous = event.previous,
                .context = event.context,
                .stream = event.stream,
                .kernel = std::string(file.text(event.kernel)),
                .graph = event.kind == format::EventKind::kGraphLaunch,
                .prints = (event.flags & format::kPrints) != 0,
                .breadcrumb = (event.flags & format::kBreadcrumbQueued) != 0,
                .untracked = (event.flags & format::kUntracked) != 0,
                .finished = (event.flags & format::kBlocked) != 0,
                .no_python_frame = (event.flags & format::kNoPythonFrame) != 0,
                .grid = event.grid,
                .block = event.block,
                .shared_bytes = event.shared_bytes,
                .least_grid_id = event.least_grid_id,
                .error = error_of(event),
                .time_unix_ns = event.time_unix_ns,
                .site = site_of(event.frames)};
  const format::Origin origin = format::origin_of(event);
  launch.python_stack = stack_at(file, origin.python_stack);
  launch.forward_stack = stack_at(file, origin.forward_stack);
  launch.backward_node = file.text(origin.backward_node);
  launch.repetition = origin.repetition;
  const std::string_view sizes = file.text(event.argument_sizes);
  std::span<const std::uint8_t> rest = event.arguments;
  for (std::size_t i = 0; i < sizes.size() / sizeof(std::uint16_t); ++i) {
    const auto size = load_at<std::uint16_t>(sizes, i);
    if (size == 0 || size > rest.size()) return launch;
    launch.arguments.emplace_back(rest.begin(), rest.begin() + size);
    rest = rest.subspan(size);
  }
  if (event.argument_sizes == 0 || !file.is_whole(format::kText)) return launch;
  launch.arguments_complete = (event.flags & format::kArgumentsComplete) != 0;
  if ((event.flags & format::kHasDigest) != 0) launch.digest = event.digest;
  return launch;
}

Call to_call(const RecordingFile& file, const format::Event& event) {
  Call call{.name = std::string(file.text(event.call)),
            .launches_before = event.launch,
            .context = event.context,
            .allocates = event.kind == format::EventKind::kAllocation,
            .error = error_of(event),
            .time_unix_ns = event.time_unix_ns,
            .site = site_of(event.frames)};
  if (event.kind == format::EventKind::kCopy) {
    call.source = Address{event.source};
    call.destination = Address{event.destination};
  }
  if (call.source || call.allocates) call.bytes = event.bytes;
  return call;
}

Product to_product(const RecordingFile& file, const format::Event& event) {
  Product product{.routine = std::string(file.text(event.call)),
                  .time_unix_ns = event.time_unix_ns,
                  .site = site_of(event.frames)};
  format::Matrices matrices{};
  std::memcpy(matrices.data(), event.arguments.data(), sizeof matrices);
  std::ranges::transform(matrices, product.matrices.begin(), [](const format::Matrix& matrix) {
    return Matrix{.address = {matrix.address},
                  .room_bytes = matrix.room_bytes != 0 ? std::optional(matrix.room_bytes) : std::nullopt,
                  .stride = matrix.stride,
                  .count = matrix.count,
                  .rows = matrix.rows,
                  .columns = matrix.columns,
                  .leading = matrix.leading,
                  .element_bytes = matrix.element_bytes};
  });
  return product;
}

bool is_launch(const format::Event& event) {
  return event.kind == format::EventKind::kLaunch || event.kind == format::EventKind::kGraphLaunch;
}

// Oldest first. `complete` is set to whether they are all that were ever written.
std::vector<format::Event> events_in(const RecordingFile& file, format::SectionIndex index, bool& complete) {
  std::vector<format::Event> events = file.entries<format::Event>(index);
  std::erase_if(events, [](const format::Event& event) { return event.sequence == 0; });
  std::ranges::sort(events, {}, &format::Event::sequence);
  complete = events.size() == file.header.sections[index].count;
  return events;
}

// Needs the streams.
void mark_finished(const std::vector<format::Event>& events, Recording& recording) {
  constexpr std::uint64_t kAllStreams = UINT64_MAX;
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint64_t> reached;
  for (const StreamProgress& stream : recording.streams)
    reached[{stream.context, stream.stream}] = stream.completed;
  for (const format::Event& event : events) {
    const bool whole = event.kind == format::EventKind::kContextWait;
    if (!whole && event.kind != format::EventKind::kStreamWait) continue;
    std::uint64_t& launch = reached[{event.context, whole ? kAllStreams : event.stream}];
    launch = std::max(launch, event.previous);
  }
  for (Launch& launch : recording.launches) {
    const auto own = reached.find({launch.context, launch.stream});
    const auto all = reached.find({launch.context, kAllStreams});
    if (recording.breadcrumbs) {
      // A stream gives up its place in the table only when it is idle.
      launch.finished |= !launch.untracked &&
                         (own == reached.end() ? recording.progress_complete : launch.number <= own->second);
    } else {
      launch.finished |= (own != reached.end() && launch.number <= own->second) ||
                         (all != reached.end() && launch.number <= all->second);
    }
  }
  if (recording.breadcrumbs || recording.events_complete) return;
  // Without breadcrumbs, an overwritten launch is known to have finished only from a wait for its whole
  // context.
  recording.progress_complete =
      !recording.launches.empty() && std::ranges::all_of(recording.gpus, [&](const auto& gpu) {
        return reached[{gpu.first, kAllStreams}] + 1 >= recording.launches[0].number;
      });
}

// A test's name or a cell's text, as it stood at each launch.
void read_setting(const std::vector<format::Event>& events, format::EventKind kind, format::EventFlag flag,
                  std::string Launch::* member, Recording& recording) {
  constexpr std::size_t kLongestSetting = 4096;
  std::map<std::uint64_t, std::string> from_launch;
  for (const format::Event& piece : events) {
    if (piece.kind != kind || piece.previous >= kLongestSetting) continue;
    if (std::string& text = from_launch[piece.launch]; text.size() == piece.previous)
      text.append(piece.arguments.begin(),
                  piece.arguments.begin() + std::min(piece.bytes, piece.arguments.size()));
  }
  auto launch = recording.launches.begin();
  for (const format::Event& event : events) {
    if (!is_launch(event)) continue;
    const auto next = from_launch.upper_bound(event.launch);
    if ((event.flags & flag) != 0 && next != from_launch.begin()) (*launch).*member = std::prev(next)->second;
    ++launch;
  }
}

void read_events(const RecordingFile& file, Recording& recording) {
  const std::vector<format::Event> events = events_in(file, format::kEvents, recording.events_complete);
  for (const format::Event& event : events) {
    const bool is_of_last_launch =
        !recording.launches.empty() && recording.launches.back().number == event.launch;
    if (event.kind == format::EventKind::kProduct && is_of_last_launch)
      recording.launches.back().product = to_product(file, event);
    if (event.kind >= format::EventKind::kStreamWait) continue;
    if (is_launch(event)) recording.launches.push_back(to_launch(file, event));
    if (!is_launch(event) || event.result != 0) recording.calls.push_back(to_call(file, event));
    if (format::is_sticky(event.result) && !recording.fault) recording.fault = recording.calls.back();
  }
  mark_finished(events, recording);
  read_setting(events, format::EventKind::kTest, format::kInTest, &Launch::test, recording);
  read_setting(events, format::EventKind::kCell, format::kInCell, &Launch::cell, recording);

  for (const format::Event& node : events_in(file, format::kGraphNodes, recording.graph_nodes_complete))
    recording.graph_nodes.push_back(to_launch(file, node));
  bool all_refusals = false;
  for (const format::Event& event : events_in(file, format::kRefusals, all_refusals)) {
    if (event.kind == format::EventKind::kProduct) {
      recording.overrunning_products.push_back(to_product(file, event));
      continue;
    }
    recording.refusals.push_back(
        {to_call(file, event), is_launch(event) ? std::optional(to_launch(file, event)) : std::nullopt,
         (event.flags & format::kRetried) != 0, (event.flags & format::kInLibrary) != 0,
         (event.flags & format::kCarriedOn) != 0});
    if ((event.flags & format::kOfCublas) != 0) recording.refusals.back().cublas_parameter = event.bytes;
  }
  std::ranges::sort(recording.refusals, {}, [](const Refusal& refusal) { return refusal.call.time_unix_ns; });
}

void read_python_frames(const RecordingFile& file, Recording& recording) {
  std::set<std::uint64_t> numbers;
  for (const ReturnAddresses& site : all_sites(recording)) numbers.insert(site.begin(), site.end());
  for (const std::uint64_t number : numbers) {
    const auto frame = std::bit_cast<format::PythonFrame>(number);
    if (frame.is_python == 0 || file.text(frame.file).empty()) continue;
    recording.python_frames[number] = {
        {.file = std::string(file.text(frame.file)),
         .line = frame.line != 0 ? std::optional<std::uint32_t>(frame.line) : std::nullopt,
         .function = std::string(file.text(frame.function))}};
  }
}

void read_streams(const RecordingFile& file, Recording& recording) {
  for (const format::Stream& stream : file.entries<format::Stream>(format::kStreams)) {
    if (stream.in_use == 0) continue;
    // A breadcrumb is the low half of a number that is at most `submitted`.
    const std::uint32_t behind = static_cast<std::uint32_t>(stream.submitted) - stream.breadcrumb;
    recording.streams.push_back({stream.context, stream.stream, stream.submitted,
                                 stream.submitted - std::min<std::uint64_t>(behind, stream.submitted)});
  }
  recording.progress_complete = file.is_whole(format::kStreams);
}

void read_troubles(const RecordingFile& file, Recording& recording) {
  const auto has = [&](format::Trouble trouble) { return (file.header.troubles & trouble) != 0; };
  std::vector<std::string>& problems = recording.problems;
  for (std::size_t i = 0; i < format::kSectionCount; ++i) {
    if (file.is_whole(i)) continue;
    problems.push_back(
        fmt::format("the recording is cut off after {}", words::counted(file.bytes.size(), "byte")));
    break;
  }
  if (has(format::kTapRefused)) {
    problems.push_back(fmt::format("CUPTI refused the recorder with error {}; is another profiler attached?",
                                   file.header.trouble_detail));
  }
  if (has(format::kNoCupti)) {
    problems.push_back(
        fmt::format("gpudiag's folder has no CUPTI that loads with a driver for CUDA {}.{}; use `--mode "
                    "dump`, or install "
                    "gpudiag again",
                    file.header.trouble_detail / 1000, file.header.trouble_detail % 1000 / 10));
  }
  recording.has_arguments = !has(format::kNoParameterLayouts);
  if (has(format::kBreadcrumbsRefused)) {
    problems.push_back(fmt::format("the driver would not map the recording for breadcrumbs (error {})",
                                   file.header.trouble_detail));
  }
  if (has(format::kStopped)) problems.emplace_back("the recorder stopped early, after an error of its own");
  if (has(format::kUnknownPython))
    problems.emplace_back(
        "this gpudiag reads the frames of CPython 3.10 to 3.15 with a GIL, and this Python is another");
  if (has(format::kTextFull)) problems.emplace_back("the recording had no room for some kernels' names");
  if (has(format::kTensorsOverflowed))
    problems.emplace_back("the program had more live tensors than the recording holds");
  if (has(format::kAllocationsOverflowed)) {
    problems.emplace_back("the program had more live allocations than the recording holds");
    recording.allocations_complete = false;
  }
  // An untracked launch is known only from its event.
  if (has(format::kStreamsOverflowed) && !recording.events_complete) recording.progress_complete = false;
  if (has(format::kTapRefused) || has(format::kNoCupti) || has(format::kStopped)) {
    recording.allocations_complete = recording.progress_complete = recording.events_complete = false;
  }
}

// The process may be alive, and have written an event anew while it was being copied.
void drop_torn_events(std::string_view live, const format::Section& section, std::string& copy) {
  std::atomic_thread_fence(std::memory_order_acquire);
  for (std::size_t at = 0; at < live.size(); at += section.entry_bytes) {
    const std::string_view sequence = live.substr(at, sizeof(format::Event::sequence));
    if (copy.compare(section.offset + at, sequence.size(), sequence) != 0)
      copy.replace(section.offset + at, sequence.size(), sequence.size(), '\0');
  }
}

}  // namespace

Result<Recording> read_recording(std::string_view bytes) {
  const Result<RecordingFile> file = RecordingFile::open(bytes);
  if (!file) return file.error();
  const format::Header& header = file->header;

  Recording recording{.pid = header.pid,
                      .breadcrumbs = (header.state & format::kLeavesBreadcrumbs) != 0,
                      .launch_count = header.launches};
  recording.python_version = file->text(header.python_version);
  if (header.rank >= 0) recording.rank = header.rank;
  if (header.ranks > 0) recording.ranks = header.ranks;
  for (const format::Context& context : file->entries<format::Context>(format::kContexts))
    recording.gpus[context.id] = words::gpu_uuid(context.gpu_uuid);
  recording.errors_after_fault = header.errors_after_fault;
  if (header.printf_fifo_bytes != 0) recording.printf_fifo_bytes = header.printf_fifo_bytes;
  if (header.printf_fifo_default_bytes != 0)
    recording.printf_fifo_default_bytes = header.printf_fifo_default_bytes;
  for (const format::Module& module : file->entries<format::Module>(format::kModules)) {
    constexpr std::size_t kMostModules = 4096;
    if (recording.modules.size() == kMostModules) break;
    const std::string_view id = file->text(module.build_id);
    recording.modules.push_back({std::string(file->text(module.path)), Bytes(id.begin(), id.end()),
                                 module.load_bias, module.begin, module.end});
  }
  read_streams(*file, recording);
  read_events(*file, recording);
  read_memory(*file, recording);
  read_collectives(*file, recording);
  read_python_frames(*file, recording);
  read_troubles(*file, recording);
  return recording;
}

std::set<ReturnAddresses> all_sites(const Recording& recording) {
  std::set<ReturnAddresses> all;
  const auto add = [&](const ReturnAddresses& site) { all.insert(site); };
  for (const std::vector<Launch>* launches : {&recording.launches, &recording.graph_nodes}) {
    for (const Launch& launch : *launches) {
      add(launch.site);
      if (!launch.python_stack.empty()) add(launch.python_stack);
      if (!launch.forward_stack.empty()) add(launch.forward_stack);
    }
  }
  for (const Call& call : recording.calls) add(call.site);
  for (const Refusal& refusal : recording.refusals) add(refusal.call.site);
  for (const Product& product : recording.overrunning_products) add(product.site);
  for (const Allocation& allocation : recording.allocations) {
    add(allocation.site);
    add(allocation.free_site);
  }
  for (const Allocation& tensor : recording.tensors) add(tensor.site);
  for (const ReturnAddresses& site : recording.collective_sites) add(site);
  for (const UsageSample& sample : recording.usage) {
    for (const Holding& holding : sample.largest) add(holding.site);
  }
  if (recording.shortage) {
    add(recording.shortage->call.site);
    for (const Holding& holding : recording.shortage->largest) add(holding.site);
  }
  return all;
}

Pulse read_pulse(std::string_view bytes) {
  const Result<RecordingFile> file = RecordingFile::open(bytes);
  if (!file) return {};
  Pulse pulse{.faulted = (file->header.state & format::kFaulted) != 0};
  for (const format::Stream& stream : file->entries<format::Stream>(format::kStreams)) {
    if (stream.in_use == 0) continue;
    pulse.busy |= static_cast<std::int32_t>(stream.queued - stream.breadcrumb) > 0;
    pulse.progress += stream.breadcrumb;
  }
  const auto& sections = file->header.sections;
  pulse.activity = pulse.progress + sections[format::kEvents].count + sections[format::kCollectives].count;
  pulse.has_peers = file->header.ranks > 1 || sections[format::kCommunicators].count != 0;
  pulse.is_blind = (file->header.troubles & (format::kStopped | format::kTapRefused | format::kNoCupti)) != 0;
  if (pulse.is_blind) pulse.busy = false;
  return pulse;
}

std::string without_cells(std::string bytes) {
  const Result<RecordingFile> file = RecordingFile::open(bytes);
  if (!file) return bytes;
  const format::Section& section = file->header.sections[format::kEvents];
  const std::string_view events = file->section(format::kEvents);
  for (std::size_t at = 0; at < events.size(); at += section.entry_bytes) {
    if (load<format::Event>(events.substr(at)).kind != format::EventKind::kCell) continue;
    std::fill_n(&bytes[section.offset + at], std::min(sizeof(format::Event), events.size() - at), '\0');
  }
  return bytes;
}

Result<std::string> compact_recording(std::string_view bytes) {
  const Result<RecordingFile> file = RecordingFile::open(bytes);
  if (!file) return file.error();
  if (file->header.version < format::kVersion) return std::string(bytes);
  format::Header header = file->header;
  std::string compact(sizeof header, '\0');
  for (std::size_t i = 0; i < format::kSectionCount; ++i) {
    if (!file->is_whole(i)) return std::string(bytes);  // Packing would hide where it was cut.
    header.sections[i].offset = compact.size();
    compact += file->section(i);
    if (i == format::kEvents || i == format::kGraphNodes || i == format::kRefusals ||
        i == format::kCollectives)
      drop_torn_events(file->section(i), header.sections[i], compact);
  }
  std::memcpy(compact.data(), &header, sizeof header);
  return compact;
}

}  // namespace gpudiag
