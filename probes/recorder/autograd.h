// Leads from a launch of PyTorch's backward pass, which has no Python frame, to its forward operation. Each
// operation that needs a gradient makes a numbered node just before it launches its kernels.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "recorder/ring.h"

namespace gpudiag::recorder {

class Autograd {
 public:
  // It does nothing in a program without PyTorch, or with one whose nodes are of another form.
  explicit Autograd(Ring& ring);

  // Each is called on the thread that launches.
  void note_forward(format::TextRef stack, std::uint32_t thread);
  void describe_backward(format::Origin& origin);

 private:
  // How `torch::autograd::Node` begins.
  struct Node {
    const void* const* virtual_table;
    const Node* itself;  // With the next, the weak pointer of `enable_shared_from_this`.
    const void* owners;
    std::uint64_t number;
  };

  struct Forward {
    std::uint64_t number = UINT64_MAX;
    format::TextRef stack = 0;
    std::uint32_t thread = 0;
  };

  Ring& ring_;
  std::uint64_t (*next_number_)() = nullptr;
  std::shared_ptr<Node> (*current_node_)() = nullptr;
  std::vector<Forward> forwards_;
  NumberMap<format::TextRef> class_names_;  // By the address of the class's `type_info`.
};

}  // namespace gpudiag::recorder
