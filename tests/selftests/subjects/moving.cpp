// SPDX-License-Identifier: GPL-2.0-or-later
// Runs code that is hard to name afterwards.
//
//   moving plugins FIRST SECOND   opens and closes each in turn, for ever; the first gets 75%
//   moving jit                    runs generated code, and lists it in /tmp/perf-PID.map
//   moving family PROGRAM...      works in a thread, then in a child, and then runs PROGRAM
//   moving device FD              maps a device as code while it works
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "instructions.hpp"
#include "opaque.hpp"

namespace {

using Work = void (*)(long rounds);

// Work is counted, not timed: an emulator that is kept waiting has time pass without samples.
constexpr long rounds = 10'000'000;
constexpr std::size_t page = 4096;

void require(bool ok, const char* what) {
    if (!ok) {
        std::fprintf(stderr, "moving: failed: %s\n", what);
        std::exit(EXIT_FAILURE);
    }
}

void count_down(long left) {
    asm volatile(COUNT_DOWN : "+r"(left) : : "cc");
}

[[OPAQUE]] void keep_busy(Work work) {
    constexpr int turns = 20;
    for (int turn = 0; turn < turns; turn++) {
        work(rounds);
    }
}

[[OPAQUE]] void* run_plugin(const char* path, long plugin_rounds) {
    void* plugin = dlopen(path, RTLD_NOW);
    require(plugin != nullptr, path);
    void* enter = dlsym(plugin, "enter");
    reinterpret_cast<void (*)(Work, long)>(enter)(count_down, plugin_rounds);
    dlclose(plugin);
    return enter;
}

// Both are reached by one call site, so that their stacks have the very same addresses.
[[noreturn]] void run_plugins(char** paths) {
    const volatile long work[] = {3 * rounds / 4, rounds / 4};
    void* first_address = nullptr;
    for (int turn = 0;; turn = 1 - turn) {
        void* address = run_plugin(paths[turn], work[turn]);
        first_address = first_address ? first_address : address;
        require(address == first_address, "the plugins have one address");
    }
}

void run_jit() {
    // A loop that counts its argument down, and a return.
#ifdef __aarch64__
    constexpr char code[] = "\x00\x04\x00\xf1\xe1\xff\xff\x54\xc0\x03\x5f\xd6";
#else
    constexpr char code[] = "\x48\xff\xcf\x75\xfb\xc3";
#endif
    void* memory =
        mmap(nullptr, page, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    std::memcpy(memory, code, sizeof(code));
    __builtin___clear_cache(static_cast<char*>(memory), static_cast<char*>(memory) + page);
    keep_busy(reinterpret_cast<Work>(memory));
    std::FILE* map = std::fopen(("/tmp/perf-" + std::to_string(getpid()) + ".map").c_str(), "w");
    require(map != nullptr, "the map file");
    std::fprintf(map, "%p %zx jit<a>&b;\x1b[2J\n", memory, sizeof(code));
    std::fclose(map);
}

[[OPAQUE]] void* in_thread(void*) {
    keep_busy(count_down);
    return nullptr;
}

[[OPAQUE]] void in_child() {
    keep_busy(count_down);
    _exit(0);
}

void run_family(char** command) {
    pthread_t thread;
    require(pthread_create(&thread, nullptr, in_thread, nullptr) == 0, "pthread_create");
    pthread_join(thread, nullptr);
    if (fork() == 0) {
        in_child();
    }
    wait(nullptr);
    require(execvp(command[0], command) == 0, command[0]);
}

void map_device(int device) {
    require(mmap(nullptr, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, device, 0) != MAP_FAILED,
            "mmap");
    keep_busy(count_down);
}

}  // namespace

int main(int argc, char** argv) {
    const std::string mode = argc > 1 ? argv[1] : "";
    if (mode == "plugins") {
        run_plugins(argv + 2);
    } else if (mode == "family") {
        run_family(argv + 2);
    } else if (mode == "device") {
        map_device(std::atoi(argv[2]));
    } else {
        require(mode == "jit", "a known mode");
        run_jit();
    }
}
