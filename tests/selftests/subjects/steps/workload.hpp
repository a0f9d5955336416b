// SPDX-License-Identifier: GPL-2.0-or-later
// What steps_test expects of a program: its work lies between two calls of getppid().
#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

// Calls work(round) for $SFRAME_STEPS_ROUNDS rounds. A rehearsal keeps lazy binding and other
// first-time costs out of the measurement.
template <typename Work>
void run_between_markers(Work work) {
    const char* setting = std::getenv("SFRAME_STEPS_ROUNDS");
    const long rounds = setting ? std::strtol(setting, nullptr, 10) : 1;
    for (int pass = 0; pass < 2; pass++) {
        for (int round = 0; round < rounds; round++) {
            work(round);
        }
        getppid();
    }
}

inline void require(bool condition, const char* what) {
    if (!condition) {
        std::fprintf(stderr, "failed: %s\n", what);
        std::exit(1);
    }
}

// The same on every run.
inline std::vector<std::uint8_t> noise(std::size_t size) {
    std::vector<std::uint8_t> bytes(size);
    std::uint32_t state = 1;
    for (std::uint8_t& byte : bytes) {
        state = state * 1664525 + 1013904223;
        byte = state >> 24;
    }
    return bytes;
}
