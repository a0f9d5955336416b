// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness/oracle.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

namespace selftest {
namespace {

bool is_in_libc(std::uint64_t address) {
    Dl_info info{};
    return dladdr(reinterpret_cast<void*>(address), &info) &&
           std::strstr(info.dli_fname, "libc.so");
}

}  // namespace

Oracle::Oracle(const perf_event_attr& event, int cpu) : sampler_(event, 0, cpu) {
    // The first call loads libgcc, which must not happen in the middle of a test.
    backtrace(frames_.data(), 1);
}

void Oracle::collect() {
    kernel_ = sampler_.take_last();
}

Chain Oracle::expected() const {
    Chain chain;
    for (int i = 0; i < depth_; i++) {
        chain.push_back(reinterpret_cast<std::uintptr_t>(frames_[i]));
    }
    return chain;
}

std::string Oracle::difference_in_first(std::size_t callers) const {
    const Chain want = expected();
    if (callers > 0 && want.size() > callers && kernel_.size() > callers &&
        std::equal(want.begin() + 1, want.begin() + 1 + callers, kernel_.begin() + 1)) {
        return "";
    }
    return "kernel:\n" + describe(kernel_) + "backtrace(3):\n" + describe(want);
}

std::string Oracle::difference_up_to_libc() const {
    const Chain want = expected();
    return difference_in_first(std::ranges::find_if(want, is_in_libc) - want.begin());
}

std::string Oracle::difference_in_whole() const {
    return difference_in_first(std::max(kernel_.size(), expected().size()) - 1);
}

}  // namespace selftest
