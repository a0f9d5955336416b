// SPDX-License-Identifier: GPL-2.0-or-later
// Spends 75% of its time below heavy() and 25% below light(), for some seconds of CPU time.
// The tests find lines by the comments at their ends.
#include <algorithm>
#include <cstdlib>
#include <ctime>

extern "C" {

volatile unsigned long total;

[[gnu::noipa]] void work(long rounds) {
    asm volatile("1: dec %0; jnz 1b" : "+r"(rounds));  // work
}

[[gnu::noipa]] void heavy(long rounds) {
    work(3 * rounds);  // heavy
    total = total + 1;
}

[[gnu::noipa]] void light(long rounds) {
    work(rounds);  // light
    total = total + 1;
}
}

int main(int argc, char** argv) {
    constexpr long min_rounds = 500'000;
    // By default, long enough for starting up to be 2% of the whole even in a slow emulator.
    const std::clock_t end = argc > 1 ? std::atof(argv[1]) * CLOCKS_PER_SEC
                                      : std::max(5 * CLOCKS_PER_SEC, 50 * std::clock());
    while (std::clock() < end) {
        // Turns of uneven length cannot fall into step with the sampling.
        const long rounds = min_rounds + std::rand() % min_rounds;
        heavy(rounds);  // main
        light(rounds);
    }
}
