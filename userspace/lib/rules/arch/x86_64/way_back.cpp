// SPDX-License-Identifier: GPL-2.0-or-later
#include <array>

#include "rules/arch/formula.hpp"
#include "rules/arch/x86_64/go.hpp"
#include "rules/arch/x86_64/instruction.hpp"

namespace sframe::x86 {
namespace {

constexpr int max_instructions = 16;
// Go keeps the running goroutine's record both here and in thread-local storage.
constexpr Register goroutine = r14;

class Machine {
public:
    Machine() {
        for (std::uint8_t reg = 0; reg < no_register; reg++) {
            registers_[reg].base = reg;
        }
    }

    Formula cfa() const { return registers_[rsp].plus(word); }

    void step(const Instruction& instruction, Bytes bytes) {
        // The analyser has no use for these three, so their summaries say little.
        constexpr std::uint8_t fs_prefix = 0x64, load_opcode = 0x8b, subtract_opcode = 0x2b;
        if (bytes.size() > 2 && bytes[0] == fs_prefix) {
            const bool loads = bytes[2] == load_opcode;
            set_clobbered(instruction,
                          loads && !switched_goroutine_ ? Formula{goroutine} : Formula{});
            switched_goroutine_ |= !loads;
        } else if (bytes.size() > 2 && bytes[1] == subtract_opcode) {
            std::vector<std::uint8_t> as_load(bytes.begin(), bytes.end());
            as_load[1] = load_opcode;
            const Instruction operands = decode(as_load, 0);
            set_clobbered(instruction, operands.effect == Effect::load
                                           ? registers_[operands.to].minus(read(operands), x86_64())
                                           : Formula{});
        } else {
            apply(instruction);
        }
    }

private:
    // A store may have changed any word.
    Formula read(const Instruction& instruction) const {
        return stored_ ? Formula{}
                       : registers_[instruction.from].plus(instruction.operand).loaded();
    }

    void set_clobbered(const Instruction& instruction, const Formula& value) {
        for (unsigned reg = 0; reg < no_register; reg++) {
            if (instruction.clobbers_register(reg)) {
                registers_[reg] = value;
            }
        }
    }

    void apply(const Instruction& instruction) {
        if (instruction.is_call()) {
            // Code that goes on to use a callee-saved register has called C, which keeps it.
            for (unsigned reg = 0; reg < no_register; reg++) {
                registers_[reg] = reg == rsp || (is_callee_saved(reg) && reg != rbp)
                                      ? registers_[reg]
                                      : Formula{};
            }
            return;
        }
        switch (instruction.effect) {
            case Effect::copy:
                registers_[instruction.to] = registers_[instruction.from].plus(instruction.operand);
                break;
            case Effect::load:
                registers_[instruction.to] = read(instruction);
                break;
            case Effect::pop:
                registers_[rsp].addend += word;
                registers_[instruction.to] = {};
                break;
            case Effect::store:
            case Effect::overwrite:
                stored_ = true;
                break;
            case Effect::none:
            case Effect::compare:
            case Effect::lower_sp:
            case Effect::raise_sp:
            case Effect::raise_sp_by_slot:
                break;
            default:
                registers_.fill({});
        }
        set_clobbered(instruction, {});
    }

    std::array<Formula, no_register + 1> registers_;
    bool stored_ = false;
    bool switched_goroutine_ = false;
};

}  // namespace

std::optional<sframe_rule> rule_from_way_back(Region code) {
    Machine machine;
    Bytes rest = code.bytes;
    for (int count = 0; count < max_instructions && !rest.empty(); count++) {
        const Instruction instruction = decode(rest, 0);
        if (instruction.flow == Flow::ret) {
            return machine.cfa().as_cfa(x86_64());
        }
        if (!instruction.is_plain() && !instruction.is_call()) {
            break;
        }
        machine.step(instruction, rest.first(instruction.length));
        rest = rest.subspan(instruction.length);
    }
    return std::nullopt;
}

}  // namespace sframe::x86
