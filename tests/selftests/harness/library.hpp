// SPDX-License-Identifier: GPL-2.0-or-later
// Runs code from a copy of subjects/hop.cpp, mapped in one way or another, and judges the stack.
#pragma once

#include <unistd.h>

#include "harness/oracle.hpp"
#include "subjects/hop.hpp"

namespace selftest {

// Samples from inside `hop`. Always the same call, so two results differ only in hop's frames.
void sample_through(Hop* hop, Oracle& oracle);

class Library {
public:
    explicit Library(const std::string& path);
    Library(const Library&) = delete;
    Library& operator=(const Library&) = delete;
    ~Library();

    Hop* hop() const;
    std::uint64_t base() const;
    // From the library's base. In these files that is also the offset in the file.
    std::uint64_t offset_of(const char* symbol) const;

    // Empty if the kernel agrees with backtrace(3) through the library and out of it.
    std::string difference() const;
    // The same for a Mapping of the same file, which backtrace(3) cannot see through.
    std::string difference_in_copy(char* copy) const;

private:
    void* handle_;
};

// Addresses that nothing else will take. They are not code.
char* reserve_addresses(std::size_t size);

// A file mapped executable, with no help from the loader. By default, all of it and anywhere.
class Mapping {
public:
    explicit Mapping(const std::string& path, char* address = nullptr, std::size_t size = 0);
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping();

    char* address() const { return address_; }
    void move_elsewhere();

private:
    char* address_;
    std::size_t size_;
};

// Maps a file for a moment, which is all that the module needs to load it.
inline void map_once(const std::string& path) {
    const Mapping mapping(path);
}

std::string path_of_fd(const sframe::Fd& fd);
sframe::Fd memfd_with(const std::string& content, const char* name = "library");

// Runs a program, sampled from before its exec, and returns the last chain of the tracepoint.
Chain last_sample_of(const std::string& program, const std::string& event,
                     int output = STDOUT_FILENO);

}  // namespace selftest
