// SPDX-License-Identifier: GPL-2.0-or-later
// The module's costs in instructions. They run under QEMU's icount, where a nanosecond is one.
#pragma once

#include <chrono>
#include <string_view>

namespace bench {

inline constexpr std::string_view unit = "instr.";

[[gnu::always_inline]] inline double instructions(const auto& action) {
    const auto start = std::chrono::steady_clock::now();
    action();
    return (std::chrono::steady_clock::now() - start) / std::chrono::nanoseconds(1);
}

// For this program, and the one that it runs to time an exec.
void add_tables();
double table_frame_cost();

// Both begin without the module, and leave it loaded.
void report_samples();
// Runs samples between the marks that footprint.cpp looks for.
void mark_samples();

}  // namespace bench
