// Each layout is that of PyTorch's own source, under aten/src/ATen/native/cuda.
#include "knowledge/index_kernels.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/pattern.h"

namespace gpudiag {
namespace {

using Surveys = std::vector<IndexSurvey>;

constexpr std::size_t kMostDimensions = 25;
const Pattern kNarrowIndexType =
    R"(vectorized_gather_kernel<\d+, int>|TensorInfo<int const, [\w ]+>, int, int,|, int>::operator\(\))";
const Pattern kByteLabels = R"(, unsigned char>\()";

class KernelArguments {
 public:
  KernelArguments(const std::string& signature, const Grid& grid) : signature_(signature), grid_(grid) {}

  [[nodiscard]] std::string_view bytes(std::size_t argument) const {
    const Bytes& value = grid_.arguments.at(argument);
    return {reinterpret_cast<const char*>(value.data()), value.size()};
  }

  template <typename T>
  [[nodiscard]] T at(std::size_t argument, std::size_t offset) const {
    return load<T>(slice(bytes(argument), offset));
  }

  [[nodiscard]] std::int64_t number(std::size_t argument) const {
    return bytes(argument).size() == 4 ? at<std::int32_t>(argument, 0) : at<std::int64_t>(argument, 0);
  }

  [[nodiscard]] IndexSurvey indices(std::size_t argument, std::size_t offset, std::int64_t count,
                                    std::int64_t bound, std::string holder, std::string unit) const {
    return {.basis = IndexSurvey::Basis::known_kernel,
            .argument = argument + 1,
            .address = {at<std::uint64_t>(argument, offset)},
            .element_bytes = kNarrowIndexType.occurs_in(signature_) ? 4U : 8U,
            .count = static_cast<std::uint64_t>(count),
            .bound = bound,
            .holder = std::move(holder),
            .unit = std::move(unit)};
  }

  [[nodiscard]] Surveys labels(std::size_t argument, std::int64_t count, std::size_t classes,
                               std::size_t ignored) const {
    if (kByteLabels.occurs_in(signature_)) return {};
    IndexSurvey survey = indices(argument, 0, count, number(classes), "the input", "classes");
    survey.ignored = number(ignored);
    return {survey};
  }

  [[nodiscard]] std::int64_t blocks() const { return grid_.grid.value_or(Dim3{})[0]; }

 private:
  const std::string& signature_;
  const Grid& grid_;
};

// `TensorInfo` is a pointer, the sizes, the strides, and how many there are. Only a plain row is taken.
Surveys indices_in_tensor_info(const KernelArguments& arguments, std::size_t bound) {
  constexpr std::size_t kInfo = 2;
  const std::size_t width = (arguments.bytes(kInfo).size() - 16) / (2 * kMostDimensions);
  const auto word = [&](std::size_t index) { return arguments.at<std::int32_t>(kInfo, 8 + index * width); };
  if ((width != 4 && width != 8) || word(2 * kMostDimensions) != 1 || word(kMostDimensions) != 1) return {};
  return {arguments.indices(kInfo, 0, word(0), arguments.number(bound), "the table", "rows")};
}

// A lambda's first member is an `OffsetCalculator` for some tensors, of which the last holds the indices: the
// number of dimensions, 12 bytes for each that begin with its size, and then each tensor's stride in each.
struct IndexedClosure {
  static constexpr std::size_t kArgument = 1;
  static constexpr std::size_t kStrides = 4 + 12 * kMostDimensions;

  const KernelArguments& arguments;
  std::size_t tensors;

  // Of the members that follow the calculator.
  [[nodiscard]] std::size_t offset_of_word(std::size_t word) const {
    return (kStrides + 4 * kMostDimensions * tensors + 7) / 8 * 8 + 8 * word;
  }

  // Nothing where there are gaps between the indices.
  [[nodiscard]] std::optional<IndexSurvey> indices(std::size_t pointer_word, std::size_t bound_word) const {
    IndexSurvey survey = arguments.indices(kArgument, offset_of_word(pointer_word), 1,
                                           arguments.at<std::int64_t>(kArgument, offset_of_word(bound_word)),
                                           "that dimension", "entries");
    const auto dimensions = arguments.at<std::uint32_t>(kArgument, 0);
    std::vector<std::pair<std::uint64_t, std::uint64_t>> strides_and_sizes;
    for (std::size_t i = 0; i < std::min<std::size_t>(dimensions, kMostDimensions); ++i) {
      const auto size = arguments.at<std::uint32_t>(kArgument, 4 + 12 * i);
      const auto stride = arguments.at<std::uint32_t>(kArgument, kStrides + 4 * (i * tensors + tensors - 1));
      if (stride != 0 && size > 1) strides_and_sizes.emplace_back(stride, size);
    }
    std::ranges::sort(strides_and_sizes);
    std::uint64_t count = 1;
    for (const auto& [stride, size] : strides_and_sizes) {
      if (stride != count * survey.element_bytes) return std::nullopt;
      count *= size;
    }
    survey.count = count;
    return dimensions <= kMostDimensions ? std::optional(survey) : std::nullopt;
  }
};

// The indices' pointer and their bound follow the calculator.
template <std::size_t Tensors>
Surveys of_scatter_or_gather(const KernelArguments& arguments) {
  const std::optional<IndexSurvey> survey = IndexedClosure{arguments, Tensors}.indices(0, 1);
  return survey ? Surveys{*survey} : Surveys();
}

// Two pointers follow it, then the number of index tensors, their pointers, and their bounds.
Surveys of_indexing(const KernelArguments& arguments) {
  const IndexedClosure closure{arguments, 3};
  const auto count = arguments.at<std::uint64_t>(IndexedClosure::kArgument, closure.offset_of_word(2));
  Surveys surveys;
  for (std::size_t i = 0; count <= kMostDimensions && i < count; ++i) {
    if (std::optional<IndexSurvey> survey = closure.indices(3 + i, 3 + kMostDimensions + i)) {
      survey->lowest = -survey->bound;
      surveys.push_back(std::move(*survey));
    }
  }
  return surveys;
}

Surveys of_vectorized_gather(const KernelArguments& arguments) {
  IndexSurvey survey = arguments.indices(2, 0, arguments.number(3), arguments.number(5), "the table", "rows");
  if (arguments.at<std::uint8_t>(8, 0) != 0) survey.lowest = -survey.bound;
  return {survey};
}

Surveys of_image_loss(const KernelArguments& arguments) {
  const std::int64_t images = arguments.blocks() / std::max<std::int64_t>(arguments.number(7), 1);
  return arguments.labels(3, images * arguments.number(6), 5, 8);
}

struct IndexKernel {
  Pattern name;
  std::size_t arguments;
  Surveys (*indices)(const KernelArguments&);
};

// clang-format off
const auto& index_kernels() {
  static const auto kernels = std::to_array<IndexKernel>({
    {"::vectorized_gather_kernel<", 9, of_vectorized_gather},
    {"::indexSelectSmallIndex<", 7, [](const KernelArguments& a) { return indices_in_tensor_info(a, 6); }},
    {"::indexSelectLargeIndex<", 8, [](const KernelArguments& a) { return indices_in_tensor_info(a, 7); }},
    {"::indexFuncSmallIndex<", 10, [](const KernelArguments& a) { return indices_in_tensor_info(a, 6); }},
    {"::indexFuncLargeIndex<", 11, [](const KernelArguments& a) { return indices_in_tensor_info(a, 7); }},
    {"::nll_loss_forward_reduce_cuda_kernel_1d<", 8, [](const KernelArguments& a) { return a.labels(3, 1, 6, 7); }},
    {"::nll_loss_forward_reduce_cuda_kernel_2d<", 10, [](const KernelArguments& a) { return a.labels(3, a.number(6), 8, 9); }},
    {"::nll_loss_forward_no_reduce_cuda_kernel<", 7, [](const KernelArguments& a) { return a.labels(2, a.number(0), 5, 6); }},
    {"::nll_loss2d_forward_kernel<", 9, of_image_loss},
    {"::_scatter_gather_elementwise_kernel<.*::_cuda_scatter_gather_internal_kernel<", 2, of_scatter_or_gather<3>},
    {"::_scatter_gather_elementwise_kernel<.*::_cuda_scatter_fill_internal_kernel<", 2, of_scatter_or_gather<2>},
    {"::index_elementwise_kernel<.*::gpu_index_kernel<", 2, of_indexing},
  });
  return kernels;
}
// clang-format on

}  // namespace

std::vector<IndexSurvey> indices_of_known_kernel(const std::string& signature, const Grid& grid) {
  for (const IndexKernel& kernel : index_kernels()) {
    if (signature.starts_with("void at::native::") && grid.arguments.size() == kernel.arguments &&
        kernel.name.occurs_in(signature))
      return kernel.indices({signature, grid});
  }
  return {};
}

}  // namespace gpudiag
