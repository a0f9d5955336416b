// SPDX-License-Identifier: GPL-2.0-or-later
// What the OCaml workloads call. A value is a word, and 1 is both () and the integer 0.
#include "markers.hpp"

extern "C" {

long caml_callback(long closure, long argument);

static volatile long sink;

long mark(long unit) {
    getppid();
    return unit;
}

long in_c(long unit) {
    sink++;
    return unit;
}

long call_back(long closure) {
    sink = caml_callback(closure, 1);
    return 1;
}

long many(long a, long b, long c, long d, long e, long f, long g, long h) {
    sink = a + b + c + d + e + f + g + h;
    return 1;
}
}
