// The recording as the recorder writes it: a fixed-size file in shared memory that outlives its process.
// Like the recorder's other parts it is not thread-safe; `Recorder` holds the lock.
#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <memory>
#include <span>

#include <string_view>
#include <unordered_map>

#include "contract/recording_format.h"
#include "recorder/number_map.h"

namespace gpudiag::recorder {

// Each context registers a page of streams of its own with the driver, since a registration ends with its
// context, and a breadcrumb aimed at a page that is no longer registered would itself fault.
// A page has 4 KiB on x86-64 and often 64 KiB on Arm, of which the streams take the first 4.
std::size_t page_bytes();
inline constexpr std::size_t kStreamsPerPage = 4096 / sizeof(format::Stream);
inline constexpr std::size_t kStreamPages = 16;

inline std::uint64_t fold_into_hash(std::uint64_t hash, std::uint64_t word) {
  return std::rotl((hash ^ word) * 0x9e3779b97f4a7c15, 29);
}

inline std::uint64_t hash_of(std::span<const std::uint64_t> frames, std::uint64_t hash = 0) {
  for (const std::uint64_t frame : frames) {
    if (frame == 0) break;
    hash = fold_into_hash(hash, frame);
  }
  return hash;
}

std::uint64_t unix_ns(clockid_t clock = CLOCK_REALTIME_COARSE);

// x86-64 does so by itself, and ThreadSanitizer refuses a real fence.
inline void keep_order_of_stores() {
#ifdef __x86_64__
  std::atomic_signal_fence(std::memory_order_seq_cst);
#else
  std::atomic_thread_fence(std::memory_order_release);
#endif
}

using Sections = decltype(format::Header::sections);

class Ring {
 public:
  // Makes this process's ring in `folder` with all its space reserved. On failure, returns null and leaves a
  // marker.
  static std::unique_ptr<Ring> create(const char* folder);

  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  format::Header& header() { return *reinterpret_cast<format::Header*>(memory_.data()); }
  format::Section& section(format::SectionIndex index) { return header().sections[index]; }

  template <typename Entry>
  std::span<Entry> entries(format::SectionIndex index) {
    return {reinterpret_cast<Entry*>(memory_.data() + section(index).offset), section(index).capacity};
  }

  // Of a section that does not wrap.
  template <typename Entry>
  std::span<Entry> in_use(format::SectionIndex index) {
    return entries<Entry>(index).first(section(index).count);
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
  [[gnu::cold, gnu::noinline]] format::TextRef intern(std::string_view text);

  // The same for a library's constant, whose address stands for its text. It may be null.
  format::TextRef intern_constant(const char* text);
  // The number of its entry among the sites, or 0 when there is no room.
  std::uint32_t intern_site(const format::Frames& site);
  // Texts that a report can do without leave the second half of the room to the names of kernels.
  bool has_text_to_spare() { return section(format::kText).count < section(format::kText).capacity / 2; }

  // Takes the section's oldest event, and clears it but for the bytes of its arguments. A reader ignores it
  // until it is published, and it is this event's for as long as its `sequence` then stays.
  format::Event& claim(format::SectionIndex index);
  void publish(format::SectionIndex index, format::Event& event);

  void push(format::SectionIndex index, format::Event event) {
    event.sequence = 0;
    publish(index, claim(index) = event);
  }

  void note(format::Trouble trouble) { header().troubles |= trouble; }
  void note(format::Trouble trouble, std::int64_t detail) {
    note(trouble);
    header().trouble_detail = detail;
  }

 private:
  Ring(std::span<std::byte> memory, const Sections& sections);

  std::span<std::byte> memory_;
  std::unordered_map<std::string_view, format::TextRef> texts_;  // The keys point into the ring.
  std::array<std::pair<const char*, format::TextRef>, 64> constants_;
  NumberMap<std::uint32_t> sites_;  // By a hash of their frames.
};

}  // namespace gpudiag::recorder
