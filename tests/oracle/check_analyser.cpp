// SPDX-License-Identifier: GPL-2.0-or-later
// check-analyser [-v] FILE...: runs the analyser on all code of each file, as if it had no CFI, and
// compares the rule at each instruction with the compiler's.
//
// Prints for each file, with tabs: its name, the instructions that have CFI, those whose rule
// agrees, and those whose rule is wrong. The rest got no rule. With -v, it lists both kinds.
#include <Zydis/Zydis.h>

#include <algorithm>

#include <fmt/core.h>

#include "elf/code.hpp"
#include "rules/arch/analyser.hpp"
#include "rules/from_cfi.hpp"

namespace {

using namespace sframe;

using SavedPlace = sframe_place sframe_rule::*;

// A word that has been popped is not read back, though CFI need not say so.
bool is_popped(const Arch& arch, const sframe_rule& rule, SavedPlace place) {
    return rule.cfa.base == arch.abi.sp && rule.cfa.how == SFRAME_VALUE &&
           (rule.*place).base == SFRAME_BASE_CFA && (rule.*place).offset < -rule.cfa.offset;
}

// Between a save and the CFI for it, a register and its slot hold the same value, so either place
// is right. So it is after a restore.
bool place_agrees(const Arch& arch, const sframe_rule& found, const sframe_rule& expected,
                  const RuleMap& function, SavedPlace place) {
    if ((found.*place).how == SFRAME_SAME) {
        return is_popped(arch, expected, place);
    }
    bool uses_that_slot = false;
    for (const Span span : function) {
        const RuleParts parts = differences(arch, found, span.rule);
        uses_that_slot |= !(place == &sframe_rule::fp ? parts.fp : parts.ra);
    }
    return (expected.*place).how == SFRAME_SAME && !is_popped(arch, found, place) && uses_that_slot;
}

bool agrees(const Arch& arch, const sframe_rule& found, const sframe_rule& expected,
            const RuleMap& function) {
    RuleParts parts = differences(arch, found, expected);
    parts.fp = parts.fp && !place_agrees(arch, found, expected, function, &sframe_rule::fp);
    parts.ra = parts.ra && !place_agrees(arch, found, expected, function, &sframe_rule::ra);
    return !parts.any();
}

struct Kind {
    std::size_t length = 0;  // 0: it is no instruction
    bool is_padding = false;
    bool leaves = false;  // a jump, a return or a call
};

Kind kind_of_x86_64(Bytes code) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction instruction;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(),
                                                    &instruction))) {
        return {};
    }
    const ZydisMnemonic mnemonic = instruction.mnemonic;
    return {instruction.length, mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3,
            mnemonic == ZYDIS_MNEMONIC_JMP || mnemonic == ZYDIS_MNEMONIC_RET ||
                mnemonic == ZYDIS_MNEMONIC_CALL};
}

Kind kind_of_arm64(Bytes code) {
    if (code.size() < 4) {
        return {};
    }
    return {4, as_text(code).starts_with("\x1f\x20\x03\xd5"),
            (code[3] & 0x7c) == 0x14 || code[3] == 0xd6};
}

struct Tally {
    std::uint64_t instructions = 0;
    std::uint64_t right = 0;
    std::uint64_t wrong = 0;
};

// No-ops count only where they can be run: not as padding after a jump, a return or a call.
void compare(const Arch& arch, Region code, const RuleMap& expected, const RuleMap& found,
             bool verbose, Tally& tally) {
    const bool is_x86_64 = &arch == &x86_64();
    const auto kind_of = is_x86_64 ? kind_of_x86_64 : kind_of_arm64;
    bool in_padding = false;
    Kind kind;
    for (std::size_t offset = 0; (kind = kind_of(code.bytes.subspan(offset))).length != 0;
         offset += kind.length) {
        if (in_padding && kind.is_padding) {
            continue;
        }
        in_padding = kind.leaves;
        const std::uint64_t address = code.address + offset;
        const sframe_rule* ours = found.at(address);
        const sframe_rule* theirs = expected.at(address);
        // For arm64 the analyser counts from SP while it can, which says nothing of x29.
        if (theirs == nullptr || (!is_x86_64 && ours != nullptr && ours->cfa.base == arch.abi.sp &&
                                  theirs->cfa.base == arch.abi.fp)) {
            continue;
        }
        const bool is_right = ours != nullptr && agrees(arch, *ours, *theirs, expected);
        tally.instructions++;
        tally.right += is_right ? 1 : 0;
        tally.wrong += ours != nullptr && !is_right ? 1 : 0;
        if (verbose && !is_right) {
            fmt::print("{:#x} in {:#x}: {}, for {}\n", address, code.address,
                       ours != nullptr ? describe(arch, *ours) : "no rule",
                       describe(arch, *theirs));
        }
    }
}

Tally check(const ElfFile& elf, bool verbose) {
    const Arch& arch = *find_arch(elf.machine(), false);
    std::vector<Region> parts;
    for (const Code& code : find_code(elf)) {
        parts.push_back({elf.bytes_at(code.start, code.size()), code.start});
    }
    const auto is_code = [&](std::uint64_t address) {
        return std::ranges::any_of(
            parts, [&](const Region& part) { return part.range().contains(address); });
    };
    const RuleMap found = analyser_for(arch)->derive({parts, is_code, {}, elf.entry()});

    const Region region = find_eh_frame(elf);
    const cfi::EhFrame frame({arch, region.bytes, region.address});
    RuleMap all;
    CfiSource(frame, [&](Range range) { return is_code(range.start); }).read({0, UINT64_MAX}, all);
    Tally tally;
    RuleMap expected;
    all.for_each_function({0, UINT64_MAX}, [&](Range function, std::size_t) {
        expected.clear();
        expected.append_part(all, function);
        compare(arch, {elf.bytes_at(function.start, function.size()), function.start}, expected,
                found, verbose, tally);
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
