// SPDX-License-Identifier: GPL-2.0-or-later
// Samples a command so that each sample has the kernel's callchain and all that another unwinder
// needs. perf itself turns the user callchain off when it copies the stack.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace oracle {

using Chain = std::vector<std::uint64_t>;

// In DWARF
#ifdef __aarch64__
inline constexpr std::size_t sp_number = 31, pc_number = 32;
#else
inline constexpr std::size_t sp_number = 7, pc_number = 16;
#endif

struct Mapping {
    std::uint64_t address;
    std::uint64_t offset;
    std::string path;
};

struct Sample {
    Chain chain;
    std::array<std::uint64_t, pc_number + 1> registers;  // by DWARF number
    std::string stack;                                   // from the stack pointer up
};

struct Recording {
    std::vector<Mapping> mappings;
    std::vector<Sample> samples;
};

// Follows the command's threads, but not its children. Its standard output is discarded.
// Throws if it cannot be sampled or does not exit with 0.
Recording record(char** command, std::uint64_t samples_a_second);

}  // namespace oracle
