// How numbers, places and times are spelled in messages.
#pragma once

#include <charconv>
#include <chrono>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "gpudiag/basics.h"
#include "gpudiag/node.h"

namespace gpudiag::words {

std::string number(std::uint64_t value);                              // 160,000
std::string signed_number(std::int64_t value);                        // -160,000
std::string counted(std::uint64_t value, std::string_view singular);  // 1 line, 4,096 lines
std::string sized(std::uint64_t bytes, std::string_view thing);       // an 800-byte copy, a 2 MiB mapping
std::string size(std::uint64_t bytes);                                // 512 bytes, 20 MiB, 1.5 GiB
std::string hex(std::uint64_t value);                                 // 0x7f00
std::string dim(const Dim3& value);                                   // (157,1,1)
std::string version(Version value);                                   // 13.0
std::string place(const SourceFrame& frame);                          // saxpy.cu:41
std::string ending(const Outcome& outcome);                           // exited with status 1
std::string process(std::optional<int> rank, std::optional<int> pid,
                    std::string_view host);                   // rank 3 (process 41 on node07)
std::string utc(std::chrono::system_clock::time_point time);  // 2026-01-31T04:05:06Z

std::string utc(double unix_seconds);
// From "2026-01-31T04:05:06Z", or from as much of its start as gives a day.
std::optional<double> from_utc(const std::string& text);
std::string gpu_uuid(const std::array<std::uint8_t, 16>& bytes);  // GPU-a0a0a0a0-a0a0-...

std::string lower(std::string_view text);          // Of ASCII letters.
std::string ranges(const std::set<int>& numbers);  // 1,4-7

// As a shell would take it: quoted where that is needed.
std::string command_line(const std::vector<std::string>& words);

// Without blanks and line ends at either end, or a byte-order mark.
std::string_view trimmed(std::string_view text);

// The parts between each `separator`. None for an empty text.
std::vector<std::string_view> split(std::string_view text, char separator);

// Nothing unless all of `digits` is such a number.
template <typename Number>
std::optional<Number> to_number(std::string_view digits, int base = 10) {
  Number value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  return error == std::errc() && end == digits.end() ? std::optional(value) : std::nullopt;
}

// The time now, as evidence keeps it.
double unix_seconds();

}  // namespace gpudiag::words
