// SPDX-License-Identifier: GPL-2.0-or-later
#include <algorithm>
#include <array>
#include <utility>

#include "rules/arch/x86_64/go.hpp"
#include "rules/arch/x86_64/instruction.hpp"

namespace sframe::x86 {
namespace {

constexpr int max_instructions = 16;
// Go keeps the running goroutine's record both here and in thread-local storage.
constexpr Register goroutine = r14;

// A register's value at the start, then each load in turn, less a depth, plus an addend.
struct Formula {
    std::uint8_t base = no_register;  // no_register: nothing is known
    std::vector<std::int64_t> loads = {};
    std::optional<std::int64_t> depth_slot = {};  // from SP at the start
    std::int64_t addend = 0;
};

Formula plus(Formula formula, std::int64_t constant) {
    formula.addend += constant;
    return formula;
}

Formula load(Formula address) {
    if (address.depth_slot) {
        return {};
    }
    address.loads.push_back(std::exchange(address.addend, 0));
    return address;
}

Formula minus(Formula formula, const Formula& depth) {
    if (formula.depth_slot || depth.base != rsp || depth.loads.size() != 1) {
        return {};
    }
    formula.depth_slot = depth.loads.front();
    return formula;
}

std::optional<sframe_rule> rule_for(const Formula& cfa) {
    const auto is_short = [](std::int64_t value) { return std::in_range<s16>(value); };
    const std::size_t hops = cfa.loads.empty() ? 0 : cfa.loads.size() - 1;
    if (cfa.base == no_register || hops > SFRAME_MAX_HOPS || !is_short(cfa.addend) ||
        !is_short(cfa.depth_slot.value_or(0)) || !std::ranges::all_of(cfa.loads, is_short)) {
        return std::nullopt;
    }
    sframe_rule rule = sp_rule(x86_64(), cfa.addend);
    rule.cfa.base = cfa.base;
    if (!cfa.loads.empty()) {
        rule.cfa = {static_cast<s32>(cfa.loads.front()), cfa.base, SFRAME_DEREF};
        rule.cfa_addend = cfa.addend;
        std::copy(cfa.loads.begin() + 1, cfa.loads.end(), rule.stack_switch.hops);
        rule.stack_switch.num_hops = hops;
    }
    rule.stack_switch.has_depth = cfa.depth_slot ? 1 : 0;
    rule.stack_switch.depth_offset = cfa.depth_slot.value_or(0);
    return rule;
}

class Machine {
public:
    Machine() {
        for (std::uint8_t reg = 0; reg < no_register; reg++) {
            registers_[reg].base = reg;
        }
    }

    Formula cfa() const { return plus(registers_[rsp], word); }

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
                                           ? minus(registers_[operands.to], read(operands))
                                           : Formula{});
        } else {
            apply(instruction);
        }
    }

private:
    // A store may have changed any word.
    Formula read(const Instruction& instruction) const {
        return stored_ ? Formula{} : load(plus(registers_[instruction.from], instruction.operand));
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
            const Formula sp = registers_[rsp];
            registers_.fill({});
            registers_[rsp] = sp;
            return;
        }
        switch (instruction.effect) {
            case Effect::copy:
                registers_[instruction.to] =
                    plus(registers_[instruction.from], instruction.operand);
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
            return rule_for(machine.cfa());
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
