// SPDX-License-Identifier: GPL-2.0-or-later
// The walker for arm64, on stacks that are written out by hand.
#include <gmock/gmock.h>

#include <map>

#include "core/helpers.hpp"
#include "core/host.h"

namespace sframe::test {
namespace {

using testing::ElementsAre;

constexpr std::uint64_t stack = 0x70000;
constexpr int stack_words = 128;
constexpr int jit_slot = 120;  // from here on the stack is also a JIT's memory
constexpr int x15 = 15, fp = 29, lr = 30, sp = 31, pc = 32;
constexpr std::uint64_t signature = 0x23ULL << 48;

// Functions of 16 bytes. An address plus 8 serves as a return address into one.
enum Code : std::uint64_t {
    leaf = 0x1000,
    leaf_with_frame = 0x1010,
    record_at_bottom = 0x1020,  // of 48 bytes
    saves_lr_alone = 0x1030,
    uses_fp = 0x1040,
    start = 0x1050,
    sigreturn = 0x1070,
    ra_in_x15 = 0x1090,
    injected = 0x10a0,
    uncovered = 0x2000,
};

class WalkArm64 : public testing::Test {
protected:
    WalkArm64() {
        constexpr std::int32_t from_sp = sp << 3 | 1, at_cfa = 2;
        const RawTable table{
            .version = 3,
            .abi = SFRAME_ABI_AARCH64_LE,
            .functions = {
                {leaf, 16, {{0, true, {0}}}},
                {leaf_with_frame, 16, {{0, true, {32}}}},
                {record_at_bottom, 16, {{0, true, {48, -40, -48}, 2, true}}},
                {saves_lr_alone, 16, {{0, true, {16, -16}}}},
                {uses_fp, 16, {{0, false, {16, -8, -16}}}},
                {start, 16, {}},
                {sigreturn, 16, {}, SFRAME_FDE_SIGNAL},
                {ra_in_x15,
                 16,
                 {{0, false, {from_sp, 0, x15 << 3 | 1, 0}}},
                 2,
                 SFRAME_FDE_FLEXIBLE},
                {injected,
                 16,
                 {{0, false, {from_sp, 32, at_cfa, -32, 0, SFRAME_EXT_ANCHOR, -16}}},
                 2 | SFRAME_FDE_SIGNAL,
                 SFRAME_FDE_EXTENDED},
            }};
        verdict = compile(table.bytes(), SFRAME_ABI_AARCH64_LE, true);
        host.registers[sp] = stack;
        host.registers[fp] = 1;
        host.signature_bits = 0xffULL << 48;
    }

    static std::uint64_t slot(int index) { return stack + 8 * index; }

    // Walks with no cache, a cold one and a warm one, which must all agree.
    std::vector<std::uint64_t> from(std::uint64_t address, std::uint64_t link,
                                    const std::map<int, std::uint64_t>& slots = {}) {
        std::vector<std::uint64_t> words(stack_words);
        for (const auto& [index, word] : slots) {
            words.at(index) = word;
        }
        host.registers[pc] = address;
        host.registers[lr] = link;
        host.stack = reinterpret_cast<const u8*>(words.data());
        host.stack_address = stack;
        host.stack_size = words.size() * sizeof(words[0]);
        const sframe_host_mapping mappings[] = {{0, stack, 0, verdict.table.get()},
                                                {slot(jit_slot), slot(stack_words), 0, nullptr}};
        host.mappings = mappings;
        host.num_mappings = std::size(mappings);

        const auto uncached = walk_once(nullptr);
        EXPECT_EQ(walk_once(&cache), uncached);
        EXPECT_EQ(walk_once(&cache), uncached);
        end = uncached.second;
        return uncached.first;
    }

    std::pair<std::vector<std::uint64_t>, sframe_end> walk_once(sframe_cache* use) {
        std::vector<std::uint64_t> chain(32);
        walk.host = &host;
        walk.cache = use;
        walk.cache_tag = 1;
        walk.first = chain.data();
        walk.limit = chain.data() + chain.size();
        const sframe_end why = sframe_walk(&walk);
        chain.resize(walk.next - chain.data());
        return {chain, why};
    }

    bool is_exact() const { return end == SFRAME_END_OUTERMOST && walk.first_gap == nullptr; }

    Verdict verdict;
    sframe_host host{};
    sframe_cache cache{};
    struct sframe_walk walk {};
    sframe_end end{};
};

TEST_F(WalkArm64, LeafsCallerIsInTheLinkRegister) {
    EXPECT_THAT(from(leaf, saves_lr_alone + 8, {{0, start + 8}}),
                ElementsAre(leaf, saves_lr_alone + 8, start + 8));
    EXPECT_TRUE(is_exact());
    EXPECT_THAT(from(leaf_with_frame, saves_lr_alone + 8, {{4, start + 8}}),
                ElementsAre(leaf_with_frame, saves_lr_alone + 8, start + 8));
    EXPECT_TRUE(is_exact());
}

TEST_F(WalkArm64, LinkRegisterServesOnlyTheSampledFrame) {
    for (const Code caller : {leaf, leaf_with_frame}) {
        EXPECT_THAT(from(leaf, caller + 8), ElementsAre(leaf, caller + 8));
        EXPECT_EQ(end, SFRAME_END_REGISTER);
    }
}

TEST_F(WalkArm64, CommonFramesNeedNoTableOnceCached) {
    const std::map<int, std::uint64_t> slots{
        {0, slot(20)}, {1, saves_lr_alone + 8}, {6, uses_fp + 8}, {21, start + 8}};
    const auto chain = from(leaf, record_at_bottom + 8, slots);
    EXPECT_THAT(
        chain, ElementsAre(leaf, record_at_bottom + 8, saves_lr_alone + 8, uses_fp + 8, start + 8));
    std::vector<std::uint64_t> words(stack_words);
    for (const auto& [index, word] : slots) {
        words.at(index) = word;
    }
    host.stack = reinterpret_cast<const u8*>(words.data());
    host.num_mappings = 0;
    EXPECT_EQ(walk_once(&cache), std::pair(chain, SFRAME_END_OUTERMOST));
}

TEST_F(WalkArm64, SignaturesAreStrippedWhereverTheAddressComesFrom) {
    EXPECT_THAT(from(leaf, (record_at_bottom + 8) | signature,
                     {{0, slot(10)}, {1, uncovered | signature}, {11, (start + 8) | signature}}),
                ElementsAre(leaf, record_at_bottom + 8, uncovered, start + 8));
}

TEST_F(WalkArm64, AfterAFramePointerTheCallersRecordGivesItsStackPointer) {
    host.registers[fp] = slot(2);
    EXPECT_THAT(
        from(uncovered, 0,
             {{2, slot(10)},
              {3, record_at_bottom + 8},
              {5, leaf + 8},  // where the return address would be, were SP at the record's end
              {11, saves_lr_alone + 8},
              {16, start + 8}}),
        ElementsAre(uncovered, record_at_bottom + 8, saves_lr_alone + 8, start + 8));
    EXPECT_EQ(walk.fp_frames, 1);
}

TEST_F(WalkArm64, AfterAFramePointerACallerWithNoRecordIsNotGuessedAt) {
    host.registers[fp] = slot(2);
    EXPECT_THAT(from(uncovered, 0, {{2, 1}, {3, saves_lr_alone + 8}, {4, start + 8}}),
                ElementsAre(uncovered, saves_lr_alone + 8));
    EXPECT_EQ(end, SFRAME_END_NO_RULE);
}

TEST_F(WalkArm64, SignalFrameHasTheLinkRegisterOfAnInterruptedLeaf) {
    constexpr int x0 = 312 / 8;
    EXPECT_THAT(from(leaf, sigreturn,
                     {{x0 + lr, saves_lr_alone + 8},
                      {x0 + sp, slot(100)},
                      {x0 + pc, leaf},
                      {100, start + 8}}),
                ElementsAre(leaf, sigreturn, leaf, saves_lr_alone + 8, start + 8));
    EXPECT_TRUE(is_exact());
}

TEST_F(WalkArm64, CallerOfALeafCanKeepItsReturnAddressInAnotherRegister) {
    host.registers[x15] = start + 8;
    EXPECT_THAT(from(leaf, ra_in_x15 + 8), ElementsAre(leaf, ra_in_x15 + 8, start + 8));
    EXPECT_TRUE(is_exact());
}

TEST_F(WalkArm64, InjectedCallRestoresTheLinkRegister) {
    EXPECT_THAT(from(injected, 0, {{0, leaf}, {2, start + 8}}),
                ElementsAre(injected, leaf, start + 8));
    EXPECT_TRUE(is_exact());
}

TEST_F(WalkArm64, ClearedLinkAndFramePointerAreARoot) {
    EXPECT_THAT(from(leaf, 0), ElementsAre(leaf));
    EXPECT_EQ(end, SFRAME_END_NULL_RETURN);
    EXPECT_THAT(from(record_at_bottom, 0), ElementsAre(record_at_bottom));
    EXPECT_TRUE(is_exact());
}

TEST_F(WalkArm64, ReturnProbeIsFoundWithoutTheStackPointer) {
    host.registers[fp] = slot(2);
    host.probed_sp = slot(10);
    host.probed_return = start + 8;
    EXPECT_THAT(from(uncovered, 0, {{3, uncovered}}), ElementsAre(uncovered, start + 8));
}

}  // namespace
}  // namespace sframe::test
