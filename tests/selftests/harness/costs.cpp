// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness/costs.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <ctime>
#include <optional>
#include <ratio>

#include "harness/library.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

std::int64_t measured_in_child(const std::function<std::int64_t()>& measure) {
    void* shared = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    in_child([&] { *static_cast<std::int64_t*>(shared) = measure(); });
    const std::int64_t cost = *static_cast<std::int64_t*>(shared);
    munmap(shared, 1);
    return cost;
}

std::int64_t flipping_cost(void* page) {
    return cost_of(
        [&] {
            check(mprotect(page, 1, PROT_READ | PROT_WRITE), "mprotect");
            check(mprotect(page, 1, PROT_READ | PROT_EXEC), "mprotect");
        },
        1000);
}

}  // namespace

std::int64_t cost_of(const std::function<void()>& action, int repeats) {
    const auto now = [] {
        timespec time{};
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return time.tv_sec * std::nano::den + time.tv_nsec;
    };
    const std::int64_t start = now();
    for (int i = 0; i < repeats; i++) {
        action();
    }
    return (now() - start) / repeats;
}

char* map_many_libraries(int count) {
    const std::size_t page = getpagesize();
    const sframe::Fd file(check(open(subject("v1/hop.so").c_str(), O_RDONLY), "open"));
    char* const range = reserve_addresses(count * page);
    // Downwards, as the loader's mappings go.
    for (int i = count; i-- > 0;) {
        void* code = mmap(range + i * page, page, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
                          file.get(), 0);
        check(code == MAP_FAILED ? -1 : 0, "mmap");
    }
    return range + count / 2 * page;
}

std::int64_t memfd_mprotect_cost() {
    return measured_in_child([] {
        map_many_libraries(55);
        const sframe::Fd file = memfd_with(std::string(getpagesize(), '\0'));
        return flipping_cost(mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_SHARED, file.get(), 0));
    });
}

std::int64_t library_mprotect_cost() {
    return measured_in_child([] { return flipping_cost(map_many_libraries(2000)); });
}

std::int64_t first_dlopen_cost() {
    const TempDir directory;
    const std::string path = write_aged(directory / "large.so", read_file(large_library(true)));
    return measured_in_child([&] {
        // This takes the page faults that any first dlopen after a fork would.
        const Library other(subject("v1/hop.so"));
        std::optional<Library> library;
        return cost_of([&] { library.emplace(path); });
    });
}

}  // namespace selftest
