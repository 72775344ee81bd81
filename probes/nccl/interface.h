// As much of NCCL's interface for profiler plugins as gpudiag reads. NCCL takes the newest version that a
// plugin exports: 1 is for NCCL 2.23, 2 for 2.24, 3 for 2.26, 4 for 2.27, and 5 for 2.28 and all that
// followed.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)  // Or what the plugin exports would be hidden with its type.

namespace gpudiag::nccl {

// Each is a type of event, and its bit in the mask.
inline constexpr int kGroup = 1 << 0;
inline constexpr int kCollective = 1 << 1;      // As it is queued.
inline constexpr int kTransfer = 1 << 2;        // Likewise, a send or a receive.
inline constexpr int kChannel = 1 << 6;         // From version 3: one channel's kernel runs.
inline constexpr int kCollectiveCall = 1 << 9;  // From version 5: the program calls.
inline constexpr int kTransferCall = 1 << 10;

// Version 1 has numbers for kinds and types, where the later ones have texts.
template <typename Name>
struct Collective {
  std::uint64_t number;  // From 0, for each kind.
  Name kind;
  const void* input;
  void* output;
  std::size_t count;
  int root;
  Name type;
};

template <typename Name>
struct Transfer {
  Name kind;
  void* buffer;
  Name type;
  std::size_t count;
  int peer;
};

struct CollectiveCall {
  const char* kind;
  std::size_t count;
  const char* type;
  int root;
  void* stream;
  bool captured;
};

struct TransferCall {
  const char* kind;
  std::size_t count;
  const char* type;
  void* stream;
  bool captured;
};

// Before version 4, each event names its communicator.
template <typename Name>
struct NamingEvent {
  std::uint8_t type;
  void* parent;
  int rank;
  const char* communicator;
  std::uint64_t hash;
  union {
    Collective<Name> collective;
    Transfer<Name> transfer;
  };
};

// `Type` is one byte in version 4, and eight in version 5.
template <typename Type>
struct Event {
  Type type;
  void* parent;
  int rank;
  union {
    Collective<const char*> collective;
    Transfer<const char*> transfer;
    CollectiveCall collective_call;
    TransferCall transfer_call;
  };
};

// Each function returns 0 for success.
template <typename Begin, typename EventOfVersion>
struct Plugin {
  const char* name;
  Begin* begin;  // For each communicator, as is `end`.
  int (*start_event)(void* context, void** handle, EventOfVersion* event);
  int (*stop_event)(void* handle);
  int (*note_state)(void* handle, int state, void* details);
  int (*end)(void* context);
};

using BeginBefore4 = int(void** context, int* mask);
using Begin4 = int(void** context, int* mask, const char* name, std::uint64_t hash, int nodes, int ranks,
                   int rank, void* logger);
using Begin5 = int(void** context, std::uint64_t hash, int* mask, const char* name, int nodes, int ranks,
                   int rank, void* logger);

}  // namespace gpudiag::nccl

#pragma GCC visibility pop
