// SPDX-License-Identifier: GPL-2.0-or-later
// The call frame instructions (DW_CFA_*).
#include <dwarf.h>

#include "cfi/eh_frame.hpp"
#include "cfi/expression.hpp"

namespace sframe::cfi {
namespace {

// Three common instructions keep their first operand in the low bits of the opcode.
constexpr std::uint8_t operand_mask = 0x3f;
constexpr std::size_t max_remembered_states = 1024;

// A register number from the file must not be taken for SFRAME_BASE_CFA.
Place in_register(std::uint64_t reg, std::int64_t offset) {
    return make_place(How::value, reg == SFRAME_BASE_CFA ? UINT64_MAX : reg, offset);
}

}  // namespace

void RowReader::reset(const Cie& cie, Bytes instructions) {
    cie_ = &cie;
    code_ = Cursor(instructions, frame_.input().arch.abi.big_endian);
    state_ = cie.initial;
    remembered_.clear();
    error_ = {};
}

std::optional<State> RowReader::run_cie(const Cie& cie, Bytes instructions) {
    reset(cie, instructions);
    while (!code_.at_end()) {
        execute();
    }
    return code_.failed() ? std::nullopt : std::optional(state_);
}

void RowReader::start(const Fde& fde) {
    reset(frame_.cie_of(fde), fde.instructions);
    location_ = fde.start;
    end_ = fde.end();
    signal_ = fde.signal;
}

const Row* RowReader::next() {
    const std::uint64_t start = location_;
    if (start == end_) {
        return nullptr;
    }
    while (location_ == start && !code_.at_end()) {
        execute();
    }
    if (code_.failed()) {
        fail("an instruction is cut short");
        location_ = end_;
        return nullptr;
    }
    if (location_ == start) {
        location_ = end_;
    }
    Row& row = state_.places;
    row.start = start;
    row.end = location_;
    row.signal = signal_;
    // Assembly can name any register as the return column. "Same" would mean the link register.
    if (row.ra.how == How::same && cie_->ra_register != frame_.input().arch.abi.ra) {
        row.ra = in_register(cie_->ra_register, 0);
    }
    return &row;
}

void RowReader::fail(std::string_view why) {
    if (error_.empty()) {
        error_ = why;
    }
    code_.fail();
}

void RowReader::advance(std::uint64_t delta) {
    std::uint64_t bytes = 0;
    const bool overflow = __builtin_mul_overflow(delta, cie_->code_alignment, &bytes);
    location_ = overflow || bytes > end_ - location_ ? end_ : location_ + bytes;
}

void RowReader::set_location(std::uint64_t address) {
    if (address < location_) {
        fail("an instruction moves the location backwards");
    } else {
        location_ = std::min(address, end_);
    }
}

// Saturates, so that make_place() rejects a product that overflows.
std::int64_t RowReader::scaled(std::uint64_t factor) const {
    std::int64_t product = 0;
    const bool overflow =
        __builtin_mul_overflow(static_cast<std::int64_t>(factor), cie_->data_alignment, &product);
    return overflow ? INT64_MAX : product;
}

Cursor RowReader::expression() {
    return {code_.block(), frame_.input().arch.abi.big_endian};
}

Place Places::*RowReader::column(std::uint64_t reg) const {
    const Arch& arch = frame_.input().arch;
    if (reg == cie_->ra_register) {
        return &Places::ra;
    }
    if (reg == arch.abi.fp) {
        return &Places::fp;
    }
    return reg == arch.abi.sp ? &Places::sp : nullptr;
}

void RowReader::set_rule(std::uint64_t reg, const Place& place) {
    if (const auto member = column(reg)) {
        state_.places.*member = place;
    }
}

void RowReader::restore_rule(std::uint64_t reg) {
    if (const auto member = column(reg)) {
        state_.places.*member = cie_->initial.places.*member;
    }
}

void RowReader::remember_state() {
    if (remembered_.size() == max_remembered_states) {
        fail("too many states are remembered");
    } else {
        remembered_.push_back(state_);
    }
}

void RowReader::restore_state() {
    if (remembered_.empty()) {
        fail("a state is restored that was never remembered");
    } else {
        state_ = remembered_.back();
        remembered_.pop_back();
    }
}

void RowReader::execute() {
    const std::uint8_t opcode = code_.byte();
    const std::uint8_t operand = opcode & operand_mask;
    switch (opcode & ~operand_mask) {
        case DW_CFA_advance_loc:
            return advance(operand);
        case DW_CFA_offset:
            return set_rule(operand, make_place(How::deref, SFRAME_BASE_CFA, scaled(code_.uleb())));
        case DW_CFA_restore:
            return restore_rule(operand);
        default:
            return execute_extended(opcode);
    }
}

void RowReader::execute_extended(std::uint8_t opcode) {
    switch (opcode) {
        case DW_CFA_nop:
            return;
        case DW_CFA_advance_loc1:
            return advance(code_.byte());
        case DW_CFA_advance_loc2:
            return advance(code_.fixed<u16>());
        case DW_CFA_advance_loc4:
            return advance(code_.fixed<u32>());
        case DW_CFA_set_loc:
            return set_location(frame_.read_pointer(code_, cie_->pointer_encoding));
        case DW_CFA_remember_state:
            return remember_state();
        case DW_CFA_restore_state:
            return restore_state();
        case DW_CFA_GNU_args_size:
            code_.uleb();
            return;
        case DW_CFA_AARCH64_negate_ra_state:
            if (!frame_.input().arch.abi.signs_ra) {
                return fail("an instruction is for another architecture");
            }
            state_.places.ra_signed = !state_.places.ra_signed;
            return;
        case DW_CFA_def_cfa_expression:
            state_.places.cfa = reduce_cfa_expression(expression(), frame_.input().arch);
            state_.cfa_is_expression = true;
            return;
        case DW_CFA_def_cfa:
        case DW_CFA_def_cfa_sf:
        case DW_CFA_def_cfa_register:
        case DW_CFA_def_cfa_offset:
        case DW_CFA_def_cfa_offset_sf:
            return execute_cfa(opcode);
        default:
            return execute_register(opcode);
    }
}

// As in libgcc, a new register ends an expression, and a new offset alone does not.
void RowReader::execute_cfa(std::uint8_t opcode) {
    if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf) {
        state_.cfa_register = code_.uleb();
        state_.cfa_is_expression = false;
    }
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset) {
        state_.cfa_offset = static_cast<std::int64_t>(code_.uleb());
    } else if (opcode != DW_CFA_def_cfa_register) {
        state_.cfa_offset = scaled(code_.sleb());
    }
    if (!state_.cfa_is_expression) {
        state_.places.cfa = {};
        state_.places.cfa.place = in_register(state_.cfa_register, state_.cfa_offset);
    }
}

void RowReader::execute_register(std::uint8_t opcode) {
    const Arch& arch = frame_.input().arch;
    const std::uint64_t reg = code_.uleb();
    const auto from_cfa = [&](How how, std::uint64_t factor) {
        set_rule(reg, make_place(how, SFRAME_BASE_CFA, scaled(factor)));
    };
    switch (opcode) {
        case DW_CFA_offset_extended:
            return from_cfa(How::deref, code_.uleb());
        case DW_CFA_offset_extended_sf:
            return from_cfa(How::deref, code_.sleb());
        case DW_CFA_GNU_negative_offset_extended:
            return from_cfa(How::deref, -code_.uleb());
        case DW_CFA_val_offset:
            return from_cfa(How::value, code_.uleb());
        case DW_CFA_val_offset_sf:
            return from_cfa(How::value, code_.sleb());
        case DW_CFA_restore_extended:
            return restore_rule(reg);
        case DW_CFA_undefined:
            return set_rule(reg, {.how = How::undefined});
        case DW_CFA_same_value:
            return set_rule(reg, {});
        case DW_CFA_register:
            return set_rule(reg, in_register(code_.uleb(), 0));
        case DW_CFA_expression:
            return set_rule(reg, reduce_register_expression(expression(), arch, How::deref));
        case DW_CFA_val_expression:
            return set_rule(reg, reduce_register_expression(expression(), arch, How::value));
        default:
            return fail("an instruction is unknown");
    }
}

}  // namespace sframe::cfi
