// SPDX-License-Identifier: GPL-2.0-or-later
// When the daemon is asked about a file, and who pays.
#include <set>

#include "shimmed.hpp"

namespace sframe::test {
namespace {

class Ask : public Shimmed {
protected:
    void see(u32 uid, bool just_mapped) {
        const sfu_sighting sighting{uid, 1, just_mapped, false};
        const auto action = sfu_ask_action(&ask, &sighting);
        if (action == SFU_ASK_BEGIN) {
            sfu_ask_begin(&ask, &sighting);
            payer = uid;
        } else if (action == SFU_ASK_JOIN) {
            sfu_ask_join(&ask, uid);
        }
    }

    // Every payer is at their limit.
    void refuse() {
        for (bool asked = ask.state == SFU_ASKED; asked; asked = sfu_ask_next_payer(&ask, &payer)) {
            charged.insert(payer);
        }
    }

    sfu_ask ask{};
    u32 payer = 0;
    std::multiset<u32> charged;
};

TEST_P(Ask, EachUserIsTriedOnceUntilTheFileIsMappedAgain) {
    const std::size_t users = GetParam() % 2 ? SFU_MAX_ASKERS - 1 : 3 * SFU_MAX_ASKERS;
    for (int step = 0; step < 500; step++) {
        see(1 + below(users), false);
        if (below(4) == 0) {
            refuse();
        }
    }
    see(0, false);
    refuse();
    EXPECT_EQ(charged.size(), SFU_MAX_ASKERS);
    EXPECT_EQ(std::set(charged.begin(), charged.end()).size(), SFU_MAX_ASKERS);
    EXPECT_TRUE(charged.contains(0));
    EXPECT_EQ(ask.state, SFU_ASK_OVER_LIMIT);

    see(1, true);
    EXPECT_EQ(ask.state, SFU_ASKED);
}

INSTANTIATE_TEST_SUITE_P(Seed, Ask, testing::Range(0, 4));

}  // namespace
}  // namespace sframe::test
