// SPDX-License-Identifier: GPL-2.0-or-later
// Names and numbers as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sframe {

// A C++ name in source form; any other name as it is. The result is not yet printable().
std::string demangle(std::string_view name);

// "512 B", "1.5 KiB", "12.0 MiB"
std::string human_bytes(std::uint64_t bytes);

// "1 file", "2 files"
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace sframe
