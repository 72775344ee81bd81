// How a process that is held, at a fault or before a chosen launch, lends gpudiag its memory and its code.
//
// gpudiag listens on a socket in the live folder. The process connects, sends a `Hello`, and answers each
// `Request` until gpudiag hangs up or the time for the hold is over. Nothing here is stored, so both sides
// are always of one version. Header only, because the preloaded library uses it too.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace gpudiag::lending {

using GpuId = std::array<std::uint8_t, 16>;

enum class Moment : std::uint32_t { kAtFault, kBeforeLaunch };

struct Hello {
  std::int32_t pid;
  Moment moment;
};

// An answer that is a list ends with an empty message.
enum class Ask : std::uint32_t {
  kBlocks,      // One message with every `Block`.
  kDescriptor,  // An empty message that carries the descriptor of the block at `address`, if there is one.
  kBytes,       // One message with the `bytes` at `address`, or an empty one.
  kLaunches,    // A list of the remembered `Launch`es of the kernel whose name follows the request.
  kImage,       // One message with the code whose number is `address`.
  kLookUp,      // An empty message, once that code's variable whose name follows is among its `Variable`s.
  kVariables,   // A list of that code's `Variable`s.
};

struct Request {
  Ask ask;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

// How a block can be read once its context has faulted.
enum class Sharing : std::uint32_t {
  kByHandle,      // Another process opens `ipc_handle`.
  kByDescriptor,  // Another process imports its descriptor, if it was made to have one.
  kOnTheHost,     // The process itself reads it.
  kNotAtAll,
};

struct Block {
  std::uint64_t address;
  std::uint64_t bytes;
  Sharing sharing;
  GpuId gpu;
  std::array<char, 64> ipc_handle;
};

// Its `Parameter`s follow, then the buffer that they lie in, and then the kernel's name.
struct Launch {
  std::uint64_t image;        // 0 where the kernel's code was not seen as it was loaded.
  std::uint64_t stack_bytes;  // This and the next are 0 unless the program has set them.
  std::uint64_t heap_bytes;
  std::array<std::uint32_t, 3> grid;
  std::array<std::uint32_t, 3> block;
  std::array<std::uint32_t, 3> cluster;  // 0 unless the launch names one.
  std::uint32_t shared_bytes;
  std::uint32_t is_cooperative;
  std::uint32_t parameters;
  std::uint32_t buffer_bytes;
  GpuId gpu;
};

struct Parameter {
  std::uint32_t offset;
  std::uint32_t bytes;
};

// Its name follows, and then what the host has copied into it, from `first_copied` on.
struct Variable {
  std::uint64_t address;
  std::uint64_t bytes;
  std::uint64_t first_copied;
  std::uint64_t name_bytes;
};

// What gpudiag asks of the memory reader, a process with a context of its own. The block's descriptor comes
// with it. The answer is a CUresult, and on success another message with the bytes.
struct Reading {
  Block block;
  std::uint64_t offset;
  std::uint64_t bytes;
};

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Nothing where the path is too long for a socket.
inline std::optional<sockaddr_un> socket_in(std::string_view live_folder) {
  const std::string path = std::string(live_folder) + "/lending";
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return std::nullopt;
  path.copy(static_cast<char*>(address.sun_path), path.size());
  return address;
}

struct Message {
  std::string bytes;
  Descriptor descriptor;
};

// A message's length, and the room for a descriptor that travels with it.
struct Envelope {
  std::uint64_t length = 0;
  iovec part{&length, sizeof length};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1};

  cmsghdr* with_room() {
    header.msg_control = control.data();
    header.msg_controllen = control.size();
    return CMSG_FIRSTHDR(&header);
  }
};

// Calls `move` again when a signal breaks it off.
inline ssize_t patiently(const auto& move) {
  ssize_t count = 0;
  while ((count = move()) < 0 && errno == EINTR) {
  }
  return count;
}

inline bool send_message(const Descriptor& socket, std::string_view bytes, int descriptor = -1) {
  Envelope envelope{bytes.size()};
  if (descriptor >= 0) {
    cmsghdr* rights = envelope.with_room();
    rights->cmsg_len = CMSG_LEN(sizeof descriptor);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  }
  if (patiently([&] { return sendmsg(socket.get(), &envelope.header, MSG_NOSIGNAL); }) !=
      sizeof envelope.length)
    return false;
  while (!bytes.empty()) {
    const ssize_t count =
        patiently([&] { return send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL); });
    if (count <= 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

inline std::optional<Message> receive_message(const Descriptor& socket) {
  constexpr std::uint64_t kLongest = std::uint64_t{1} << 31U;
  Envelope envelope;
  const cmsghdr* rights = envelope.with_room();
  const ssize_t taken =
      patiently([&] { return recvmsg(socket.get(), &envelope.header, MSG_WAITALL | MSG_CMSG_CLOEXEC); });
  if (taken != sizeof envelope.length) return std::nullopt;
  int descriptor = -1;
  if (envelope.header.msg_controllen != 0) std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
  Message message{.descriptor = Descriptor(descriptor)};
  if (envelope.length > kLongest) return std::nullopt;
  message.bytes.resize(envelope.length);
  for (std::size_t have = 0; have < message.bytes.size();) {
    const ssize_t count =
        patiently([&] { return recv(socket.get(), &message.bytes[have], message.bytes.size() - have, 0); });
    if (count <= 0) return std::nullopt;
    have += static_cast<std::size_t>(count);
  }
  return message;
}

}  // namespace gpudiag::lending
