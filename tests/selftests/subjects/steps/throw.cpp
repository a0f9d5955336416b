// SPDX-License-Identifier: GPL-2.0-or-later
// Exceptions through frames with and without destructors, and one that is thrown again.
#include "workload.hpp"

namespace {

volatile int sink;

struct Guard {
    Guard() = default;
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard() { sink = 1; }
};

[[gnu::noipa]] void descend(int depth) {
    if (depth == 0) {
        throw 1;
    }
    if (depth == 2) {
        const Guard guard;
        descend(depth - 1);
    }
    descend(depth - 1);
    sink = depth;
}

[[gnu::noipa]] void throw_again() {
    try {
        descend(3);
    } catch (int) {
        throw;
    }
}

}  // namespace

int main() {
    run_between_markers([](int) {
        try {
            throw_again();
        } catch (int number) {
            sink = number;
        }
    });
}
