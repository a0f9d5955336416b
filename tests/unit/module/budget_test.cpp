// SPDX-License-Identifier: GPL-2.0-or-later
// The budget and the queue of unused things, against a list that is summed for each question.
#include <algorithm>
#include <list>

#include "seeded.hpp"

extern "C" {
#include "files/budget.h"
#include "files/usage.h"
}

namespace sframe::test {
namespace {

constexpr std::size_t user_limit = 16 << 10;
constexpr std::size_t total_limit = 48 << 10;
constexpr u32 num_users = 5;

struct Thing {
    sfu_usage usage{};
    int refs = 1;
    bool may_have_readers = true;
};

class Budget : public Seeded {
protected:
    void SetUp() override {
        *shim_max_user_bytes = user_limit;
        *shim_max_total_bytes = total_limit;
    }

    static std::size_t total_bytes() {
        sframe_status status{};
        sfu_budget_status(&status);
        return status.bytes;
    }

    std::size_t sum(const auto& counts) const {
        std::size_t bytes = 0;
        for (const Thing& thing : things) {
            bytes += counts(thing) ? thing.usage.bytes : 0;
        }
        return bytes;
    }

    sframe_error verdict(u32 uid, std::size_t bytes, bool only_used) const {
        const auto counts = [&](const Thing& thing) { return !only_used || thing.refs != 0; };
        const auto is_own = [&](const Thing& thing) {
            return counts(thing) && thing.usage.owner == uid;
        };
        if (uid != 0 && sum(is_own) + bytes > user_limit) {
            return SFRAME_ERR_USER_LIMIT;
        }
        return sum(counts) + bytes > total_limit ? SFRAME_ERR_TOTAL_LIMIT : SFRAME_ERR_OK;
    }

    void add() {
        const u32 uid = below(num_users);
        const std::size_t bytes = 1 + below(below(20) == 0 ? total_limit : 4096);
        sfu_usage_collect();
        if (verdict(uid, bytes, true) == SFRAME_ERR_OK) {
            ASSERT_TRUE(sfu_budget_could_hold(uid, bytes));
        }
        const sframe_error expected = verdict(uid, bytes, false);
        ASSERT_EQ(sfu_budget_charge(uid, bytes), expected);
        if (expected == SFRAME_ERR_OK) {
            sfu_usage_init(&things.emplace_back().usage, uid, bytes);
        }
    }

    void use(Thing& thing) {
        if (thing.refs != 0 && below(4) != 0) {
            sfu_usage_put(&thing.usage);
            thing.refs--;
            thing.may_have_readers = true;
        } else if (below(8) == 0) {
            const u32 owner = thing.usage.owner;
            sfu_usage_change(&thing.usage, 0, static_cast<sfu_worth>(below(SFU_NR_WORTHS)),
                             thing.usage.bytes);
            sfu_budget_move(owner, 0, thing.usage.bytes);
        } else {
            ASSERT_TRUE(sfu_usage_try_get(&thing.usage));
            thing.refs++;
        }
        ASSERT_EQ(sfu_usage_is_used(&thing.usage), thing.refs != 0);
    }

    // It must take something if, and only if, some unused thing is eligible.
    void expect_taken(sfu_usage* taken, const auto& is_eligible) {
        const auto can_go = [&](const Thing& thing) {
            return thing.refs == 0 && is_eligible(thing.usage);
        };
        ASSERT_EQ(taken != nullptr, std::ranges::any_of(things, can_go));
        if (taken == nullptr) {
            return;
        }
        const auto thing =
            std::ranges::find(things, taken, [](Thing& each) { return &each.usage; });
        ASSERT_TRUE(can_go(*thing));
        ASSERT_FALSE(sfu_usage_try_get(taken));
        ASSERT_TRUE(sfu_usage_may_have_readers(taken) || !thing->may_have_readers);
        sfu_budget_uncharge(taken->owner, taken->bytes);
        things.erase(thing);
    }

    void evict() {
        const u32 uid = below(num_users);
        const auto worth = static_cast<sfu_worth>(below(SFU_NR_WORTHS));
        sfu_usage_collect();
        if (below(2) == 0) {
            expect_taken(sfu_usage_take_oldest_of(uid),
                         [&](const sfu_usage& usage) { return usage.owner == uid; });
        } else {
            expect_taken(sfu_usage_take_oldest(worth),
                         [&](const sfu_usage& usage) { return usage.worth <= worth; });
        }
    }

    void TearDown() override {
        for (Thing& thing : things) {
            for (; thing.refs != 0; thing.refs--) {
                sfu_usage_put(&thing.usage);
            }
        }
        sfu_usage_collect();
        while (const sfu_usage* usage = sfu_usage_take_oldest(SFU_KEPT)) {
            sfu_budget_uncharge(usage->owner, usage->bytes);
        }
        EXPECT_EQ(total_bytes(), 0);
        EXPECT_EQ(sfu_usage_reclaimable_bytes(), 0);
        Seeded::TearDown();
    }

    std::list<Thing> things;
};

TEST_P(Budget, AgreesWithTheModel) {
    for (int step = 0; step < 5000; step++) {
        const std::size_t choice = below(20);
        if (choice == 0) {
            synchronize_rcu();
            std::ranges::for_each(things, [](Thing& thing) { thing.may_have_readers = false; });
        } else if (choice < 5 || things.empty()) {
            add();
        } else if (choice < 8) {
            evict();
        } else {
            use(*std::next(things.begin(), below(things.size())));
        }
        ASSERT_FALSE(HasFatalFailure()) << "step " << step;
        ASSERT_EQ(total_bytes(), sum([](const Thing&) { return true; })) << "step " << step;
    }
}

TEST_P(Budget, WhatIsUsedAgainOutlastsWhatIsNot) {
    for (int i = 0; i < 2; i++) {
        ASSERT_EQ(sfu_budget_charge(0, 1), SFRAME_ERR_OK);
        sfu_usage_init(&things.emplace_back(Thing{.refs = 0}).usage, 0, 1);
        EXPECT_TRUE(sfu_usage_put(&things.back().usage));
    }
    sfu_usage_collect();
    sfu_usage_try_get(&things.front().usage);
    EXPECT_FALSE(sfu_usage_put(&things.front().usage)) << "a second run must need no worker";
    EXPECT_EQ(sfu_usage_take_oldest(SFU_CACHED), &things.back().usage);
    sfu_budget_uncharge(0, 1);
}

TEST_P(Budget, NoSizeWrapsAround) {
    const u32 uid = below(2);
    ASSERT_EQ(sfu_budget_charge(uid, 200), SFRAME_ERR_OK);
    EXPECT_EQ(sfu_budget_charge(uid, SIZE_MAX - below(128)),
              uid ? SFRAME_ERR_USER_LIMIT : SFRAME_ERR_TOTAL_LIMIT);
    sfu_budget_uncharge(uid, 200);
}

INSTANTIATE_TEST_SUITE_P(Seed, Budget, testing::Range(0, 6));

}  // namespace
}  // namespace sframe::test
