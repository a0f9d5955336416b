// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "symbols/frame.hpp"

namespace sframe::profile {

// One function, as reached by one chain of callers. The root stands for the whole profile.
class CallTree {
public:
    void add(const symbols::Frames& stack, std::uint64_t samples);

    const std::string& function() const { return function_; }
    bool is_inlined() const { return inlined_; }
    std::uint64_t total() const { return total_; }
    std::uint64_t self() const { return self_; }
    // "file.c:12", for the line with the most samples in it or below it. Empty if none is known.
    std::string busiest_line() const;

    // By name.
    std::vector<const CallTree*> callees() const;

private:
    std::string function_;
    bool inlined_ = true;  // in every sample
    std::uint64_t total_ = 0;
    std::uint64_t self_ = 0;
    std::map<std::pair<std::string, int>, std::uint64_t> samples_by_line_;
    std::map<std::string, std::unique_ptr<CallTree>> callees_;
};

}  // namespace sframe::profile
