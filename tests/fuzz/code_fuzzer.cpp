// SPDX-License-Identifier: GPL-2.0-or-later
// Machine code: the analyser derives rules for it, and checks it against a function's first rule.
#include "fuzz/checks.hpp"
#include "gen/encoder.hpp"
#include "rules/check.hpp"

namespace {

using namespace sframe;

// The module must accept whatever the analyser gives.
void require_sound(const Arch& arch, const RuleMap& rules, Range code) {
    std::uint64_t reached = code.start;
    for (const Span span : rules) {
        require(span.start >= reached && span.start < span.end && span.end <= code.end);
        require(gen::can_encode(arch, gen::Dialect::extended, span.rule));
        require_usable(&span.rule);
        reached = span.end;
    }
    const gen::Encoded table = encode(arch, gen::Dialect::extended, rules, code.end);
    sframe_section section{};
    sframe_refusal refusal{};
    require(sframe_read_header(&section, table.section.data(), table.section.size(), code.end,
                               &refusal));
    section.allow_extended = true;
    const Verdict verdict =
        compile_table(section, {arch.abi.id, 1, {{code.start, 0, code.size()}}});
    require(verdict.table && verdict.bad_functions.empty());
}

void analyse(const Arch& arch, Bytes bytes) {
    const Analyser& analyser = *analyser_for(arch);
    const Region code{bytes, 1 << 20};
    const Range range = code.range();
    const auto is_code = [&](std::uint64_t address) { return range.contains(address); };
    require_sound(arch, analyser.derive({{&code, 1}, is_code, {}, range.start}), range);

    // The first half has one rule, and the second none.
    const Region function = code.part({range.start, range.start + bytes.size() / 2});
    const Region rest = code.part({function.range().end, range.end});
    RuleMap known;
    known.append(function.range(), sp_rule(arch, -arch.abi.fixed_ra));
    require_sound(arch, analyser.derive({{&rest, 1}, is_code, known, std::nullopt}), rest.range());
    FunctionCheck check(analyser, range.start);
    if (!function.bytes.empty() && check.run({function, known, 0, true})) {
        RuleMap corrected = check.corrected_rules();
        require(corrected.empty() || corrected.gaps(function.range()).empty());
        corrected.remove_if(
            [](const sframe_rule& rule) { return same_bytes(rule, withdrawn_rule()); });
        require_sound(arch, corrected, function.range());
    }
    analyser.skip_entry_stub(code);
    analyser.count_foreign_returns(code.bytes);
    analyser.runs_on(code.bytes);
    analyser.looks_like_plt(code.bytes);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    analyse(x86_64(), {data, size});
    analyse(arm64(false), {data, size});
    return 0;
}
