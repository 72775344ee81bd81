#include "recorder/launch_origins.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace gpudiag::recorder {
namespace {

constexpr std::size_t kMostSites = 65536;
constexpr std::size_t kLongestSetting = 8 * sizeof(format::Event::arguments);

}  // namespace

void LaunchOrigins::describe(format::Event& launch) {
  const PythonStack::Whole& whole = python_.whole();
  format::Origin origin{};
  std::uint64_t hash = std::uint64_t{launch.kernel} << 44U;
  if (whole.depth != 0) {
    hash = hash_of(std::span(whole.frames).first(whole.depth), hash);
    if (whole.in_test() || whole.cell != nullptr || has_settings()) follow_settings();
  } else {
    autograd_.describe_backward(origin);
    hash = hash_of(launch.frames, hash + (std::uint64_t{origin.forward_stack} << 22U) + origin.backward_node);
  }
  Site* site = sites_.find(hash);
  if (site == nullptr && sites_.size() < kMostSites) site = &sites_.put(hash, {intern_stack()});
  if (site != nullptr) {
    origin.python_stack = site->stack;
    origin.repetition = ++site->launches;
  }
  if (whole.depth != 0) autograd_.note_forward(origin.python_stack, launch.thread);
  format::set_origin(launch, origin);
  if (!test_.text.empty()) launch.flags |= format::kInTest;
  if (!cell_.text.empty()) launch.flags |= format::kInCell;
}

// Stacks with the same callers share those links.
format::TextRef LaunchOrigins::intern_stack() {
  const PythonStack::Whole& whole = python_.whole();
  format::TextRef stack = 0;
  if (!ring_.has_text_to_spare()) return 0;
  for (std::size_t i = whole.depth; i-- > 0;) {
    const format::StackLink link{whole.frames[i], stack};
    stack = ring_.intern({reinterpret_cast<const char*>(&link), sizeof link});
  }
  return stack;
}

// A thread without Python frames works for whichever test or cell launched last.
void LaunchOrigins::follow_settings() {
  const PythonStack::Whole& whole = python_.whole();
  const char* variable = whole.in_test() ? std::getenv("PYTEST_CURRENT_TEST") : nullptr;
  const std::string_view test = variable != nullptr ? variable : "";
  if (test != test_.source) test_ = {std::string(test), std::string(test)};
  const std::string_view cell = whole.cell != nullptr ? python_.raw_text(whole.cell) : "";
  if (cell != cell_.source)
    cell_ = {std::string(cell), whole.cell == nullptr || cell.empty() ? "" : python_.utf8(whole.cell)};
}

void LaunchOrigins::record_settings(std::uint64_t launch) {
  if (!has_settings()) return;
  record(test_, format::EventKind::kTest, launch);
  record(cell_, format::EventKind::kCell, launch);
}

void LaunchOrigins::record(Setting& setting, format::EventKind kind, std::uint64_t launch) {
  if (setting.text.empty()) return;
  const format::Section& events = ring_.section(format::kEvents);
  // It is written again well before the ring overwrites it.
  if (setting.recorded_at != 0 && events.count - setting.recorded_at < events.capacity / 8) return;
  std::string_view text = setting.text;
  // It is cut between words, since half of a secret would not be known for one.
  if (text.size() > kLongestSetting) text = text.substr(0, text.find_last_of(" \n", kLongestSetting - 1) + 1);
  for (std::size_t offset = 0; offset < text.size();) {
    format::Event piece{.kind = kind, .launch = launch, .previous = offset};
    piece.bytes = text.copy(reinterpret_cast<char*>(piece.arguments.data()), piece.arguments.size(), offset);
    offset += piece.bytes;
    ring_.push(format::kEvents, piece);
  }
  setting.recorded_at = events.count;
}

}  // namespace gpudiag::recorder
