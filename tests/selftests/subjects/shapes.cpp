// SPDX-License-Identifier: GPL-2.0-or-later
// Frames of each shape. "shapes NAME" samples itself inside one, and exits 0 if the kernel's
// callchain equals backtrace(3) up to the first frame in libc.
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "harness/oracle.hpp"
#include "hop.hpp"
#include "opaque.hpp"

namespace {

selftest::Oracle* oracle;
const char* library_path;
volatile int variable_size = 100;

// Keeps a local in the frame, and the call before it from becoming a jump.
void use(const void* memory) {
    asm volatile("" : : "r"(memory) : "memory");
}

[[OPAQUE]] int report() {
    const std::string difference = oracle->difference_up_to_libc();
    std::fputs(difference.c_str(), stdout);
    std::fflush(stdout);
    return difference.empty() ? 0 : 1;
}

[[OPAQUE]] void leaf(void* = nullptr) {
    selftest::spoil_frame_pointer();
    oracle->capture();
    use(nullptr);
}

[[OPAQUE]] void recurse(int depth) {
    if (depth > 0) {
        recurse(depth - 1);
    } else {
        leaf();
    }
    use(&depth);
}

[[OPAQUE]] void deep() {
    recurse(110);
    use(nullptr);
}

[[OPAQUE]] void with_alloca() {
    void* memory = alloca(variable_size);
    recurse(2);
    use(memory);
}

[[OPAQUE]] void large_frame() {
    char memory[300 * 1024];
    use(memory);
    recurse(2);
    use(memory);
}

#ifdef FORMAT_v3
// An over-aligned local beside a variable one makes GCC find the CFA through memory.
[[OPAQUE]] void realigned() {
    alignas(64) char aligned[64];
    void* memory = alloca(variable_size);
    use(aligned);
    with_alloca();
    use(memory);
}
#endif

[[noreturn, OPAQUE]] void never_returns() {
    leaf();
    _exit(report());
}

// Its return address is the first byte past its end.
[[OPAQUE]] void ends_in_call() {
    char memory[72];
    use(memory);
    never_returns();
}

[[OPAQUE]] void* thread_main(void*) {
    oracle = new selftest::Oracle;
    recurse(3);
    use(nullptr);
    return nullptr;
}

[[OPAQUE]] void in_thread() {
    pthread_t thread;
    pthread_create(&thread, nullptr, thread_main, nullptr);
    pthread_join(thread, nullptr);
}

[[OPAQUE]] void in_forked_child() {
    if (fork() != 0) {
        int status = -1;
        wait(&status);
        _exit(status == 0 ? 0 : 1);
    }
    thread_main(nullptr);
    use(nullptr);
}

[[OPAQUE]] void in_new_library() {
    void* library = dlopen(library_path, RTLD_NOW);
    if (!library) {
        std::puts(dlerror());
        std::exit(2);
    }
    reinterpret_cast<Hop*>(dlsym(library, "hop"))(leaf, nullptr);
    use(nullptr);
}

// Stops, so that the module can be loaded while it is already running.
[[OPAQUE]] void after_stop() {
    raise(SIGSTOP);
    recurse(3);
    use(nullptr);
}

[[OPAQUE]] void* outlive_main(void* main_thread) {
    pthread_join(*static_cast<pthread_t*>(main_thread), nullptr);
    oracle = new selftest::Oracle;
    after_stop();
    _exit(report());
}

[[OPAQUE]] void after_main_exits() {
    static pthread_t main_thread = pthread_self();
    pthread_t thread;
    pthread_create(&thread, nullptr, outlive_main, &main_thread);
    syscall(SYS_exit, 0);
}

struct Shape {
    std::string_view name;
    void (*run)();
};

constexpr Shape shapes[] = {
    {"deep", deep},
    {"alloca", with_alloca},
    {"large_frame", large_frame},
#ifdef FORMAT_v3
    {"realigned", realigned},
#endif
    {"noreturn", ends_in_call},
    {"thread", in_thread},
    {"fork", in_forked_child},
    {"dlopen", in_new_library},
    {"after_stop", after_stop},
    {"after_main_exits", after_main_exits},
};

}  // namespace

int main(int argc, char** argv) {
    library_path = argc > 2 ? argv[2] : nullptr;
    for (const Shape& shape : shapes) {
        if (argc > 1 && shape.name == argv[1]) {
            oracle = new selftest::Oracle;
            shape.run();
            return report();
        }
    }
    std::fputs("usage: shapes NAME [LIBRARY]\n", stderr);
    return 2;
}
