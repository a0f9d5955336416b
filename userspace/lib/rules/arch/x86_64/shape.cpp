// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/arch/x86_64/shape.hpp"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <climits>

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
               Shape& shape)
        : decoded_(decoded),
          operands_(operands),
          result_(shape.instruction),
          source_(shape.source) {}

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

    bool set(Effect effect, std::uint8_t to, std::uint8_t from,
             Shape::Source source = Shape::nothing) {
        result_.effect = effect;
        result_.to = to;
        result_.from = from;
        source_ = source;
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
               (category == ZYDIS_CATEGORY_RET && decoded_.mnemonic != ZYDIS_MNEMONIC_RET);
    }

    Flow read_transfer(Flow direct, Flow through_slot, Flow computed) {
        if (is_immediate(first())) {
            source_ = Shape::distance;
            return direct;
        }
        source_ = is_slot(first()) ? Shape::displacement : Shape::nothing;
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
                source_ = is_immediate(first()) ? Shape::popped_bytes : Shape::nothing;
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
                           ? set(Effect::push_slot, rsp, no_register, Shape::displacement)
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
                    return set(Effect::load, to, base_of(second()), Shape::displacement);
                }
                if (from != no_register && base_of(first()) != no_register) {
                    return set(Effect::store, base_of(first()), from, Shape::displacement);
                }
                return both && set(Effect::copy, to, from);
            case ZYDIS_MNEMONIC_LEA:
                return to != no_register && base_of(second()) != no_register &&
                       set(Effect::copy, to, base_of(second()), Shape::displacement);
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
        const Register to = register_of(first());
        if (!is_immediate(second())) {
            return read_move_of_sp(to);
        }
        // Fences and stack probes write a word of the stack, and leave it as it was.
        if (base_of(first()) != no_register &&
            (mnemonic == ZYDIS_MNEMONIC_OR || mnemonic == ZYDIS_MNEMONIC_ADD ||
             mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SHL)) {
            read_writes();
            source_ = decoded_.raw.imm[0].size != 0 ? Shape::idle_if_zero : source_;
            return true;
        }
        return to != no_register &&
               ((mnemonic == ZYDIS_MNEMONIC_ADD && set(Effect::copy, to, to, Shape::immediate)) ||
                (mnemonic == ZYDIS_MNEMONIC_SUB &&
                 set(Effect::copy, to, to, Shape::negated_immediate)) ||
                (mnemonic == ZYDIS_MNEMONIC_AND && set(Effect::align, to, to, Shape::mask)));
    }

    bool read_move_of_sp(Register to) {
        const bool adds = decoded_.mnemonic == ZYDIS_MNEMONIC_ADD;
        if (to != rsp || (!adds && decoded_.mnemonic != ZYDIS_MNEMONIC_SUB)) {
            return false;
        }
        result_.clobbers = 1U << rsp;
        if (register_of(second()) != no_register) {
            return set(adds ? Effect::raise_sp : Effect::lower_sp, rsp, register_of(second()));
        }
        return adds && base_of(second()) != no_register &&
               set(Effect::raise_sp_by_slot, rsp, base_of(second()), Shape::displacement);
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
                    std::min<unsigned>(operand.size / CHAR_BIT, UINT8_MAX), Shape::displacement);
            }
        }
    }

    const ZydisDecodedInstruction& decoded_;
    std::span<const Operand> operands_;
    Instruction& result_;
    Shape::Source& source_;
};

}  // namespace

std::optional<Shape> read_shape(Bytes code) {
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    std::array<Operand, ZYDIS_MAX_OPERAND_COUNT> operands;
    operands[0].type = operands[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
    // Two zero bytes are an instruction, but only padding and data hold them.
    if (as_text(code).starts_with(std::string_view("\0\0", 2)) ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder(), &context, code.data(), code.size(),
                                                    &decoded)) ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder(), &context, &decoded, operands.data(),
                                                 decoded.operand_count))) {
        return std::nullopt;
    }
    const auto field = [](const auto& raw) {
        return Shape::Field{raw.offset, static_cast<std::uint8_t>(raw.size / CHAR_BIT)};
    };
    Shape shape{.instruction = {.length = decoded.length},
                .key_bytes = decoded.length,
                .displacement_field = field(decoded.raw.disp),
                .immediate_field = field(decoded.raw.imm[0])};
    for (const Shape::Field& left_out : {shape.immediate_field, shape.displacement_field}) {
        shape.key_bytes = left_out.size != 0 ? left_out.offset : shape.key_bytes;
    }
    Summariser(decoded, operands, shape).run();
    // 3DNow! has its opcode after the displacement, and no processor still runs it.
    const bool is_valid = shape.instruction.flow != Flow::invalid &&
                          decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW;
    return is_valid ? std::optional(shape) : std::nullopt;
}

}  // namespace sframe::x86
