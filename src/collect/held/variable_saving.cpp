#include "collect/held/variable_saving.h"

#include <fmt/format.h>

#include <set>

#include "base/bytes.h"
#include "base/words.h"
#include "read/dump/device_variables.h"
#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

using lending::Ask;
using DeviceVariables = std::optional<std::vector<dump::DeviceVariable>>;

void note_unread_variables(const DeviceVariables& in_the_code, const std::set<std::string>& listed,
                           LaunchCapture& capture) {
  if (!in_the_code) {
    capture.left_out.push_back(
        {"any variable that only kernels use",
         "the code is PTX, or is packed by LZ4, so its variables could not be listed"});
    return;
  }
  std::vector<std::string> names;
  for (const dump::DeviceVariable& each : *in_the_code) {
    if (!each.is_a_table && !listed.contains(each.name)) names.push_back(demangle(each.name));
  }
  if (names.empty()) return;
  const std::string others = names.size() == 1 ? "" : " and " + words::counted(names.size() - 1, "other");
  capture.left_out.push_back({fmt::format("the variable `{}`{}", names[0], others),
                              "what earlier kernels wrote there could not be read"});
}

}  // namespace

Result<> save_variables(HeldProcess& process, std::uint64_t code, std::string_view image,
                        ReachedMemory& memory, PackedFile& data, LaunchCapture& capture) {
  const DeviceVariables in_the_code = dump::device_variables(image);
  for (std::size_t i = 0; in_the_code && !process.is_at_a_fault() && i < in_the_code->size(); ++i) {
    if (const Result<std::string> done = process.ask({Ask::kLookUp, code}, (*in_the_code)[i].name); !done)
      return done.error();
  }
  const Result<std::vector<std::string>> messages = process.ask_for_list({Ask::kVariables, code});
  if (!messages) return messages.error();
  std::set<std::string> listed;
  for (const std::string_view message : *messages) {
    const auto variable = load<lending::Variable>(message);
    const std::string& name = *listed.emplace(slice(message, sizeof variable, variable.name_bytes)).first;
    const Result<std::string> value = process.is_at_a_fault()
                                          ? std::string(slice(message, sizeof variable + name.size()))
                                          : process.ask({Ask::kBytes, variable.address, variable.bytes});
    if (!value) return value.error();
    if (value->size() < variable.bytes) {
      capture.left_out.push_back({fmt::format("the variable `{}`", demangle(name)),
                                  "it could not be read, and has only what the host had copied into it"});
    }
    if (value->empty()) continue;
    capture.variables.push_back({name, process.is_at_a_fault() ? variable.first_copied : 0, value->size()});
    memory.follow_pointers_in(*value);
    data.add(*value);
  }
  note_unread_variables(in_the_code, listed, capture);
  return {};
}

}  // namespace gpudiag
