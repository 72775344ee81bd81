// The slots through which a program or a library calls another library's functions.
//
// Exporting a function of the same name would change what the loader binds, and what `dlsym` and `dladdr`
// answer. Changing a slot after the loader has filled it changes none of that.
#pragma once

#include <string_view>

namespace gpudiag::preload {

struct ImportSlot {
  void** place = nullptr;
  bool is_read_only = false;
  bool is_lazy = false;  // It still leads to the loader, which overwrites it at the first call.

  [[nodiscard]] void* function() const;
  // Where the system does not allow that, the slot stays as it is.
  void redirect(void* to) const;
};

// Shows `visit` each slot of a function "NAME..." in every module that is linked to a library "libNAME...".
// It does nothing unless a module has been loaded since the last call. No two visits overlap, and no module
// is unloaded during one.
void visit_new_slots(std::string_view name, void (*visit)(std::string_view symbol, const ImportSlot& slot));

}  // namespace gpudiag::preload
