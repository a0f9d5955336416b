// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/x86_64/frame.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace sframe::x86 {
namespace {

constexpr Value the_ra{Value::return_address};
constexpr Value the_fp{Value::callers_fp};
constexpr Value ra_home{Value::cfa, -word};
constexpr Value frame_record{Value::cfa, -2 * word};

// Those that outlast a call come first.
constexpr std::array holders{rbx, r12, r13, r14, r15, rbp, rax, rdx,
                             rcx, rsi, rdi, r8,  r9,  r10, r11};

template <typename Fact>
void keep_if_equal(Fact& fact, const Fact& other) {
    if (fact != other) {
        fact = {};
    }
}

}  // namespace

// INT32_MIN is left out, so that any offset can be negated.
Value Value::plus(std::int64_t amount) const {
    const std::int64_t sum = offset + amount;
    const bool fits = sum > INT32_MIN && sum <= INT32_MAX;
    return amount == 0             ? *this
           : is_on_stack() && fits ? Value{base, static_cast<s32>(sum)}
                                   : Value{};
}

Frame Frame::at_entry() {
    Frame frame;
    frame.registers_[rsp] = frame.ra_slot_ = ra_home;
    frame.registers_[rbp] = the_fp;
    return frame;
}

std::optional<Frame> Frame::from_rule(const sframe_rule& rule) {
    Frame frame = at_entry();
    frame.registers_[rsp] = Value{Value::cfa}.plus(-std::int64_t{rule.cfa.offset});
    if (rule.fp.how != SFRAME_SAME) {
        frame.write(Value{Value::cfa}.plus(rule.fp.offset),
                    std::exchange(frame.registers_[rbp], {}));
    }
    return same_rule(x86_64(), frame.rule(), rule) ? std::optional(frame) : std::nullopt;
}

void Frame::set(unsigned reg, Value value, const Instruction& instruction) {
    if (reg == rsp && !value.is_on_stack()) {
        value = {Value::first_moved_sp +
                 static_cast<std::uint32_t>(instruction.address % INT32_MAX)};
    }
    if (reg != no_register) {
        registers_[reg] = value;
        fp_was_copied_ |= value == the_fp && reg != rbp;
    }
}

Value Frame::read(Value address) const {
    if (!address.is_on_stack()) {
        return {};
    }
    const auto link = std::ranges::find(links_, address, &Link::address);
    return address == ra_slot_    ? the_ra
           : address == fp_slot_  ? the_fp
           : link != links_.end() ? link->content
                                  : Value{};
}

void Frame::forget(Value address, std::int64_t size) {
    const auto is_hit = [&](Value slot) {
        const std::int64_t distance = std::int64_t{slot.offset} - address.offset;
        return slot.base == address.base && distance > -word && distance < size;
    };
    for (Value* slot : {&ra_slot_, &fp_slot_}) {
        if (is_hit(*slot)) {
            *slot = {};
        }
    }
    for (Link& link : links_) {
        if (is_hit(link.address)) {
            link = {};
        }
    }
}

void Frame::write(Value address, Value content) {
    fp_was_copied_ |= content == the_fp;
    if (!address.is_on_stack()) {
        return;
    }
    forget(address, word);
    if (content == the_ra || content == the_fp) {
        Value& slot = content == the_ra ? ra_slot_ : fp_slot_;
        slot = slot.is_on_stack() && !is_below_sp(slot) ? slot : address;
    } else if (content.base == Value::cfa && address.base != Value::cfa) {
        if (const auto free = std::ranges::find(links_, Link{}); free != links_.end()) {
            *free = {address, content};
        }
    }
}

void Frame::pop(unsigned reg, const Instruction& instruction) {
    const Value top = registers_[rsp];
    const Value content = read(top);
    forget(top, word);
    registers_[rsp] = top.plus(word);
    set(reg, content, instruction);
    if (reg == rbp && content == the_fp) {
        fp_was_copied_ = false;
    }
}

void Frame::call() {
    constexpr std::int64_t far = INT32_MAX / 2;
    forget(registers_[rsp].plus(-far), far);
    // Assembly can keep its only way back in a scratch register, since it knows its subroutines.
    sframe_rule unused{};
    if (find_cfa(unused, false)) {
        return forget_scratch_registers();
    }
    for (const Register reg : holders) {
        if (!is_callee_saved(reg) && registers_[reg].base != Value::cfa) {
            registers_[reg] = {};
        }
    }
}

void Frame::forget_scratch_registers() {
    for (const Register reg : holders) {
        if (!is_callee_saved(reg)) {
            registers_[reg] = {};
        }
    }
}

void Frame::step(const Instruction& instruction) {
    const auto value_of = [&](unsigned reg) {
        return reg < no_register ? registers_[reg] : Value{};
    };
    const unsigned to = instruction.to;
    const Value from = value_of(instruction.from);
    switch (instruction.effect) {
        case Effect::copy:
            set(to, from.plus(instruction.operand), instruction);
            break;
        case Effect::load:
            set(to, read(from.plus(instruction.operand)), instruction);
            if (to == rsp && registers_[rsp].base != Value::cfa) {
                forget_scratch_registers();  // on another stack, what is left in them is no way
                                             // back
            }
            break;
        case Effect::store:
            write(value_of(to).plus(instruction.operand), from);
            break;
        case Effect::overwrite:
            if (value_of(to).is_on_stack()) {
                forget(value_of(to).plus(instruction.operand), instruction.from);
            }
            break;
        case Effect::push:
        case Effect::push_slot:
            registers_[rsp] = registers_[rsp].plus(-word);
            write(registers_[rsp], from);
            break;
        case Effect::pop:
            pop(to, instruction);
            break;
        case Effect::leave:
            set(rsp, from, instruction);
            pop(rbp, instruction);
            break;
        case Effect::swap:
            set(instruction.from, value_of(to), instruction);
            set(to, from, instruction);
            break;
        case Effect::align:
            // Another register can be aligned first, and become rsp later.
            if (to == rsp || from.is_on_stack()) {
                const Value sp = registers_[rsp];
                set(rsp, {}, instruction);
                registers_[to] = std::exchange(registers_[rsp], sp);
            } else {
                set(to, {}, instruction);
            }
            break;
        case Effect::zero:
            set(to, {}, instruction);
            break;
        case Effect::none:
        case Effect::compare:
            break;
    }
    for (unsigned left = instruction.clobbers; left != 0; left &= left - 1) {
        set(std::countr_zero(left), {}, instruction);
    }
    if (instruction.is_call()) {
        call();
    }
}

void Frame::assume_sp_equals(unsigned reg) {
    if (registers_[reg].is_on_stack()) {
        registers_[rsp] = registers_[reg];
    }
}

void Frame::meet(const Frame& other) {
    for (std::size_t reg = 0; reg < registers_.size(); reg++) {
        keep_if_equal(registers_[reg], other.registers_[reg]);
    }
    keep_if_equal(ra_slot_, other.ra_slot_);
    keep_if_equal(fp_slot_, other.fp_slot_);
    for (Link& link : links_) {
        if (std::ranges::find(other.links_, link) == other.links_.end()) {
            link = {};
        }
    }
    fp_was_copied_ |= other.fp_was_copied_;
}

std::optional<std::int64_t> Frame::depth() const {
    const Value sp = registers_[rsp];
    return sp.base == Value::cfa ? std::optional<std::int64_t>(-sp.offset) : std::nullopt;
}

bool Frame::has_restored_fp() const {
    return registers_[rbp] == the_fp;
}

bool Frame::is_below_sp(Value address) const {
    return address.base == registers_[rsp].base && address.offset < registers_[rsp].offset;
}

std::optional<sframe_place> Frame::place_of_slot(Value address) const {
    if (address.base == Value::cfa) {
        return sframe_place{address.offset, SFRAME_BASE_CFA, SFRAME_DEREF};
    }
    for (const Register reg : {rbp, rsp}) {
        const std::int64_t distance = std::int64_t{address.offset} - registers_[reg].offset;
        if (address.is_on_stack() && address.base == registers_[reg].base &&
            std::in_range<s32>(distance)) {
            return sframe_place{static_cast<s32>(distance), reg, SFRAME_DEREF};
        }
    }
    return std::nullopt;
}

// The walker knows rsp and rbp in every frame, and other registers only in the innermost ones.
bool Frame::find_cfa(sframe_rule& rule, bool in_scratch_registers) const {
    const auto from = [&](Register reg) {
        rule.cfa = {-registers_[reg].offset, reg, SFRAME_VALUE};
        return registers_[reg].base == Value::cfa;
    };
    const bool has_frame_pointer = registers_[rbp] == frame_record && fp_slot_ == frame_record;
    if (from(has_frame_pointer ? rbp : rsp) || from(rbp)) {
        return true;
    }
    for (const Link& link : links_) {
        const std::optional<sframe_place> place = place_of_slot(link.address);
        if (place && std::in_range<s16>(-link.content.offset)) {
            rule.cfa = *place;
            rule.cfa_addend = static_cast<s16>(-link.content.offset);
            return true;
        }
    }
    return std::ranges::any_of(holders, [&](Register reg) {
        return (in_scratch_registers || is_callee_saved(reg)) && from(reg);
    });
}

// A slot is preferred to a register, as it stays right whatever a callee does with that.
std::optional<sframe_place> Frame::place_of(Value::Base content, Value slot, unsigned home) const {
    const std::optional<sframe_place> in_slot = place_of_slot(slot);
    const bool at_home = home != no_register && registers_[home].base == content;
    if (at_home && (!in_slot || is_below_sp(slot))) {
        return sframe_place{};
    }
    if (in_slot) {
        return in_slot;
    }
    const auto holder =
        std::ranges::find(holders, content, [&](Register reg) { return registers_[reg].base; });
    if (holder == holders.end()) {
        return std::nullopt;
    }
    return sframe_place{0, *holder, SFRAME_VALUE};
}

sframe_rule Frame::rule() const {
    sframe_rule rule{};
    const std::optional<sframe_place> ra = place_of(Value::return_address, ra_slot_, no_register);
    const std::optional<sframe_place> fp = place_of(Value::callers_fp, fp_slot_, rbp);
    if (!ra || (!fp && fp_was_copied_) || !find_cfa(rule, true) ||
        depth().value_or(word) < (ra->how == SFRAME_DEREF ? word : 0)) {
        return {};
    }
    rule.kind = SFRAME_RULE_STEP;
    rule.ra = *ra;
    rule.fp = fp.value_or(sframe_place{});
    // A subroutine in assembly can use rbp freely, if its callers have saved it.
    rule.flags = fp ? 0 : rule_fp_undefined;
    return rule;
}

std::optional<Value> Frame::evaluate(const sframe_place& place) const {
    if (place.base != SFRAME_BASE_CFA && place.base >= no_register) {
        return std::nullopt;
    }
    const Value base = place.base == SFRAME_BASE_CFA ? Value{Value::cfa} : registers_[place.base];
    const Value sum = base.plus(place.offset);
    const Value value = place.how == SFRAME_DEREF ? read(sum) : sum;
    if (value.base != Value::unknown) {
        return value;
    }
    // What the caller left in rbp leads to no part of this frame.
    return base == the_fp ? std::optional(base) : std::nullopt;
}

Frame::Verdict Frame::judge(const sframe_rule& rule) const {
    const unsigned special = SFRAME_RULE_SIGNAL | SFRAME_RULE_INDEXED;
    if (rule.kind != SFRAME_RULE_STEP || (rule.flags & special) != 0) {
        return Verdict::unknown;
    }
    const std::optional<Value> cfa = evaluate(rule.cfa);
    if (!cfa) {
        return Verdict::unknown;
    }
    if (cfa->plus(rule.cfa_addend) != Value{Value::cfa}) {
        return Verdict::wrong;
    }
    const bool fp_has_moved = registers_[rbp] != the_fp && fp_slot_.is_on_stack();
    if (fp_has_moved && (rule.flags & rule_fp_undefined) == 0) {
        const bool misses_slot = rule.fp.base == SFRAME_BASE_CFA && fp_slot_.base == Value::cfa &&
                                 rule.fp.offset != fp_slot_.offset;
        if (rule.fp.how == SFRAME_SAME || misses_slot) {
            return Verdict::wrong;
        }
    }
    return Verdict::right;
}

}  // namespace sframe::x86
