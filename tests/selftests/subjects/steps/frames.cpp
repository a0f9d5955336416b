// SPDX-License-Identifier: GPL-2.0-or-later
// Calls each function of frames-*.S, over a stack that is full of old return addresses.
#include "markers.hpp"

extern "C" {

#define OPAQUE __attribute__((__noipa__))

typedef void (*function)();

extern const function odd_functions[];

void start_fiber(void* stack_end, function first);
void leave_fiber();

static volatile long sink;

OPAQUE void leaf() {
    int i;

    for (i = 0; i < 8; i++)
        sink += i;
}

// Each level keeps other values in the callee-saved registers.
OPAQUE void descend(long depth) {
    long a = sink, b = sink + 1, c = sink + 2, d = sink + 3, e = sink + 4;

    if (depth)
        descend(depth - 1);
    else
        leaf();
    sink = a ^ b ^ c ^ d ^ e;
}

OPAQUE void busy() {
    descend(3);
    KEEP_FRAME();
}

static OPAQUE void with_inline_assembly() {
    busy();
#ifdef __x86_64__
    __asm__ volatile("sub $64, %%rsp; call leaf; add $64, %%rsp" ::
                         : "rax", "rcx", "rdx", "rsi", "rdi", "memory");
#else
    __asm__ volatile("sub sp, sp, #64; bl leaf; add sp, sp, #64" ::
                         : "x0", "x1", "x2", "x3", "x30", "memory");
#endif
    KEEP_FRAME();
}

// Its CFA counts from the frame pointer, so every callee must give that back.
static OPAQUE void with_frame_pointer(function callee) {
    volatile char room[(sink & 15) + 1];

    room[0] = 0;
    callee();
    sink += room[0];
}

// It keeps nothing in callee-saved registers, since it does not return to restore them.
OPAQUE void root_of_fiber() {
    busy();
    descend(40);
    leave_fiber();
    KEEP_FRAME();
}

static void work() {
    static long stack[4096] __attribute__((__aligned__(16)));
    const function* odd;
    int round;

    for (round = 0; round < 4; round++) {
        for (odd = odd_functions; *odd; odd++) {
            descend(8);
            with_frame_pointer(*odd);
        }
        with_frame_pointer(with_inline_assembly);
        start_fiber(stack + 4094, root_of_fiber);
    }
}
}

int main() {
    run_between_markers(work);
    return 0;
}
