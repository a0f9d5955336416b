// SPDX-License-Identifier: GPL-2.0-or-later
// Go's table gives SP's depth at each address. The instructions give the rest: where LR and FP are
// saved, and the way back from another stack.
#include "rules/arch/arm64/go.hpp"

#include <algorithm>
#include <utility>

#include "rules/arch/arm64/frame.hpp"
#include "rules/arch/morestack.hpp"

namespace sframe::a64 {
namespace {

// To fake a call, a signal handler lowers SP by this much, and stores the old LR there.
constexpr std::int32_t injected_bytes = 16;
constexpr std::uint8_t link_holder = 3;  // in which a function gives morestack its own LR
constexpr std::int32_t max_depth = INT32_MAX / 2;
constexpr std::uint64_t max_prologue_bytes = 64 * instruction_bytes;
// Only assembly writes SP, and the longest is a tenth of this.
constexpr std::uint64_t max_switching_bytes = 1 << 14;

// Where a register is saved, and from which address on.
struct Save {
    std::uint64_t address = UINT64_MAX;
    std::int32_t slot = 0;

    sframe_place place_at(std::uint64_t at, std::int32_t depth) const {
        return at >= address && depth != 0 ? sframe_place{slot, SFRAME_BASE_CFA, SFRAME_DEREF}
                                           : sframe_place{};
    }
};

bool has_return(Region code) {
    for (std::uint64_t at = code.address; at < code.range().end; at += instruction_bytes) {
        if (decode(code, at).flow == Flow::ret) {
            return true;
        }
    }
    return false;
}

// A callee that gives LR back as it was before the call is beyond the check of instructions.
bool calls_morestack(Region code) {
    constexpr std::uint32_t copy_link = 0xaa1e03e0 | link_holder;  // mov x3, x30
    for (std::uint64_t at = code.address; at < code.range().end; at += instruction_bytes) {
        if (bits_at(code, at) == copy_link) {
            return true;
        }
    }
    return false;
}

class Function {
public:
    Function(const GoFunction& function, Region code, const sframe_rule& morestack)
        : function_(function), code_(code), morestack_(morestack) {
        Frame frame = Frame::at_entry();
        const auto note = [](Save& save, std::optional<std::int32_t> slot, std::uint64_t address) {
            save = slot && address < save.address ? Save{address, *slot} : save;
        };
        for (std::uint64_t at = code.address; at - code.address < max_prologue_bytes;
             at += instruction_bytes) {
            const Instruction instruction = decode(code, at);
            if (!instruction.falls_through()) {
                break;
            }
            frame.step(instruction);
            note(ra_, frame.ra_slot(), instruction.end());
            note(fp_, frame.fp_slot(), instruction.end());
        }
    }

    void append_to(RuleMap& rules) const {
        const bool is_root = function_.is_root();
        const bool is_final = function_.writes_sp || calls_morestack(code_);
        const Frames frames = function_.writes_sp && !is_root ? follow() : Frames{};
        function_.for_each_depth([&](Range range, std::int32_t depth) {
            if (depth < 0 || depth > max_depth) {
                return;
            }
            // The rule changes at each instruction only in these.
            for (std::uint64_t at = range.start, end = 0; at < range.end; at = end) {
                const bool is_steady =
                    frames.empty() && depth != 0 && at - code_.address > max_prologue_bytes;
                end = is_steady ? range.end : std::min(range.end, at + instruction_bytes);
                const sframe_rule rule = is_root               ? outermost_rule()
                                         : function_.writes_sp ? followed_rule(frames, at, depth)
                                                               : plain_rule(at, depth);
                rules.append({at, end}, is_final ? as_checked(arm64(false), rule) : rule);
            }
        });
    }

private:
    using Frames = std::vector<std::optional<Frame>>;  // for each instruction that is reached

    sframe_rule with_saves(sframe_rule rule, std::uint64_t address, std::int32_t depth) const {
        rule.ra = ra_.place_at(address, depth);
        rule.fp = fp_.place_at(address, depth);
        return rule;
    }

    sframe_rule plain_rule(std::uint64_t address, std::int32_t depth) const {
        sframe_rule rule = with_saves(sp_rule(arm64(false), depth), address, depth);
        if (depth == 0 && address != code_.address && decode(code_, address).flow == Flow::call) {
            // A function passes its return address to morestack in another register.
            const Instruction before = decode(code_, address - instruction_bytes);
            if (before.effect == Effect::copy && before.from == lr && before.to < lr) {
                rule.ra = {0, before.to, SFRAME_VALUE};
            }
        }
        if (is_injected_) {
            rule.cfa.offset += injected_bytes;
            for (sframe_place* place : {&rule.ra, &rule.fp}) {
                place->offset -= place->how == SFRAME_SAME ? 0 : injected_bytes;
            }
            rule.flags = SFRAME_RULE_SIGNAL;
            rule = as_checked(arm64(false), rule);
            sframe_saves_set(&rule.saves, sframe_saves_index(arm64(false).abi.saved_regs, lr),
                             injected_bytes / word);
        }
        return rule;
    }

    std::size_t index_of(std::uint64_t address) const {
        return (address - code_.address) / instruction_bytes;
    }

    Frames follow() const {
        Frames frames(std::min(code_.bytes.size(), max_switching_bytes) / instruction_bytes);
        std::vector<std::pair<std::uint64_t, Frame>> work{{code_.address, Frame::at_entry()}};
        while (!work.empty()) {
            auto [address, frame] = work.back();
            work.pop_back();
            if (index_of(address) >= frames.size()) {
                continue;
            }
            std::optional<Frame>& known = frames[index_of(address)];
            if (known) {
                frame.meet(*known);
            }
            if (std::exchange(known, frame) == frame) {
                continue;
            }
            const Instruction instruction = decode(code_, address);
            frame.step(instruction);
            if (instruction.falls_through() || instruction.is_call()) {
                work.emplace_back(instruction.end(), frame);
            }
            if (instruction.has_target() && !instruction.is_call()) {
                work.emplace_back(instruction.target(), frame);
            }
        }
        return frames;
    }

    // Of kind SFRAME_RULE_NONE if there is none, which keeps the analyser from guessing.
    sframe_rule followed_rule(const Frames& frames, std::uint64_t address,
                              std::int32_t depth) const {
        if (index_of(address) >= frames.size() || !frames[index_of(address)]) {
            return {};
        }
        const Frame frame = frame_at(decode(code_, address), *frames[index_of(address)]);
        // It has saved the context before it first calls anything.
        if (function_.is_morestack() && (!frame.offset_of(sp) || !frame.has_return_address())) {
            return morestack_;
        }
        // It has thrown its callers away, to go on with another goroutine or on another stack.
        if (!returns_ && address < ra_.address && !frame.has_return_address()) {
            return outermost_rule();
        }
        if (const auto offset = frame.offset_of(sp)) {
            return with_saves(sp_rule(arm64(false), -*offset), address, *offset);
        }
        if (function_.is_system_stack_base()) {
            return outermost_rule();
        }
        const std::optional<std::int32_t> own_fp = frame.offset_of(fp);
        const auto way_back = rule_from_way_back(code_.part({address, code_.range().end}));
        // A callback can move the goroutine's stack, which a depth allows for and FP does not.
        if (way_back && (!own_fp || way_back->stack_switch.last_step == SFRAME_LAST_DEPTH)) {
            return with_saves(*way_back, address, depth);
        }
        if (!own_fp) {
            return {};
        }
        sframe_rule rule = sp_rule(arm64(false), -*own_fp);
        rule.cfa.base = fp;
        return with_saves(rule, address, depth);
    }

    const GoFunction& function_;
    const Region code_;
    const sframe_rule& morestack_;
    const bool is_injected_ = function_.is_injected();
    const bool returns_ = !function_.writes_sp || has_return(code_);
    Save ra_;
    Save fp_;
};

}  // namespace

RuleMap go_rules(const ElfFile& elf, std::span<const GoFunction> functions) {
    RuleMap rules;
    const sframe_rule morestack = morestack_rule(
        {arm64_analyser, go_function_code(elf, functions, "runtime.morestack"),
         go_function_code(elf, functions, "runtime.systemstack"), rule_from_way_back, link_holder});
    for (const GoFunction& function : functions) {
        const Range range = function.range;
        const Region code{elf.bytes_at(range.start, range.size()), range.start};
        if (code.range().contains(range)) {
            rules.start_function();
            Function(function, code, morestack).append_to(rules);
        }
    }
    return rules;
}

}  // namespace sframe::a64
