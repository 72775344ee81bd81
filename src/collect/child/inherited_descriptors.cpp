// glibc has `close_range` from 2.34, and Linux from 5.9, with its flag for `exec` from 5.11. RHEL 8 has
// neither.
#include "collect/child/inherited_descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include <array>

#include "base/descriptor.h"
#include "base/words.h"

namespace gpudiag {
namespace {

// Counting up to the limit would not do: a container's may be a billion.
void for_each_descriptor_from(int first, void (*act)(int)) {
  const Descriptor folder(open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 4096> entries{};
  for (long size = 0; (size = syscall(SYS_getdents64, folder.get(), entries.data(), entries.size())) > 0;) {
    for (long place = 0; place < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + place);
      const int number = words::to_number<int>(entry->d_name).value_or(-1);
      if (number >= first && number != folder.get()) act(number);
      place += entry->d_reclen;
    }
  }
}

}  // namespace

void close_descriptors_from(int first) {
  for_each_descriptor_from(first, [](int number) { close(number); });
}

void close_descriptors_at_exec_from(int first) {
  for_each_descriptor_from(first, [](int number) { fcntl(number, F_SETFD, FD_CLOEXEC); });
}

}  // namespace gpudiag
