// SPDX-License-Identifier: GPL-2.0-or-later
#include "gen/from_code.hpp"

#include <algorithm>
#include <utility>

#include "elf/code.hpp"
#include "elf/window.hpp"
#include "rules/arch/analyser.hpp"

namespace sframe::gen {
namespace {

// These keep the analyser within a confined child's memory and time, so that a huge file with
// little CFI still gets a table.
constexpr std::uint64_t max_batch_bytes = 8 << 20;
constexpr std::uint64_t max_bytes = 32 << 20;

RuleMap analyse(RuleMap (*analyse_batch)(const Analysis&), Analysis analysis) {
    std::vector<std::vector<Region>> batches;
    std::uint64_t room = 0;
    std::uint64_t left = max_bytes;
    for (Region rest : analysis.parts) {
        // A cut can cost a function its rules, so only a part that no batch could hold is cut.
        while (const auto size =
                   std::min<std::uint64_t>({rest.bytes.size(), max_batch_bytes, left})) {
            if (size > room) {
                batches.emplace_back();
                room = max_batch_bytes;
            }
            room -= size;
            left -= size;
            batches.back().push_back(rest.part({rest.address, rest.address + size}));
            rest = rest.part({rest.address + size, rest.range().end});
        }
    }
    RuleMap rules;
    for (const std::vector<Region>& batch : batches) {
        analysis.parts = batch;
        rules = overlay(std::move(rules), analyse_batch(analysis));
    }
    return rules;
}

}  // namespace

CodeRules read_code(const Program& program, const RuleMap& known) {
    const Analyser& analyser = *analyser_for(program.arch);
    CodeRules result;
    std::vector<Region> suspects;
    // Assembly can have a second entry, which runs through padding into the function proper.
    RuleMap padding;
    RuleMap coroutine_bases;
    const auto cover_padding = [&](const Span& before, const Span& after, Window& code) {
        if (before.start >= code.range().start && analyser.runs_on(code.view(before).bytes) &&
            same_rule(program.arch, before.rule, after.rule)) {
            padding.append({before.end, after.start}, before.rule);
        }
    };
    for (const Code& code : find_code(program.elf)) {
        if (!program.is_code(code)) {
            continue;
        }
        result.code_bytes += code.size();
        // The module goes by the segments, and so must this, whatever the sections claim.
        Window all(program.elf, code);
        std::uint64_t reached = code.start;
        const auto add_gap_before = [&](std::uint64_t address, std::size_t next_span) {
            const Range gap{reached, address};
            if (!program.arch.is_padding(all.view(gap).bytes)) {
                result.gaps.push_back(all.keep(gap));
            } else if (gap.size() != 0 && reached != code.start && next_span != known.size()) {
                cover_padding(known[next_span - 1], known[next_span], all);
            }
        };
        known.for_each_function(all.range(), [&](Range function, std::size_t first_span) {
            add_gap_before(function.start, first_span);
            const bool follows_gap = std::exchange(reached, function.end) < function.start;
            const Region bytes = all.view(function);
            if (follows_gap && analyser.is_coroutine_base(bytes.bytes, known[first_span].rule)) {
                // Its address is a return address, which is looked up one byte back.
                coroutine_bases.append({function.start - 1, function.end}, outermost_rule());
            } else if (analyser.looks_wrong(bytes, known, first_span)) {
                suspects.push_back(all.keep(function));
            }
        });
        add_gap_before(all.range().end, known.size());
    }

    const auto is_code = [&](std::uint64_t address) {
        return program.is_code({address, address + 1});
    };
    result.corrections =
        overlay(std::move(coroutine_bases),
                analyse(analyser.correct, {suspects, is_code, known, std::nullopt}));
    result.derived =
        overlay(analyse(analyser.derive, {result.gaps, is_code, known, program.elf.entry()}),
                std::move(padding));
    return result;
}

}  // namespace sframe::gen
