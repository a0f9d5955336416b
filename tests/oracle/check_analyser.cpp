// SPDX-License-Identifier: GPL-2.0-or-later
// check-analyser [-v] FILE...: runs the analyser on all code of each file, as if it had no CFI, and
// compares the rule at each instruction with the compiler's.
//
// Prints for each file, with tabs: its name, the instructions that have CFI, those whose rule
// agrees, and those whose rule is wrong. The rest got no rule. With -v, it lists both kinds.
#include <Zydis/Zydis.h>

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "elf/code.hpp"
#include "rules/arch/analyser.hpp"
#include "rules/from_cfi.hpp"

namespace {

using namespace sframe;

// A word that has been popped is not read back, though CFI need not say so.
bool is_popped(const sframe_rule& rule) {
    return rule.cfa.base == SFRAME_AMD64_SP && rule.cfa.how == SFRAME_VALUE &&
           rule.fp.base == SFRAME_BASE_CFA && rule.fp.offset < -rule.cfa.offset;
}

// Between a push and the CFI for it, rbp and its slot hold the same value, so either place is
// right.
bool fp_agrees(const sframe_rule& found, const sframe_rule& expected, const RuleMap& function) {
    if (found.fp.how == SFRAME_SAME) {
        return is_popped(expected);
    }
    bool uses_that_slot = false;
    for (const Span span : function) {
        uses_that_slot |= !differences(x86_64(), found, span.rule).fp;
    }
    return expected.fp.how == SFRAME_SAME && !is_popped(found) && uses_that_slot;
}

bool agrees(const sframe_rule& found, const sframe_rule& expected, const RuleMap& function) {
    RuleParts parts = differences(x86_64(), found, expected);
    const bool only_fp = std::exchange(parts.fp, false);
    return !parts.any() && (!only_fp || fp_agrees(found, expected, function));
}

struct Tally {
    std::uint64_t instructions = 0;
    std::uint64_t right = 0;
    std::uint64_t wrong = 0;
};

// No-ops count only where they can be run: not as padding after a jump, a return or a call.
void compare(Region code, const RuleMap& expected, const RuleMap& found, bool verbose,
             Tally& tally) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction instruction;
    bool in_padding = false;
    for (std::size_t offset = 0;
         ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, code.bytes.data() + offset,
                                                    code.bytes.size() - offset, &instruction));
         offset += instruction.length) {
        const ZydisMnemonic mnemonic = instruction.mnemonic;
        if (in_padding && (mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3)) {
            continue;
        }
        in_padding = mnemonic == ZYDIS_MNEMONIC_JMP || mnemonic == ZYDIS_MNEMONIC_RET ||
                     mnemonic == ZYDIS_MNEMONIC_CALL;
        const std::uint64_t address = code.address + offset;
        const sframe_rule* ours = found.at(address);
        const sframe_rule* theirs = expected.at(address);
        if (theirs == nullptr) {
            continue;
        }
        const bool is_right = ours != nullptr && agrees(*ours, *theirs, expected);
        tally.instructions++;
        tally.right += is_right ? 1 : 0;
        tally.wrong += ours != nullptr && !is_right ? 1 : 0;
        if (verbose && !is_right) {
            fmt::print("{:#x} in {:#x}: {}, for {}\n", address, code.address,
                       ours != nullptr ? describe(x86_64(), *ours) : "no rule",
                       describe(x86_64(), *theirs));
        }
    }
}

Tally check(const ElfFile& elf, bool verbose) {
    std::vector<Region> parts;
    for (const Code& code : find_code(elf)) {
        parts.push_back({elf.bytes_at(code.start, code.size()), code.start});
    }
    const auto is_code = [&](std::uint64_t address) {
        return std::ranges::any_of(
            parts, [&](const Region& part) { return part.range().contains(address); });
    };
    const RuleMap found = analyser_for(x86_64())->derive({parts, is_code, {}, elf.entry()});

    const Region region = find_eh_frame(elf);
    const cfi::EhFrame frame({x86_64(), region.bytes, region.address});
    RuleMap all;
    CfiSource(frame, [&](Range range) { return is_code(range.start); }).read({0, UINT64_MAX}, all);
    Tally tally;
    RuleMap expected;
    all.for_each_function({0, UINT64_MAX}, [&](Range function, std::size_t) {
        expected.clear();
        expected.append_part(all, function);
        compare({elf.bytes_at(function.start, function.size()), function.start}, expected, found,
                verbose, tally);
    });
    return tally;
}

}  // namespace

int main(int argc, char** argv) {
    try {
        const bool verbose = argc > 1 && argv[1] == std::string_view("-v");
        for (const char* path : std::span(argv, argc).subspan(verbose ? 2 : 1)) {
            const Tally tally = check(ElfFile::open(path), verbose);
            fmt::print("{}\t{}\t{}\t{}\n", path, tally.instructions, tally.right, tally.wrong);
        }
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
