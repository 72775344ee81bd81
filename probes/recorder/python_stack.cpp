#include "recorder/python_stack.h"

#include <dlfcn.h>

#include <bit>
#include <cstring>
#include <filesystem>
#include <string>

#include "contract/python_library.h"

namespace gpudiag::recorder {

namespace {

using python::kBytesData;
using python::kLength;
using python::Layout;

constexpr std::size_t kType = 8;  // Of any object.
constexpr std::size_t kCellContent = 16;
constexpr std::size_t kLibraryFrames = 3;
constexpr std::size_t kOwnPythonFrames = 2;
constexpr std::size_t kMostLibraryDepth = 240;  // From there on only the user's own frames are kept.
constexpr std::size_t kMostFramesWalked = 4096;

template <typename T = const char*>
T member(const char* object, std::size_t offset) {
  T value;
  std::memcpy(static_cast<void*>(&value), object + offset, sizeof value);
  return value;
}

// The characters of a str, each `width` bytes wide.
std::string_view characters(const Layout& layout, const char* text, std::size_t& width) {
  const python::TextForm form = python::text_form(layout, member<std::uint8_t>(text, python::kTextState));
  width = form.width;
  return {text + form.offset, member<std::size_t>(text, kLength) * width};
}

// Quicker than `std::hash`, and a change within one word always shows.
std::uint64_t fold_in_text(std::uint64_t digest, std::string_view text) {
  digest = fold_into_hash(digest, text.size());
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    digest = std::rotl(digest, 13) + word;
  }
  for (const char byte : text) digest = std::rotl(digest, 13) + static_cast<std::uint8_t>(byte);
  return digest;
}

unsigned traits_of(std::string_view path, std::string_view function, bool is_outermost) {
  using enum PythonStack::Trait;
  unsigned traits = 0;
  if (is_python_library(path)) traits |= kOfLibrary;
  // The code of a module's body is freed once it has run.
  const bool lasts = function == "<module>" ? is_outermost : is_installed_python(path);
  if (lasts && !path.starts_with('<')) traits |= kLasting;
  if (path.ends_with("/_pytest/runner.py")) traits |= kRunsTests;
  if (function == "run_cell_async" && path.ends_with("/IPython/core/interactiveshell.py"))
    traits |= kRunsCell;
  if (path.find("/torch/nn/") != path.npos || path.find("/torch/optim/") != path.npos) traits |= kOfLayer;
  return traits;
}

// From 3.14 the low bits of a frame's references are tags.
const char* untagged(const char* object) { return object - (reinterpret_cast<std::uintptr_t>(object) & 3U); }

template <typename Function>
void find(Function& function, const char* name) {
  function = reinterpret_cast<Function>(dlsym(RTLD_DEFAULT, name));
}

}  // namespace

PythonStack::PythonStack(Ring& ring) : ring_(ring) {
  const char* (*get_version)() = nullptr;
  find(get_version, "Py_GetVersion");
  find(thread_state_, "PyGILState_GetThisThreadState");
  find(line_at_, "PyCode_Addr2Line");
  find(is_initialized_, "Py_IsInitialized");
  find(text_type_, "PyUnicode_Type");
  find(cell_type_, "PyCell_Type");
  dlerror();  // Or the program would find our failure there.
  if (get_version == nullptr) return;
  const std::string_view version = get_version();
  ring_.header().python_version = ring_.intern(version.substr(0, version.find(' ')));
  const Layout* layout = python::layout_of(version);
  if (layout == nullptr || version.find("free-threading") != version.npos || thread_state_ == nullptr ||
      line_at_ == nullptr || is_initialized_ == nullptr) {
    ring_.note(format::kUnknownPython);
    return;
  }
  layout_ = layout;
}

[[gnu::hot, gnu::flatten]] bool PythonStack::walk(format::Frames& frames, bool to_the_end) {
  whole_.depth = 0;
  whole_.traits = 0;
  whole_.cell = nullptr;
  // While Python shuts down, it frees the states of threads that may still be running.
  const char* state = layout_ != nullptr && is_initialized_() != 0 ? thread_state_() : nullptr;
  if (state == nullptr) return false;
  const Layout& layout = *layout_;
  const char* frame = member(state, layout.state_frame);
  if (layout.through_cframe && frame != nullptr) frame = member(frame, layout.cframe_frame);

  std::size_t depth = 0;
  std::size_t count = 0;
  std::size_t own = 0;
  for (std::size_t walked = 0; frame != nullptr && depth < whole_.frames.size() && walked < kMostFramesWalked;
       frame = member(frame, layout.frame_caller), ++walked) {
    if (layout.frame_owner != 0 && member<std::uint8_t>(frame, layout.frame_owner) >= python::kOwnedByC)
      continue;
    const CodeLine& place = place_of(frame);
    const bool is_own = (place.traits & kOfLibrary) == 0;
    if (is_own || depth < kMostLibraryDepth) whole_.frames[depth++] = place.frame;
    whole_.traits |= place.traits;
    if ((place.traits & kRunsCell) != 0 && whole_.cell == nullptr) whole_.cell = second_argument(frame);
    if (own == kOwnPythonFrames) continue;
    if (is_own || count < kLibraryFrames) frames[count++] = place.frame;
    if (is_own && ++own == kOwnPythonFrames && !to_the_end) break;
  }
  whole_.depth = depth;
  return count != 0;
}

// Null unless it is a str. One that an inner function uses is kept in a cell object.
const char* PythonStack::second_argument(const char* frame) const {
  const char* value = untagged(member(frame, layout_->frame_locals + sizeof frame));
  if (value != nullptr && member(value, kType) == cell_type_) value = member(value, kCellContent);
  return value != nullptr && member(value, kType) == text_type_ ? value : nullptr;
}

std::string_view PythonStack::raw_text(const char* text) const {
  std::size_t width = 0;
  return characters(*layout_, text, width);
}

const PythonStack::CodeLine& PythonStack::place_of(const char* frame) {
  const Layout& layout = *layout_;
  const char* code = untagged(member(frame, layout.frame_code));
  const auto instruction =
      static_cast<int>(layout.code_instructions == 0
                           ? 2 * member<int>(frame, layout.frame_instruction)
                           : member(frame, layout.frame_instruction) - (code + layout.code_instructions));
  const std::uint64_t key = reinterpret_cast<std::uintptr_t>(code) + static_cast<std::uint64_t>(instruction);
  CodeLine& place = places_[mixed(key) % places_.size()];
  const bool is_known = place.code == code && place.instruction == instruction &&
                        place.fingerprint == fingerprint_of(code, place.traits);
  if (!is_known) place = read_place(frame, code, instruction);
  return place;
}

// Code that is compiled again and again, as in a notebook, gets the addresses of the code before it. Before
// 3.12 only its texts tell the two apart, and those of a whole framework take too long to read.
std::uint64_t PythonStack::fingerprint_of(const char* code, unsigned traits) const {
  const bool is_numbered = layout_->code_number != 0;
  const std::uint64_t number =
      member<std::uint32_t>(code, is_numbered ? layout_->code_number : layout_->code_first_line);
  const std::uint64_t fingerprint = number << 32U ^ member<std::uint64_t>(code, layout_->code_lines);
  return is_numbered || (traits & kLasting) != 0 ? fingerprint
                                                 : fold_into_hash(digest_of_texts(code), fingerprint);
}

// All that a frame's place is read from: the file's name, the function's, and the table of lines.
std::uint64_t PythonStack::digest_of_texts(const char* code) const {
  const char* lines = member(code, layout_->code_lines);
  std::uint64_t digest = fold_in_text(0, {lines + kBytesData, member<std::size_t>(lines, kLength)});
  digest = fold_in_text(digest, raw_text(member(code, layout_->code_file)));
  return fold_in_text(digest, raw_text(member(code, layout_->code_file + sizeof code)));
}

PythonStack::CodeLine PythonStack::read_place(const char* frame, const char* code, int instruction) {
  const char* file = member(code, layout_->code_file);
  const std::string path = utf8(file);
  const std::string function = utf8(member(code, layout_->code_file + sizeof file));
  const bool is_outermost = member(frame, layout_->frame_caller) == nullptr;
  CodeLine place{.code = code, .instruction = instruction, .traits = traits_of(path, function, is_outermost)};
  place.fingerprint = fingerprint_of(code, place.traits);
  constexpr std::uint32_t kLineMask = (1U << 23U) - 1;
  constexpr std::uint32_t kTextMask = (1U << 20U) - 1;
  place.frame = std::bit_cast<std::uint64_t>(format::PythonFrame{
      .line = static_cast<std::uint32_t>(std::max(line_at_(code, instruction), 0)) & kLineMask,
      .function = ring_.intern(function) & kTextMask,
      .file = ring_.intern(path) & kTextMask,
      .is_python = 1});
  return place;
}

std::string PythonStack::utf8(const char* text) const {
  std::size_t width = 0;
  const std::string_view raw = characters(*layout_, text, width);
  return python::utf8(raw, width);
}

}  // namespace gpudiag::recorder
