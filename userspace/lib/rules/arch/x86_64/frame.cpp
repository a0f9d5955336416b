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
    return amount == 0                                ? *this
           : (is_on_stack() || is_distance()) && fits ? Value{base, static_cast<s32>(sum)}
                                                      : Value{};
}

Frame Frame::at_entry() {
    Frame frame;
    frame.registers_[rsp] = frame.ra_slot_ = ra_home;
    frame.registers_[rbp] = the_fp;
    return frame;
}

std::optional<Frame> Frame::from_rule(const sframe_rule& rule) {
    const sframe_place& cfa = rule.cfa;
    if (rule.kind != SFRAME_RULE_STEP || cfa.base >= no_register ||
        (rule.flags & SFRAME_RULE_INDEXED) != 0 || sframe_rule_switches_stack(&rule)) {
        return std::nullopt;
    }
    Frame frame;
    const Value found = Value{Value::cfa}.plus(-rule.cfa_addend);
    if (cfa.how == SFRAME_VALUE) {
        frame.registers_[cfa.base] = found.plus(-std::int64_t{cfa.offset});
    } else {
        frame.registers_[cfa.base] = {Value::first_moved_sp};
        frame.links_[0] = {frame.address_of(cfa), found};
    }
    const auto take = [&](const sframe_place& place, Value content, Value& slot) {
        const unsigned holder = place.how == SFRAME_SAME ? unsigned{rbp} : place.base;
        if (place.how == SFRAME_DEREF) {
            slot = frame.address_of(place);
        } else if (holder < no_register && holder != cfa.base && place.offset == 0) {
            frame.registers_[holder] = content;
        }
    };
    take(rule.ra, the_ra, frame.ra_slot_);
    if ((rule.flags & rule_fp_undefined) == 0) {
        take(rule.fp, the_fp, frame.fp_slot_);
    }
    return frame;
}

void Frame::set(unsigned reg, Value value, const Instruction& instruction) {
    if (reg == rsp && !value.is_on_stack()) {
        value = {Value::first_moved_sp +
                 static_cast<std::uint32_t>(instruction.address % (INT32_MAX / 2))};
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
    return address == ra_slot_ || address == ra_copy_          ? the_ra
           : address == fp_slot_ || address == popped_fp_slot_ ? the_fp
           : link != links_.end()                              ? link->content
                                                               : Value{};
}

void Frame::forget(Value address, std::int64_t size) {
    const auto is_hit = [&](Value slot) {
        const std::int64_t distance = std::int64_t{slot.offset} - address.offset;
        return slot.base == address.base && distance > -word && distance < size;
    };
    for (Value* slot : {&ra_slot_, &ra_copy_, &fp_slot_, &popped_fp_slot_}) {
        if (is_hit(*slot)) {
            *slot = {};
        }
    }
    for (Link& link : links_) {
        if (is_hit(link.address)) {
            link = {};
        }
    }
    if (!ra_slot_.is_on_stack()) {
        std::swap(ra_slot_, ra_copy_);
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
        if (!slot.is_on_stack() || is_below_sp(slot)) {
            slot = address;
        } else if (content == the_ra && address.base == Value::cfa) {
            ra_copy_ = address;
        }
    } else if (address.base == Value::cfa ? content == frame_record && registers_[rbp] == content
                                          : content.leads_to_cfa()) {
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
        popped_fp_slot_ = top;
    }
}

void Frame::call(std::uint16_t spared) {
    constexpr std::int64_t far = INT32_MAX / 2;
    forget(registers_[rsp].plus(-far), far);
    forget_scratch_registers(spared);
}

void Frame::forget_spare_registers() {
    for (const Register reg : holders) {
        if (registers_[reg].is_on_stack() && (reg != rbp || registers_[rbp] != frame_record)) {
            registers_[reg] = {};
        }
    }
}

void Frame::copy_register(unsigned reg, const Frame& other) {
    if (reg < no_register) {
        registers_[reg] = other.registers_[reg];
    }
}

void Frame::forget_scratch_registers(std::uint16_t spared) {
    for (const Register reg : holders) {
        if (!is_callee_saved(reg) && (spared >> reg & 1) == 0) {
            registers_[reg] = {};
        }
    }
}

void Frame::step(const Instruction& instruction) {
    const Value old_sp = registers_[rsp];
    const bool had_fp = has_restored_fp();
    if (instruction.effect >= Effect::lower_sp) {
        move_sp_by_variable(instruction);
    } else {
        apply(instruction);
    }
    if (instruction.is_call()) {
        call(instruction.spares);
        raise_sp(instruction.pops);
    }
    leave_slots(old_sp, had_fp);
}

// A slot below rsp can be in use, in the red zone. But one that rsp has just risen above is not.
void Frame::leave_slots(Value old_sp, bool had_fp) {
    const Value sp = registers_[rsp];
    const bool has_risen = sp.base != old_sp.base || sp.offset > old_sp.offset;
    if (has_risen && is_below_sp(ra_slot_) && ra_copy_.is_on_stack()) {
        ra_slot_ = std::exchange(ra_copy_, {});
    }
    if (has_restored_fp() && (has_risen || !had_fp) && is_below_sp(fp_slot_)) {
        popped_fp_slot_ = std::exchange(fp_slot_, {});
    }
    if (!is_below_sp(popped_fp_slot_)) {
        popped_fp_slot_ = {};
    }
}

// The amount by which rsp is lowered is from then on the size of the frame.
void Frame::move_sp_by_variable(const Instruction& instruction) {
    const Value sp = registers_[rsp];
    const Value from = registers_[instruction.from];
    set(rsp, {}, instruction);
    if (instruction.effect == Effect::lower_sp) {
        if (sp.base == Value::cfa && instruction.from != rsp) {
            registers_[instruction.from] = {registers_[rsp].base | Value::distance_bit, sp.offset};
        }
        return;
    }
    const Value amount =
        instruction.effect == Effect::raise_sp ? from : read(from.plus(instruction.operand));
    if (amount.base == (sp.base | Value::distance_bit)) {
        set(rsp, Value{Value::cfa, sp.offset}.plus(amount.offset), instruction);
    }
}

void Frame::apply(const Instruction& instruction) {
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
        default:
            break;
    }
    for (unsigned left = instruction.clobbers; left != 0; left &= left - 1) {
        set(std::countr_zero(left), {}, instruction);
    }
}

void Frame::assume_restored(unsigned reg) {
    if (reg == rbp) {
        registers_[rbp] = the_fp;
    }
}

void Frame::raise_sp(std::int32_t bytes) {
    registers_[rsp] = registers_[rsp].plus(bytes);
}

void Frame::assume_sp_equals(unsigned reg) {
    if (reg < no_register && registers_[reg].is_on_stack()) {
        registers_[rsp] = registers_[reg];
    }
}

void Frame::meet(const Frame& other) {
    for (std::size_t reg = 0; reg < registers_.size(); reg++) {
        keep_if_equal(registers_[reg], other.registers_[reg]);
    }
    keep_if_equal(ra_slot_, other.ra_slot_);
    keep_if_equal(ra_copy_, other.ra_copy_);
    keep_if_equal(fp_slot_, other.fp_slot_);
    keep_if_equal(popped_fp_slot_, other.popped_fp_slot_);
    for (Link& link : links_) {
        if (std::ranges::find(other.links_, link) == other.links_.end()) {
            link = {};
        }
    }
    fp_was_copied_ |= other.fp_was_copied_;
}

std::optional<std::int32_t> Frame::offset_of(Register reg) const {
    return registers_[reg].base == Value::cfa ? std::optional(registers_[reg].offset)
                                              : std::nullopt;
}

std::optional<std::int32_t> Frame::slot_loaded_by(const Instruction& instruction) const {
    const Value address = instruction.effect == Effect::load
                              ? registers_[instruction.from].plus(instruction.operand)
                              : Value{};
    return address.base == Value::cfa ? std::optional(address.offset) : std::nullopt;
}

std::optional<std::int64_t> Frame::depth() const {
    const Value sp = registers_[rsp];
    return sp.base == Value::cfa ? std::optional<std::int64_t>(-sp.offset) : std::nullopt;
}

bool Frame::has_restored_fp() const {
    return registers_[rbp] == the_fp;
}

bool Frame::is_below_sp(Value address) const {
    return address.is_on_stack() && address.base == registers_[rsp].base &&
           address.offset < registers_[rsp].offset;
}

std::optional<sframe_place> Frame::place_of_slot(Value address) const {
    if (address.base == Value::cfa) {
        return sframe_place{address.offset, SFRAME_BASE_CFA, SFRAME_DEREF};
    }
    // The walker does not believe an rbp that points below rsp, as a mere pointer can.
    const bool is_record = address != fp_slot_ || address == registers_[rbp];
    const bool is_believed = is_record || registers_[rbp].offset > address.offset;
    for (const Register reg : {is_record ? rbp : rsp, rsp, is_believed ? rbp : rsp}) {
        const std::int64_t distance = std::int64_t{address.offset} - registers_[reg].offset;
        if (address.is_on_stack() && address.base == registers_[reg].base &&
            std::in_range<s32>(distance)) {
            return sframe_place{static_cast<s32>(distance), reg, SFRAME_DEREF};
        }
    }
    return std::nullopt;
}

bool Frame::find_cfa_by_register(sframe_rule& rule, Register reg) const {
    const Value value = registers_[reg];
    const Value sp = registers_[rsp];
    if (value.base == Value::cfa) {
        rule.cfa = {-value.offset, reg, SFRAME_VALUE};
        return true;
    }
    const Value sum = sp.plus(value.offset);
    if (value.base != (sp.base | Value::distance_bit) || !sum.is_on_stack()) {
        return false;
    }
    rule.cfa = {-sum.offset, rsp, SFRAME_VALUE};
    rule.flags |= SFRAME_RULE_INDEXED;
    rule.index_reg = reg;
    return true;
}

bool Frame::find_cfa_by_link(sframe_rule& rule) const {
    const Value sp = registers_[rsp];
    for (const Link& link : links_) {
        const std::optional<sframe_place> place = place_of_slot(link.address);
        if (!place || place->base == SFRAME_BASE_CFA) {
            continue;
        }
        if (link.content.base == Value::cfa && std::in_range<s16>(-link.content.offset)) {
            rule.cfa = *place;
            rule.cfa_addend = static_cast<s16>(-link.content.offset);
            return true;
        }
        const Value sum = sp.plus(link.content.offset);
        if (link.content.base == (sp.base | Value::distance_bit) && place->base == rsp &&
            std::in_range<s16>(place->offset) && sum.is_on_stack()) {
            rule.cfa = {-sum.offset, rsp, SFRAME_VALUE};
            rule.stack_switch.last_step = SFRAME_LAST_SIZE;
            rule.stack_switch.operand = static_cast<s16>(place->offset);
            return true;
        }
    }
    return false;
}

// The walker knows rsp and rbp in every frame, and the callee-saved registers at some cost. It
// knows the others only in the innermost frames.
bool Frame::find_cfa(sframe_rule& rule) const {
    const bool has_frame_pointer = registers_[rbp] == frame_record && fp_slot_ == frame_record;
    return find_cfa_by_register(rule, has_frame_pointer ? rbp : rsp) ||
           find_cfa_by_register(rule, rbp) || find_cfa_by_link(rule) ||
           std::ranges::any_of(holders,
                               [&](Register reg) { return find_cfa_by_register(rule, reg); });
}

bool Frame::knows_cfa() const {
    sframe_rule unused{};
    return find_cfa(unused) || std::ranges::any_of(links_, [&](const Link& link) {
               return link.content.base == Value::cfa && link.address.base != Value::cfa &&
                      std::ranges::find(registers_, link.address.base, &Value::base) !=
                          registers_.end();
           });
}

bool Frame::put_sure_cfa(sframe_rule& rule) const {
    rule.flags &= ~SFRAME_RULE_INDEXED;
    rule.cfa_addend = rule.index_reg = rule.index_shift = 0;
    rule.stack_switch = {};
    return find_cfa_by_register(rule, rsp) || find_cfa(rule);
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

std::optional<sframe_place> Frame::place_of_ra() const {
    const Value slot = is_below_sp(ra_slot_) ? Value{} : ra_slot_;
    return place_of(Value::return_address, slot, no_register);
}

std::optional<sframe_place> Frame::place_of_fp() const {
    return place_of(Value::callers_fp, fp_slot_, rbp);
}

sframe_rule Frame::rule() const {
    sframe_rule rule{};
    const std::optional<sframe_place> ra = place_of_ra();
    const std::optional<sframe_place> fp = place_of_fp();
    if (!ra || (!fp && fp_was_copied_) || !find_cfa(rule) ||
        (ra->how != SFRAME_DEREF && depth().value_or(0) < 0)) {
        return {};
    }
    rule.kind = SFRAME_RULE_STEP;
    rule.ra = *ra;
    rule.fp = fp.value_or(sframe_place{});
    // A subroutine in assembly can use rbp freely, if its callers have saved it.
    rule.flags |= fp ? 0 : rule_fp_undefined;
    return rule;
}

Value Frame::address_of(const sframe_place& place) const {
    const Value base = place.base == SFRAME_BASE_CFA ? Value{Value::cfa}
                       : place.base < no_register    ? registers_[place.base]
                                                     : Value{};
    return base.plus(place.offset);
}

Value Frame::evaluate(const sframe_place& place) const {
    return place.how == SFRAME_DEREF ? read(address_of(place)) : address_of(place);
}

Truth Frame::judge_cfa(const sframe_rule& rule) const {
    if ((rule.flags & SFRAME_RULE_INDEXED) != 0 || sframe_rule_switches_stack(&rule) ||
        rule.cfa.base >= no_register) {
        return Truth::unknown;
    }
    const Value cfa = evaluate(rule.cfa);
    if (cfa.base != Value::unknown) {
        return cfa.plus(rule.cfa_addend) == Value{Value::cfa} ? Truth::right : Truth::wrong;
    }
    // What the caller left in rbp leads to no part of this frame.
    if (registers_[rule.cfa.base] == the_fp) {
        return Truth::wrong;
    }
    return rule.cfa.how == SFRAME_VALUE ? Truth::lost : Truth::unknown;
}

Truth Frame::judge_ra(const sframe_place& place) const {
    if (place.how == SFRAME_SAME || !is_in_frame(place)) {
        return place.how != SFRAME_SAME && evaluate(place) == the_ra ? Truth::right
                                                                     : Truth::unknown;
    }
    if (evaluate(place) == the_ra && !is_below_sp(address_of(place))) {
        return Truth::right;
    }
    return place_of_ra() ? Truth::wrong : Truth::lost;
}

Truth Frame::judge_fp(const sframe_place& place) const {
    if (place.how == SFRAME_SAME ? has_restored_fp() : evaluate(place) == the_fp) {
        return Truth::right;
    }
    if (place.how != SFRAME_SAME && !is_in_frame(place)) {
        return Truth::unknown;
    }
    return !has_restored_fp() && fp_slot_.is_on_stack() ? Truth::wrong : Truth::lost;
}

Judgement Frame::judge(const sframe_rule& rule) const {
    if (rule.kind != SFRAME_RULE_STEP || (rule.flags & SFRAME_RULE_JUMPS) != 0) {
        return {};
    }
    return {judge_cfa(rule), judge_ra(rule.ra),
            (rule.flags & rule_fp_undefined) != 0 ? Truth::right : judge_fp(rule.fp)};
}

}  // namespace sframe::x86
