// SPDX-License-Identifier: GPL-2.0-or-later
// Built as a distribution builds its programs. "stock NAME [LIBRARY]" samples itself in one
// situation, and exits 0 if the kernel's whole callchain equals backtrace(3). With "--stop" in
// front, it first stops itself, once all its files are mapped.
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "harness/oracle.hpp"
#include "hop.hpp"
#include "opaque.hpp"

namespace {

using selftest::Oracle;

constexpr std::size_t signal_stack_bytes = std::size_t{64} * 1024;

Oracle* oracle;
decltype(&hop) library_hop;
volatile int variable_size = 100;
// Static data lies below the main stack, and that above any thread's.
char low_stack[signal_stack_bytes];

// Keeps a local in the frame, and the call before it from becoming a jump.
void use(const void* memory) {
    asm volatile("" : : "r"(memory) : "memory");
}

[[OPAQUE]] void leaf(void* = nullptr) {
    selftest::spoil_frame_pointer();
    oracle->capture();
    use(nullptr);
}

[[OPAQUE]] void in_qsort() {
    int numbers[] = {3, 1, 2, 0};
    qsort(numbers, std::size(numbers), sizeof(int), [](const void*, const void*) {
        leaf();
        return 0;
    });
}

void handle(int signal, int flags) {
    struct sigaction action {};
    action.sa_flags = flags;
    action.sa_handler = [](int) {
        leaf();
        use(nullptr);
    };
    sigaction(signal, &action, nullptr);
}

[[OPAQUE]] void in_handler() {
    handle(SIGUSR1, 0);
    raise(SIGUSR1);
    use(nullptr);
}

[[OPAQUE]] void* on_signal_stack(void* memory) {
    oracle = new Oracle;
    const stack_t stack{memory, 0, signal_stack_bytes};
    sigaltstack(&stack, nullptr);
    handle(SIGUSR1, SA_ONSTACK);
    raise(SIGUSR1);
    return nullptr;
}

void run_thread(void* (*body)(void*), void* argument) {
    pthread_t thread;
    pthread_create(&thread, nullptr, body, argument);
    pthread_join(thread, nullptr);
}

void on_stack_below() {
    on_signal_stack(low_stack);
}

void on_stack_above() {
    char high_stack[signal_stack_bytes];
    run_thread(on_signal_stack, high_stack);
}

void in_thread() {
    const auto body = [](void*) -> void* {
        oracle = new Oracle;
        in_qsort();
        return nullptr;
    };
    run_thread(body, nullptr);
}

// An over-aligned local beside a variable one makes GCC find the CFA through memory.
[[OPAQUE]] void realigned() {
    alignas(64) char aligned[64];
    void* memory = alloca(variable_size);
    use(aligned);
    in_qsort();
    use(memory);
}

#ifdef __aarch64__
// Its frame's size depends on the CPU, so no table can hold its rule. It has a frame pointer.
[[OPAQUE, gnu::target("+sve"), gnu::optimize("no-omit-frame-pointer")]] void scalable() {
    __SVInt8_t vector;
    use(&vector);
    leaf();
    use(&vector);
}

// Only a caller with a frame record can be found from there.
[[OPAQUE, gnu::optimize("no-omit-frame-pointer")]] void calls_scalable() {
    char memory[200];
    scalable();
    use(memory);
}
#endif

[[OPAQUE]] void in_library() {
    library_hop(leaf, nullptr);
    use(nullptr);
}

struct Situation {
    std::string_view name;
    void (*run)();
};

constexpr Situation situations[] = {
    {"qsort", in_qsort},
    {"signal", in_handler},
    {"stack_below", on_stack_below},
    {"stack_above", on_stack_above},
    {"thread", in_thread},
    {"realigned", realigned},
    {"library", in_library},
#ifdef __aarch64__
    {"scalable", calls_scalable},
#endif
};

}  // namespace

int main(int argc, char** argv) {
    const bool stop = argc > 1 && argv[1] == std::string_view("--stop");
    char** arguments = argv + (stop ? 2 : 1);
    for (const Situation& situation : situations) {
        if (arguments[0] == nullptr || situation.name != arguments[0]) {
            continue;
        }
        if (arguments[1] != nullptr) {
            library_hop =
                reinterpret_cast<decltype(&hop)>(dlsym(dlopen(arguments[1], RTLD_NOW), "hop"));
        }
        oracle = new Oracle;
        if (stop) {
            raise(SIGSTOP);
        }
        situation.run();
        const std::string difference = oracle->difference_in_whole();
        // A test that stops it may expect a difference, and cannot hide the output.
        std::fputs(stop ? "" : difference.c_str(), stdout);
        return difference.empty() ? 0 : 1;
    }
    std::fputs("usage: stock [--stop] NAME [LIBRARY]\n", stderr);
    return 2;
}
