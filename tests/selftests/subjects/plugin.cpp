// SPDX-License-Identifier: GPL-2.0-or-later
// Built twice, to the same layout, with another NAME.
#include "opaque.hpp"

extern "C" {

volatile unsigned long total;

// Both spin in one loop of the program's: an emulator need not run two copies equally fast.
[[OPAQUE]] static void NAME(void (*work)(long), long rounds) {
    work(rounds);
    total = total + 1;
}

void enter(void (*work)(long), long rounds) {
    NAME(work, rounds);
    total = total + 1;
}
}
