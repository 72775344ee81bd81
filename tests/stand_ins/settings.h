// What the stand-ins share. STAND_IN_* variables make them misbehave.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace stand_in {

inline std::string text_setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

inline int setting(const char* name, int otherwise) {
  return text_setting(name).empty() ? otherwise : std::stoi(text_setting(name));
}

inline std::string pci_address(int gpu) {
  return "0000:" + std::string(1, std::string_view("3456789ABCDEF012").at(static_cast<std::size_t>(gpu))) +
         "B:00.0";
}

// A kernel faults when this is its last argument.
inline constexpr long kFar = 1L << 36;

void start_gpu();
void read_memory(void* to, std::uint64_t address, std::size_t bytes);
void write_memory(std::uint64_t address, const void* from, std::size_t bytes);

}  // namespace stand_in
