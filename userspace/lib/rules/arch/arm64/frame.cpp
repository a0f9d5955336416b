// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/arm64/frame.hpp"

#include <algorithm>
#include <bit>

namespace sframe::a64 {

Frame::Value Frame::Value::plus(std::int64_t amount) const {
    constexpr std::int64_t limit = std::int64_t{1} << (offset_bits - 1);
    if (amount == 0) {
        return *this;
    }
    if ((kind != constant && kind != from_cfa) || amount <= -limit - offset ||
        amount >= limit - offset) {
        return {};
    }
    return {kind, static_cast<std::int32_t>(offset + amount)};
}

Frame Frame::at_entry() {
    Frame frame;
    frame.registers_[sp] = {from_cfa};
    frame.registers_[fp] = {callers_fp};
    frame.registers_[lr] = {return_address};
    return frame;
}

Frame Frame::after_plt() {
    Frame frame = at_entry();
    frame.registers_[sp] = {from_cfa, -2 * word};
    frame.ra_slot_ = -word;
    return frame;
}

std::optional<Frame> Frame::from_rule(const sframe_rule& rule) {
    Frame frame = at_entry();
    const auto take = [&](const sframe_place& place, Register home) {
        if (place.how != SFRAME_SAME) {
            frame.registers_[home] = {};
            (home == lr ? frame.ra_slot_ : frame.fp_slot_) = place.offset;
        }
        return place.how == SFRAME_SAME ||
               (place.how == SFRAME_DEREF && place.base == SFRAME_BASE_CFA);
    };
    if (rule.kind != SFRAME_RULE_STEP || rule.cfa.how != SFRAME_VALUE ||
        (rule.cfa.base != sp && rule.cfa.base != fp) || !take(rule.ra, lr) || !take(rule.fp, fp)) {
        return std::nullopt;
    }
    frame.registers_[sp] = {};
    frame.registers_[rule.cfa.base] = Value{from_cfa}.plus(-std::int64_t{rule.cfa.offset});
    frame.signing_flags_ = rule.flags & (SFRAME_RULE_RA_SIGNED | rule_signed_with_key_b);
    return frame;
}

Frame::Value Frame::computed(const Instruction& instruction) const {
    constexpr std::int64_t half_word_mask = 0xffff;
    const Value from = registers_[instruction.from];
    switch (instruction.effect) {
        case Effect::copy:
            return from.plus(instruction.operand);
        case Effect::constant:
            return Value{constant}.plus(instruction.operand);
        case Effect::insert: {
            const Value old = registers_[instruction.to];
            if (old.kind != constant || instruction.second >= offset_bits) {
                return {};
            }
            return old.plus((instruction.operand << instruction.second) -
                            (old.offset & half_word_mask << instruction.second));
        }
        default: {
            const Value amount = registers_[instruction.second];
            const int sign = instruction.effect == Effect::add ? 1 : -1;
            return amount.kind == constant ? from.plus(std::int64_t{sign} * amount.offset)
                                           : Value{};
        }
    }
}

Frame::Value Frame::read(Value address) const {
    if (address.kind == from_cfa && ra_slot_ == std::int32_t{address.offset}) {
        return {return_address};
    }
    return address.kind == from_cfa && fp_slot_ == std::int32_t{address.offset} ? Value{callers_fp}
                                                                                : Value{};
}

// A second copy is only data, such as an argument. Assembly can have the first in its caller's
// frame.
void Frame::write(Value address, Value content) {
    const auto update = [&](std::optional<std::int32_t>& slot, Kind kind) {
        if (content.kind == kind) {
            slot = slot.value_or(std::int32_t{address.offset});
        } else if (slot == std::int32_t{address.offset}) {
            slot.reset();
        }
    };
    if (address.kind == from_cfa) {
        update(ra_slot_, return_address);
        update(fp_slot_, callers_fp);
    }
}

void Frame::set(std::uint8_t reg, Value value) {
    const Value old = registers_[reg];
    registers_[reg] = reg == no_register ? Value{} : value;
    if (reg != sp || value.kind != from_cfa ||
        (old.kind == from_cfa && old.offset >= value.offset)) {
        return;
    }
    if (ra_slot_ < std::int32_t{value.offset}) {
        ra_slot_.reset();
    }
    // Go keeps the caller's FP just below its frame.
    if (fp_slot_ < value.offset - word || value.offset == 0) {
        fp_slot_.reset();
    }
}

// Assembly that calls with its return address in a scratch register knows its callee.
void Frame::call() {
    for (std::uint8_t reg = 0; reg < first_saved; reg++) {
        if (registers_[reg].kind != return_address || ra_slot_) {
            registers_[reg] = {};
        }
    }
    registers_[lr] = {link};
}

void Frame::step(const Instruction& instruction) {
    const Value base = registers_[instruction.from];
    const Value address = base.plus(instruction.operand);
    switch (instruction.effect) {
        case Effect::none:
            break;
        case Effect::load:
            set(instruction.to, read(address));
            set(instruction.second, read(address.plus(word)));
            break;
        case Effect::store:
            write(address, registers_[instruction.to]);
            if (instruction.second != no_register) {
                write(address.plus(word), registers_[instruction.second]);
            }
            break;
        case Effect::sign_with_key_a:
            signing_flags_ = SFRAME_RULE_RA_SIGNED;
            break;
        case Effect::sign_with_key_b:
            signing_flags_ = SFRAME_RULE_RA_SIGNED | rule_signed_with_key_b;
            break;
        case Effect::authenticate:
            signing_flags_ = 0;
            break;
        default:
            set(instruction.to, computed(instruction));
    }
    if (instruction.writeback != 0) {
        set(instruction.from, base.plus(instruction.writeback));
    }
    for (std::uint32_t left = instruction.clobbers; left != 0; left &= left - 1) {
        registers_[std::countr_zero(left)] = {};
    }
    if (instruction.is_call()) {
        call();
    }
}

void Frame::meet(const Frame& other) {
    std::ranges::transform(
        registers_, other.registers_, registers_.begin(),
        [](Value ours, Value theirs) { return ours == theirs ? ours : Value{}; });
    ra_slot_ = ra_slot_ == other.ra_slot_ ? ra_slot_ : std::nullopt;
    fp_slot_ = fp_slot_ == other.fp_slot_ ? fp_slot_ : std::nullopt;
    signing_flags_ &= other.signing_flags_;
}

void Frame::forget_constants() {
    std::ranges::replace_if(
        registers_, [](Value value) { return value.kind == constant; }, Value{});
}

std::optional<std::int32_t> Frame::offset_of(Register reg) const {
    const Value value = registers_[reg];
    return value.kind == from_cfa ? std::optional(std::int32_t{value.offset}) : std::nullopt;
}

bool Frame::can_return_by(std::uint8_t reg) const {
    return registers_[reg].kind == return_address && registers_[fp].kind == callers_fp &&
           offset_of(sp) == 0;
}

bool Frame::has_return_address() const {
    return place_of(return_address, ra_slot_, lr).has_value();
}

bool Frame::is_contradicted_by(const Instruction& instruction) const {
    const bool saves_lr = instruction.effect == Effect::store && instruction.from == sp &&
                          (instruction.to == lr || instruction.second == lr);
    const bool signs_lr = instruction.effect == Effect::sign_with_key_a ||
                          instruction.effect == Effect::sign_with_key_b;
    return registers_[lr].kind == link && (saves_lr || signs_lr);
}

std::optional<sframe_place> Frame::place_of(Kind content, std::optional<std::int32_t> slot,
                                            Register home) const {
    if (slot) {
        return sframe_place{*slot, SFRAME_BASE_CFA, SFRAME_DEREF};
    }
    if (registers_[home].kind == content) {
        return sframe_place{};
    }
    for (std::uint8_t reg = fp; reg-- > 0;) {
        if (registers_[reg].kind == content) {
            return sframe_place{0, reg, SFRAME_VALUE};
        }
    }
    return std::nullopt;
}

sframe_rule Frame::rule() const {
    const std::optional<sframe_place> ra = place_of(return_address, ra_slot_, lr);
    const std::optional<sframe_place> caller_fp = place_of(callers_fp, fp_slot_, fp);
    // SP comes first, then x29, and the registers that a callee saves before the others.
    for (std::uint8_t reg = no_register; ra && caller_fp && reg-- > 0;) {
        const Value value = registers_[reg];
        if (reg == sp && value.kind == from_cfa && value.offset > 0) {
            break;
        }
        if (value.kind == from_cfa && reg != lr) {
            sframe_rule rule = sp_rule(arm64(false), -value.offset);
            rule.cfa.base = reg;
            rule.ra = *ra;
            rule.fp = *caller_fp;
            rule.flags = signing_flags_;
            return rule;
        }
    }
    return {};
}

Frame::Verdict Frame::judge_place(const sframe_place& place, Kind content,
                                  std::optional<std::int32_t> slot, Register home) const {
    if (place.how == SFRAME_SAME) {
        return registers_[home].kind == content ? Verdict::right : Verdict::wrong;
    }
    if (place.how != SFRAME_DEREF || place.base != SFRAME_BASE_CFA) {
        return Verdict::unknown;
    }
    // A slot that has been popped still holds its value, but the caller's frame never did.
    if (!slot) {
        return place.offset >= 0 ? Verdict::wrong : Verdict::unknown;
    }
    return *slot == place.offset ? Verdict::right : Verdict::wrong;
}

Frame::Verdict Frame::judge(const sframe_rule& rule) const {
    const sframe_place& cfa = rule.cfa;
    if (rule.kind != SFRAME_RULE_STEP || (rule.flags & SFRAME_RULE_SIGNAL) != 0 ||
        cfa.how != SFRAME_VALUE || cfa.base >= no_register || !has_rule()) {
        return Verdict::unknown;
    }
    const Value base = registers_[cfa.base];
    if (base.kind != from_cfa) {
        return base.kind == callers_fp ? Verdict::wrong : Verdict::unknown;
    }
    const bool has_fp = (rule.flags & rule_fp_undefined) == 0;
    const Verdict ra = judge_place(rule.ra, return_address, ra_slot_, lr);
    const bool is_wrong =
        base.offset != -std::int64_t{cfa.offset} || ra == Verdict::wrong ||
        (has_fp && judge_place(rule.fp, callers_fp, fp_slot_, fp) == Verdict::wrong);
    return is_wrong ? Verdict::wrong : ra;
}

}  // namespace sframe::a64
