// For a capture: the code that the program has loaded, and what the host has put into its variables.
// Thread-safe.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "recorder/recorder.h"

namespace gpudiag::preload {

class CodeShelf {
 public:
  // Is shown each call that the driver has carried out, and the request that it decodes to.
  void follow(const recorder::DriverCall& call, const recorder::Request& request);

  // The number of the code that holds a kernel, or 0.
  std::uint64_t number_of(CUfunction function);

  // A cubin, a fat binary or PTX. Empty once it has been unloaded.
  std::string image(std::uint64_t number);

  // Asks the driver for it, in the current context.
  void look_up_variable(std::uint64_t number, const std::string& name);

  // Each is a `lending::Variable`. Only those that the driver has been asked for are known.
  std::vector<std::string> variables(std::uint64_t number);

 private:
  struct Code {
    void* handle = nullptr;
    bool is_a_library = false;  // Otherwise a module.
    std::string_view lasting;   // In the program's own file, where it stays while it is loaded.
    std::string copy;
  };

  struct Variable {
    std::uint64_t code = 0;
    std::string name;
    std::uint64_t bytes = 0;
    std::uint64_t first_copied = 0;
    std::string copied;
  };

  // The caller of each of these holds the lock.
  void follow_handles(const recorder::DriverCall& call);
  Code& new_code(const recorder::DriverCall& call, void* handle);
  static void shelve(Code& code, const void* image);
  void derive(const void* handle, const void* from);
  void unload(const void* handle);
  void add_variable(const void* handle, const char* name, const CUdeviceptr* address,
                    const std::size_t* bytes);
  void keep_copied(const recorder::CopyRequest& copy);

  std::mutex lock_;
  std::uint64_t last_number_ = 0;
  std::unordered_map<const void*, std::uint64_t> numbers_;  // By any library, module, kernel or function.
  std::map<std::uint64_t, Code> codes_;
  std::map<std::uint64_t, Variable> variables_;  // By their addresses.
};

}  // namespace gpudiag::preload
