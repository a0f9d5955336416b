// SPDX-License-Identifier: GPL-2.0-or-later
// What is known at one instruction of where the CFA, the return address and the caller's rbp are.
//
// Stores through pointers that are not followed are taken to leave those three alone, as the
// program could not return otherwise.
#pragma once

#include <array>
#include <optional>

#include "rules/arch/judgement.hpp"
#include "rules/arch/x86_64/instruction.hpp"
#include "rules/rule.hpp"

namespace sframe::x86 {

// A constant added to something whose number is not known.
struct Value {
    enum Base : std::uint32_t {
        unknown,
        cfa,
        return_address,
        callers_fp,
        // From here on, each is the stack pointer as one instruction left it, by realigning or
        // by allocating an amount that varies.
        first_moved_sp,
        // With this bit added to one of those, it is the distance from there up to the CFA.
        distance_bit = 1U << 31,
    };

    std::uint32_t base = unknown;
    std::int32_t offset = 0;

    bool operator==(const Value&) const = default;
    bool is_on_stack() const { return base == cfa || (base >= first_moved_sp && !is_distance()); }
    bool is_distance() const { return (base & distance_bit) != 0; }
    bool leads_to_cfa() const { return base == cfa || is_distance(); }
    Value plus(std::int64_t amount) const;
};

class Frame {
public:
    static Frame at_entry();
    // Nothing if the CFA takes more than one register and one read.
    static std::optional<Frame> from_rule(const sframe_rule& rule);

    bool operator==(const Frame&) const = default;

    void step(const Instruction& instruction);
    // For the way out of a loop that lowers rsp until it equals a register, as stack probes do.
    void assume_sp_equals(unsigned reg);
    void assume_restored(unsigned reg);
    void copy_register(unsigned reg, const Frame& other);
    // Forgets where all but rsp and a frame pointer point.
    void forget_spare_registers();
    void forget_scratch_registers(std::uint16_t spared = 0);
    void raise_sp(std::int32_t bytes);
    void forget_sp() { registers_[rsp] = {}; }
    void forget_constants() {}                                  // none are kept
    void allow_outlined_prologue(std::int32_t /*fp_depth*/) {}  // no compiler makes one
    // Keeps what holds in both.
    void meet(const Frame& other);

    // These are from the CFA.
    std::optional<std::int32_t> offset_of(Register reg) const;
    std::optional<std::int32_t> slot_loaded_by(const Instruction& instruction) const;
    // CFA - rsp, if that is constant.
    std::optional<std::int64_t> depth() const;
    bool has_restored_fp() const;
    bool has_ra_on_top() const { return ra_slot_.is_on_stack() && ra_slot_ == registers_[rsp]; }
    bool knows_cfa() const;

    // Its kind is SFRAME_RULE_NONE if something is lost.
    sframe_rule rule() const;
    bool has_rule() const { return rule().kind != SFRAME_RULE_NONE; }

    Judgement judge(const sframe_rule& rule) const;
    // The parts of a rule, one by one. The CFA counts from rsp if it can.
    bool put_sure_cfa(sframe_rule& rule) const;
    std::optional<sframe_place> place_of_ra() const;
    std::optional<sframe_place> place_of_fp() const;

private:
    // A word that leads back to the CFA: in a realigned frame, or the frame pointer put aside.
    struct Link {
        Value address;
        Value content;

        bool operator==(const Link&) const = default;
    };

    void set(unsigned reg, Value value, const Instruction& instruction);
    Value read(Value address) const;
    void write(Value address, Value content);
    void forget(Value address, std::int64_t size);
    void pop(unsigned reg, const Instruction& instruction);
    void call(std::uint16_t spared);
    void apply(const Instruction& instruction);
    void move_sp_by_variable(const Instruction& instruction);
    void leave_slots(Value old_sp, bool had_fp);

    bool is_below_sp(Value address) const;
    bool find_cfa(sframe_rule& rule) const;
    bool find_cfa_by_link(sframe_rule& rule) const;
    bool find_cfa_by_register(sframe_rule& rule, Register reg) const;
    std::optional<sframe_place> place_of_slot(Value address) const;
    std::optional<sframe_place> place_of(Value::Base content, Value slot, unsigned home) const;
    Value address_of(const sframe_place& place) const;
    Value evaluate(const sframe_place& place) const;
    Truth judge_cfa(const sframe_rule& rule) const;
    Truth judge_ra(const sframe_place& place) const;
    Truth judge_fp(const sframe_place& place) const;

    std::array<Value, no_register> registers_;
    Value ra_slot_;
    Value ra_copy_;  // a tail call that changes the number of arguments moves the return address
    Value fp_slot_;
    Value popped_fp_slot_;  // compilers leave it in their rules, and it keeps its value for now
    std::array<Link, 3> links_;
    bool fp_was_copied_ = false;
};

}  // namespace sframe::x86
