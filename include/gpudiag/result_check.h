// Lets any program tell gpudiag what it expected, so that failures which raise no error can be diagnosed.
// Header only, C++17. Outside gpudiag these calls do nothing. docs/evidence.md gives the file format,
// for programs in other languages.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <initializer_list>
#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace gpudiag {
namespace detail {

// Returns false only when gpudiag asked for checks and this one could not be written.
inline bool leave_check(std::string_view name, const std::string& fields,
                        std::initializer_list<std::string_view> payload) {
  const char* folder = std::getenv("GPUDIAG_CHECK_DIR");
  if (folder == nullptr) return true;
  static std::atomic<int> count{0};
  const std::string path =
      std::string(folder) + "/" + std::to_string(getpid()) + "-" + std::to_string(++count);

  std::ofstream file(path + ".part", std::ios::binary);
  file << R"({"format":"gpudiag-check","version":1,"name":")";
  for (const char c : name) file << (c >= ' ' && c <= '~' && c != '"' && c != '\\' ? c : '_');
  file << "\"," << fields << "}\n";
  for (const std::string_view part : payload) file << part;
  file.close();
  return file.good() && std::rename((path + ".part").c_str(), (path + ".check").c_str()) == 0;
}

}  // namespace detail

// `actual` is the host's copy of the buffer at `device_address`. `extents` gives the array's shape, the
// fastest-varying dimension first, as in Fortran. `tolerance` is absolute.
template <typename T>
bool check_values(std::string_view name, const void* device_address, const T* expected, const T* actual,
                  std::initializer_list<std::size_t> extents, double tolerance = 0) {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 1 || sizeof(T) == 4 || sizeof(T) == 8));
  const char* integer = std::is_signed_v<T> ? "int" : "uint";
  std::ostringstream fields;
  fields.imbue(std::locale::classic());
  fields << R"("kind":"values","type":")" << (std::is_floating_point_v<T> ? "float" : integer)
         << 8 * sizeof(T) << R"(","tolerance":)" << tolerance << R"(,"extents":[)";
  std::size_t bytes = sizeof(T);
  const char* separator = "";
  for (const std::size_t extent : extents) {
    fields << separator << extent;
    separator = ",";
    bytes *= extent;
  }
  fields << R"(],"address":"0x)" << std::hex << reinterpret_cast<std::uintptr_t>(device_address) << '"';
  return detail::leave_check(
      name, fields.str(),
      {{reinterpret_cast<const char*>(expected), bytes}, {reinterpret_cast<const char*>(actual), bytes}});
}

// Each of `lines` is to appear once on standard output, in any order.
inline bool check_lines(std::string_view name, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text.append(line).push_back('\n');
  return detail::leave_check(name, R"("kind":"lines")", {text});
}

}  // namespace gpudiag
