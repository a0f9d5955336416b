// SPDX-License-Identifier: GPL-2.0-or-later
// GMP's shift has no CFI, and only `outer` has a frame pointer. An unwinder that follows it from
// the shift loses two callers, and still reaches the end of the stack.
#include <alloca.h>
#include <gmp.h>

#include <algorithm>
#include <ctime>

#include "opaque.hpp"

namespace {
volatile mp_limb_t sink;
}

extern "C" {

[[OPAQUE]] void inner(mp_limb_t* number, long size) {
    sink = mpn_lshift(number, number, size, 3);
}

[[OPAQUE]] void middle(mp_limb_t* number, long size) {
    inner(number, size);
    sink = 0;
}

[[OPAQUE]] void outer(long size) {
    auto* number = static_cast<mp_limb_t*>(alloca(size * sizeof(mp_limb_t)));
    std::fill_n(number, size, 1);
    for (int i = 0; i < 100; i++) {
        middle(number, size);
    }
}
}

int main() {
    while (std::clock() < CLOCKS_PER_SEC / 2) {
        outer(5000);
    }
}
