// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/arm64/frame.hpp"

#include <algorithm>
#include <bit>
#include <utility>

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
        if (place.how == SFRAME_SAME) {
            return true;
        }
        const Value content = std::exchange(frame.registers_[home], {});
        if (is_in_frame(place)) {
            (home == lr ? frame.ra_slot_ : frame.fp_slot_) = std::int32_t{place.offset};
            return true;
        }
        if (place.how != SFRAME_VALUE || place.base >= sp || place.offset != 0) {
            return false;
        }
        frame.registers_[place.base] = content;
        return true;
    };
    if (rule.kind != SFRAME_RULE_STEP || !has_plain_cfa(rule) || rule.cfa.base >= no_register ||
        !take(rule.ra, lr) || !take(rule.fp, fp)) {
        return std::nullopt;
    }
    if ((rule.flags & rule_fp_undefined) != 0) {
        frame.registers_[fp] = {};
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

void Frame::assume_sp_equals(unsigned reg) {
    if (reg < no_register) {
        registers_[sp] = registers_[reg];
    }
}

void Frame::allow_outlined_prologue(std::int32_t fp_depth) {
    if (registers_[fp].kind == callers_fp && registers_[lr].kind == link &&
        fp_slot_ == -std::int64_t{fp_depth}) {
        registers_[fp] = Value{from_cfa}.plus(*fp_slot_);
    }
}

void Frame::copy_register(unsigned reg, const Frame& other) {
    if (reg < lr) {
        registers_[reg] = other.registers_[reg];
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

std::optional<std::int32_t> Frame::slot_loaded_by(const Instruction& instruction) const {
    const Value address = registers_[instruction.from].plus(instruction.operand);
    return instruction.effect == Effect::load && address.kind == from_cfa
               ? std::optional(std::int32_t{address.offset})
               : std::nullopt;
}

bool Frame::can_return_by(std::uint8_t reg) const {
    return registers_[reg].kind == return_address && registers_[fp].kind == callers_fp &&
           offset_of(sp) == 0;
}

bool Frame::has_return_address() const {
    return place_of_ra().has_value();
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

std::optional<std::int64_t> Frame::depth() const {
    const std::optional<std::int32_t> offset = offset_of(sp);
    return offset ? std::optional<std::int64_t>(-*offset) : std::nullopt;
}

bool Frame::knows_cfa() const {
    sframe_rule unused{};
    return depth() || put_sure_cfa(unused);
}

// SP comes first, then x29, and the registers that a callee saves before the others.
bool Frame::put_sure_cfa(sframe_rule& rule) const {
    for (std::uint8_t reg = no_register; depth().value_or(0) >= 0 && reg-- > 0;) {
        const Value value = registers_[reg];
        if (value.kind == from_cfa && reg != lr) {
            rule.cfa = {-value.offset, reg, SFRAME_VALUE};
            return true;
        }
    }
    return false;
}

sframe_rule Frame::rule() const {
    const std::optional<sframe_place> ra = place_of_ra();
    const std::optional<sframe_place> caller_fp = place_of_fp();
    sframe_rule rule = sp_rule(arm64(false), 0);
    if (!ra || !caller_fp || !put_sure_cfa(rule)) {
        return {};
    }
    rule.ra = *ra;
    rule.fp = *caller_fp;
    rule.flags = signing_flags_;
    return rule;
}

Truth Frame::judge_place(const sframe_place& place, Kind content, std::optional<std::int32_t> slot,
                         Register home) const {
    const bool is_home = registers_[home].kind == content;
    if (place.how == SFRAME_SAME) {
        return is_home ? Truth::right : place_of(content, slot, home) ? Truth::wrong : Truth::lost;
    }
    if (!is_in_frame(place)) {
        const bool is_held =
            place.how == SFRAME_VALUE && place.base < sp && registers_[place.base].kind == content;
        const bool is_elsewhere = place.how == SFRAME_VALUE && content == return_address && is_home;
        return is_held ? Truth::right : is_elsewhere ? Truth::wrong : Truth::unknown;
    }
    // A slot that has been popped can still hold its value, but the caller's frame never did.
    if (!slot) {
        return place.offset >= 0 && is_home ? Truth::wrong : Truth::lost;
    }
    return *slot == place.offset ? Truth::right : Truth::wrong;
}

Judgement Frame::judge(const sframe_rule& rule) const {
    if (rule.kind != SFRAME_RULE_STEP || !has_plain_cfa(rule) || rule.cfa.base >= no_register) {
        return {};
    }
    const Value base = registers_[rule.cfa.base];
    const bool is_right = base.kind == from_cfa && base.offset == -std::int64_t{rule.cfa.offset};
    return {is_right               ? Truth::right
            : base.kind == unknown ? Truth::lost
                                   : Truth::wrong,
            judge_place(rule.ra, return_address, ra_slot_, lr),
            (rule.flags & rule_fp_undefined) != 0 ? Truth::right
                                                  : judge_place(rule.fp, callers_fp, fp_slot_, fp)};
}

}  // namespace sframe::a64
