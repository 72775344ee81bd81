#include "read/symbols/signature.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace gpudiag {
namespace {

constexpr std::string_view kAnonymous = "(anonymous namespace)::";

int depth_change(char c) {
  if (c == '(' || c == '<' || c == '[' || c == '{') return 1;
  return c == ')' || c == '>' || c == ']' || c == '}' ? -1 : 0;
}

// Where the parameter list opens, or npos.
std::size_t parameter_list(std::string_view signature) {
  if (!signature.ends_with(')')) return std::string_view::npos;
  int depth = 0;
  for (std::size_t i = signature.size(); i-- > 0;) {
    if (signature[i] == ')') ++depth;
    if (signature[i] == '(' && --depth == 0) return i;
  }
  return std::string_view::npos;
}

}  // namespace

std::string demangle(const std::string& name) {
  if (!name.starts_with("_Z")) return name;  // Or a kernel named `f` would come back as `float`.
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

std::string bare_name(std::string_view signature) {
  const std::string_view head = signature.substr(0, parameter_list(signature));
  std::string name;
  int depth = 0;
  for (std::size_t i = 0; i < head.size(); ++i) {
    if (depth == 0 && head.substr(i).starts_with(kAnonymous)) {
      i += kAnonymous.size() - 1;
    } else if (const int change = depth_change(head[i]); change != 0) {
      depth += change;
    } else if (depth == 0) {
      name += head[i];
    }
  }
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);  // Templates name their return type.
  return name.empty() ? std::string(signature) : name;
}

std::optional<std::vector<std::string>> parameter_types(std::string_view signature) {
  const std::size_t open = parameter_list(signature);
  if (open == std::string_view::npos) return std::nullopt;
  const std::string_view list = signature.substr(open + 1, signature.size() - open - 2);
  std::vector<std::string> types;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    depth += depth_change(list[i]);
    if (depth != 0 || !list.substr(i).starts_with(", ")) continue;
    types.emplace_back(list.substr(start, i - start));
    start = i + 2;
  }
  if (start < list.size()) types.emplace_back(list.substr(start));
  return types;
}

}  // namespace gpudiag
