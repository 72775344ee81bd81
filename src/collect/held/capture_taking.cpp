#include "collect/held/capture_taking.h"

#include <fmt/format.h>

#include <ranges>

#include "base/build_info.h"
#include "base/bytes.h"
#include "base/words.h"
#include "collect/held/reached_memory.h"
#include "collect/held/variable_saving.h"
#include "collect/preparation.h"
#include "model/capture_folder.h"
#include "model/launch_progress.h"

namespace gpudiag {
namespace {

// A launch as the process remembers it.
struct Booked {
  lending::Launch head;
  std::vector<Bytes> arguments;
  std::string buffer;
  std::string kernel;
};

Booked booked_in(std::string_view message) {
  Booked launch{load<lending::Launch>(message)};
  const std::string_view parameters =
      slice(message, sizeof launch.head, launch.head.parameters * sizeof(lending::Parameter));
  const std::string_view rest = slice(message, sizeof launch.head + parameters.size());
  launch.buffer = slice(rest, 0, launch.head.buffer_bytes);
  launch.kernel = slice(rest, launch.head.buffer_bytes);
  for (std::size_t i = 0; i < parameters.size() / sizeof(lending::Parameter); ++i) {
    const auto [offset, bytes] = load_at<lending::Parameter>(parameters, i);
    const std::string_view value = slice(launch.buffer, offset, bytes);
    launch.arguments.emplace_back(value.begin(), value.end());
  }
  return launch;
}

bool is_the_guilty_one(const Booked& booked, const GuiltyLaunch& guilty) {
  if (booked.head.grid != guilty.grid.grid || booked.head.block != guilty.grid.block) return false;
  if (guilty.has_all_arguments) return booked.arguments == guilty.grid.arguments;
  return guilty.launch != nullptr && has_arguments(*guilty.launch, booked.arguments);
}

Result<Booked> find_booked(HeldProcess& process, const GuiltyLaunch* guilty) {
  const Result<std::vector<std::string>> messages =
      process.ask_for_list({lending::Ask::kLaunches}, guilty != nullptr ? guilty->grid.kernel : "");
  if (!messages) return messages.error();
  for (const std::string& message : *messages | std::views::reverse) {
    if (Booked booked = booked_in(message); guilty == nullptr || is_the_guilty_one(booked, *guilty))
      return booked;
  }
  return Error{"the host did not make that launch, or it is not among the last 4,096"};
}

// A mapping is left out, since it may be only one page of an array.
std::vector<MemorySpan> live_arrays(const Recording& recording, std::uint64_t launch) {
  std::vector<MemorySpan> arrays;
  for (const std::vector<Allocation>* list : {&recording.tensors, &recording.allocations}) {
    for (const Allocation& each : *list) {
      if (is_live(each, launch) && each.bytes != 0 && each.kind != Allocation::Kind::mapped)
        arrays.push_back({each.address, each.bytes});
    }
  }
  return arrays;
}

LaunchCapture describe_booked(const Booked& booked) {
  const lending::Launch& head = booked.head;
  const auto if_set = [](auto value) {
    return value != decltype(value){} ? std::optional(value) : std::nullopt;
  };
  return {.tool_version = std::string(build::kVersion),
          .time = words::utc(words::unix_seconds()),
          .kernel = booked.kernel,
          .grid = head.grid,
          .block = head.block,
          .cluster = if_set(head.cluster),
          .shared_bytes = head.shared_bytes,
          .cooperative = head.is_cooperative != 0,
          .stack_bytes = if_set(head.stack_bytes),
          .heap_bytes = if_set(head.heap_bytes),
          .argument_bytes = booked.buffer.size()};
}

}  // namespace

Result<LaunchCapture> take_capture(HeldProcess& process, const std::optional<Recording>& recording,
                                   const GuiltyLaunch* guilty, const fs::path& folder,
                                   std::uint64_t limit_bytes) {
  const Result<Booked> booked = find_booked(process, guilty);
  if (!booked) return booked.error();
  if (needs_other_ranks(booked->kernel))
    return Error{"a collective's kernel cannot be launched without the other ranks"};
  const Result<std::string> image = process.ask({lending::Ask::kImage, booked->head.image});
  if (!image) return image.error();
  if (image->empty()) return Error{"the kernel's code was loaded in a way that gpudiag does not see"};

  if (is_capture_folder(folder))
    return Error{"another process has saved its launch there; with `%r` in the name, each rank has a folder"};
  if (const Result<> made = prepare_new_folder(folder, "the capture's folder"); !made) return made.error();
  Result<PackedFile> code = PackedFile::create(folder / capture_file::kCode);
  Result<PackedFile> data = code ? PackedFile::create(folder / capture_file::kData) : code.error();
  if (!data) return data.error();
  LaunchCapture capture = describe_booked(*booked);
  capture.is_from_the_fault = process.is_at_a_fault();
  const bool is_recorded = guilty != nullptr && guilty->launch != nullptr;
  const std::vector<MemorySpan> arrays =
      recording ? live_arrays(*recording, is_recorded ? guilty->launch->number : recording->launch_count + 1)
                : std::vector<MemorySpan>();
  ReachedMemory memory(process, arrays, limit_bytes);
  memory.follow_pointers_in(booked->buffer);
  data->add(booked->buffer);
  if (const Result<> saved = save_variables(process, booked->head.image, *image, memory, *data, capture);
      !saved)
    return saved.error();
  memory.save(*data, capture);
  code->add(*image);

  const Result<std::string> code_sum = code->finish();
  const Result<std::string> data_sum = code_sum ? data->finish() : code_sum;
  if (!data_sum) return data_sum.error();
  capture.code_sha256 = *code_sum;
  capture.data_sha256 = *data_sum;
  return capture;
}

}  // namespace gpudiag
