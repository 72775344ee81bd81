// The container in which nvcc puts the code for several GPUs. NVIDIA does not document it: this is what the
// `fatbinary` of CUDA 12 writes.
#pragma once

#include <array>
#include <cstdint>

namespace gpudiag::fat_binary {

inline constexpr std::uint32_t kMagic = 0xba55ed50;

// Entries follow, to the end of its body.
struct Header {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t body_bytes;
};

inline constexpr std::uint16_t kCubin = 2;     // A `kind`.
inline constexpr std::uint64_t kLz4 = 0x2000;  // These two are `flags`.
inline constexpr std::uint64_t kZstd = 0x8000;

struct Entry {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t body_bytes;
  std::uint32_t packed_bytes;
  std::array<std::uint32_t, 5> unread;
  std::uint64_t flags;
  std::uint64_t also_unread;
  std::uint64_t unpacked_bytes;
};

}  // namespace gpudiag::fat_binary
