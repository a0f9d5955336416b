// SPDX-License-Identifier: GPL-2.0-or-later
// "throws COUNT" spends its time throwing exceptions through frames that have destructors.
#include <stdexcept>
#include <string>

#include "opaque.hpp"

namespace {

[[OPAQUE]] std::size_t descend(int depth) {
    const std::string held(100, 'x');
    if (depth == 0) {
        throw std::runtime_error(held);
    }
    return descend(depth - 1) + held.find('y');
}

}  // namespace

int main(int argc, char** argv) {
    constexpr int max_depth = 10;
    const int count = argc > 1 ? std::atoi(argv[1]) : 0;
    int caught = 0;
    for (int i = 0; i < count; i++) {
        try {
            descend(i % max_depth);
        } catch (const std::runtime_error&) {
            caught++;
        }
    }
    return caught == count ? 0 : 1;
}
