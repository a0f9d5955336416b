// SPDX-License-Identifier: GPL-2.0-or-later
#include <gmock/gmock.h>

#include <memory>

#include "core/core.hpp"

#include "core/host.h"

namespace sframe::test {
namespace {

using testing::ElementsAre;

class Cache : public testing::Test {
protected:
    // Each of these keys is for the same set.
    static std::uint64_t key(std::uint32_t number) {
        return 0x401000 + (std::uint64_t{number} << 32);
    }

    void add(std::uint32_t number, bool fleeting = false) {
        sframe_compact_rule rule{};
        rule.cfa_offset = 8 * number;
        sframe_cache_add(cache_.get(), key(number), rule.word, number % 2, fleeting);
    }

    // The numbers that are there, as their rules give them.
    std::vector<std::uint64_t> found() const {
        std::vector<std::uint64_t> numbers;
        for (std::uint32_t number = 1; number < 100; number++) {
            const sframe_compact_rule* rule = nullptr;
            if (sframe_cache_find(cache_.get(), key(number), &rule)) {
                numbers.push_back(sframe_compact_cfa(rule, 0, 0) / 8);
            }
        }
        return numbers;
    }

    std::unique_ptr<sframe_cache> cache_ = std::make_unique<sframe_cache>();
};

TEST_F(Cache, AFullSetLosesItsOldest) {
    for (std::uint32_t number = 1; number <= 6; number++) {
        add(number);
    }
    EXPECT_THAT(found(), ElementsAre(3, 4, 5, 6));
}

TEST_F(Cache, SampledAddressesDoNotPushOutReturnAddresses) {
    for (std::uint32_t number = 1; number <= 50; number++) {
        add(number, number > 3);
    }
    EXPECT_THAT(found(), ElementsAre(1, 2, 3, 50));
}

TEST_F(Cache, ForgetsOnlyTheFileWhoseTableIsNew) {
    for (std::uint32_t number = 1; number <= 4; number++) {
        add(number);
    }
    sframe_cache_forget(
        cache_.get(), [](u32 file_id, unsigned long) { return file_id == 1; }, 0);
    EXPECT_THAT(found(), ElementsAre(2, 4));
}

}  // namespace
}  // namespace sframe::test
