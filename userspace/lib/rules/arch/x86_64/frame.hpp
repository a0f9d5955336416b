// SPDX-License-Identifier: GPL-2.0-or-later
// What is known at one instruction of where the CFA, the return address and the caller's rbp are.
//
// Stores through pointers that are not followed are taken to leave those three alone, as the
// program could not return otherwise.
#pragma once

#include <array>
#include <optional>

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
    };

    std::uint32_t base = unknown;
    std::int32_t offset = 0;

    bool operator==(const Value&) const = default;
    bool is_on_stack() const { return base == cfa || base >= first_moved_sp; }
    Value plus(std::int64_t amount) const;
};

class Frame {
public:
    static Frame at_entry();
    // Nothing unless the CFA counts from rsp.
    static std::optional<Frame> from_rule(const sframe_rule& rule);

    bool operator==(const Frame&) const = default;

    void step(const Instruction& instruction);
    // For the way out of a loop that lowers rsp until it equals a register, as stack probes do.
    void assume_sp_equals(unsigned reg);
    // Keeps what holds in both.
    void meet(const Frame& other);

    // CFA - rsp, if that is constant.
    std::optional<std::int64_t> depth() const;
    bool has_restored_fp() const;

    // Its kind is SFRAME_RULE_NONE if something is lost.
    sframe_rule rule() const;
    bool has_rule() const { return rule().kind != SFRAME_RULE_NONE; }

    enum class Verdict { right, wrong, unknown };
    Verdict judge(const sframe_rule& rule) const;

private:
    // A word in a realigned frame that leads back to the CFA.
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
    void call();
    void forget_scratch_registers();

    bool is_below_sp(Value address) const;
    bool find_cfa(sframe_rule& rule, bool in_scratch_registers) const;
    std::optional<sframe_place> place_of_slot(Value address) const;
    std::optional<sframe_place> place_of(Value::Base content, Value slot, unsigned home) const;
    std::optional<Value> evaluate(const sframe_place& place) const;

    std::array<Value, no_register> registers_;
    Value ra_slot_;
    Value fp_slot_;
    std::array<Link, 3> links_;
    bool fp_was_copied_ = false;
};

}  // namespace sframe::x86
