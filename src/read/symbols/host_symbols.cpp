#include "read/symbols/host_symbols.h"

#include <elfutils/libdwfl.h>

#include <algorithm>
#include <memory>
#include <set>
#include <span>

#include "read/recording/reader.h"
#include "read/symbols/inline_chain.h"
#include "read/symbols/signature.h"
#include "read/symbols/source_text.h"
#include "read/symbols/tail_calls.h"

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
  if (name.empty() || runtime) return {};
  return {{.function = bare_name(name)}};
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

Stack own_frames(Stack stack) {
  std::erase_if(stack, is_library_source);
  stack.erase(std::ranges::unique(stack).begin(),
              stack.end());  // A function that gcc split is inlined into itself.
  add_source_text(stack);
  return stack;
}

Stack frames_between(Dwfl_Module* module, std::uint64_t inner, std::uint64_t outer) {
  Stack stack;
  if (const auto jumps = tail_jumps(module, inner, outer)) {
    for (const std::uint64_t jump : *jumps)
      std::ranges::move(own_frames(frames_at(module, jump)), std::back_inserter(stack));
  } else if (const char* name = dwfl_module_addrname(module, inner - 1);
             name != nullptr && is_launch_stub(name)) {
    stack.push_back({.function = std::string(kLostFrame)});
  }
  return stack;
}

void resolve_in(Dwfl_Module* module, const HostModule& recorded, bool with_names,
                const std::set<ReturnAddresses>& all, CallSites& sites) {
  std::map<std::uint64_t, std::set<std::uint64_t>> callees;
  const auto is_here = [&](std::uint64_t address) {
    return address >= recorded.begin && address < recorded.end;
  };
  for (const ReturnAddresses& site : all) {
    for (std::size_t i = 0; i < site.size(); ++i) {
      if (is_here(site[i])) callees[site[i]].insert(i != 0 && is_here(site[i - 1]) ? site[i - 1] : 0);
    }
  }
  for (const auto& [address, inner_addresses] : callees) {
    const Stack found =
        frames_at(module, address - 1);  // A return address may belong to the line after the call.
    Stack stack = found.empty() && with_names ? function_at(module, address - 1) : own_frames(found);
    if (!stack.empty()) sites.lines[address] = std::move(stack);
    for (const std::uint64_t inner : inner_addresses) {
      Stack between = found.empty() || inner == 0 ? Stack() : frames_between(module, inner, address);
      if (!between.empty()) sites.tail_calls[{inner, address}] = std::move(between);
    }
  }
}

}  // namespace

Stack source_frames_at(Dwfl_Module* module, std::uint64_t address) { return frames_at(module, address); }

CallSites resolve_call_sites(const Recording& recording) {
  const std::set<ReturnAddresses> all = all_sites(recording);
  CallSites sites{recording.python_frames};
  for (auto& [number, stack] : sites.lines) add_source_text(stack);
  for (const HostModule& recorded : recording.modules) {
    const Session session(dwfl_begin(&kCallbacks), dwfl_end);
    Dwfl_Module* module = session ? open_module(session.get(), recorded) : nullptr;
    const bool is_program = fs::path(recorded.path).filename().string().find(".so") == std::string::npos;
    if (module != nullptr)
      resolve_in(module, recorded, is_program && recording.python_frames.empty(), all, sites);
  }
  return sites;
}

}  // namespace gpudiag
