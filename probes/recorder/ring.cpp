#include "recorder/ring.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "base/build_info.h"
#include "base/descriptor.h"
#include "contract/launcher.h"
#include "contract/live_folder.h"

namespace gpudiag::recorder {
namespace {

// Twenty small rings take under half of a container's 64 MB of shared memory.
constexpr Sections lay_out(std::size_t page, bool small = false) {
  const std::uint32_t share = small ? 4 : 1;
  Sections sections{};
  const auto streams = static_cast<std::uint32_t>(kStreamPages * page / sizeof(format::Stream));
  sections[format::kStreams] = {0, sizeof(format::Stream), streams, 0};
  sections[format::kText] = {0, 1, 880 * 1024 / share, 1};  // Offset 0 stands for no text.
  sections[format::kEvents] = {0, sizeof(format::Event), 3072 / share, 0};
  sections[format::kGraphNodes] = {0, sizeof(format::Event), 1024 / share, 0};
  sections[format::kRefusals] = {0, sizeof(format::Event), 32, 0};
  sections[format::kContexts] = {0, sizeof(format::Context), 256, 0};
  sections[format::kModules] = {0, sizeof(format::Module), 512, 0};
  sections[format::kSites] = {0, sizeof(format::Frames), 3072 / share, 0};
  sections[format::kAllocations] = {0, sizeof(format::Allocation), 16384 / share, 0};
  sections[format::kCommunicators] = {0, sizeof(format::Communicator), 1024 / share, 0};
  sections[format::kCollectives] = {0, sizeof(format::Collective), small ? 256U : 2048U, 0};
  sections[format::kTensors] = {0, sizeof(format::Tensor), small ? 8192U : 65536U, 0};
  sections[format::kUsage] = {0, sizeof(format::Usage), 128, 0};
  sections[format::kShortage] = {0, sizeof(format::Shortage), 1, 0};
  std::uint64_t offset = page;
  for (format::Section& section : sections) {
    section.offset = offset;
    offset += std::uint64_t{section.entry_bytes} * section.capacity;
  }
  return sections;
}

constexpr std::size_t bytes_of(const Sections& sections) {
  return sections.back().offset + std::size_t{sections.back().entry_bytes} * sections.back().capacity;
}

static_assert(bytes_of(lay_out(4096)) <= std::size_t{8} << 20U &&
              bytes_of(lay_out(4096, true)) <= std::size_t{1638} << 10U);
static_assert(lay_out(4096)[format::kText].capacity <= 1U << 20U);  // A Python frame has 20 bits for a text.

// Returns 0 or an errno. A store to an unreserved page of a full tmpfs would raise SIGBUS in the host.
int reserve(int file, std::size_t bytes) {
  rlimit limit{};
  // Growing a file past this limit would raise SIGXFSZ.
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes) return EFBIG;
  int error = EINTR;
  while (error == EINTR) error = posix_fallocate(file, 0, static_cast<off_t>(bytes));
  return error;
}

}  // namespace

std::uint64_t unix_ns(clockid_t clock) {
  timespec now{};
  static_cast<void>(clock_gettime(clock, &now));
  return static_cast<std::uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec);
}

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::unique_ptr<Ring> Ring::create(const char* folder) {
  const Sections sections = lay_out(page_bytes(), std::getenv(live::kSmallRingVariable) != nullptr);
  const std::size_t bytes = bytes_of(sections);
  // It gets its name only when it is locked and whole, since gpudiag takes an unlocked ring for a dead one.
  const live::Path part = live::own_file(folder, 0, "part");
  const Descriptor file(open(part.data(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  int error = file && flock(file.get(), LOCK_EX | LOCK_NB) == 0 ? reserve(file.get(), bytes) : errno;
  std::unique_ptr<Ring> ring;
  if (error == 0) {
    // The mapping keeps the lock when the descriptor is closed.
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
    if (memory != MAP_FAILED) {
      madvise(memory, bytes, MADV_DONTFORK);
      ring.reset(new Ring({static_cast<std::byte*>(memory), bytes}, sections));
      // This process may have recorded before it called exec.
      int number = 1;
      while (access(live::own_file(folder, number, live::kRing).data(), F_OK) == 0) ++number;
      if (rename(part.data(), live::own_file(folder, number, live::kRing).data()) == 0) return ring;
    }
    error = errno;
  }
  unlink(part.data());
  live::leave_marker(folder, error, live::kRefused);
  return nullptr;
}

Ring::Ring(std::span<std::byte> memory, const Sections& sections) : memory_(memory) {
  format::Header& head = header();
  head.version = format::kVersion;
  head.header_bytes = sizeof(format::Header);
  build::kVersion.copy(head.tool_version.data(), head.tool_version.size());
  head.pid = getpid();
  const Rank rank = rank_from_launcher();
  head.rank = rank.rank.value_or(-1);
  head.ranks = rank.ranks.value_or(-1);
  head.sections = sections;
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

format::TextRef Ring::intern_constant(const char* text) {
  auto& [address, reference] = constants_[mixed(reinterpret_cast<std::uintptr_t>(text)) % constants_.size()];
  if (address != text) reference = text == nullptr ? 0 : intern(text);
  address = text;
  return reference;
}

std::uint32_t Ring::intern_site(const format::Frames& site) {
  const std::uint64_t hash = hash_of(site);
  if (const std::uint32_t* known = sites_.find(hash)) return *known;
  const std::uint32_t number = append(format::kSites, site);
  if (number != 0) sites_.put(hash, number);
  return number;
}

// A reader that copies an event while it is written finds its `sequence` changed afterwards.
format::Event& Ring::claim(format::SectionIndex index) {
  const format::Section& events = section(index);
  format::Event& slot = entries<format::Event>(index)[events.count % events.capacity];
  slot.sequence = 0;
  keep_order_of_stores();
  std::memset(static_cast<void*>(&slot), 0, offsetof(format::Event, arguments));
  return slot;
}

void Ring::publish(format::SectionIndex index, format::Event& event) {
  keep_order_of_stores();
  event.sequence = ++section(index).count;
  // The ring is larger than a core's cache. The next slot can arrive while the driver works.
  const auto* next = reinterpret_cast<const char*>(&event + 1);
#pragma GCC unroll 8
  for (std::size_t line = 0; line < sizeof event; line += 64) __builtin_prefetch(next + line, 1);
}

}  // namespace gpudiag::recorder
