// What one line of a log says, by the tables in knowledge/.
#pragma once

#include "read/log/log_line.h"

namespace gpudiag {

// The event has the line's meaning and facts, but not yet its place. Nothing for a line that reports nothing.
std::optional<LogEvent> meaning_of(const LogLine& line);

// What it means that `command` died of `signal`. Nothing unless it runs a compiler and nothing else.
std::optional<LogEvent> compiler_death(const std::string& command, int signal);

// An error of this kind leaves CUDA usable, so a program may catch it and go on.
bool can_be_handled(const LogEvent& event);

}  // namespace gpudiag
