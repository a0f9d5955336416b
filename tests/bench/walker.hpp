// SPDX-License-Identifier: GPL-2.0-or-later
// The core's walker with a rule cache, as the module runs it.
#pragma once

#include <array>

#include "core/core.hpp"

#include "core/host.h"

namespace bench {

class Walker {
public:
    static constexpr std::size_t max_depth = 128;

    explicit Walker(sframe_host& host) {
        walk_.host = &host;
        walk_.cache = &cache_;
        walk_.cache_tag = 1;
    }

    sframe_end walk(std::size_t depth = max_depth) {
        walk_.first = frames_.data();
        walk_.limit = frames_.data() + depth;
        return sframe_walk(&walk_);
    }

    void forget_rules() { cache_ = {}; }

    std::vector<std::uint64_t> chain() { return {frames_.data(), walk_.next}; }

private:
    alignas(64) sframe_cache cache_{};
    struct sframe_walk walk_ {};
    std::array<std::uint64_t, max_depth> frames_{};
};

}  // namespace bench
