#include "diagnose/process/python_facts.h"

#include <algorithm>

#include "base/pattern.h"
#include "base/words.h"
#include "contract/python_library.h"
#include "diagnose/process/launch_facts.h"
#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

const Pattern kNodeClass = R"(generated::(?P<operation>\w+?)Backward\d*$)";
// These launch nothing in the forward pass, so the launch that was taken for theirs is a later operation's.
const Pattern kViewNode =
    "^(?:Alias|AsStrided|Diagonal|Expand|Permute|ReshapeAlias|Select|Slice|Split|SplitWithSizes|Squeeze|T|"
    "Transpose|"
    "Unbind|Unfold|UnsafeView|Unsqueeze|View)$";
const Pattern kTorchKernel = R"(^(?:at|at_cuda_detail|c10|fmha_|pytorch_flash)\b)";
const Pattern kCompiledKernel =
    R"(^triton_(?:poi|red|per|tem|for|spl)_(?:fused_(?P<fused>.+)_)?\d+$|^triton_(?:poi|red|per|tem|for|spl)_)";
const Pattern kCupyKernel = R"(^cupy_(?P<name>[a-z]\w*?)(?:__|$))";
const Pattern kSubscript = R"([\w)]\[)";
const Pattern kTorchFunctions = R"(/torch/(?:nn/functional|functional|_tensor)\.py$)";
const Pattern kTorchModule = R"(/torch/(?:nn/modules|optim)/(?P<name>\w+)\.py$)";
// As pip writes one, such as `pytest`.
const Pattern kInstalledCommand = R"(/bin/[\w.-]+:\s*sys\.exit\()";
// Code that only carries a call from the model to the GPU.
const Pattern kMachinery =
    R"(-packages/(?:torch|triton|cupy|numba|jax|_pytest|pluggy|IPython)/|/lib/python3\.\d+/(?:\w+/)?\w+\.py$|/torchinductor_|^<)";

// One kernel serves several operations, of which the user's line may name one.
struct KnownKernel {
  Pattern name;
  Pattern operations;
  std::string_view otherwise;
};

const auto kKnownKernels = std::to_array<KnownKernel>({
    {"gather|indexSelect", R"(\b(?P<name>gather|index_select|embedding|take_along_dim|scatter\w*|one_hot)\()",
     ""},
    {"index_elementwise|indexing_backward",
     R"(\b(?P<name>index_put_?|index_copy_?|index_fill_?|take|put_?)\()", "tensor[indices]"},
    {"indexFunc", R"(\b(?P<name>index_add_?|index_reduce_?)\()", ""},
    {"nll_loss", R"(\b(?P<name>cross_entropy|nll_loss)\()", "nll_loss"},
    {"_assert_async", R"(\b(?P<name>multinomial|_assert_async)\()", ""},
});

std::string snake_case(std::string_view name) {
  std::string text;
  for (const char letter : name)
    text +=
        letter >= 'A' && letter <= 'Z' && !text.empty() ? std::string("_") + letter : std::string(1, letter);
  return words::lower(text);
}

// A cell is in no file. Its code is the outermost that is the user's, and IPython drops its first empty
// lines.
void add_cell_text(std::string_view cell, Stack& stack) {
  const auto runner = std::ranges::find(stack, "run_code", &SourceFrame::function);
  if (runner == stack.end() || runner == stack.begin()) return;
  const std::string file = std::prev(runner)->file;
  std::vector<std::string_view> lines = words::split(cell, '\n');
  lines.erase(lines.begin(), std::ranges::find_if(
                                 lines, [](std::string_view line) { return !words::trimmed(line).empty(); }));
  for (SourceFrame& frame : stack) {
    const std::size_t index = frame.line.value_or(0) - std::size_t{1};
    if (frame.file == file && frame.text.empty() && index < lines.size()) frame.text = lines[index];
  }
}

// `torch.compile` leaves frames in `<string>`, and at the `def` of what it has replaced.
bool is_a_users_line(const SourceFrame& frame, const Stack& stack) {
  if (is_python_library(frame.file) || words::trimmed(frame.text).starts_with("def ")) return false;
  if (&frame == &stack.back() && kInstalledCommand.occurs_in(frame.file + ":" + frame.text)) return false;
  // That is also the file of `python -c`, and of the line by which `multiprocessing` starts a worker.
  const auto starts_a_worker = [](const SourceFrame& each) { return each.function == "spawn_main"; };
  return frame.file != "<string>" ||
         (&frame == &stack.back() && std::ranges::none_of(stack, starts_a_worker));
}

Stack lines_of(const Stack& stack) {
  constexpr std::size_t kMostOwn = 3;
  Stack lines;
  std::size_t own = 0;
  for (const SourceFrame& frame : stack) {
    const bool is_own = is_a_users_line(frame, stack);
    const bool is_a_models =
        lines.empty() && is_python_library(frame.file) && !kMachinery.occurs_in(frame.file);
    if (is_own ? ++own <= kMostOwn : is_a_models) lines.push_back(frame);
  }
  return lines;
}

std::string name_of_operation(const std::string& kernel, const Stack& stack) {
  if (stack.empty()) return {};
  if (kTorchFunctions.occurs_in(stack[0].file) && !stack[0].function.starts_with('_'))
    return stack[0].function;
  for (const KnownKernel& known : kKnownKernels) {
    if (!known.name.occurs_in(kernel)) continue;
    const std::string named = known.operations.capture(stack[0].text, "name");
    if (named.empty() && known.otherwise.empty() && kSubscript.occurs_in(stack[0].text))
      return "tensor[indices]";
    return named.empty() ? std::string(known.otherwise) : named;
  }
  return kTorchModule.capture(stack[0].file, "name");
}

}  // namespace

void add_python_facts(const ProcessEvidence& evidence, const Launch& launch, Kernel& kernel) {
  kernel.python_stack = source_of(evidence, launch.python_stack);
  kernel.test =
      launch.test.ends_with(" (call)") ? launch.test.substr(0, launch.test.rfind(' ')) : launch.test;
  kernel.cell = launch.cell;
  if (!launch.backward_node.empty()) {
    const std::string operation = kNodeClass.capture(demangle("_ZTS" + launch.backward_node), "operation");
    kernel.backward_of = snake_case(operation);
    if (!kViewNode.occurs_in(operation)) kernel.forward_stack = source_of(evidence, launch.forward_stack);
  }
  add_cell_text(kernel.cell, kernel.python_stack);
  add_cell_text(kernel.cell, kernel.forward_stack);
}

std::optional<Operation> operation_of(const ProcessEvidence& evidence, const Kernel& kernel) {
  if (!kernel.backward_of.empty())
    return Operation{.framework = "PyTorch",
                     .name = kernel.backward_of,
                     .backward = true,
                     .lines = lines_of(kernel.forward_stack)};
  // Where launches from several stacks fit, the frames that they share are all there is.
  const bool is_python =
      evidence.recording && !evidence.recording->python_frames.empty() && !kernel.no_python_frame;
  const Stack& stack = kernel.python_stack.empty() && is_python ? kernel.launched_from : kernel.python_stack;
  if (stack.empty()) return std::nullopt;
  const std::string name = bare_name(kernel.name);
  Operation operation{.framework = "PyTorch", .lines = lines_of(stack)};
  if (const std::optional<Match> compiled = kCompiledKernel.find(name)) {
    operation.framework = "torch.compile";
    if (const KernelSource* source = source_of_kernel(evidence, kernel)) operation.fused = source->fused;
    if (operation.fused.empty() && !(*compiled)["fused"].empty()) operation.fused = {(*compiled)["fused"]};
    if (const Stack replay = lines_of(kernel.replayed_from); !replay.empty()) operation.lines = replay;
  } else if (kCupyKernel.occurs_in(name)) {
    operation.framework = "CuPy";
    operation.name = kCupyKernel.capture(name, "name");
  } else if (kTorchKernel.occurs_in(name) || kTorchFunctions.occurs_in(stack[0].file) ||
             kTorchModule.occurs_in(stack[0].file)) {
    operation.name = name_of_operation(kernel.name, stack);
  } else {
    return std::nullopt;
  }
  return operation;
}

std::optional<Operation> shared_operation(const ProcessEvidence& evidence,
                                          std::span<const Launch* const> launches) {
  std::optional<Operation> shared;
  for (const Launch* launch : launches) {
    Kernel kernel{.name = demangle(launch->kernel)};
    add_python_facts(evidence, *launch, kernel);
    const std::optional<Operation> operation = operation_of(evidence, kernel);
    if (!operation || launch->graph) return std::nullopt;
    if (!shared) shared = operation;
    Stack& lines = shared->lines;
    lines.erase(std::ranges::mismatch(lines, operation->lines).in1, lines.end());
    if (lines.empty() || shared->name != operation->name || shared->fused != operation->fused)
      return std::nullopt;
    shared->backward &= operation->backward;
  }
  return shared;
}

std::string advice_on_line_info(const Finding& finding) {
  const Kernel kernel = finding.kernel.value_or(Kernel());
  const auto is_of = [&](std::string_view mark) {
    const auto has_mark = [&](const std::string& text) { return text.find(mark) != std::string::npos; };
    return std::ranges::any_of(kernel.launched_from, has_mark, &SourceFrame::file) ||
           std::ranges::any_of(kernel.arguments, has_mark, &Argument::points_to);
  };
  const Pattern libraries =
      R"(^(?:at|at_cuda_detail|cudnn|cutlass)::|^(?:nccl|nvjet|cublas|(?:sm\d+|volta|turing|ampere)_))";
  if (finding.operation || libraries.occurs_in(bare_name(kernel.name)) || is_of("/jax/")) return {};
  if (is_of("/numba/") || is_of("/numba_cuda/"))
    return "for the source line, give `lineinfo=True` to `cuda.jit`";
  if (is_of("CuPy's pool"))
    return R"(for the source line, give `options=("-lineinfo",)` to the kernel's `RawKernel` or `RawModule`)";
  if (is_of("/triton/")) return "for the source line, unset TRITON_DISABLE_LINE_INFO";
  return "for the source line, rebuild with `-lineinfo` (nvcc), `-gpu=lineinfo` (nvfortran) or `-g` "
         "(gfortran)";
}

}  // namespace gpudiag
