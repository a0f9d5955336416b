// SPDX-License-Identifier: GPL-2.0-or-later
// Spends 75% of its time below heavy() and 25% below light(), in turns of a few milliseconds.
// The tests find lines by the comments at their ends.
#include <cstdlib>
#include <ctime>

#include "instructions.hpp"
#include "opaque.hpp"

extern "C" {

volatile unsigned long total;

[[OPAQUE]] void work(long rounds) {
    asm volatile(COUNT_DOWN : "+r"(rounds) : : "cc");  // work
}

[[OPAQUE]] void heavy(long rounds) {
    work(3 * rounds);  // heavy
    total = total + 1;
}

[[OPAQUE]] void light(long rounds) {
    work(rounds);  // light
    total = total + 1;
}
}

int main(int argc, char** argv) {
    constexpr long min_rounds = 500'000;
    constexpr long default_turns = 500;
    const long turns = argc > 1 ? std::atol(argv[1]) : default_turns;
    // By default, it also goes on until starting up is 2% of the whole.
    const std::clock_t end = argc > 1 ? 0 : 50 * std::clock();
    for (long turn = 0; turn < turns || std::clock() < end; turn++) {
        // Turns of uneven length cannot fall into step with the sampling.
        const long rounds = min_rounds + std::rand() % min_rounds;
        heavy(rounds);  // main
        light(rounds);
    }
}
