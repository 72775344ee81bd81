// The arithmetic of an out-of-memory message: why the memory was not there, and so what would cure it.
#pragma once

#include "model/log_evidence.h"

namespace gpudiag {

struct LoggedShortage {
  std::string cause;   // Its stable name.
  std::string reason;  // For the headline.
  std::string sums;    // As a note.
  std::string help;
  Blame blame = Blame::application;
};

// Nothing where the message has too few figures.
std::optional<LoggedShortage> judge_memory(const LogFacts& facts);

// No program means to ask for so much.
bool is_absurd_request(const LogFacts& facts);

}  // namespace gpudiag
