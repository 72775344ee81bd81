// The recording as the recorder writes it: a fixed-size file in shared memory that outlives its process.
// Like the recorder's other parts it is not thread-safe; the tap holds the lock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "recording/format.h"

namespace gpudiag::recorder {

// Each context registers a page of streams of its own with the driver, since a registration ends with its
// context, and a breadcrumb aimed at a page that is no longer registered would itself fault.
inline constexpr std::size_t kPageBytes = 4096;
inline constexpr std::size_t kStreamsPerPage = kPageBytes / sizeof(format::Stream);
inline constexpr std::size_t kStreamPages = 16;

class Ring {
 public:
  // Makes PID.ring in `folder` with all its space reserved. On failure, returns null and leaves a marker.
  static std::unique_ptr<Ring> create(const std::string& folder);

  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  format::Header& header() { return *reinterpret_cast<format::Header*>(memory_.data()); }
  format::Section& section(format::SectionIndex index) { return header().sections[index]; }

  template <typename Entry>
  std::span<Entry> entries(format::SectionIndex index) {
    return {reinterpret_cast<Entry*>(memory_.data() + section(index).offset), section(index).capacity};
  }

  // Adds to a section that does not wrap. Returns the entry's number from 1, or 0 when it is full.
  template <typename Entry>
  std::uint32_t append(format::SectionIndex index, const Entry& entry) {
    format::Section& target = section(index);
    if (target.count == target.capacity) return 0;
    entries<Entry>(index)[target.count] = entry;
    return static_cast<std::uint32_t>(++target.count);
  }

  // Equal texts share one copy. Returns 0 when there is no room.
  format::TextRef intern(std::string_view text);

  // Overwrites the oldest event, and returns the new one's sequence number.
  std::uint64_t push(format::Event event);

  // Null once the event has been overwritten.
  format::Event* find(std::uint64_t sequence);

  void note(format::Trouble trouble) { header().troubles |= trouble; }
  void note(format::Trouble trouble, std::int64_t detail) {
    note(trouble);
    header().trouble_detail = detail;
  }

 private:
  explicit Ring(std::span<std::byte> memory);

  std::span<std::byte> memory_;
  std::unordered_map<std::string_view, format::TextRef> texts_;  // The keys point into the ring.
};

}  // namespace gpudiag::recorder
