// SPDX-License-Identifier: GPL-2.0-or-later
// The groups and their fields are those of the Arm Architecture Reference Manual, chapter C4.
#include "rules/arch/arm64/instruction.hpp"

#include <endian.h>

#include <array>
#include <bit>
#include <cstring>

namespace sframe::a64 {
namespace {

class Decoder {
public:
    Decoder(std::uint32_t bits, std::uint64_t address) : bits_(bits) { out_.address = address; }

    Instruction run() && {
        if (is(0x1c000000, 0x10000000)) {
            with_immediate();
        } else if (is(0x1c000000, 0x14000000)) {
            control();
        } else if (is(0x0a000000, 0x08000000)) {
            memory();
        } else if (is(0x0e000000, 0x0a000000)) {
            with_registers();
        } else if (is(0x0e000000, 0x0e000000)) {
            vector();
        } else if (is(0x1e000000, 0x04000000)) {
            scalable_vector();
        } else if (!is(0x9e000000, 0x80000000)) {  // SME's tiles
            out_.flow = Flow::invalid;
        }
        return out_;
    }

private:
    bool is(std::uint32_t mask, std::uint32_t value) const { return (bits_ & mask) == value; }
    bool bit(unsigned number) const { return field(number, 1) != 0; }
    unsigned field(unsigned lowest, unsigned width) const {
        return bits_ >> lowest & ((1U << width) - 1);
    }
    std::int64_t signed_field(unsigned lowest, unsigned width) const {
        return static_cast<std::int32_t>(bits_ << (32 - lowest - width)) >> (32 - width);
    }

    // Number 31 is SP in some fields, and the zero register in others.
    std::uint8_t register_or_sp(unsigned lowest) const { return field(lowest, 5); }
    std::uint8_t register_or_zero(unsigned lowest) const {
        return field(lowest, 5) == sp ? std::uint8_t{no_register} : register_or_sp(lowest);
    }

    void clobber(std::uint8_t reg) { out_.clobbers |= reg == no_register ? 0 : 1U << reg; }

    void set(Effect effect, std::uint8_t to, std::uint8_t from, std::int64_t operand,
             std::uint8_t second = no_register) {
        out_.effect = effect;
        out_.to = to;
        out_.from = from;
        out_.second = second;
        out_.operand = operand;
    }

    void with_immediate() {
        const bool sets_flags = bit(29);
        if (is(0xbf800000, 0x91000000)) {  // add, sub
            const std::int64_t amount = field(10, 12) << (bit(22) ? 12 : 0);
            set(Effect::copy, register_or_sp(0), register_or_sp(5), bit(30) ? -amount : amount);
        } else if (is(0x7f800000, 0x52800000)) {  // movz
            set(Effect::constant, register_or_zero(0), no_register,
                static_cast<std::int64_t>(std::uint64_t{field(5, 16)} << 16 * field(21, 2)));
        } else if (is(0x7f800000, 0x72800000)) {  // movk
            set(Effect::insert, register_or_zero(0), no_register, field(5, 16), 16 * field(21, 2));
        } else if (is(0xffc003e0, 0xb24003e0)) {  // mov of one run of bits
            const std::uint64_t run = ~std::uint64_t{0} >> (63 - field(10, 6));
            set(Effect::constant, register_or_sp(0), no_register,
                static_cast<std::int64_t>(std::rotr(run, static_cast<int>(field(16, 6)))));
        } else if ((is(0x1f000000, 0x11000000) && !sets_flags) ||
                   (is(0x1f800000, 0x12000000) && field(29, 2) != 3)) {
            clobber(register_or_sp(0));
        } else {
            clobber(register_or_zero(0));
        }
    }

    void with_registers() {
        const Effect sum = bit(30) ? Effect::subtract : Effect::add;
        if (is(0xffffffe0, 0xaa1f03e0)) {  // mov from zero
            set(Effect::constant, register_or_zero(0), no_register, 0);
        } else if (is(0xffe0ffe0, 0xaa0003e0)) {  // mov
            set(Effect::copy, register_or_zero(0), register_or_zero(16), 0);
        } else if (is(0xbfe0fc00, 0x8b206000)) {
            set(sum, register_or_sp(0), register_or_sp(5), 0, register_or_zero(16));
        } else if (is(0xbfe0fc00, 0x8b000000)) {
            set(sum, register_or_zero(0), register_or_zero(5), 0, register_or_zero(16));
        } else if (is(0x3fe00000, 0x0b200000)) {  // add or sub that extends
            clobber(register_or_sp(0));
        } else if (!is(0x1fe00000, 0x1a400000) &&  // ccmp
                   !is(0xffff8000, 0xdac10000)) {  // pac, aut, xpac
            clobber(register_or_zero(0));
        }
    }

    void go(Flow flow, unsigned lowest, unsigned width) {
        out_.flow = flow;
        out_.operand = signed_field(lowest, width) * std::int64_t{instruction_bytes};
    }

    void control() {
        if (is(0x7c000000, 0x14000000)) {
            go(bit(31) ? Flow::call : Flow::jump, 0, 26);
        } else if (is(0x7e000000, 0x34000000) || is(0xff000000, 0x54000000)) {
            go(Flow::branch, 5, 19);
        } else if (is(0x7e000000, 0x36000000)) {
            go(Flow::branch, 5, 14);
        } else if (is(0xffe0001f, 0xd4000001)) {
            out_.flow = Flow::system_call;
            clobber(x0);
        } else if (is(0xff000000, 0xd4000000)) {
            out_.flow = Flow::trap;
        } else if (is(0xffffff1f, 0xd503231f)) {  // the hints that sign or authenticate LR
            out_.effect = bit(7)   ? Effect::authenticate
                          : bit(6) ? Effect::sign_with_key_b
                                   : Effect::sign_with_key_a;
        } else if (is(0xffc00000, 0xd5000000)) {
            out_.is_nop = bits_ == 0xd503201f;
            clobber(bit(21) ? register_or_zero(0) : std::uint8_t{no_register});
        } else if (is(0xfedf0000, 0xd61f0000)) {
            out_.flow = bit(21) ? Flow::computed_call : Flow::computed_jump;
            out_.from = register_or_zero(5);
        } else if (is(0xffff0000, 0xd65f0000)) {
            out_.flow = Flow::ret;
            out_.from = bit(11) ? std::uint8_t{lr} : register_or_zero(5);
        } else {
            out_.flow = Flow::invalid;
        }
    }

    // The mode is 1 to move the base after the access, and 3 before.
    void address_by(unsigned mode, std::int64_t offset) {
        out_.from = register_or_sp(5);
        out_.operand = mode == 1 ? 0 : offset;
        out_.writeback = mode % 2 == 1 ? static_cast<std::int32_t>(offset) : 0;
    }

    // Only whole general registers are followed into memory.
    void transfer(bool is_load, bool is_whole, std::uint8_t first, std::uint8_t second) {
        if (bit(26)) {
            return;
        }
        if (is_whole) {
            out_.effect = is_load ? Effect::load : Effect::store;
            out_.to = first;
            out_.second = second;
        } else if (is_load) {
            clobber(first);
            clobber(second);
        }
    }

    void one_register() {
        const unsigned opcode = field(22, 2);
        const bool is_word = field(30, 2) == 3;
        const bool has_offset = bit(24) || !bit(21);
        if (bit(24)) {
            address_by(0, std::int64_t{field(10, 12)} * word);
        } else if (has_offset) {
            address_by(field(10, 2), signed_field(12, 9));
        } else if (field(10, 2) != 2) {  // atomics, and loads that authenticate
            clobber(register_or_zero(0));
            clobber(field(10, 2) == 3 ? register_or_sp(5) : std::uint8_t{no_register});
            return;
        }
        const bool is_prefetch = is_word && opcode == 2;
        if (!is_prefetch) {
            transfer(opcode != 0, is_word && has_offset, register_or_zero(0), no_register);
        }
    }

    void pair() {
        const unsigned opcode = field(30, 2);
        const bool stores_tag = !bit(26) && opcode == 1 && !bit(22);
        const std::int64_t size = stores_tag ? 16 : 4 << (bit(26) ? opcode : opcode / 2);
        address_by(field(23, 2), signed_field(15, 7) * size);
        transfer(bit(22), opcode == 2, register_or_zero(0), register_or_zero(10));
    }

    void vector_structures() {
        static constexpr std::array<int, 16> registers{4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
        if (!bit(23)) {
            return;
        }
        if (bit(24) || register_or_zero(16) != no_register) {
            clobber(register_or_sp(5));
        } else {
            address_by(1, std::int64_t{registers.at(field(12, 4))} * (bit(30) ? 16 : 8));
        }
    }

    void memory() {
        if (is(0x38000000, 0x38000000)) {
            one_register();
        } else if (is(0x38000000, 0x28000000)) {
            pair();
        } else if (is(0xbe000000, 0x0c000000)) {
            vector_structures();
        } else if (is(0x3b000000, 0x18000000)) {  // a literal
            transfer(field(30, 2) != 3, false, register_or_zero(0), no_register);
        } else if (is(0x3f000000, 0x08000000)) {  // exclusive, ordered, compare and swap
            transfer(bit(22), false, register_or_zero(0), register_or_zero(10));
            clobber(register_or_zero(16));
        } else if (is(0xff200000, 0xd9200000) && field(10, 2) != 0) {  // stores of a tag
            address_by(field(10, 2), signed_field(12, 9) * 16);
        } else {
            transfer(field(22, 2) != 0, false, register_or_zero(0), no_register);
        }
    }

    void vector() {
        const unsigned opcode = field(16, 3);
        const bool to_vector = opcode == 2 || opcode == 3 || opcode == 7;
        const bool converts = is(0x5f20fc00, 0x1e200000) || is(0x5f200000, 0x1e000000);
        if ((converts && !to_vector) || is(0xbfe0ec00, 0x0e002c00)) {  // smov, umov
            clobber(register_or_zero(0));
        }
    }

    void scalable_vector() {
        if (is(0xffa0f000, 0x04205000)) {  // addvl, addpl
            clobber(register_or_sp(0));
        } else if (is(0xffa0f000, 0x04a05000) || is(0xff20e000, 0x0420e000) ||  // rdvl, cntd
                   is(0xff3fc000, 0x25208000) || is(0xff38f800, 0x25288800) ||  // cntp, incp
                   is(0xff2ee000, 0x0520a000)) {                                // lasta
            clobber(register_or_zero(0));
        }
    }

    const std::uint32_t bits_;
    Instruction out_;
};

}  // namespace

Instruction decode(std::uint32_t bits, std::uint64_t address) {
    return Decoder(bits, address).run();
}

std::uint32_t bits_at(Region code, std::uint64_t address) {
    std::uint32_t bits = 0;
    if (code.range().contains({address, address + instruction_bytes})) {
        std::memcpy(&bits, &code.bytes[address - code.address], sizeof(bits));
    }
    return le32toh(bits);
}

Instruction decode(Region code, std::uint64_t address, bool is_linked) {
    Instruction instruction = decode(code, address);
    if (!is_linked && instruction.has_target() && instruction.operand == 0) {
        instruction.flow = instruction.flow == Flow::call   ? Flow::computed_call
                           : instruction.flow == Flow::jump ? Flow::computed_jump
                                                            : Flow::next;
    }
    return instruction;
}

Step summarise(const Instruction& instruction) {
    // In the order of Flow.
    static constexpr std::array kinds{Step::next, Step::call,   Step::branch,   Step::jump,
                                      Step::call, Step::call,   Step::dispatch, Step::ret,
                                      Step::trap, Step::invalid};
    Step step{.target = instruction.has_target() ? instruction.target() : 0,
              .length = instruction_bytes,
              .kind = instruction.is_nop ? Step::padding
                                         : kinds.at(static_cast<std::size_t>(instruction.flow)),
              .is_special = instruction.flow == Flow::system_call};
    const auto bit = [](unsigned reg) { return reg == no_register ? 0 : 1U << reg; };
    const auto named = [](std::uint8_t reg) {
        return reg == no_register ? Step::no_register : reg;
    };
    std::uint32_t writes = instruction.clobbers | (instruction.is_call() ? bit(lr) : 0);
    const auto operand = static_cast<std::int32_t>(instruction.operand);
    if (instruction.effect == Effect::store) {
        step.base = named(instruction.from);
        step.offset = operand;
        step.stored = {named(instruction.to), named(instruction.second)};
    } else if (instruction.effect == Effect::load) {
        step.loads = true;
        writes |= bit(instruction.to) | bit(instruction.second);
    } else if (instruction.effect == Effect::copy && instruction.from == sp &&
               instruction.to == sp) {
        step.growth = -operand;
    } else {
        step.sets_fp =
            instruction.effect == Effect::copy && instruction.from == sp && instruction.to == fp;
        step.offset = operand;
        writes |= bit(instruction.to);
    }
    if (instruction.writeback != 0 && instruction.from == sp) {
        step.growth = -instruction.writeback;
    } else if (instruction.writeback != 0) {
        writes |= bit(instruction.from);
    }
    step.sets_sp = (writes & bit(sp)) != 0;
    step.writes = writes & ~bit(sp);
    return step;
}

[[gnu::flatten]] Step read_step(Region code, std::uint64_t address, bool is_linked) {
    return summarise(decode(code, address, is_linked));
}

}  // namespace sframe::a64
