// SPDX-License-Identifier: GPL-2.0-or-later
// Built with retpolines. A switch then jumps to one with its whole frame, and a call calls one.
#include "markers.hpp"

static volatile long sink;

static __attribute__((__noinline__)) void add(long amount) {
    sink += amount;
}

static void (*volatile through)(long) = add;

static __attribute__((__noinline__)) void choose(long choice) {
    volatile long room[6] = {choice};

    switch (choice % 7) {
        case 0:
            through(1);
            break;
        case 1:
            sink ^= 3;
            break;
        case 2:
            add(room[1]);
            break;
        case 3:
            sink *= 5;
            break;
        case 4:
            through(sink);
            sink--;
            break;
        case 5:
            sink >>= 1;
            break;
    }
    sink += room[0];
}

static __attribute__((__noinline__)) void pass_on(long amount) {
    through(amount);
}

static void work() {
    long i;

    for (i = 0; i < 300; i++) {
        choose(i);
        pass_on(i);
    }
}

int main() {
    run_between_markers(work);
    return 0;
}
