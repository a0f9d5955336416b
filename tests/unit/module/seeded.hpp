// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <gtest/gtest.h>

#include <random>

extern "C" {
#include "shim.h"
}

namespace sframe::test {

// The parameter is the seed. Each test must give back all that it allocates.
class Seeded : public testing::TestWithParam<int> {
protected:
    void TearDown() override {
        synchronize_rcu();
        EXPECT_EQ(shim_live_allocations, 0);
    }

    std::size_t below(std::size_t bound) { return random_() % bound; }

private:
    std::mt19937_64 random_{static_cast<std::uint64_t>(GetParam())};
};

}  // namespace sframe::test
