// SPDX-License-Identifier: GPL-2.0-or-later
// The budget and the allocator, against a list of blocks that is summed for each question.
#include <algorithm>
#include <cstring>
#include <list>

#include "shimmed.hpp"

namespace sframe::test {
namespace {

constexpr std::size_t user_limit = 16 << 10;
constexpr std::size_t total_limit = 48 << 10;
constexpr std::size_t block_header = 32;
constexpr std::size_t dead_share = 16;

enum class Life { used, unused, retired, evicted };

struct Block {
    void* data;
    u32 uid;
    std::size_t bytes;
    Life life;
};

struct BudgetModel {
    // Of one user, or with `own_only` false of all.
    std::size_t sum(Life life, u32 uid, bool own_only) const {
        std::size_t bytes = 0;
        for (const Block& block : blocks) {
            bytes += block.life == life && (!own_only || block.uid == uid) ? block.bytes : 0;
        }
        return bytes;
    }

    std::size_t charged(u32 uid = 0, bool own_only = false) const {
        return sum(Life::used, uid, own_only) + sum(Life::unused, uid, own_only) +
               sum(Life::retired, uid, own_only);
    }

    sframe_error verdict(u32 uid, std::size_t bytes) const {
        if (uid != 0 && charged(uid, true) + bytes > user_limit) {
            return SFRAME_ERR_USER_LIMIT;
        }
        return charged() + bytes > total_limit ? SFRAME_ERR_TOTAL_LIMIT : SFRAME_ERR_OK;
    }

    void end_grace_period() {
        blocks.remove_if([](const Block& block) { return block.life >= Life::retired; });
    }

    Block* evict(u32 uid, bool own_only) {
        for (Block& block : blocks) {
            if (block.life == Life::unused && (!own_only || block.uid == uid)) {
                block.life = Life::evicted;
                return &block;
            }
        }
        return nullptr;
    }

    sframe_error make_room(u32 uid, std::size_t bytes) {
        const auto own = [&] { return verdict(uid, bytes) == SFRAME_ERR_USER_LIMIT; };
        if (verdict(uid, bytes) != SFRAME_ERR_OK &&
            (sum(Life::evicted, uid, false) > total_limit / dead_share ||
             sum(Life::retired, uid, own()) > (own() ? user_limit : total_limit) / dead_share)) {
            end_grace_period();
        }
        BudgetModel emptied = *this;
        emptied.blocks.remove_if([](const Block& block) { return block.life == Life::unused; });
        const bool could_fit = emptied.verdict(uid, bytes) == SFRAME_ERR_OK;
        while (could_fit && verdict(uid, bytes) != SFRAME_ERR_OK && evict(uid, own())) {
        }
        return verdict(uid, bytes);
    }

    void reclaim(std::size_t bytes) {
        const Block* block = nullptr;
        for (std::size_t freed = 0; freed < bytes && (block = evict(0, false));) {
            freed += block->bytes;
        }
    }

    std::list<Block> blocks;
};

class Budget : public Shimmed {
protected:
    void SetUp() override {
        Shimmed::SetUp();
        *shim_max_user_bytes = user_limit;
        *shim_max_total_bytes = total_limit;
        sfu_alloc_init([](u32 uid, sfu_shortage shortage) -> std::size_t {
            const Block* block = evictable.evict(uid, shortage == SFU_USER_SHORT);
            if (!block) {
                return 0;
            }
            sfu_budget_add_unused(block->uid, -block->bytes);
            sfu_free_evicted(block->data);
            return block->bytes;
        });
    }

    void allocate() {
        const u32 uid = below(5);
        const std::size_t size = below(below(20) == 0 ? total_limit + 4096 : 4096);
        const std::size_t bytes = kmalloc_size_roundup(block_header + size);
        const std::uint64_t refusals = status().over_limit;
        evictable = model;
        sframe_error expected = model.make_room(uid, bytes);
        const bool at_limit = expected != SFRAME_ERR_OK;
        shim_out_of_memory = below(30) == 0;
        if (!at_limit && shim_out_of_memory) {
            expected = SFRAME_ERR_NO_MEMORY;
            // A user's first charge needs an account, and fails before anything is allocated.
            if (uid == 0 || model.charged(uid, true) != 0) {
                model.reclaim(bytes);
            }
        }

        sframe_error error = SFRAME_ERR_OK;
        void* data = sfu_alloc(uid, size, &error);
        ASSERT_EQ(error, expected);
        ASSERT_EQ(data != nullptr, error == SFRAME_ERR_OK);
        ASSERT_EQ(status().over_limit, refusals + at_limit);
        if (data) {
            std::memset(data, 0, size);
            model.blocks.push_back({data, uid, bytes, Life::used});
        }
    }

    void give_up_one() {
        const auto block = std::next(model.blocks.begin(), below(model.blocks.size()));
        if (block->life != Life::used) {
            return;
        }
        const std::size_t how = below(4);
        if (how == 0) {
            sfu_free(block->data);
            model.blocks.erase(block);
        } else if (how == 1) {
            sfu_free_retired(block->data);
            block->life = Life::retired;
        } else {
            sfu_budget_add_unused(block->uid, block->bytes);
            block->life = Life::unused;
        }
    }

    // What the allocator's evictor works on, so that the model is not told what it did.
    static inline BudgetModel evictable;
    BudgetModel model;
};

TEST_P(Budget, AgreesWithTheModel) {
    for (int step = 0; step < 3000; step++) {
        if (below(50) == 0) {
            rcu_barrier();
            model.end_grace_period();
        } else if (model.blocks.empty() || below(3) == 0) {
            ASSERT_NO_FATAL_FAILURE(allocate()) << "step " << step;
        } else {
            give_up_one();
        }
        ASSERT_EQ(status().bytes, model.charged()) << "step " << step;
        ASSERT_LE(status().bytes, total_limit);
    }
    for (const Block& block : model.blocks) {
        if (block.life == Life::unused) {
            sfu_budget_add_unused(block.uid, -block.bytes);
        }
        if (block.life < Life::retired) {
            sfu_free(block.data);
        }
    }
}

TEST_P(Budget, NoSizeWrapsAround) {
    const u32 uid = below(2);
    sframe_error error = SFRAME_ERR_OK;
    void* held = sfu_alloc(uid, 1, &error);
    EXPECT_EQ(sfu_alloc(uid, SIZE_MAX - below(128), &error), nullptr);
    EXPECT_EQ(error, uid ? SFRAME_ERR_USER_LIMIT : SFRAME_ERR_TOTAL_LIMIT);
    sfu_free(held);
}

INSTANTIATE_TEST_SUITE_P(Seed, Budget, testing::Range(0, 6));

}  // namespace
}  // namespace sframe::test
