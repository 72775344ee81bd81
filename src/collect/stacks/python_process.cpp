#include "collect/stacks/python_process.h"

#include <fmt/format.h>
#include <sys/uio.h>

#include "base/files.h"
#include "collect/stacks/proc_session.h"
#include "collect/stacks/python_lines.h"
#include "contract/python_library.h"
#include "read/symbols/source_text.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostPythonFrames = 128;
constexpr std::size_t kMostPythonThreads = 4096;
constexpr std::size_t kLongestPythonName = 4096;
constexpr std::size_t kLongestLineTable = std::size_t{1} << 20U;

// In the table that `_PyRuntime` begins with from 3.13, where the two offsets stand that a `Layout` then
// lacks.
constexpr std::size_t kTableInterpreters = 40;
constexpr std::size_t kTableThreads = 72;
constexpr std::size_t kTableFreeThreaded = 16;
constexpr std::size_t kNextThread = 8;

// Empty unless all of them can be read.
std::string bytes_in(int pid, std::uint64_t address, std::size_t count) {
  std::string bytes(count, '\0');
  const iovec here{bytes.data(), count};
  const iovec there{reinterpret_cast<void*>(address), count};  // NOLINT(performance-no-int-to-ptr)
  return std::cmp_equal(process_vm_readv(pid, &here, 1, &there, 1, 0), count) ? bytes : "";
}

struct PythonSymbols {
  int pid = 0;
  std::uint64_t runtime = 0;
  std::string version;
};

// `Py_Version` came with 3.11, and `Py_NewRef` with 3.10.
int look_for_python(Dwfl_Module* module, void** /*unused*/, const char* path, Dwarf_Addr /*start*/,
                    void* data) {
  auto& found = *static_cast<PythonSymbols*>(data);
  if (fs::path(path).filename().string().find("ython") == std::string::npos ||
      std::string_view(path).find(".cpython-") != std::string_view::npos)
    return DWARF_CB_OK;
  for (int i = 1, count = dwfl_module_getsymtab(module); i < count; ++i) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    const char* text = dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr, nullptr);
    const std::string_view name = text != nullptr && symbol.st_shndx != SHN_UNDEF ? text : "";
    if (name == "_PyRuntime") found.runtime = address;
    if (name == "Py_NewRef" && found.version.empty()) found.version = "3.10.";
    if (name == "Py_Version")
      found.version =
          fmt::format("3.{}.", load<std::uint32_t>(bytes_in(found.pid, address, 4)) >> 16U & 0xffU);
  }
  return found.runtime != 0 && !found.version.empty() ? DWARF_CB_ABORT : DWARF_CB_OK;
}

}  // namespace

std::optional<PythonProcess> PythonProcess::find(int pid) {
  PythonSymbols found{pid};
  if (const ProcSession session = open_process(pid))
    dwfl_getmodules(session.get(), look_for_python, &found, 0);
  const python::Layout* layout = python::layout_of(found.version);
  if (layout == nullptr || found.runtime == 0) return std::nullopt;
  const PythonProcess process(pid, *layout, found.runtime);
  const bool has_no_gil =
      layout->runtime_interpreters == 0 && process.word_at(found.runtime + kTableFreeThreaded) != 0;
  return has_no_gil ? std::nullopt : std::optional(process);
}

std::uint64_t PythonProcess::word_at(std::uint64_t address) const {
  return load<std::uint64_t>(bytes_in(pid_, address, sizeof address));
}

std::string PythonProcess::text_at(std::uint64_t object) const {
  const python::TextForm form =
      python::text_form(*layout_, static_cast<std::uint8_t>(word_at(object + python::kTextState)));
  const std::uint64_t length = word_at(object + python::kLength);
  if (length > kLongestPythonName || form.width > sizeof(char32_t)) return {};
  return python::utf8(bytes_in(pid_, object + form.offset, length * form.width), form.width);
}

// The main interpreter is named just after the list of all, and its main thread is the last of its list.
std::uint64_t PythonProcess::innermost_frame() const {
  const bool has_table = layout_->runtime_interpreters == 0;
  const std::uint64_t interpreters =
      has_table ? word_at(runtime_ + kTableInterpreters) : layout_->runtime_interpreters;
  const std::uint64_t threads = has_table ? word_at(runtime_ + kTableThreads) : layout_->interpreter_threads;
  std::uint64_t state = word_at(word_at(runtime_ + interpreters + sizeof state) + threads);
  for (std::size_t i = 0; i < kMostPythonThreads && word_at(state + kNextThread) != 0; ++i)
    state = word_at(state + kNextThread);
  const std::uint64_t frame = word_at(state + layout_->state_frame);
  return layout_->through_cframe ? word_at(frame + layout_->cframe_frame) : frame;
}

Whereabouts PythonProcess::look() const {
  const python::Layout& layout = *layout_;
  const bool is_3_10 = layout.code_instructions == 0;
  Whereabouts seen;
  std::vector<PythonPlace> places;
  std::size_t passed = 0;
  for (std::uint64_t frame = innermost_frame(); frame != 0 && ++passed < 2 * kMostPythonFrames;
       frame = word_at(frame + layout.frame_caller)) {
    if (layout.frame_owner != 0 &&
        static_cast<std::uint8_t>(word_at(frame + layout.frame_owner)) >= python::kOwnedByC)
      continue;
    const std::uint64_t code = word_at(frame + layout.frame_code) & ~std::uint64_t{3};
    const std::uint64_t instruction = word_at(frame + layout.frame_instruction);
    const std::int64_t offset =
        is_3_10 ? 2 * std::int64_t{static_cast<std::int32_t>(instruction)}
                : static_cast<std::int64_t>(instruction - code - layout.code_instructions);
    const std::uint64_t lines = word_at(code + layout.code_lines);
    const std::string table = bytes_in(pid_, lines + python::kBytesData,
                                       std::min(word_at(lines + python::kLength), kLongestLineTable));
    const auto place = python_place(
        table, is_3_10, static_cast<std::int32_t>(word_at(code + layout.code_first_line)), offset);
    const std::string file = text_at(word_at(code + layout.code_file));
    if (!place || place->line < 0 || file.empty()) return {};
    places.push_back(*place);
    seen.python.push_back({file, static_cast<std::uint32_t>(place->line),
                           text_at(word_at(code + layout.code_file + sizeof code))});
    if (seen.python.size() == kMostPythonFrames) break;
  }
  const SourceFrame* own = own_frame(seen.python);
  if (own == nullptr) return seen;
  // Python may have been given its script by a relative path.
  const auto depth = static_cast<std::size_t>(own - seen.python.data());
  Stack line = {{fs::path(fmt::format("/proc/{}/cwd", pid_)) / own->file, own->line}};
  add_source_text(line);
  seen.python[depth].text = line[0].text;
  seen.call = python_callee(line[0].text, places[depth]);
  if (seen.call.empty() && depth != 0) seen.call = seen.python[0].function;
  return seen;
}

}  // namespace gpudiag
