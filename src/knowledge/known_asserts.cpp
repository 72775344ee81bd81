#include "knowledge/known_asserts.h"

#include <algorithm>
#include <array>

#include "knowledge/decoding.h"

namespace gpudiag {
namespace {

struct KnownAssert {
  Pattern condition;
  std::string_view meaning;
  std::string_view help;
};

// clang-format off
constexpr std::string_view kCheckIndices = "compare the indices' least and greatest with that size; on the CPU the same input gives the bad index and its line";
constexpr std::string_view kCheckTokens =
    "compare the largest token id with the embedding's rows (call `resize_token_embeddings` after adding tokens), and the sequence's length with the model's positions";

const auto kKnownAsserts = std::to_array<KnownAssert>({
    {R"(\b(?:t|cur_target|target_idx) < n_classes)", "a label is negative, or not below the number of classes",
     "labels must run from 0 to the model's outputs less 1, or be the loss's `ignore_index`: print their least and greatest"},
    {"srcIndex < srcSelectDimSize", "an index is past the end of an embedding, or of the tensor given to `index_select`", kCheckTokens},
    {"ind < ind_dim_size", "an index is past the end of an embedding, or of a tensor whose rows are picked", kCheckTokens},
    {"idx_dim < index_size", "an index given to `gather`, `scatter` or `one_hot` is negative, or past its dimension's size", kCheckIndices},
    {R"(index < sizes\[i\])", "an index in `tensor[indices]` is past its dimension's size", kCheckIndices},
    {"dstIndex < dst(?:Add|Copy|Fill)DimSize", "an index given to `index_add`, `index_copy` or `index_fill` is past its dimension's size", kCheckIndices},
    {R"(^index out of bounds: .* < (?P<size>\d+)$)", "in code of `torch.compile`, an index is outside a dimension of size {size}", kCheckIndices},
    {"^index out of bounds: ", "in code of `torch.compile`, an index is outside its dimension", kCheckIndices},
    {R"(input_val >= zero|\*?input >= 0\. && \*?input <= 1\.)", "an input of `binary_cross_entropy` is NaN, or outside 0 to 1",
     "look for a NaN in the model's output, and give logits to `BCEWithLogitsLoss` in its place"},
    {"target_val >= zero", "a target of `binary_cross_entropy` is outside 0 to 1", "scale the labels to 0 and 1"},
    {"probability tensor contains either", "the probabilities to sample from hold a NaN, an infinity or a negative number",
     "look for NaN logits: try bfloat16 or float32 in place of float16, and a temperature above 0"},
    {"totalElements <= srcSize|sum_ <= srcSize|<= srcSize$", "`masked_scatter` has more places in its mask than values in its source",
     "compare the mask's sum with the source's size; in a vision model, the image tokens with the image features"},
});

// An assert in a lambda or in generated code does not name its kernel.
const auto kKernelsOfAsserts = std::to_array<std::pair<Pattern, Pattern>>({
    {"scatter gather kernel index out of bounds|idx_dim < index_size", "_scatter_gather_elementwise_kernel"},
    {R"(index < sizes\[i\])", "index_elementwise_kernel"},
    {"^index out of bounds: ", "^triton_"},
});
// clang-format on

}  // namespace

bool is_known_to_assert(const std::string& kernel, const std::string& condition) {
  return std::ranges::any_of(kKernelsOfAsserts, [&](const auto& known) {
    return known.first.occurs_in(condition) && known.second.occurs_in(kernel);
  });
}

std::optional<AssertMeaning> meaning_of_assert(const std::string& condition) {
  for (const KnownAssert& known : kKnownAsserts) {
    if (const std::optional<Match> match = known.condition.find(condition))
      return AssertMeaning{filled(known.meaning, match->captures), std::string(known.help)};
  }
  return std::nullopt;
}

}  // namespace gpudiag
