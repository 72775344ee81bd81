// What a stream can show, and the messages that go to standard error.
#pragma once

#include <string_view>

namespace gpudiag::cmd {

bool is_terminal(int descriptor);

// Only on a terminal, and never with NO_COLOR.
bool takes_colour(int descriptor);

void start_messages();

// Replaces the line of progress on standard error. An empty text removes it.
void show_progress(std::string_view text);

}  // namespace gpudiag::cmd
