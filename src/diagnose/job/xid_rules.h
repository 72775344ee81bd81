// What the Xids that were heard add to a job's findings: is it the application, or the GPU?
#pragma once

#include <span>
#include <string>

#include "gpudiag/report.h"

namespace gpudiag {

// `listening_to` and `used` are UUIDs. An Xid on a GPU that the program did not use says nothing about it.
void weigh_xids(std::span<const std::string> listening_to, std::span<const std::string> used,
                const std::string& host, Report& report);

// Other evidence points to the GPU: the finding is no longer certain, and loses a note that its Xids clear
// the GPU.
void doubt_the_gpu(Finding& finding, std::string_view reason);

}  // namespace gpudiag
