// SPDX-License-Identifier: GPL-2.0-or-later
#include <array>

#include "rules/arch/arm64/go.hpp"
#include "rules/arch/arm64/instruction.hpp"
#include "rules/arch/formula.hpp"

namespace sframe::a64 {
namespace {

constexpr int max_steps = 20;

class Machine {
public:
    Machine() {
        for (std::uint8_t reg = 0; reg < no_register; reg++) {
            registers_[reg].base = reg;
        }
    }

    const Formula& cfa() const { return registers_[sp]; }

    void step(const Instruction& instruction) {
        const Formula from = registers_[instruction.from];
        // A store may have changed any word.
        const auto read = [&](std::int64_t offset) {
            return stored_ ? Formula{} : from.plus(instruction.operand + offset).loaded();
        };
        if (instruction.effect == Effect::store) {
            stored_ = true;
        } else if (instruction.effect == Effect::load) {
            registers_[instruction.to] = read(0);
            registers_[instruction.second] = read(word);
        } else if (instruction.effect == Effect::copy) {
            registers_[instruction.to] = from.plus(instruction.operand);
        } else if (instruction.effect == Effect::subtract) {
            registers_[instruction.to] = from.minus(registers_[instruction.second], arm64(false));
        } else {
            registers_[instruction.to] = {};
        }
        if (instruction.writeback != 0) {
            registers_[instruction.from] = from.plus(instruction.writeback);
        }
        // Go keeps the goroutine's register across a call, and C all the callee-saved ones.
        for (std::uint8_t reg = 0; reg < no_register; reg++) {
            if ((instruction.clobbers >> reg & 1) != 0 ||
                (instruction.is_call() && reg != sp && (reg < first_saved || reg >= fp))) {
                registers_[reg] = {};
            }
        }
        registers_[no_register] = {};
    }

private:
    std::array<Formula, no_register + 1> registers_;
    bool stored_ = false;
};

}  // namespace

std::optional<sframe_rule> rule_from_way_back(Region code) {
    Machine machine;
    for (int count = 0; count < max_steps; count++) {
        const Instruction instruction = decode(code, code.address + count * instruction_bytes);
        if (instruction.flow == Flow::ret) {
            return machine.cfa().as_cfa(arm64(false));
        }
        if (instruction.flow != Flow::next && !instruction.is_call()) {
            break;
        }
        machine.step(instruction);
    }
    return std::nullopt;
}

}  // namespace sframe::a64
