// SPDX-License-Identifier: GPL-2.0-or-later
#include "oracle/libdw_rules.hpp"

#include <dwarf.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include <fmt/core.h>

#include "cfi/eh_frame.hpp"

namespace oracle {
namespace {

using Value = std::optional<std::uint64_t>;
using FramePtr = std::unique_ptr<Dwarf_Frame, decltype(&std::free)>;

// Registers and memory hold scattered values, so that different places seldom agree.
std::uint64_t mix(std::uint64_t seed, std::uint64_t word) {
    const std::uint64_t hash = (seed ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ (hash >> 32);
}

std::uint64_t memory(std::uint64_t address) {
    return mix(1, address);
}

// Where the imaginary machine stands.
struct Position {
    const sframe_abi& abi;
    std::uint64_t address;
};

std::uint64_t reg(std::uint64_t number, Position pc) {
    return number == pc.abi.pc ? pc.address : mix(2, number);
}

const sframe::Arch& arch_of_file(const sframe::ElfFile& elf) {
    return *sframe::find_arch(elf.machine(), elf.is_big_endian());
}

// The caller's frame. A value is empty if an expression could not be evaluated.
struct Step {
    bool outermost = false;
    bool signal = false;
    Value sp;
    Value ra;
    Value fp;
};

Value apply(std::uint8_t operation, std::uint64_t left, std::uint64_t right) {
    switch (operation) {
        case DW_OP_plus:
            return left + right;
        case DW_OP_minus:
            return left - right;
        case DW_OP_mul:
            return left * right;
        case DW_OP_and:
            return left & right;
        case DW_OP_shl:
            return left << right % UINT64_WIDTH;
        case DW_OP_ge:
            return static_cast<std::int64_t>(left) >= static_cast<std::int64_t>(right);
        default:
            return {};
    }
}

class Machine {
public:
    Machine(Dwarf_Frame* frame, Position pc) : frame_(frame), pc_(pc) {}

    Step step() {
        Step step;
        dwarf_frame_info(frame_, nullptr, nullptr, &step.signal);
        Dwarf_Op* ops = nullptr;
        std::size_t count = 0;
        if (dwarf_frame_cfa(frame_, &ops, &count) == 0) {
            cfa_ = evaluate({ops, count});
        }
        bool undefined = false;
        step.sp = restore(pc_.abi.sp, cfa_, undefined);
        step.fp = restore(pc_.abi.fp, reg(pc_.abi.fp, pc_), undefined);
        step.ra = restore(pc_.abi.ra, {}, step.outermost);
        return step;
    }

    bool used_pc() const { return used_pc_; }

private:
    Value restore(int number, Value if_no_rule, bool& undefined) {
        Dwarf_Op storage[3];
        Dwarf_Op* ops = nullptr;
        std::size_t count = 0;
        if (dwarf_frame_register(frame_, number, storage, &ops, &count) != 0) {
            return {};
        }
        if (count == 0) {
            undefined = ops != nullptr;
            return if_no_rule;
        }
        if (ops[0].atom == DW_OP_regx) {
            return reg(ops[0].number, pc_);
        }
        if (ops[count - 1].atom == DW_OP_stack_value) {
            return evaluate({ops, count - 1});
        }
        const Value address = evaluate({ops, count});
        return address ? Value(memory(*address)) : address;
    }

    Value operate(const Dwarf_Op& op, std::vector<std::uint64_t>& stack) {
        if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) {
            return op.atom - DW_OP_lit0;
        }
        if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) {
            return op.number;
        }
        if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) {
            used_pc_ |= op.atom - DW_OP_breg0 == pc_.abi.pc;
            return reg(op.atom - DW_OP_breg0, pc_) + op.number;
        }
        if (op.atom == DW_OP_bregx) {
            return reg(op.number, pc_) + op.number2;
        }
        if (op.atom == DW_OP_call_frame_cfa) {
            return cfa_;
        }
        const auto pop = [&] {
            const std::uint64_t top = stack.at(stack.size() - 1);
            stack.pop_back();
            return top;
        };
        if (op.atom == DW_OP_deref) {
            return memory(pop());
        }
        if (op.atom == DW_OP_plus_uconst) {
            return pop() + op.number;
        }
        if (stack.size() < 2) {
            return {};
        }
        const std::uint64_t right = pop();
        return apply(op.atom, pop(), right);
    }

    Value evaluate(std::span<const Dwarf_Op> ops) {
        std::vector<std::uint64_t> stack;
        for (const Dwarf_Op& op : ops) {
            const Value value = operate(op, stack);
            if (!value) {
                return {};
            }
            stack.push_back(*value);
        }
        return stack.empty() ? Value() : stack.back();
    }

    Dwarf_Frame* frame_;
    Position pc_;
    Value cfa_;
    bool used_pc_ = false;
};

bool agrees(const sframe_rule& rule, const Step& step, Position pc) {
    if (rule.kind == SFRAME_RULE_OUTERMOST || step.outermost) {
        return rule.kind == SFRAME_RULE_OUTERMOST && step.outermost;
    }
    const auto find = [pc](const sframe_place& place, std::uint64_t cfa, std::uint64_t index) {
        const std::uint64_t base = place.base == SFRAME_BASE_CFA ? cfa : reg(place.base, pc);
        const std::uint64_t sum = base + index + place.offset;
        return place.how == SFRAME_DEREF ? memory(sum) : sum;
    };
    const auto has = [&](unsigned flag) { return (rule.flags & flag) != 0; };
    const std::uint64_t index =
        has(SFRAME_RULE_INDEXED) ? reg(rule.index_reg, pc) << rule.index_shift : 0;
    std::uint64_t cfa = find(rule.cfa, 0, index);
    for (const std::int16_t hop :
         std::span(rule.stack_switch.hops).first(rule.stack_switch.num_hops)) {
        cfa = memory(cfa + hop);
    }
    cfa += rule.cfa_addend;
    const bool same_ra = rule.ra.how == SFRAME_SAME ? !step.ra : step.ra == find(rule.ra, cfa, 0);
    const std::uint64_t fp =
        rule.fp.how == SFRAME_SAME ? reg(pc.abi.fp, pc) : find(rule.fp, cfa, 0);
    return step.sp == cfa && same_ra && step.fp == fp && step.signal == has(SFRAME_RULE_SIGNAL);
}

void compare_row(const sframe_abi& abi, Dwarf_Frame* frame, std::uint64_t start, std::uint64_t end,
                 const RuleSource& source, Tally& tally) {
    tally.rows++;
    sframe_rule checked{};
    bool used_pc = true;
    for (std::uint64_t pc = start; pc < end; pc++) {
        const sframe_rule* rule = source(pc);
        if (rule == nullptr) {
            if (tally.missing_rows++ == 0) {
                tally.first_missing = fmt::format("no rule at {:#x}", pc);
            }
            return;
        }
        if (!used_pc && std::memcmp(rule, &checked, sizeof(checked)) == 0) {
            continue;
        }
        Machine machine(frame, {abi, pc});
        const Step step = machine.step();
        // As after an expression that DW_CFA_def_cfa_register ends, which libgcc accepts.
        if (!step.sp && !step.outermost) {
            tally.unjudged_rows++;
            return;
        }
        if (!agrees(*rule, step, {abi, pc})) {
            if (tally.wrong_rows++ == 0) {
                tally.first_wrong = fmt::format("wrong rule at {:#x}", pc);
            }
            return;
        }
        checked = *rule;
        used_pc = machine.used_pc();
    }
}

FramePtr frame_at(Dwarf_CFI* cfi, std::uint64_t address) {
    Dwarf_Frame* frame = nullptr;
    return {dwarf_cfi_addrframe(cfi, address, &frame) == 0 ? frame : nullptr, std::free};
}

}  // namespace

Libdw::Libdw(const sframe::ElfFile& elf)
    : elf_(elf), cfi_(dwarf_getcfi_elf(elf.handle()), dwarf_cfi_end) {}

// libdw cannot list functions with their addresses, so those come from the reader under test.
// count_fdes() shows whether that list is whole.
Tally Libdw::compare(const RuleSource& source, std::span<const sframe::Range> overruled) const {
    const sframe::Region region = find_eh_frame(elf_);
    const sframe::cfi::EhFrame functions({arch_of_file(elf_), region.bytes, region.address});
    Tally tally;
    for (const sframe::cfi::Fde& fde : functions.fdes()) {
        const sframe::Segment* segment = elf_.load_segment_at(fde.start);
        if (segment == nullptr || (segment->flags & PF_X) == 0) {
            continue;
        }
        for (std::uint64_t pc = fde.start, end = 0; pc < fde.end(); pc = end) {
            const FramePtr frame = frame_at(cfi_.get(), pc);
            if (!frame) {
                tally.unjudged_rows++;
                break;
            }
            // The start that libdw reports is wrong after DW_CFA_restore_state.
            dwarf_frame_info(frame.get(), nullptr, &end, nullptr);
            end = std::clamp(end, pc + 1, fde.end());
            const auto next = std::ranges::upper_bound(overruled, pc, {}, &sframe::Range::end);
            if (next != overruled.end() && next->start < end) {
                tally.overruled_rows++;
            } else {
                compare_row(arch_of_file(elf_).abi, frame.get(), pc, end, source, tally);
            }
        }
    }
    return tally;
}

bool Libdw::has_cfi(std::uint64_t address) const {
    return frame_at(cfi_.get(), address) != nullptr;
}

bool Libdw::is_outermost(std::uint64_t address) const {
    const FramePtr frame = frame_at(cfi_.get(), address);
    return frame && Machine(frame.get(), {arch_of_file(elf_).abi, address}).step().outermost;
}

std::size_t Libdw::count_fdes() const {
    const sframe::Bytes bytes = find_eh_frame(elf_).bytes;
    Elf_Data data{};
    data.d_buf = const_cast<std::uint8_t*>(bytes.data());
    data.d_size = bytes.size();
    const auto* ident = reinterpret_cast<unsigned char*>(elf_getident(elf_.handle(), nullptr));

    std::size_t count = 0;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0; dwarf_next_cfi(ident, &data, true, at, &at, &entry) == 0;) {
        count += dwarf_cfi_cie_p(&entry) ? 0 : 1;
    }
    return count;
}

sframe::TablePtr compile_for(const sframe::ElfFile& elf, sframe::Region section, bool extended) {
    sframe_layout layout{};
    sframe_section header{};
    sframe::Verdict verdict;
    if (sframe::read_layout(elf.file().bytes(), SFRAME_ANY_ABI, layout, verdict.refusal) &&
        sframe_read_header(&header, section.bytes.data(), section.bytes.size(), section.address,
                           &verdict.refusal)) {
        header.allow_extended = extended;
        verdict = sframe::compile_table(header, layout.code);
    }
    if (!verdict.table || !verdict.bad_functions.empty()) {
        const sframe_refusal refusal =
            verdict.table ? verdict.bad_functions[0].refusal : verdict.refusal;
        throw sframe::FileError(elf.name(), std::string(sframe::error_name(refusal.error).text));
    }
    return std::move(verdict.table);
}

RuleSource rules_of(const sframe::TablePtr& table) {
    return [rules = table.get()](std::uint64_t address) { return sframe_lookup(rules, address); };
}

}  // namespace oracle
