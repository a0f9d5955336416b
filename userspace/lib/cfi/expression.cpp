// SPDX-License-Identifier: GPL-2.0-or-later
// Expressions are run on symbols instead of numbers, so any spelling of a form is recognised.
#include "cfi/expression.hpp"

#include <dwarf.h>

#include <optional>
#include <utility>

namespace sframe::cfi {
namespace {

// Real expressions have at most 12 bytes. The limits bound the work for a hostile one.
constexpr std::size_t max_expression_bytes = 32;
constexpr std::uint64_t max_stub_period = 64;
constexpr std::uint64_t max_index_scale = 8;
constexpr std::uint64_t word_bits = 64;
constexpr std::uint64_t no_register = UINT64_MAX;

// base + index * scale + offset; or, if dereferenced, the word at that address, plus the addend.
// A second read keeps the first addend as the hop. Arithmetic wraps, as DWARF's does.
struct Term {
    std::uint64_t base = no_register;
    std::uint64_t index = no_register;
    std::uint64_t scale = 0;
    std::uint64_t offset = 0;
    std::uint64_t addend = 0;
    bool dereferenced = false;
    std::optional<std::uint64_t> hop = {};

    bool is_constant() const { return base == no_register && index == no_register; }
    bool is_register() const { return index == no_register && offset == 0 && !dereferenced; }
};

using Result = std::optional<Term>;

Term constant(std::uint64_t value) {
    return {.offset = value};
}

Result add(Term left, Term right) {
    if (left.is_constant()) {
        std::swap(left, right);
    }
    if (right.is_constant()) {
        (left.dereferenced ? left.addend : left.offset) += right.offset;
        return left;
    }
    if (left.base == no_register) {
        std::swap(left, right);
    }
    if (left.dereferenced || right.dereferenced || left.index != no_register ||
        right.base != no_register) {
        return {};
    }
    left.index = right.index;
    left.scale = right.scale;
    left.offset += right.offset;
    return left;
}

Result multiply(Term left, Term right) {
    if (left.is_constant()) {
        std::swap(left, right);
    }
    if (left.is_constant()) {
        return constant(left.offset * right.offset);
    }
    if (!right.is_constant() || !left.is_register() || !std::has_single_bit(right.offset) ||
        right.offset > max_index_scale) {
        return {};
    }
    return Term{.index = left.base, .scale = right.offset};
}

Result deref(Term address) {
    if (address.hop || address.base == no_register) {
        return {};
    }
    if (address.dereferenced) {
        address.hop = std::exchange(address.addend, 0);
    }
    address.dereferenced = true;
    return address;
}

class Evaluator {
public:
    // The PC is known only by `pc_phase`, its position in a stub.
    Evaluator(const Arch& arch, std::uint64_t pc_phase) : arch_(arch), pc_phase_(pc_phase) {}

    void push(const Term& term) { stack_.at(depth_++) = term; }

    Result run(Cursor code) {
        if (code.rest().size() > max_expression_bytes) {
            return {};
        }
        while (!code.at_end()) {
            const Result result = operate(code);
            if (!result || code.failed() || underflow_) {
                return {};
            }
            push(*result);
        }
        const Term top = pop();
        return top.base == no_register || is_pc(top) ? Result{} : top;
    }

    // The size of a stub, if the expression looked at the PC.
    std::uint64_t period() const { return period_; }

private:
    bool is_pc(const Term& term) const { return term.base == arch_.pc; }

    Term pop() {
        underflow_ |= depth_ == 0;
        return underflow_ ? Term{} : stack_.at(--depth_);
    }

    Result mask(const Term& left, std::uint64_t bits) {
        if (left.is_constant()) {
            return constant(left.offset & bits);
        }
        if (!is_pc(left) || !left.is_register() || bits >= max_stub_period ||
            !std::has_single_bit(bits + 1)) {
            return {};
        }
        period_ = std::max(period_, bits + 1);
        return constant(pc_phase_ & bits);
    }

    Result binary(std::uint8_t opcode) {
        const Term right = pop();
        const Term left = pop();
        if (opcode == DW_OP_plus) {
            return add(left, right);
        }
        if (opcode == DW_OP_mul) {
            return multiply(left, right);
        }
        if (!right.is_constant()) {
            return {};
        }
        const std::uint64_t operand = right.offset;
        if (opcode == DW_OP_minus) {
            return add(left, constant(-operand));
        }
        if (opcode == DW_OP_and) {
            return mask(left, operand);
        }
        if (opcode == DW_OP_shl && operand < word_bits) {
            return multiply(left, constant(std::uint64_t{1} << operand));
        }
        if (opcode == DW_OP_ge && left.is_constant()) {
            return constant(static_cast<s64>(left.offset) >= static_cast<s64>(operand) ? 1 : 0);
        }
        return {};
    }

    Result operate(Cursor& code) {
        const std::uint8_t opcode = code.byte();
        if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
            return constant(opcode - DW_OP_lit0);
        }
        if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
            return Term{.base = static_cast<u64>(opcode - DW_OP_breg0),
                        .offset = static_cast<u64>(code.sleb())};
        }
        switch (opcode) {
            case DW_OP_const1u:
                return constant(code.byte());
            case DW_OP_const1s:
                return constant(static_cast<s64>(code.fixed<s8>()));
            case DW_OP_const2u:
                return constant(code.fixed<u16>());
            case DW_OP_const2s:
                return constant(code.fixed<s16>());
            case DW_OP_const4u:
                return constant(code.fixed<u32>());
            case DW_OP_const4s:
                return constant(code.fixed<s32>());
            case DW_OP_constu:
                return constant(code.uleb());
            case DW_OP_consts:
                return constant(code.sleb());
            case DW_OP_plus_uconst:
                return add(pop(), constant(code.uleb()));
            case DW_OP_deref:
                return deref(pop());
            default:
                return binary(opcode);
        }
    }

    const Arch& arch_;
    std::uint64_t pc_phase_;
    std::uint64_t period_ = 0;
    // An operation has at least one byte and pushes one term; the CFA can come before them.
    std::array<Term, max_expression_bytes + 1> stack_;
    std::size_t depth_ = 0;
    bool underflow_ = false;
};

Cfa to_cfa(const Result& term, const Arch& arch) {
    if (!term || !std::in_range<s16>(static_cast<s64>(term->addend))) {
        return {};
    }
    Cfa cfa;
    cfa.place = make_place(term->dereferenced ? How::deref : How::value, term->base,
                           static_cast<s64>(term->offset));
    cfa.addend = static_cast<s16>(term->addend);
    if (term->hop) {
        if (term->index != no_register || !std::in_range<s16>(static_cast<s64>(*term->hop))) {
            return {};
        }
        cfa.hop = static_cast<s16>(*term->hop);
    }
    if (term->index != no_register) {
        if (term->index >= arch.abi.num_index_regs) {
            return {};
        }
        cfa.index_register = term->index;
        cfa.index_scale = term->scale;
    }
    return cfa;
}

// Tries each position in a stub. The CFA's offset may change once, and nothing else may.
Cfa find_stub_switch(const Cursor& expression, const Arch& arch, const Cfa& first,
                     unsigned period) {
    Stubs stubs;
    for (unsigned phase = 1; phase < period; phase++) {
        Cfa here = to_cfa(Evaluator(arch, phase).run(expression), arch);
        const s64 extra = s64{here.place.offset} - first.place.offset;
        here.place.offset = first.place.offset;
        if (here != first || !std::in_range<s16>(extra)) {
            return {};
        }
        if (extra != stubs.extra) {
            if (stubs.period != 0) {
                return {};
            }
            stubs = {static_cast<u8>(period), static_cast<u8>(phase), static_cast<s16>(extra)};
        }
    }
    Cfa cfa = first;
    cfa.stubs = stubs;
    return cfa;
}

}  // namespace

Cfa reduce_cfa_expression(Cursor expression, const Arch& arch) {
    Evaluator evaluator(arch, 0);
    const Cfa cfa = to_cfa(evaluator.run(expression), arch);
    if (evaluator.period() == 0) {
        return cfa;
    }
    return find_stub_switch(expression, arch, cfa, evaluator.period());
}

Place reduce_register_expression(Cursor expression, const Arch& arch, How how) {
    Evaluator evaluator(arch, 0);
    evaluator.push({.base = SFRAME_BASE_CFA});
    Result term = evaluator.run(expression);
    if (term && how == How::deref) {
        term = deref(*term);
    }
    if (!term || evaluator.period() != 0 || term->index != no_register || term->addend != 0 ||
        term->hop) {
        return {.how = How::unsupported};
    }
    return to_cfa(term, arch).place;
}

}  // namespace sframe::cfi
