// SPDX-License-Identifier: GPL-2.0-or-later
// What is known at one instruction of where the CFA, the return address and the caller's x29 are.
//
// Stores through pointers that are not followed are taken to leave those three alone.
#pragma once

#include <array>
#include <optional>

#include "rules/arch/arm64/instruction.hpp"
#include "rules/arch/judgement.hpp"
#include "rules/rule.hpp"

namespace sframe::a64 {

class Frame {
public:
    static Frame at_entry();
    // A PLT pushes LR and one more word before it jumps to the loader's resolver.
    static Frame after_plt();
    // Nothing unless the CFA counts from a register, and the other two are in one or in the frame.
    static std::optional<Frame> from_rule(const sframe_rule& rule);

    bool operator==(const Frame&) const = default;

    void step(const Instruction& instruction);
    void assume_restored(unsigned reg) {
        registers_[reg] = {reg == lr ? return_address : callers_fp};
    }
    void raise_sp(std::int32_t bytes) { set(sp, registers_[sp].plus(bytes)); }
    void forget_sp() { registers_[sp] = {}; }
    // Keeps what holds in both.
    void meet(const Frame& other);
    // They differ in nearly every block, and are used where they are made.
    void forget_constants();
    void copy_register(unsigned reg, const Frame& other);
    // LLVM can move the end of a prologue into a subroutine, which then points x29 at the frame
    // record. This believes a rule that says so.
    void allow_outlined_prologue(std::int32_t fp_depth);
    void assume_sp_equals(unsigned reg);

    // These are from the CFA.
    std::optional<std::int32_t> offset_of(Register reg) const;
    std::optional<std::int32_t> slot_loaded_by(const Instruction& instruction) const;
    std::optional<std::int32_t> ra_slot() const { return ra_slot_; }
    std::optional<std::int32_t> fp_slot() const { return fp_slot_; }

    std::optional<std::int64_t> depth() const;  // CFA - SP
    bool knows_cfa() const;
    bool has_return_address() const;
    // Whether a jump to `reg` would be a return, with all as the caller left it.
    bool can_return_by(std::uint8_t reg) const;
    // Whether the instruction would treat what a call has left in LR as a return address. Only the
    // start of another function does that.
    bool is_contradicted_by(const Instruction& instruction) const;

    // Its kind is SFRAME_RULE_NONE if something is lost.
    sframe_rule rule() const;
    bool has_rule() const { return rule().kind != SFRAME_RULE_NONE; }

    Judgement judge(const sframe_rule& rule) const;
    // The parts of a rule, one by one.
    bool put_sure_cfa(sframe_rule& rule) const;
    std::optional<sframe_place> place_of_ra() const {
        return place_of(return_address, ra_slot_, lr);
    }
    std::optional<sframe_place> place_of_fp() const { return place_of(callers_fp, fp_slot_, fp); }

private:
    enum Kind : std::uint32_t { unknown, constant, from_cfa, return_address, callers_fp, link };
    static constexpr int offset_bits = 29;

    struct Value {
        Kind kind : 3 = unknown;
        std::int32_t offset : offset_bits = 0;

        bool operator==(const Value&) const = default;
        Value plus(std::int64_t amount) const;
    };

    Value computed(const Instruction& instruction) const;
    Value read(Value address) const;
    void write(Value address, Value content);
    void set(std::uint8_t reg, Value value);
    void call();
    std::optional<sframe_place> place_of(Kind content, std::optional<std::int32_t> slot,
                                         Register home) const;
    Truth judge_place(const sframe_place& place, Kind content, std::optional<std::int32_t> slot,
                      Register home) const;

    std::array<Value, no_register + 1> registers_;
    std::optional<std::int32_t> ra_slot_;
    std::optional<std::int32_t> fp_slot_;
    std::uint8_t signing_flags_ = 0;
};

// The frame for the rule at an instruction. A call's rule also serves while its callee runs.
inline Frame frame_at(const Instruction& instruction, Frame before) {
    if (instruction.is_call()) {
        before.step(instruction);
    }
    return before;
}

}  // namespace sframe::a64
