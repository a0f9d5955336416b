// SPDX-License-Identifier: GPL-2.0-or-later
// Spends its time in main > outer > middle > inner, for real profilers to look at.
#include <cstdlib>

#include "opaque.hpp"

extern "C" {

volatile unsigned long total;

[[OPAQUE]] void inner(int rounds) {
    for (int i = 0; i < rounds; i++) {
        total = total + i;
    }
}

[[OPAQUE]] void middle(int rounds) {
    inner(rounds);
    total = total + 1;
}

[[OPAQUE]] void outer(int rounds) {
    middle(rounds);
    total = total + 1;
}
}

int main(int argc, char** argv) {
    const int calls = argc > 1 ? std::atoi(argv[1]) : 100;
    for (int i = 0; i < calls; i++) {
        outer(1'000'000);
    }
}
