// What the fuzz targets share. Each target is a file NAME_fuzz.cpp that defines `try_input`.
// A finding is a sanitizer's report, an exception, a failed `require`, a slow run or a large allocation.
#pragma once

#include <string_view>

#include "gpudiag/commands.h"

namespace gpudiag::fuzz {

// The bytes are in a buffer of their exact size, so AddressSanitizer sees a read past their end.
void try_input(std::string_view bytes);

void require(bool holds, const char* promise);

// Renders it in every format, and checks that its JSON can be read again.
void use_report(const Report& report);

// Does what `gpudiag explain FILE` does with a file of these bytes. Most damaged files are refused.
void explain_bytes(std::string_view bytes, ExplainOptions options = {}, const char* name = "input");

}  // namespace gpudiag::fuzz
