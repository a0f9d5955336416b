// SPDX-License-Identifier: GPL-2.0-or-later
#include "gen/from_code.hpp"

#include "elf/code.hpp"
#include "rules/arch/analyser.hpp"

namespace sframe::gen {

CodeRules read_code(const Program& program, const RuleMap& known) {
    const Analyser& analyser = *analyser_for(program.arch);
    CodeRules result;
    std::vector<Region> suspects;
    for (const Code& code : find_code(program.elf)) {
        if (!program.is_code(code)) {
            continue;
        }
        result.code_bytes += code.size();
        // The module goes by the segments, and so must this, whatever the sections claim.
        const Region all{program.elf.bytes_at(code.start, code.size()), code.start};
        std::uint64_t reached = code.start;
        const auto add_gap_before = [&](std::uint64_t address) {
            if (const Region gap = all.part({reached, address});
                !program.arch.is_padding(gap.bytes)) {
                result.gaps.push_back(gap);
            }
        };
        known.for_each_function(all.range(), [&](Range function) {
            add_gap_before(function.start);
            reached = function.end;
            if (analyser.looks_wrong(all.part(function), known)) {
                suspects.push_back(all.part(function));
            }
        });
        add_gap_before(all.range().end);
    }

    const auto is_code = [&](std::uint64_t address) {
        return program.is_code({address, address + 1});
    };
    result.corrections = analyser.correct({suspects, is_code, known, std::nullopt});
    result.derived = analyser.derive({result.gaps, is_code, known, program.elf.entry()});
    return result;
}

}  // namespace sframe::gen
