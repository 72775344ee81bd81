#include "recorder/autograd.h"

#include <dlfcn.h>

#include <typeinfo>

namespace gpudiag::recorder {
namespace {

constexpr std::size_t kMostNodes = 32768;
constexpr const char* kNextNumber = "_ZN2at15sequence_number4peekEv";
constexpr const char* kCurrentNode = "_ZN5torch8autograd16get_current_nodeEv";
// A symbol does not give its function's result. This one's parameter shows that nodes are held by
// `shared_ptr`.
constexpr const char* kTakesAWeakPointer =
    "_ZN5torch8autograd4impl20set_grad_accumulatorERKN2at6TensorESt8weak_ptrINS0_4NodeEE";

}  // namespace

Autograd::Autograd(Ring& ring) : ring_(ring) {
  void* library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (library != nullptr && dlsym(library, kTakesAWeakPointer) != nullptr) {
    next_number_ = reinterpret_cast<decltype(next_number_)>(dlsym(library, kNextNumber));
    current_node_ = reinterpret_cast<decltype(current_node_)>(dlsym(library, kCurrentNode));
  }
  dlerror();  // Or the program would find our failure there.
  if (next_number_ != nullptr && current_node_ != nullptr) forwards_.resize(kMostNodes);
}

void Autograd::note_forward(format::TextRef stack, std::uint32_t thread) {
  if (forwards_.empty()) return;
  const std::uint64_t number = next_number_() - 1;
  Forward& forward = forwards_[number % kMostNodes];
  if (forward.number != number) forward = {number, stack, thread};
  if (forward.thread != thread) forward.stack = 0;  // Each thread counts for itself.
}

void Autograd::describe_backward(format::Origin& origin) {
  if (forwards_.empty()) return;
  const std::shared_ptr<Node> node = current_node_();
  if (!node || node->itself != node.get()) return;
  const auto* type = static_cast<const std::type_info*>(node->virtual_table[-1]);
  const auto key = reinterpret_cast<std::uintptr_t>(type);
  const format::TextRef* name = class_names_.find(key);
  origin.backward_node = name != nullptr ? *name : class_names_.put(key, ring_.intern(type->name()));
  const Forward& forward = forwards_[node->number % kMostNodes];
  if (forward.number == node->number && node->number != UINT64_MAX) origin.forward_stack = forward.stack;
}

}  // namespace gpudiag::recorder
