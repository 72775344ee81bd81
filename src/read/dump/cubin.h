// The compiled device code that a dump carries, relocated to where the GPU ran it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "gpudiag/basics.h"

struct Elf;

namespace gpudiag::dump {

struct Function {
  std::string_view name;
  std::uint64_t address = 0;
  std::string_view code;
  bool is_kernel = false;
};

class Cubin {
 public:
  // `image` must outlive it. A damaged image has no functions.
  explicit Cubin(std::string_view image);

  // A compute capability, with 90 for 9.0.
  [[nodiscard]] int architecture() const { return architecture_; }
  [[nodiscard]] std::vector<Function> functions() const;

  // Each argument's offset and size, in order. Empty when they cannot all be told.
  [[nodiscard]] std::vector<std::pair<std::uint32_t, std::uint32_t>> parameters(
      std::string_view kernel) const;

  // The inline chain at `address`, which lies in `function`. Without line information, only the function.
  [[nodiscard]] Stack source(std::uint64_t address, const Function& function) const;

 private:
  [[nodiscard]] std::string_view section(std::string_view name) const;

  std::string_view image_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  int architecture_ = 0;
};

struct CodePlace {
  const Cubin* cubin;
  const Function* function;
  // Unless device code is linked separately, a kernel holds its own copy of each function that it calls.
  const Function* kernel;
};

class Cubins {
 public:
  explicit Cubins(const std::vector<std::string_view>& images);

  [[nodiscard]] std::optional<CodePlace> find(std::uint64_t address) const;

 private:
  struct Entry {
    Function function;
    std::size_t cubin;
    std::size_t outer;  // The entry whose code holds this one's, or its own.
  };

  std::vector<Cubin> cubins_;
  std::vector<Entry> entries_;  // By address.
};

}  // namespace gpudiag::dump
