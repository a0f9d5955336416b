// SPDX-License-Identifier: GPL-2.0-or-later
#include "gen/from_code.hpp"

#include <algorithm>
#include <utility>

#include "elf/code.hpp"
#include "elf/window.hpp"
#include "gen/functions.hpp"
#include "rules/check.hpp"

namespace sframe::gen {
namespace {

// These keep the analyser within a confined child's memory and time, so that a huge file with
// little CFI still gets a table.
constexpr std::uint64_t max_batch_bytes = 8 << 20;
constexpr std::uint64_t max_bytes = 32 << 20;

RuleMap derive_in_batches(const Analyser& analyser, Analysis analysis) {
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
        rules = overlay(std::move(rules), analyser.derive(analysis));
    }
    return rules;
}

// A compiler that keeps a stack of its own leaves the C stack as some runtime's function had it.
// Its code would pass for functions with no frame.
std::vector<Region> without_foreign_code(const Analyser& analyser, std::vector<Region> gaps) {
    constexpr std::size_t fewest_returns = 8;
    constexpr std::size_t most_bytes_for_a_return = 4096;
    std::size_t returns = 0;
    std::vector<Region> native;
    for (const Region& gap : gaps) {
        const std::size_t count = analyser.count_foreign_returns(gap.bytes);
        if (count * most_bytes_for_a_return >= gap.bytes.size()) {
            returns += count;
        } else {
            native.push_back(gap);
        }
    }
    return returns >= fewest_returns ? native : gaps;
}

class CodeReader {
public:
    CodeReader(const Program& program, RuleMap& rules) : program_(program), rules_(rules) {}

    CodeFindings run() && {
        for (const Code& code : find_code(program_.elf)) {
            if (program_.is_code(code)) {
                result_.code_bytes += code.size();
                read_section(code);
            }
        }
        rules_ =
            overlay(overlay(std::move(coroutine_bases_), std::move(corrected_)), std::move(rules_));
        derive();
        rules_ = overlay(result_.derived, std::move(rules_));

        RuleMap popping;
        result_.checked = std::move(functions_).finish(rules_, popping);
        popping.for_each_function({0, UINT64_MAX},
                                  [&](Range function, std::size_t) { note_correction(function); });
        rules_ = overlay(std::move(popping), std::move(rules_));
        merge_corrections();
        return std::move(result_);
    }

private:
    void read_section(const Code& code) {
        // The module goes by the segments, and so must this, whatever the sections claim.
        Window all(program_.elf, code);
        std::uint64_t reached = code.start;
        const auto add_gap_before = [&](std::uint64_t address, std::size_t next_span) {
            const Range gap{reached, address};
            if (!program_.arch.is_padding(all.view(gap).bytes)) {
                result_.gaps.push_back(all.keep(gap));
            } else if (gap.size() != 0 && reached != code.start && next_span != rules_.size()) {
                cover_padding(rules_[next_span - 1], rules_[next_span], all);
            }
        };
        rules_.for_each_function(all.range(), [&](Range function, std::size_t first_span) {
            add_gap_before(function.start, first_span);
            const bool follows_gap = std::exchange(reached, function.end) < function.start;
            const Region bytes = all.view(function);
            if (follows_gap && analyser_.is_coroutine_base(bytes.bytes, rules_[first_span].rule)) {
                // Its address is a return address, which is looked up one byte back.
                coroutine_bases_.append({function.start - 1, function.end}, outermost_rule());
                note_correction({function.start - 1, function.end});
            } else {
                check({bytes, rules_, first_span, true});
            }
        });
        add_gap_before(all.range().end, rules_.size());
    }

    // Assembly can have a second entry, which runs through padding into the function proper.
    void cover_padding(const Span& before, const Span& after, Window& code) {
        if (before.start >= code.range().start && analyser_.runs_on(code.view(before).bytes) &&
            same_rule(program_.arch, before.rule, after.rule)) {
            padding_.append({before.end, after.start}, before.rule);
        }
    }

    void check(const KnownFunction& function) {
        if (!check_.run(function)) {
            return;
        }
        functions_.add(function.code.range(), check_.survey());
        for (const Correction& correction : check_.corrections()) {
            note_correction(correction);
        }
        if (!check_.corrections().empty()) {
            corrected_.append_part(check_.corrected_rules(), function.code.range());
        }
    }

    void derive() {
        const auto is_code = [&](std::uint64_t address) {
            return program_.is_code({address, address + 1});
        };
        const std::vector<Region> parts = without_foreign_code(analyser_, result_.gaps);
        const RuleMap derived = derive_in_batches(analyser_, {parts, is_code, rules_, entry_code_});
        Survey survey;
        for (const Region& part : parts) {
            derived.for_each_function(part.range(), [&](Range function, std::size_t first_span) {
                take_survey(analyser_, {part.part(function), derived, first_span, true}, survey);
                functions_.add(function, survey);
            });
        }
        result_.derived = overlay(derived, std::move(padding_));
    }

    void note_correction(Range range) { result_.corrections.push_back(range); }

    void merge_corrections() {
        std::vector<Range> merged;
        std::ranges::sort(result_.corrections, {}, &Range::start);
        for (const Range& range : result_.corrections) {
            if (merged.empty() || merged.back().end < range.start) {
                merged.push_back(range);
            }
            merged.back().end = std::max(merged.back().end, range.end);
        }
        result_.corrections = std::move(merged);
    }

    const Program& program_;
    RuleMap& rules_;
    const Analyser& analyser_ = *analyser_for(program_.arch);
    const std::uint64_t entry_code_ = find_entry_code(analyser_, program_.elf);
    FunctionCheck check_{analyser_, entry_code_};
    SurveyedFunctions functions_{program_.arch};
    RuleMap corrected_;  // whole functions
    RuleMap padding_;
    RuleMap coroutine_bases_;
    CodeFindings result_;
};

}  // namespace

CodeFindings read_code(const Program& program, RuleMap& rules) {
    return CodeReader(program, rules).run();
}

}  // namespace sframe::gen
