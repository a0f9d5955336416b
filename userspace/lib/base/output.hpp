// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "base/file.hpp"

namespace sframe {

inline constexpr const char* standard_output = "/dev/stdout";

// The path that an option such as -o means: "-" is standard output.
inline std::string output_path(const std::string& argument) {
    return argument == "-" ? standard_output : argument;
}

// Writes a regular file whole or not at all, following a symbolic link and keeping the old
// file's permissions. Anything else (/dev/stdout, a FIFO) is written in place. Throws FileError.
void write_file(const std::string& path, Bytes content);

inline void write_file(const std::string& path, std::string_view content) {
    write_file(path, as_bytes(content));
}

// Throws FileError now if write_file() would fail later, when the content could be lost.
void require_writable(const std::string& path);

// Whether `path` leads to the file that `fd` has open.
bool is_open_as(const std::string& path, int fd);

// Writes all of `content` to an open file. `name` is for the FileError.
void write_all(int fd, Bytes content, const std::string& name);

}  // namespace sframe
