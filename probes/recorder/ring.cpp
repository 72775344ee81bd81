#include "recorder/ring.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "base/build_info.h"
#include "base/descriptor.h"

namespace gpudiag::recorder {
namespace {

constexpr std::array<format::Section, format::kSectionCount> lay_out() {
  std::array<format::Section, format::kSectionCount> sections{};
  sections[format::kStreams] = {0, sizeof(format::Stream), kStreamPages * kStreamsPerPage, 0};
  sections[format::kText] = {0, 1, 960 * 1024, 1};  // Offset 0 stands for no text.
  sections[format::kEvents] = {0, sizeof(format::Event), 4096, 0};
  sections[format::kModules] = {0, sizeof(format::Module), 512, 0};
  sections[format::kSites] = {0, sizeof(format::Frames), 1536, 0};
  sections[format::kAllocations] = {0, sizeof(format::Allocation), 16384, 0};
  std::uint64_t offset = kPageBytes;
  for (format::Section& section : sections) {
    section.offset = offset;
    offset += std::uint64_t{section.entry_bytes} * section.capacity;
  }
  return sections;
}

constexpr auto kSections = lay_out();
constexpr std::size_t kRingBytes =
    kSections.back().offset + std::size_t{kSections.back().entry_bytes} * kSections.back().capacity;
static_assert(kRingBytes <= std::size_t{4} << 20U);

// Returns 0 or an errno. A store to an unreserved page of a full tmpfs would raise SIGBUS in the host.
int reserve(int file) {
  rlimit limit{};
  // Growing a file past this limit would raise SIGXFSZ.
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < kRingBytes) return EFBIG;
  int error = EINTR;
  while (error == EINTR) error = posix_fallocate(file, 0, kRingBytes);
  return error;
}

}  // namespace

std::unique_ptr<Ring> Ring::create(const std::string& folder) {
  const std::string stem = folder + "/" + std::to_string(getpid());
  const std::string path = stem + std::string(format::kRingSuffix);
  unlink(path.c_str());  // This process may have recorded before it called exec.
  const Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  int error = file ? reserve(file.get()) : errno;
  if (error == 0) {
    void* memory = mmap(nullptr, kRingBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (memory != MAP_FAILED) {
      madvise(memory, kRingBytes, MADV_DONTFORK);
      return std::unique_ptr<Ring>(new Ring({static_cast<std::byte*>(memory), kRingBytes}));
    }
    error = errno;
  }
  unlink(path.c_str());
  const std::string marker = stem + "." + std::to_string(error) + std::string(format::kRefusedSuffix);
  const Descriptor left(open(marker.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  return nullptr;
}

Ring::Ring(std::span<std::byte> memory) : memory_(memory) {
  format::Header& head = header();
  head.version = format::kVersion;
  head.header_bytes = sizeof(format::Header);
  build::kVersion.copy(head.tool_version.data(), head.tool_version.size());
  head.pid = getpid();
  head.sections = kSections;
  std::ranges::copy(format::kMagic, head.magic.begin());
}

Ring::~Ring() { munmap(memory_.data(), memory_.size()); }

format::TextRef Ring::intern(std::string_view text) {
  if (const auto known = texts_.find(text); known != texts_.end()) return known->second;
  format::Section& arena = section(format::kText);
  const auto length = static_cast<std::uint32_t>(text.size());
  if (sizeof length + text.size() > arena.capacity - arena.count) {
    note(format::kTextFull);
    return 0;
  }
  const auto reference = static_cast<format::TextRef>(arena.count);
  char* place = &entries<char>(format::kText)[reference];
  std::memcpy(place, &length, sizeof length);
  std::ranges::copy(text, place + sizeof length);
  arena.count += sizeof length + length;
  texts_.emplace(std::string_view(place + sizeof length, length), reference);
  return reference;
}

std::uint64_t Ring::push(format::Event event) {
  format::Section& events = section(format::kEvents);
  format::Event& slot = entries<format::Event>(format::kEvents)[events.count % events.capacity];
  // The reader looks after the process has died, so only the compiler's order of these stores matters.
  slot.sequence = event.sequence = 0;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  slot = event;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return slot.sequence = ++events.count;
}

format::Event* Ring::find(std::uint64_t sequence) {
  const auto events = entries<format::Event>(format::kEvents);
  format::Event& slot = events[(sequence - 1) % events.size()];
  return slot.sequence == sequence ? &slot : nullptr;
}

}  // namespace gpudiag::recorder
