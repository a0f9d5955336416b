// SPDX-License-Identifier: GPL-2.0-or-later
// The two steps by which a child gives up all that parsing a file does not need.
// Each throws std::system_error if it cannot be completed.
#pragma once

#include <cstdint>

namespace sframe::supply {

inline constexpr unsigned unprivileged_id = 65534;
inline constexpr unsigned cpu_seconds = 40;
inline constexpr std::uint64_t max_working_memory = std::uint64_t{1} << 30;

// Leaves standard input, output and error, no privilege, and limited time and memory.
void drop_privileges(std::uint64_t file_size, std::uint64_t working_memory = max_working_memory);

// What standard input is: the file to read, or a socket over which files are asked for and come.
enum class Input { file, files_by_socket };

// Leaves reading the input, writing standard output and error, and allocating memory.
void restrict_system_calls(Input input = Input::file);

}  // namespace sframe::supply
