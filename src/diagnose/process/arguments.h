// A kernel's argument bytes, typed from its signature.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "gpudiag/finding.h"

namespace gpudiag {

// `signature` is demangled. `complete` says that `values` are all of the arguments, not the leading ones.
std::vector<Argument> typed_arguments(std::string_view signature, const std::vector<Bytes>& values,
                                      bool complete);

// The size of what a pointer of this type points to, for the types of the language and of CUDA.
std::optional<std::uint32_t> element_bytes(std::string_view type);

// An argument as 64-bit words, any of which may be a pointer inside a struct.
std::vector<std::uint64_t> words_of(const Bytes& value);

// The value of an argument that is a pointer, or is untyped and of a pointer's size.
std::optional<std::uint64_t> as_pointer(const Argument& argument, const Bytes& value);

// Nothing unless it is a positive integer, or has no type and may be one.
std::optional<std::uint64_t> as_size(const Argument& argument, const Bytes& value);

}  // namespace gpudiag
