// SPDX-License-Identifier: GPL-2.0-or-later
// Runs this program again as a child, and collects its output within limits.
#pragma once

#include <chrono>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sframe::supply {

// With this exit status, the child's output is a message.
inline constexpr int child_failed = 1;

// what() can hold the child's own words, which are untrusted.
class ChildError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class Cancelled : public ChildError {
public:
    Cancelled() : ChildError("cancelled") {}
};

struct Patience {
    std::chrono::milliseconds time_limit = std::chrono::minutes(1);
    int cancel_fd = -1;  // the child is killed when this is readable
};

// Returns the output of a child that exits with 0, or throws ChildError. The child gets `input`
// as standard input, unless that is negative. It is a fresh image, so it knows nothing that this
// process knows.
std::string run_self(std::initializer_list<std::string_view> arguments, int input,
                     std::size_t max_output, const Patience& patience);

}  // namespace sframe::supply
