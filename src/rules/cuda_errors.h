// What the CUDA driver's error numbers mean.
#pragma once

#include <string>
#include <string_view>

#include "gpudiag/finding.h"
#include "rules/codes.h"

namespace gpudiag {

struct CudaError {
  int number;
  std::string_view name;
  code::Code code;
  Blame blame;
  // For a sticky error, what the kernel did, to follow its name. For any other, a whole sentence.
  std::string_view meaning;
  std::string_view help;
};

// Null for a number that no rule knows.
const CudaError* find_cuda_error(int number);

// "error 700 (CUDA_ERROR_ILLEGAL_ADDRESS)"
std::string cuda_error_text(int number);

// "cuMemcpyDtoH" for "cuMemcpyDtoH_v2_ptds".
std::string plain_call_name(std::string_view call);

// The finding for an error that is not sticky, returned by `call`.
Finding refusal_finding(const CudaError& error, std::string_view call);

// The finding for any error that `call` returned as CUDA started.
Finding start_failure_finding(int number, std::string_view call);

}  // namespace gpudiag
