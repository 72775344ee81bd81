#include "read/symbols/kernel_source.h"

#include <algorithm>
#include <set>

#include "base/bytes.h"
#include "base/files.h"
#include "base/pattern.h"
#include "base/words.h"
#include "model/launch_progress.h"
#include "read/symbols/signature.h"
#include "read/symbols/source_text.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostKernels = 8;
constexpr std::size_t kLargestSource = std::size_t{4} << 20U;
constexpr std::size_t kLongestHead = 4096;

const Pattern kCudaHead = R"(__global__[^;{}]*[\s)]$)";
const Pattern kTritonHead = R"(@(?:triton\.)?jit\b[^\n]*\n\s*def\s+$)";
const Pattern kComment = R"(//[^\n]*|#[^\n]*|/\*[^*]*\*/)";
const Pattern kCudaParameter = R"((?s)^(?P<type>[^=]*?[\s*&>])(?P<name>[A-Za-z_]\w*)\s*(?:=.*)?$)";
const Pattern kPythonParameter = R"(^(?P<name>[A-Za-z_]\w*))";
const Pattern kQualifier = R"(\b(?:const|__restrict__|__restrict|__grid_constant__|volatile)\b)";
const Pattern kBlanks = R"(\s+)";
const Pattern kFusedList = R"(Original ATen: \[(?P<list>[^\]]+)\])";

// `text` begins just inside the parenthesis.
std::vector<std::string> parameters_in(std::string text) {
  kComment.replace_all(text, "");
  std::vector<std::string> parameters(1);
  int depth = 0;
  for (const char letter : text) {
    if (letter == ')' && depth == 0) break;
    depth += static_cast<int>(std::string_view("(<[").find(letter) != std::string_view::npos) -
             static_cast<int>(std::string_view(")>]").find(letter) != std::string_view::npos);
    if (letter == ',' && depth == 0) {
      parameters.emplace_back();
    } else {
      parameters.back() += letter;
    }
  }
  for (std::string& parameter : parameters) parameter = std::string(words::trimmed(parameter));
  std::erase(parameters, "");
  return parameters;
}

KernelSource cuda_declaration(const std::vector<std::string>& parameters) {
  KernelSource source;
  for (const std::string& parameter : parameters) {
    const std::optional<Match> match = kCudaParameter.find(parameter);
    if (!match) return {};
    std::string type = (*match)["type"];
    kQualifier.replace_all(type, "");
    kBlanks.replace_all(type, " ");
    source.names.push_back((*match)["name"]);
    source.types.emplace_back(words::trimmed(type));
  }
  return source;
}

KernelSource triton_declaration(const std::vector<std::string>& parameters) {
  KernelSource source;
  for (const std::string& parameter : parameters) {
    if (parameter.find("constexpr") == std::string::npos)
      source.names.push_back(kPythonParameter.capture(parameter, "name"));
  }
  return source;
}

// Inductor writes a signature above each kernel that it makes, as `'signature': {'in_ptr0': '*i64', ...}`.
std::vector<std::string> signature_above(std::string_view text, const std::vector<std::string>& names) {
  constexpr std::size_t kLongestMetadata = 16'384;
  text = text.substr(text.size() - std::min(text.size(), kLongestMetadata));
  const std::string_view signature = slice(text, text.rfind("'signature': {"));
  std::vector<std::string> types;
  for (const std::string& name : names) {
    const std::string key = "'" + name + "': '";
    const std::size_t start = signature.substr(0, signature.find('}')).find(key);
    if (start == std::string_view::npos) break;
    const std::string_view rest = signature.substr(start + key.size());
    types.emplace_back(rest.substr(0, rest.find('\'')));
  }
  return types;
}

// Inductor writes them in a comment above each launch.
std::vector<std::string> fused_above(std::string_view text, std::uint32_t line) {
  constexpr std::uint32_t kNearLines = 6;
  std::string list;
  for (std::uint32_t number = 1; number < line && !text.empty(); ++number) {
    const std::string_view each = take_line(text);
    if (number + kNearLines < line) continue;
    if (std::string found = kFusedList.capture(each, "list"); !found.empty()) list = std::move(found);
  }
  std::vector<std::string> operations;
  for (const std::string_view part : words::split(list, ',')) {
    const std::string name(words::trimmed(part.substr(part.rfind('.') + 1)));
    if (!name.empty() && std::ranges::count(operations, name) == 0) operations.push_back(name);
  }
  return operations;
}

// The places where the kernel ran, and then those where it was last launched.
Stack places_of(const ProcessEvidence& evidence, const std::string& kernel) {
  Stack places;
  if (evidence.dump && !evidence.dump->stops.empty()) places = evidence.dump->stops[0].source;
  if (!evidence.recording) return places;
  for (const std::vector<Launch>* launches :
       {&evidence.recording->launches, &evidence.recording->graph_nodes}) {
    const auto last = std::ranges::find(launches->rbegin(), launches->rend(), kernel, &Launch::kernel);
    if (last == launches->rend()) continue;
    for (const std::uint64_t address : last->python_stack.empty() ? last->site : last->python_stack) {
      if (const auto lines = evidence.call_sites.lines.find(address);
          lines != evidence.call_sites.lines.end())
        places.insert(places.end(), lines->second.begin(), lines->second.end());
    }
  }
  return places;
}

KernelSource read_sources_of(const ProcessEvidence& evidence, const std::string& kernel) {
  const std::string bare = bare_name(demangle(kernel));
  const std::string name = bare.substr(bare.rfind(':') + 1);
  KernelSource source;
  std::set<std::string> searched;
  for (const SourceFrame& place : places_of(evidence, kernel)) {
    const Result<MappedFile> file = is_library_source(place) ? Error() : MappedFile::open(place.file);
    if (!file || file->bytes().size() > kLargestSource) continue;
    if (place.text.find(name + ".run(") != std::string::npos)
      source.fused = fused_above(file->bytes(), place.line.value_or(0));
    if (!source.names.empty() || !searched.insert(place.file).second) continue;
    if (std::optional<KernelSource> found = find_declaration(file->bytes(), name)) {
      source.names = std::move(found->names);
      source.types = std::move(found->types);
      source.triton_types = std::move(found->triton_types);
    }
  }
  source.kernel = kernel;
  return source;
}

}  // namespace

std::optional<KernelSource> find_declaration(std::string_view text, const std::string& name) {
  constexpr std::size_t kBefore = 200;
  std::optional<KernelSource> found;
  for (std::size_t at = 0; !name.empty() && (at = text.find(name, at)) != std::string_view::npos;
       at += name.size()) {
    const std::size_t open = text.find_first_not_of(" \t", at + name.size());
    if (open == std::string_view::npos || text[open] != '(') continue;
    const std::string_view before = text.substr(at - std::min(at, kBefore), std::min(at, kBefore));
    const bool is_cuda = kCudaHead.occurs_in(before);
    if (!is_cuda && !kTritonHead.occurs_in(before)) continue;
    const std::vector<std::string> parameters =
        parameters_in(std::string(text.substr(open + 1, kLongestHead)));
    KernelSource source = is_cuda ? cuda_declaration(parameters) : triton_declaration(parameters);
    if (!is_cuda) source.triton_types = signature_above(text.substr(0, at), source.names);
    if (found && found->names != source.names) return std::nullopt;  // It is overloaded.
    found = std::move(source);
  }
  return found;
}

std::vector<KernelSource> find_kernel_sources(const ProcessEvidence& evidence) {
  std::set<std::string> kernels;
  if (evidence.dump && !evidence.dump->stops.empty()) {
    kernels.insert(evidence.dump->stops[0].grid.kernel);
  } else if (evidence.recording && evidence.recording->fault) {
    for (const Launch* launch : unfinished_launches(*evidence.recording, std::nullopt).launches) {
      if (kernels.size() < kMostKernels) kernels.insert(launch->kernel);
    }
  }
  kernels.erase("");
  std::vector<KernelSource> sources;
  for (const std::string& kernel : kernels) {
    KernelSource source = read_sources_of(evidence, kernel);
    if (!source.names.empty() || !source.fused.empty()) sources.push_back(std::move(source));
  }
  return sources;
}

}  // namespace gpudiag
