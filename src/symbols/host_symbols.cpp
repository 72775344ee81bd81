#include "symbols/host_symbols.h"

#include <elfutils/libdwfl.h>

#include <algorithm>
#include <memory>
#include <set>
#include <span>

#include "recording/reader.h"
#include "symbols/inline_chain.h"
#include "symbols/signature.h"
#include "symbols/source_text.h"

namespace gpudiag {
namespace {

using Session = std::unique_ptr<Dwfl, decltype(&dwfl_end)>;

// libdwfl's standard search would also ask a debuginfod server, if the environment names one.
int no_separate_debug_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,  // NOLINT
                           GElf_Word, char**) {
  return -1;
}

constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = no_separate_debug_file};

Stack frames_at(Dwfl_Module* module, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  // For code without debug information, libdwfl answers with the unit before it.
  if (unit == nullptr || dwarf_haspc(unit, address - bias) != 1) return {};
  int line = 0;
  const char* file =
      dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &line, nullptr, nullptr, nullptr);
  Stack stack = inline_chain(*unit, address - bias, frame_at(file, static_cast<std::uint64_t>(line)));
  std::erase_if(stack, [](const SourceFrame& each) { return !each.line; });
  return stack;
}

// Without debug information, the name of the program's own function is still worth having.
Stack function_at(Dwfl_Module* module, Dwarf_Addr address) {
  const char* symbol = dwfl_module_addrname(module, address);
  const std::string name = symbol != nullptr ? demangle(symbol) : "";
  const auto begins = [&](std::string_view prefix) { return bare_name(name).starts_with(prefix); };
  const bool runtime = begins("cuda") || begins("libcudart") || begins("_") || begins("std::");
  return name.empty() || runtime ? Stack() : Stack{{.function = bare_name(name)}};
}

Dwfl_Module* open_module(Dwfl* session, const HostModule& recorded) {
  if (type_of(recorded.path) != fs::file_type::regular) return nullptr;
  Dwfl_Module* module = dwfl_report_elf(session, "", recorded.path.c_str(), -1, recorded.load_bias, true);
  dwfl_report_end(session, nullptr, nullptr);
  GElf_Addr address = 0;
  if (module == nullptr || dwfl_module_getelf(module, &address) == nullptr) return nullptr;
  const unsigned char* id = nullptr;
  const int length = std::max(dwfl_module_build_id(module, &id, &address), 0);
  return std::ranges::equal(std::span(id, static_cast<std::size_t>(length)), recorded.build_id) ? module
                                                                                                : nullptr;
}

}  // namespace

CallSites resolve_call_sites(const Recording& recording) {
  const std::set<std::uint64_t> addresses = all_frames(recording);
  CallSites sites = recording.python_frames;
  for (auto& [number, stack] : sites) add_source_text(stack);
  for (const HostModule& recorded : recording.modules) {
    const Session session(dwfl_begin(&kCallbacks), dwfl_end);
    Dwfl_Module* module = session ? open_module(session.get(), recorded) : nullptr;
    if (module == nullptr) continue;
    const bool is_program = fs::path(recorded.path).filename().string().find(".so") == std::string::npos;
    for (auto at = addresses.lower_bound(recorded.begin); at != addresses.end() && *at < recorded.end; ++at) {
      Stack stack = frames_at(module, *at - 1);  // A return address may belong to the line after the call.
      if (stack.empty() && is_program && recording.python_frames.empty())
        stack = function_at(module, *at - 1);
      std::erase_if(stack, is_library_source);
      add_source_text(stack);
      if (!stack.empty()) sites[*at] = std::move(stack);
    }
  }
  return sites;
}

}  // namespace gpudiag
