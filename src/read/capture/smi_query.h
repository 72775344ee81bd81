// One answer of `nvidia-smi -q`, in its own words. Its two forms give the same fields.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/capture.h"

namespace gpudiag {

// By their paths in the XML form, such as "ecc_errors/volatile/dram_uncorrectable".
using SmiFields = std::map<std::string, std::string>;

struct SmiQuery {
  static constexpr std::size_t kMostGpus = 256;

  SmiFields node;
  std::vector<SmiFields> gpus;  // Each has its address as "id".
  std::string damage;           // Why it ends early.
};

// The value that stands in for an answer, such as "GPU is lost", as NVML's error.
std::optional<int> nvml_error_in(std::string_view value);

// Empty for one that is not there.
std::string field_of(const SmiFields& fields, const std::string& name);
std::ptrdiff_t fields_under(const SmiFields& gpu, std::string_view section);

bool speaks_of_health(const SmiFields& gpu);

// Nothing for a query that is whole, and holds no reading of any GPU's health.
std::optional<Capture> capture_of(const SmiQuery& query);

}  // namespace gpudiag
