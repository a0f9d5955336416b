// SPDX-License-Identifier: GPL-2.0-or-later
// main calls outer, outer calls middle, and middle does what the first argument names.
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstring>
#include <ctime>

#include "opaque.hpp"

// The CFI of the second exit follows on from the first's, which has released the frame already.
// So it puts the CFA below the stack pointer.
#ifdef __aarch64__
asm(R"(
    .pushsection .text
    .type two_exits, @function
two_exits:
    .cfi_startproc
    sub sp, sp, #80
    .cfi_adjust_cfa_offset 80
    cbnz x0, .Lsecond_exit
    add sp, sp, #80
    .cfi_adjust_cfa_offset -80
    ret
.Lsecond_exit:
    add sp, sp, #80
    .cfi_adjust_cfa_offset -80
.Lcount_down:
    subs x0, x0, #1
    b.ne .Lcount_down
    ret
    .cfi_endproc
    .size two_exits, . - two_exits
    .popsection
)");
// CPython's trampoline, and the same with bti, paciasp and autiasp
#define BODY "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x60\x00\x3f\xd6\xfd\x7b\xc1\xa8"
constexpr char trampolines[][48] = {
    BODY "\xc0\x03\x5f\xd6",
    "\x5f\x24\x03\xd5\x3f\x23\x03\xd5" BODY "\xbf\x23\x03\xd5\xc0\x03\x5f\xd6",
};
#else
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
// CPython's trampolines, with and without a frame pointer and endbr64
constexpr char trampolines[][32] = {
    "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3",
    "\xf3\x0f\x1e\xfa\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3",
    "\x55\x48\x89\xe5\xff\xd1\x5d\xc3",
    "\xf3\x0f\x1e\xfa\x55\x48\x89\xe5\xff\xd1\x5d\xc3",
};
#endif

// By this the daemon takes the program for CPython.
extern "C" void PyUnstable_WritePerfMapEntry() {}

namespace {

constexpr long turns = 1000000;
constexpr int children = 20;
constexpr std::size_t page = 4096;
volatile long sink;
bool stops_after_move;

bool is(const char* a, const char* b) {
    return std::strcmp(a, b) == 0;
}

void* copy_of_code(const void* code, std::size_t size) {
    void* copy = mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    std::memcpy(copy, code, size);
    mprotect(copy, page, PROT_READ | PROT_EXEC);
    return copy;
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
    } else if (is(what, "trampolines")) {
        using Trampoline = void(int, int, int, void (*)());
        for (const auto& code : trampolines) {
            auto* trampoline = reinterpret_cast<Trampoline*>(copy_of_code(code, sizeof(code)));
            for (const std::clock_t start = std::clock();
                 std::clock() - start < CLOCKS_PER_SEC / 4;) {
                trampoline(0, 0, 0, inner);
            }
        }
    } else {
        if (is(what, "move")) {
            auto* text = reinterpret_cast<char*>(inner);
            text -= reinterpret_cast<std::uintptr_t>(text) % page;
            mremap(copy_of_code(text, page), page, page, MREMAP_MAYMOVE | MREMAP_FIXED, text);
            if (stops_after_move) {
                raise(SIGSTOP);
            }
        }
        for (const std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 2;) {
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
    stops_after_move = argc > 2;
    if (argc > 1) {
        outer(argv[1]);
    }
    return 0;
}
