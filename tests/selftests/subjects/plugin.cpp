// SPDX-License-Identifier: GPL-2.0-or-later
// Built twice, to the same layout, with another NAME.
#include "opaque.hpp"

extern "C" {

volatile unsigned long total;

[[OPAQUE]] static void NAME(long rounds) {
    asm volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

void enter(long rounds) {
    NAME(rounds);
    total = total + 1;
}
}
