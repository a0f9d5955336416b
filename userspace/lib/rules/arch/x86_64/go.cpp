// SPDX-License-Identifier: GPL-2.0-or-later
// Go's table gives SP's depth at each address. The instructions give the rest: where FP is saved,
// and the way back from another stack.
#include "rules/arch/x86_64/go.hpp"

#include <algorithm>

#include "rules/arch/morestack.hpp"
#include "rules/arch/x86_64/instruction.hpp"
#include "rules/arch/x86_64/patterns.hpp"

namespace sframe::x86 {
namespace {

constexpr std::int32_t max_depth = INT32_MAX - word;
constexpr sframe_place saved_fp{-2 * word, SFRAME_BASE_CFA, SFRAME_DEREF};

// How the caller's stack can be found before an instruction of a function that writes SP.
struct Position {
    bool on_callers_stack = true;
    std::uint8_t copy = no_register;  // holds what SP was there

    bool operator==(const Position&) const = default;
};

class Function {
public:
    Function(const GoFunction& function, Region code, const sframe_rule& morestack)
        : function_(function), code_(code), morestack_(morestack) {
        function.for_each_depth([&](Range range, std::int32_t depth) {
            if (depth >= 0 && depth <= max_depth) {
                depths_.push_back({range, depth});
            }
        });
        find_prologue();
    }

    void append_to(RuleMap& rules) const {
        if (function_.is_root()) {
            for (const Depth& part : depths_) {
                rules.append(part, outermost_rule());
            }
        } else if (function_.writes_sp) {
            append_each_instruction(rules);
        } else {
            for (const Depth& part : depths_) {
                const std::uint64_t split = std::clamp(fp_saved_, part.start, part.end);
                rules.append({part.start, split}, plain_rule(part.start, part.depth));
                rules.append({split, part.end}, plain_rule(split, part.depth));
            }
        }
    }

private:
    struct Depth : Range {
        std::int32_t depth;
    };

    Region from(std::uint64_t address) const { return code_.part({address, code_.range().end}); }
    Instruction at(std::uint64_t address) const { return decode(from(address).bytes, address); }

    // FP goes just below the return address: by a push since Go 1.21, and before that by a store.
    void find_prologue() {
        constexpr std::uint8_t push_rbp = 0x55;
        const auto frame = std::ranges::find_if(depths_, &Depth::depth);
        if (frame == depths_.end() || frame->start == code_.address) {
            return;
        }
        const std::int32_t slot = frame->depth - word;
        if (slot == 0 && from(frame->start - 1).bytes.front() == push_rbp) {
            fp_saved_ = frame->start;
        } else if (const Instruction store = at(frame->start);
                   store.effect == Effect::store && store.to == rsp && store.from == rbp &&
                   store.operand == slot) {
            fp_saved_ = store.end();
        }
        if (function_.writes_sp && fp_saved_ < code_.range().end) {
            const Instruction set = at(fp_saved_);
            if (set.effect == Effect::copy && set.to == rbp && set.from == rsp &&
                set.operand == slot) {
                fp_set_ = set.end();
            }
        }
    }

    sframe_rule with_fp(sframe_rule rule, std::uint64_t address, std::int32_t depth) const {
        if (depth != 0 && address >= fp_saved_) {
            rule.fp = saved_fp;
        }
        return rule;
    }

    sframe_rule plain_rule(std::uint64_t address, std::int32_t depth) const {
        sframe_rule rule = with_fp(sp_rule(x86_64(), depth + word), address, depth);
        rule.flags = is_injected_ ? SFRAME_RULE_SIGNAL : 0;
        return is_injected_ ? as_checked(x86_64(), rule) : rule;
    }

    std::int32_t depth_at(std::uint64_t address) const {
        const auto part = std::ranges::upper_bound(depths_, address, {}, &Depth::end);
        return part != depths_.end() && part->contains(address) ? part->depth : -1;
    }

    Position after(const Instruction& instruction, Position position) const {
        const Effect effect = instruction.effect;
        const bool sets = effect == Effect::copy || effect == Effect::load ||
                          effect == Effect::align || effect == Effect::zero ||
                          effect == Effect::pop;
        const auto writes = [&](unsigned reg) {
            return (sets && instruction.to == reg) || instruction.clobbers_register(reg);
        };
        const bool depth_changes = depth_at(instruction.end()) != depth_at(instruction.address);
        if (effect == Effect::copy && instruction.from == rsp && instruction.to != rsp &&
            instruction.operand == 0 && position.on_callers_stack) {
            position.copy = instruction.to;
        } else if (writes(position.copy) || depth_changes ||
                   (instruction.is_call() && !position.on_callers_stack)) {
            position.copy = no_register;
        }
        // The table knows of the changes that the assembler made, and of pushes.
        if (writes(rsp) && !depth_changes && !instruction.is_call()) {
            position.on_callers_stack = false;
        }
        return position;
    }

    // By offset. Empty where no instruction starts, or no path leads.
    std::vector<std::optional<Position>> find_positions() const {
        std::vector<std::optional<Position>> positions(code_.bytes.size());
        std::vector<std::pair<std::uint64_t, Position>> work{{code_.address, {}}};
        while (!work.empty()) {
            auto [address, position] = work.back();
            work.pop_back();
            if (depth_at(address) < 0) {
                continue;
            }
            std::optional<Position>& known = positions[address - code_.address];
            if (known) {
                position = {
                    position.on_callers_stack && known->on_callers_stack,
                    position.copy == known->copy ? position.copy : std::uint8_t{no_register}};
            }
            if (std::exchange(known, position) == position) {
                continue;
            }
            const Instruction instruction = at(address);
            position = after(instruction, position);
            if (instruction.is_plain() || instruction.is_branch() || instruction.may_go_on()) {
                work.emplace_back(instruction.end(), position);
            }
            if (instruction.has_target() && !instruction.is_call()) {
                work.emplace_back(instruction.target(), position);
            }
        }
        return positions;
    }

    // Of kind SFRAME_RULE_NONE if there is none, which keeps the analyser from guessing.
    sframe_rule switched_rule(std::uint64_t address, std::int32_t depth, Position position) const {
        if (function_.is_morestack()) {
            return morestack_;
        }
        if (function_.is_system_stack_base()) {
            return outermost_rule();
        }
        const std::optional<sframe_rule> way_back = rule_from_way_back(from(address));
        const bool has_fp = depth != 0 && address >= fp_set_;
        // A callback can move the goroutine's stack, which a depth allows for and FP does not.
        if (way_back && (!has_fp || way_back->stack_switch.last_step == SFRAME_LAST_DEPTH ||
                         (way_back->cfa.how == SFRAME_VALUE && way_back->cfa.base == rsp))) {
            return with_fp(*way_back, address, depth);
        }
        if (!has_fp && position.copy == no_register) {
            return {};
        }
        sframe_rule rule = plain_rule(address, depth);
        rule.cfa.base = has_fp ? std::uint8_t{rbp} : position.copy;
        rule.cfa.offset = has_fp ? 2 * word : rule.cfa.offset;
        return rule;
    }

    void append_each_instruction(RuleMap& rules) const {
        const std::vector<std::optional<Position>> positions = find_positions();
        for (const Depth& part : depths_) {
            sframe_rule rule{};
            for (std::uint64_t address = part.start; address < part.end; address++) {
                if (const std::optional<Position>& position = positions[address - code_.address]) {
                    rule = position->on_callers_stack
                               ? plain_rule(address, part.depth)
                               : switched_rule(address, part.depth, *position);
                }
                rules.append({address, address + 1}, as_checked(x86_64(), rule));
            }
        }
    }

    const GoFunction& function_;
    const Region code_;
    const sframe_rule& morestack_;
    const bool is_injected_ = function_.is_injected();
    std::vector<Depth> depths_;
    std::uint64_t fp_saved_ = UINT64_MAX;  // from here on, where the depth is not 0
    std::uint64_t fp_set_ = UINT64_MAX;
};

}  // namespace

RuleMap go_rules(const ElfFile& elf, std::span<const GoFunction> functions) {
    RuleMap rules;
    RuleMap sigreturns;
    const sframe_rule morestack =
        morestack_rule({x86_64_analyser, go_function_code(elf, functions, "runtime.morestack"),
                        go_function_code(elf, functions, "runtime.systemstack"), rule_from_way_back,
                        std::nullopt});
    for (const GoFunction& function : functions) {
        const Range range = function.range;
        const Region code{elf.bytes_at(range.start, range.size()), range.start};
        if (!code.range().contains(range)) {
            continue;
        }
        // Its address is a return address, which is looked up one byte back.
        if (const std::size_t size = sigreturn_size(code.bytes); size != 0 && size < range.size()) {
            sigreturns.append({range.start - 1, range.start + size}, sigreturn_rule(x86_64()));
        } else {
            rules.start_function();
            Function(function, code, morestack).append_to(rules);
        }
    }
    return overlay(std::move(sigreturns), std::move(rules));
}

}  // namespace sframe::x86
