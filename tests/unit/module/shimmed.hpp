// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <gtest/gtest.h>

#include <random>

extern "C" {
#include "files/alloc.h"
#include "files/ask.h"
#include "files/budget.h"
#include "files/file.h"
#include "mm/mappings.h"
}

namespace sframe::test {

// The parameter is the seed. Each test must give back all that it allocates.
class Shimmed : public testing::TestWithParam<int> {
protected:
    void SetUp() override {
        *shim_max_user_bytes = *shim_max_total_bytes = 1UL << 30;
        shim_out_of_memory = false;
        sfu_alloc_init([](u32, sfu_shortage) { return std::size_t{0}; });
    }

    void TearDown() override {
        rcu_barrier();
        EXPECT_EQ(status().bytes, 0);
        EXPECT_EQ(shim_live_allocations, 0);
    }

    static sframe_status status() {
        sframe_status status{};
        sfu_budget_status(&status);
        return status;
    }

    std::size_t below(std::size_t bound) { return random_() % bound; }

private:
    std::mt19937_64 random_{static_cast<std::uint64_t>(GetParam())};
};

}  // namespace sframe::test
