// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/x86_64/instruction.hpp"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cstring>
#include <utility>

#include "core/core.hpp"

#include "base/mix.hpp"

namespace sframe::x86 {
namespace {

using Operand = ZydisDecodedOperand;

const ZydisDecoder& decoder() {
    static const ZydisDecoder instance = [] {
        ZydisDecoder fresh;
        ZydisDecoderInit(&fresh, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        return fresh;
    }();
    return instance;
}

Register whole_register(ZydisRegister reg) {
    constexpr std::array in_encoding_order{rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi,
                                           r8,  r9,  r10, r11, r12, r13, r14, r15};
    const std::size_t index = reg - ZYDIS_REGISTER_RAX;
    return index < in_encoding_order.size() ? in_encoding_order[index] : no_register;
}

Register register_of(const Operand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? whole_register(operand.reg.value)
                                                       : no_register;
}

// The register of an operand of the form [register + constant].
Register base_of(const Operand& operand) {
    const bool simple =
        operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.index == ZYDIS_REGISTER_NONE &&
        operand.mem.segment != ZYDIS_REGISTER_FS && operand.mem.segment != ZYDIS_REGISTER_GS;
    return simple ? whole_register(operand.mem.base) : no_register;
}

bool is_slot(const Operand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RIP;
}

bool is_immediate(const Operand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

class Summariser {
public:
    Summariser(const ZydisDecodedInstruction& decoded, std::span<const Operand> operands,
               Instruction& result)
        : decoded_(decoded), operands_(operands), result_(result) {}

    void run() {
        result_.flow = Flow::next;
        if (is_for_kernels()) {
            result_.flow = Flow::invalid;
        } else if (!read_flow() && !read_stack_effect() && !read_move() && !read_arithmetic()) {
            read_writes();
        }
    }

private:
    const Operand& first() const { return operands_[0]; }
    const Operand& second() const { return operands_[1]; }

    bool set(Effect effect, std::uint8_t to, std::uint8_t from, std::int64_t operand = 0) {
        if (!std::in_range<std::int32_t>(operand)) {
            return false;
        }
        result_.effect = effect;
        result_.to = to;
        result_.from = from;
        result_.operand = static_cast<std::int32_t>(operand);
        return true;
    }

    bool is_for_kernels() const {
        const ZydisInstructionCategory category = decoded_.meta.category;
        if (decoded_.mnemonic == ZYDIS_MNEMONIC_HLT) {
            return false;
        }
        return (decoded_.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0 ||
               category == ZYDIS_CATEGORY_IO || category == ZYDIS_CATEGORY_IOSTRINGOP ||
               category == ZYDIS_CATEGORY_SYSRET ||
               decoded_.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
               (category == ZYDIS_CATEGORY_RET &&
                (decoded_.mnemonic != ZYDIS_MNEMONIC_RET || decoded_.operand_count_visible != 0));
    }

    // In an object file a zero distance stands for a symbol, which can be anywhere.
    Flow read_transfer(Flow direct, Flow through_slot, Flow computed) {
        if (is_immediate(first())) {
            result_.operand = static_cast<std::int32_t>(first().imm.value.s);
            return result_.operand != 0 || decoded_.raw.imm[0].size == CHAR_BIT ? direct : computed;
        }
        result_.operand = is_slot(first()) ? static_cast<std::int32_t>(first().mem.disp.value) : 0;
        return is_slot(first()) ? through_slot : computed;
    }

    bool read_flow() {
        switch (decoded_.mnemonic) {
            case ZYDIS_MNEMONIC_NOP:
                result_.flow = Flow::padding;
                return true;
            case ZYDIS_MNEMONIC_JMP:
                result_.flow = read_transfer(Flow::jump, Flow::slot_jump, Flow::computed_jump);
                return true;
            case ZYDIS_MNEMONIC_CALL:
                result_.flow = read_transfer(Flow::call, Flow::slot_call, Flow::computed_call);
                return true;
            case ZYDIS_MNEMONIC_RET:
                result_.flow = Flow::ret;
                return true;
            case ZYDIS_MNEMONIC_SYSCALL:
                result_.flow = Flow::system_call;
                result_.clobbers = 1U << rax | 1U << rcx | 1U << r11;
                return true;
            case ZYDIS_MNEMONIC_HLT:
            case ZYDIS_MNEMONIC_INT3:
            case ZYDIS_MNEMONIC_UD0:
            case ZYDIS_MNEMONIC_UD1:
            case ZYDIS_MNEMONIC_UD2:
                result_.flow = Flow::trap;
                return true;
            default:
                break;
        }
        if (decoded_.meta.category == ZYDIS_CATEGORY_COND_BR && is_immediate(first())) {
            const bool unequal = decoded_.mnemonic == ZYDIS_MNEMONIC_JNZ;
            result_.flow = read_transfer(unequal ? Flow::branch_if_unequal : Flow::branch,
                                         Flow::next, Flow::next);
        }
        return false;
    }

    bool read_stack_effect() {
        if (decoded_.operand_width != word * CHAR_BIT) {
            return false;
        }
        switch (decoded_.mnemonic) {
            case ZYDIS_MNEMONIC_PUSH:
                return is_slot(first())
                           ? set(Effect::push_slot, rsp, no_register, first().mem.disp.value)
                           : set(Effect::push, rsp, register_of(first()));
            case ZYDIS_MNEMONIC_PUSHFQ:
                return set(Effect::push, rsp, no_register);
            case ZYDIS_MNEMONIC_POP:
                return set(Effect::pop, register_of(first()), rsp);
            case ZYDIS_MNEMONIC_POPFQ:
                return set(Effect::pop, no_register, rsp);
            case ZYDIS_MNEMONIC_LEAVE:
                return set(Effect::leave, rsp, rbp);
            default:
                return false;
        }
    }

    bool read_move() {
        const Register to = register_of(first());
        const Register from = register_of(second());
        const bool both = to != no_register && from != no_register;
        switch (decoded_.mnemonic) {
            case ZYDIS_MNEMONIC_MOV:
                if (to != no_register && base_of(second()) != no_register) {
                    return set(Effect::load, to, base_of(second()), second().mem.disp.value);
                }
                if (from != no_register && base_of(first()) != no_register) {
                    return set(Effect::store, base_of(first()), from, first().mem.disp.value);
                }
                return both && set(Effect::copy, to, from);
            case ZYDIS_MNEMONIC_LEA:
                return to != no_register && base_of(second()) != no_register &&
                       set(Effect::copy, to, base_of(second()), second().mem.disp.value);
            case ZYDIS_MNEMONIC_XCHG:
                return both && set(Effect::swap, to, from);
            case ZYDIS_MNEMONIC_CMP:
                return both && set(Effect::compare, to, from);
            default:
                return false;
        }
    }

    bool read_arithmetic() {
        const ZydisMnemonic mnemonic = decoded_.mnemonic;
        if (mnemonic == ZYDIS_MNEMONIC_XOR && second().type == ZYDIS_OPERAND_TYPE_REGISTER &&
            first().type == ZYDIS_OPERAND_TYPE_REGISTER &&
            first().reg.value == second().reg.value) {
            const Register cleared = enclosing(first());
            return cleared != rsp && set(Effect::zero, cleared, no_register);
        }
        if (!is_immediate(second())) {
            return false;
        }
        const Register to = register_of(first());
        const std::int64_t amount = second().imm.value.s;
        // Fences and stack probes write a word of the stack, and leave it as it was.
        if (amount == 0 && first().type == ZYDIS_OPERAND_TYPE_MEMORY) {
            return mnemonic == ZYDIS_MNEMONIC_OR || mnemonic == ZYDIS_MNEMONIC_ADD ||
                   mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SHL;
        }
        return to != no_register &&
               ((mnemonic == ZYDIS_MNEMONIC_ADD && set(Effect::copy, to, to, amount)) ||
                (mnemonic == ZYDIS_MNEMONIC_SUB && set(Effect::copy, to, to, -amount)) ||
                (mnemonic == ZYDIS_MNEMONIC_AND && amount < 0 && set(Effect::align, to, to)));
    }

    static Register enclosing(const Operand& operand) {
        return whole_register(
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value));
    }

    void read_writes() {
        for (const Operand& operand : operands_.first(decoded_.operand_count)) {
            if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) {
                continue;
            }
            if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
                result_.clobbers |= 1U << enclosing(operand);
            } else if (base_of(operand) != no_register) {
                set(Effect::overwrite, base_of(operand),
                    std::min<unsigned>(operand.size / CHAR_BIT, UINT8_MAX), operand.mem.disp.value);
            }
        }
    }

    const ZydisDecodedInstruction& decoded_;
    std::span<const Operand> operands_;
    Instruction& result_;
};

}  // namespace

Instruction decode(Bytes code, std::uint64_t address) {
    Instruction result{.address = address};
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    std::array<Operand, ZYDIS_MAX_OPERAND_COUNT> operands;
    operands[0].type = operands[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
    // Two zero bytes are an instruction, but only padding and data hold them.
    if (!as_text(code).starts_with(std::string_view("\0\0", 2)) &&
        ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder(), &context, code.data(), code.size(),
                                                   &decoded)) &&
        ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder(), &context, &decoded, operands.data(),
                                                decoded.operand_count))) {
        Summariser(decoded, operands, result).run();
        result.length = result.flow == Flow::invalid ? 1 : decoded.length;
    }
    return result;
}

RememberingDecoder::RememberingDecoder(std::size_t code_bytes) {
    constexpr std::size_t bytes_for_a_slot = 64;
    constexpr std::size_t max_slots = 1 << 16;
    seen_.resize(std::bit_floor(std::min(code_bytes / bytes_for_a_slot + 1, max_slots)));
}

Instruction RememberingDecoder::decode(Bytes code, std::uint64_t address) {
    std::uint64_t bytes = 0;
    if (code.size() < sizeof(bytes)) {
        return x86::decode(code, address);
    }
    std::memcpy(&bytes, code.data(), sizeof(bytes));
    Seen& seen = seen_[mix(0, bytes) & (seen_.size() - 1)];
    if (seen.bytes != bytes || seen.instruction.flow == Flow::invalid) {
        const Instruction fresh = x86::decode(code, address);
        if (fresh.length > sizeof(bytes)) {
            return fresh;
        }
        seen = {bytes, fresh};
    }
    seen.instruction.address = address;
    return seen.instruction;
}

}  // namespace sframe::x86
