// SPDX-License-Identifier: GPL-2.0-or-later
// Sleeps 300 ms in one function and 100 ms in another, so many times. Then it prints the share of
// the first, as it was: a busy emulator can be late to wake it.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "opaque.hpp"

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

extern "C" {

[[OPAQUE]] Clock::duration long_nap() {
    const Clock::time_point start = Clock::now();
    std::this_thread::sleep_for(300ms);
    return Clock::now() - start;
}

[[OPAQUE]] Clock::duration short_nap() {
    const Clock::time_point start = Clock::now();
    std::this_thread::sleep_for(100ms);
    return Clock::now() - start;
}
}

int main(int argc, char** argv) {
    std::chrono::duration<double> in_long{};
    std::chrono::duration<double> in_short{};
    for (int turn = argc > 1 ? std::atoi(argv[1]) : 1; turn > 0; turn--) {
        in_long += long_nap();
        in_short += short_nap();
    }
    std::printf("%f\n", in_long / (in_long + in_short));
}
