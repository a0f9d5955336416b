// SPDX-License-Identifier: GPL-2.0-or-later
// The walker, on stacks that are written out by hand.
#include <gmock/gmock.h>

#include <map>
#include <random>

#include "core/helpers.hpp"
#include "core/host.h"

namespace sframe::test {
namespace {

using testing::ElementsAre;

constexpr std::uint64_t stack = 0x70000;
constexpr int jit_slot = 56;  // from here on the stack is also a JIT's memory
constexpr int rax = 0, rbx = 3, rdi = 5, rbp = 6, rsp = 7, r9 = 9, r11 = 11, r14 = 14, rip = 16;

// Functions of 16 bytes. An address plus 8 serves as a return address into one.
enum Code : std::uint64_t {
    leaf = 0x1000,
    pushes_fp = 0x1010,
    uses_fp = 0x1020,
    start = 0x1030,
    sigreturn = 0x1050,
    like_vfork = 0x1070,
    cfa_in_r11 = 0x1080,
    realigned = 0x1090,
    saves_rbx = 0x10a0,
    cfa_in_rbx = 0x10b0,
    indexed = 0x10c0,
    stands_still = 0x10d0,
    after_clone = 0x10e0,
    hops = 0x10f0,
    keeps_depth = 0x1100,
    uncovered = 0x2000,
};

constexpr std::int32_t value(int reg) {
    return reg << 3 | 1;
}

constexpr std::int32_t deref(int reg) {
    return reg << 3 | 3;
}

RawFunction extended(Code code, const std::vector<std::int32_t>& words) {
    return {code, 16, {{0, false, words}}, 2, SFRAME_FDE_EXTENDED};
}

class Walk : public testing::Test {
protected:
    Walk() {
        const RawTable table{
            .version = 3,
            .functions = {
                {leaf, 16, {{0, true, {8}}}},
                {pushes_fp, 16, {{0, true, {24, -16}}}},
                {uses_fp, 16, {{0, false, {16, -16}}}},
                {start, 16, {}},
                {sigreturn, 16, {}, SFRAME_FDE_SIGNAL},
                extended(like_vfork, {value(rsp), 0, value(rdi), 0}),
                extended(cfa_in_r11, {value(r11), 8}),
                extended(realigned, {deref(rbp), -8, 0, deref(rbp), 0}),
                extended(saves_rbx, {value(rsp), 16, 0, 0, SFRAME_EXT_BX, -16}),
                extended(cfa_in_rbx, {value(rbx), 8}),
                extended(indexed, {deref(rsp), 8, 0, 0, SFRAME_EXT_CFA_ADDEND, 8,
                                   SFRAME_EXT_CFA_INDEX, r9 << 2 | 3}),
                {stands_still, 16, {{0, true, {0}}}},
                extended(after_clone, {value(rsp), 8, 0, 0, SFRAME_EXT_AFTER_CLONE, 0}),
                extended(hops, {deref(r14), 8, 0, 0, SFRAME_EXT_CFA_HOP, 16, SFRAME_EXT_CFA_HOP, 0,
                                SFRAME_EXT_CFA_ADDEND, 8}),
                extended(keeps_depth, {deref(rsp), 0, 0, 0, SFRAME_EXT_CFA_HOP, 8,
                                       SFRAME_EXT_CFA_DEPTH, 8, SFRAME_EXT_CFA_ADDEND, 8}),
            }};
        verdict = compile(table.bytes(), SFRAME_ABI_AMD64, true);
        mapping = {0, stack, 0, verdict.table.get()};
        host.registers[rsp] = stack;
    }

    static std::uint64_t slot(int index) { return stack + 8 * index; }

    // Walks with no cache, a cold one and a warm one, which must all agree.
    std::vector<std::uint64_t> from(std::uint64_t pc, const std::map<int, std::uint64_t>& slots,
                                    std::size_t limit = 32) {
        std::vector<std::uint64_t> words(64);
        for (const auto& [index, word] : slots) {
            words.at(index) = word;
        }
        host.registers[rip] = pc;
        host.stack = reinterpret_cast<const u8*>(words.data());
        host.stack_address = stack;
        host.stack_size = words.size() * sizeof(words[0]);
        const sframe_host_mapping mappings[] = {mapping, {slot(jit_slot), slot(64), 0, nullptr}};
        host.mappings = mappings;
        host.num_mappings = std::size(mappings);

        const auto uncached = walk_once(nullptr, limit);
        EXPECT_EQ(walk_once(&cache, limit), uncached);
        EXPECT_EQ(walk_once(&cache, limit), uncached);
        end = uncached.second;
        return uncached.first;
    }

    std::pair<std::vector<std::uint64_t>, sframe_end> walk_once(sframe_cache* use,
                                                                std::size_t limit) {
        std::vector<std::uint64_t> chain(limit);
        walk.host = &host;
        walk.cache = use;
        walk.cache_tag = tag;
        walk.first = chain.data();
        walk.limit = chain.data() + limit;
        const sframe_end why = sframe_walk(&walk);
        first_gap = walk.first_gap != nullptr ? *walk.first_gap : 0;
        chain.resize(walk.next - chain.data());
        return {chain, why};
    }

    Verdict verdict;
    sframe_host_mapping mapping{};
    sframe_host host{};
    sframe_cache cache{};
    struct sframe_walk walk {};
    std::mt19937_64 tags;
    std::uint64_t tag = tags();
    sframe_end end{};
    std::uint64_t first_gap = 0;
};

TEST_F(Walk, RestoresTheFramePointerForACallerThatNeedsIt) {
    EXPECT_THAT(from(leaf, {{0, pushes_fp + 8}, {2, slot(10)}, {3, uses_fp + 8}, {11, start + 8}}),
                ElementsAre(leaf, pushes_fp + 8, uses_fp + 8, start + 8));
    EXPECT_EQ(end, SFRAME_END_OUTERMOST);
    EXPECT_EQ(walk.fp_frames, 0);
}

TEST_F(Walk, ReturnAddressBelongsToTheByteBeforeIt) {
    EXPECT_THAT(from(leaf, {{0, leaf + 16}, {1, start + 16}}),
                ElementsAre(leaf, leaf + 16, start + 16));
    EXPECT_EQ(end, SFRAME_END_OUTERMOST);
}

TEST_F(Walk, StepsByFramePointerAndReturnsToTables) {
    host.registers[rbp] = slot(4);
    EXPECT_THAT(from(leaf, {{0, uncovered}, {5, leaf + 8}, {6, start + 8}}),
                ElementsAre(leaf, uncovered, leaf + 8, start + 8));
    EXPECT_EQ(walk.fp_frames, 1);
    EXPECT_EQ(first_gap, uncovered);
}

TEST_F(Walk, ProbeAtTheEntryOfUncoveredCode) {
    walk.at_function_entry = true;
    EXPECT_THAT(from(uncovered, {{0, start + 8}}), ElementsAre(uncovered, start + 8));
}

TEST_F(Walk, SaysWhyItEnded) {
    const std::map<int, std::uint64_t> three{{0, leaf + 8}, {1, start + 8}};
    EXPECT_EQ(from(leaf, three, 3).size(), 3);
    EXPECT_EQ(end, SFRAME_END_OUTERMOST);
    EXPECT_EQ(from(leaf, three, 2).size(), 2);
    EXPECT_EQ(end, SFRAME_END_DEPTH);
    EXPECT_EQ(from(uncovered, {}).size(), 1);
    EXPECT_EQ(end, SFRAME_END_NO_RULE);
    EXPECT_EQ(from(leaf, {{0, leaf + 8}}).size(), 2);
    EXPECT_EQ(end, SFRAME_END_NULL_RETURN);
    EXPECT_EQ(from(leaf, {{0, uses_fp + 8}}).size(), 2);
    EXPECT_EQ(end, SFRAME_END_FAULT);
    EXPECT_LE(from(leaf, {{0, stands_still + 8}}).size(), 3);
    EXPECT_EQ(end, SFRAME_END_NO_PROGRESS);
}

TEST_F(Walk, SignalFrameGivesTheExactPcAndAllRegisters) {
    // The handler is on a stack above the interrupted one. The trampoline's SP is slot 21.
    host.registers[rsp] = slot(20);
    const std::map<int, std::uint64_t> slots{{20, sigreturn},
                                             {21 + 8, slot(3)},
                                             {21 + 20, slot(0)},
                                             {21 + 21, cfa_in_r11},
                                             {3, start + 8}};
    EXPECT_THAT(from(leaf, slots), ElementsAre(leaf, sigreturn, cfa_in_r11, start + 8));
    EXPECT_EQ(end, SFRAME_END_OUTERMOST);
}

TEST_F(Walk, ReturnAddressInARegister) {
    host.registers[rdi] = leaf + 8;
    EXPECT_THAT(from(like_vfork, {{0, start + 8}}), ElementsAre(like_vfork, leaf + 8, start + 8));
}

TEST_F(Walk, OtherRegistersLastOnlyThroughAFramelessLeaf) {
    host.registers[r11] = slot(9);
    EXPECT_THAT(from(leaf, {{0, cfa_in_r11 + 8}, {9, start + 8}}),
                ElementsAre(leaf, cfa_in_r11 + 8, start + 8));
    EXPECT_EQ(from(pushes_fp, {{2, cfa_in_r11 + 8}, {9, start + 8}}).size(), 2);
    EXPECT_EQ(end, SFRAME_END_REGISTER);
}

TEST_F(Walk, RbxIsCarriedThroughRowsThatTrackIt) {
    EXPECT_THAT(
        from(pushes_fp, {{2, saves_rbx + 8}, {3, slot(9)}, {4, cfa_in_rbx + 8}, {9, start + 8}}),
        ElementsAre(pushes_fp, saves_rbx + 8, cfa_in_rbx + 8, start + 8));
}

TEST_F(Walk, LeftoverStateNeverReachesTheChain) {
    std::ranges::fill(walk.saved_at, slot(9));
    walk.tracks_saves = true;
    host.registers[rsp] = 0;
    EXPECT_THAT(from(cfa_in_rbx, {{9, start + 8}}), ElementsAre(cfa_in_rbx));
}

TEST_F(Walk, RealignedFrame) {
    host.registers[rbp] = slot(4);
    EXPECT_THAT(from(realigned, {{3, slot(10)}, {4, slot(20)}, {9, uses_fp + 8}, {21, start + 8}}),
                ElementsAre(realigned, uses_fp + 8, start + 8));
}

TEST_F(Walk, IndexedCfa) {
    host.registers[r9] = 3;
    EXPECT_THAT(from(indexed, {{4, slot(12)}, {12, start + 8}}), ElementsAre(indexed, start + 8));
}

TEST_F(Walk, AfterCloneOnlyTheParentHasACaller) {
    host.registers[rax] = 1234;
    EXPECT_THAT(from(after_clone, {{0, start + 8}}), ElementsAre(after_clone, start + 8));
    host.registers[rax] = 0;
    EXPECT_THAT(from(after_clone, {{0, start + 8}}), ElementsAre(after_clone));
    EXPECT_EQ(end, SFRAME_END_OUTERMOST);
}

TEST_F(Walk, ReturnProbesTrampolineIsReplaced) {
    host.probed_sp = slot(1);
    host.probed_return = start + 8;
    EXPECT_THAT(from(leaf, {{0, uncovered}}), ElementsAre(leaf, start + 8));
}

TEST_F(Walk, DataEntersNoChain) {
    EXPECT_THAT(from(leaf, {{0, slot(3)}}), ElementsAre(leaf));
    EXPECT_EQ(end, SFRAME_END_NOT_CODE);
    EXPECT_THAT(from(leaf, {{0, slot(3)}}, 2), ElementsAre(leaf));
    host.registers[rbp] = slot(4);
    EXPECT_THAT(from(uncovered, {{5, slot(3)}}), ElementsAre(uncovered));
    EXPECT_EQ(end, SFRAME_END_NO_RULE);
}

TEST_F(Walk, FrameThatIsTakenBackIsNotCounted) {
    host.registers[rbp] = slot(4);
    host.probed_sp = slot(6);
    host.probed_return = slot(3);
    EXPECT_THAT(from(uncovered, {{5, uncovered}}), ElementsAre(uncovered));
    EXPECT_EQ(end, SFRAME_END_NOT_CODE);
    EXPECT_EQ(walk.fp_frames, 0);
}

TEST_F(Walk, SteppersAnswerIsFollowed) {
    const std::uint64_t jit = slot(jit_slot);
    sframe_jit_request request{};
    request.num_callers = 2;
    request.callers[0] = {jit + 8, slot(4), 0};
    request.callers[1] = {leaf + 8, slot(8), 0};
    host.request = &request;
    EXPECT_THAT(from(jit, {{8, start + 8}}), ElementsAre(jit, jit + 8, leaf + 8, start + 8));
    EXPECT_EQ(first_gap, 0);
    EXPECT_EQ(request.frame.pc, jit);
}

TEST_F(Walk, SteppersAnswerIsChecked) {
    const std::uint64_t jit = slot(jit_slot);
    sframe_jit_request request{};
    request.num_callers = 1;
    request.reaches_root = 1;
    host.request = &request;

    request.callers[0] = {slot(1), slot(4), 0};
    EXPECT_THAT(from(jit, {}), ElementsAre(jit)) << "a caller is not code";
    EXPECT_EQ(end, SFRAME_END_NOT_CODE);

    request.num_callers = UINT16_MAX;
    std::ranges::fill(request.callers, sframe_jit_frame{jit + 8, slot(4), 0});
    EXPECT_LE(from(jit, {}).size(), 3) << "the stack does not move";
    EXPECT_EQ(end, SFRAME_END_NO_PROGRESS);
}

TEST_F(Walk, WayBackFromAnotherStackByAReservedRegister) {
    host.registers[r14] = slot(10);
    EXPECT_THAT(
        from(pushes_fp,
             {{2, hops + 8}, {11, slot(20)}, {22, slot(30)}, {30, slot(40)}, {40, start + 8}}),
        ElementsAre(pushes_fp, hops + 8, start + 8));
}

TEST_F(Walk, WayBackFromAnotherStackByItsDepth) {
    EXPECT_THAT(from(keeps_depth, {{0, slot(10)}, {1, 24}, {11, slot(40)}, {37, start + 8}}),
                ElementsAre(keeps_depth, start + 8));
}

TEST_F(Walk, CacheIsNotSharedBetweenTags) {
    const std::map<int, std::uint64_t> slots{{0, leaf + 8}, {1, start + 8}};
    ASSERT_EQ(from(leaf, slots).size(), 3);
    // With the code moved, the same return address is in pushes_fp.
    mapping.offset = pushes_fp - leaf;
    tag = tags();
    EXPECT_THAT(from(leaf - 16 + 1, slots), ElementsAre(leaf - 16 + 1, leaf + 8));
}

}  // namespace
}  // namespace sframe::test
