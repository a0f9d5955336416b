// SPDX-License-Identifier: GPL-2.0-or-later
// Writes its own stack, as backtrace(3) finds it, to descriptor 3, and then waits to be killed.
// The tests find lines by the comments at their ends.
#include <execinfo.h>
#include <unistd.h>

#include <csignal>

volatile int calls;

extern "C" [[gnu::noinline]] void report(int) {
    constexpr int max_depth = 32;
    constexpr int output = 3;
    void* stack[max_depth];
    const int depth = backtrace(stack, max_depth);  // report
    if (write(output, stack, depth * sizeof(void*)) > 0) {
        pause();
    }
}

namespace shapes {

[[gnu::always_inline]] inline void folded_in(int depth) {
    report(depth);  // folded_in
    calls = calls + 1;
}

template <typename Number>
[[gnu::noinline]] void outer(Number& depth) {
    folded_in(depth);  // outer
    calls = calls + 1;
}

template void outer(int&);

}  // namespace shapes

// The signal comes at the very first byte, so the byte before is another function's.
extern "C" [[gnu::naked, gnu::noinline]] void trap() {
    asm("ud2");
}

int main(int argc, char**) {
    if (argc > 1) {
        std::signal(SIGILL, report);
        trap();
    }
    shapes::outer(argc);  // main
    return calls;
}
