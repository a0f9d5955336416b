// SPDX-License-Identifier: GPL-2.0-or-later
// main calls outer, outer calls middle, and middle does what the argument names.
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <ctime>

#include "opaque.hpp"

// The CFI of the second exit follows on from the first's, which has released the frame already.
// So it puts the CFA below the stack pointer.
asm(R"(
    .pushsection .text
    .type two_exits, @function
two_exits:
    .cfi_startproc
    sub $72, %rsp
    .cfi_adjust_cfa_offset 72
    cmp $0, %rdi
    jg .Lsecond_exit
    add $72, %rsp
    .cfi_adjust_cfa_offset -72
    ret
.Lsecond_exit:
    add $72, %rsp
    .cfi_adjust_cfa_offset -72
.Lcount_down:
    dec %rdi
    jnz .Lcount_down
    ret
    .cfi_endproc
    .size two_exits, . - two_exits
    .popsection
)");

namespace {

constexpr long turns = 1000000;
constexpr int children = 20;
volatile long sink;

bool is(const char* a, const char* b) {
    return std::strcmp(a, b) == 0;
}

}  // namespace

extern "C" {

void two_exits(long turns);

[[OPAQUE]] void inner() {
    volatile long slots[16];
    for (long i = 0; i < turns; i++) {
        slots[i % 16] = i;
    }
    sink = slots[0];
}

[[OPAQUE]] void middle(char* what) {
    if (is(what, "threads")) {
        for (int i = 0; i < children; i++) {
            pthread_t thread{};
            pthread_create(
                &thread, nullptr, [](void* result) { return result; }, nullptr);
            pthread_join(thread, nullptr);
        }
    } else if (is(what, "spawn")) {
        for (int i = 0; i < children; i++) {
            char* arguments[] = {what, nullptr};
            posix_spawn(nullptr, "/proc/self/exe", nullptr, nullptr, arguments, environ);
            wait(nullptr);
        }
    } else {
        while (std::clock() < CLOCKS_PER_SEC / 2) {
            is(what, "two_exits") ? two_exits(turns) : inner();
        }
    }
    sink = 1;
}

[[OPAQUE]] void outer(char* what) {
    middle(what);
    sink = 2;
}
}

int main(int argc, char** argv) {
    if (argc > 1) {
        outer(argv[1]);
    }
    return 0;
}
