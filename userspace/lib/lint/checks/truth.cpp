// SPDX-License-Identifier: GPL-2.0-or-later
// Compares SFrame with .eh_frame at every covered address, in one pass over both.
#include <algorithm>

#include <fmt/core.h>

#include "base/human.hpp"
#include "lint/checks/checks.hpp"
#include "lint/checks/instructions.hpp"
#include "lint/model/toolchain.hpp"

namespace sframe::lint {
namespace {

constexpr LintRule wrong_row{
    "wrong-row",
    Group::truth,
    Severity::error,
    "a function's SFrame rule differs from its .eh_frame rule",
    "A sample taken at this address gets a wrong or cut stack. Assemblers mistranslate "
    "some directives and give no warning: `.cfi_undefined`, `.cfi_register`, "
    "`.cfi_same_value`, `.cfi_val_offset`, a moved return address, a CFA in an unusual "
    "register, and `.cfi_remember_state` when it is nested or follows a change at the "
    "same address. Where the instructions show that `.eh_frame` is the one at fault, there is no "
    "finding.",
    "Use binutils 2.46 or later, and write the rules out in place of a nested "
    "`.cfi_remember_state`. Or assemble that file without `--gsframe`: no row is better "
    "than a wrong one.",
    Fault::wrong,
    "Write the rules out in place of a nested `.cfi_remember_state`, or assemble that file without "
    "`--gsframe`: no row is better than a wrong one."};

constexpr LintRule wrong_plt_row{
    "wrong-plt-row",
    Group::truth,
    Severity::warning,
    "a rule for a linker-made PLT stub is wrong",
    "GNU ld 2.44 to 2.46 describes `.plt.got` stubs as if they had pushed a word. "
    "Releases 2.40 to 2.43 get the stubs for indirect branch tracking wrong. Only samples "
    "taken in the stub itself are affected. Where `.eh_frame` has no entry, the stub's "
    "instructions are the reference.",
    "No build option corrects the rows, but `--fix` does. Pass `--ignore wrong-plt-row` to accept "
    "them."};

constexpr LintRule signal_mark{
    "signal-mark",
    Group::truth,
    Severity::warning,
    "a signal frame is marked in only one of the two tables",
    "Without the mark, the interrupted function is looked up one byte early. SFrame has "
    "the mark from version 3 on.",
    "Use binutils 2.46 or later.",
    Fault::wrong,
    "Assemble that file without `--gsframe`, and report the fault to the assembler's makers."};

constexpr LintRule unverified{
    "unverified",
    Group::truth,
    Severity::warning,
    "covered code has no .eh_frame to be compared with",
    "These rows are well formed, but nothing shows that they are right: nor do `.debug_frame`, "
    "Go's tables or the instructions.",
    "Compile with `-fasynchronous-unwind-tables`, and check before removing `.eh_frame`."};

constexpr LintRule eh_frame_malformed{
    "eh-frame-malformed",
    Group::truth,
    Severity::warning,
    "part of .eh_frame cannot be read",
    "An entry is damaged or uses an unknown instruction, so its function is not compared. "
    "C++ exceptions and debuggers are likely to fail there too.",
    "Look at the entry with `readelf --debug-dump=frames`, and correct any "
    "`.cfi_escape`."};

// A function gets one finding: for its first wrong address, with a count of the rest.
struct Mismatch {
    std::uint64_t address = 0;
    std::string found;
    std::string expected;
    std::string_view reference;
    std::uint64_t bytes = 0;
    std::uint64_t ranges = 0;
    std::uint64_t end = 0;
};

class TruthCheck {
public:
    TruthCheck(Binary& binary, Findings& findings)
        : binary_(binary),
          arch_(binary.arch()),
          findings_(findings),
          cfi_(binary.cfi_source()),
          instructions_(binary),
          was_fixed_(went_through_fix(binary.elf())) {}

    void check(const Function& function) {
        mismatch_.bytes = 0;
        mismatch_.ranges = 0;
        signal_differs_ = false;
        cfi_stands_.reset();
        unverified_.clear();

        function.read_rules(found_);
        expected_.clear();
        cfi_.read(function.range(), expected_);
        bool has_other_source = false;
        diff(arch_, found_, expected_, [&](const Difference& difference) {
            if (is_confirmed(function, difference)) {
                has_other_source = true;
                return;
            }
            if (is_other_correction(difference)) {
                return;
            }
            if (difference.expected == nullptr) {
                unverified_.push_back(difference);
            }
            compare(difference, ".eh_frame");
        });
        if (!unverified_.empty()) {
            check_without_cfi(function);
        }
        report(function);
        // One finding for a function is enough.
        if (mismatch_.ranges == 0 && !has_other_source) {
            check_instructions(binary_, function.range(), found_, "SFrame", findings_);
        }
    }

    const std::vector<CfiSource::Unreadable>& unreadable() const { return cfi_.unreadable(); }

    void finish() {
        if (unverified_functions_ != 0) {
            const std::string message = fmt::format(
                "no .eh_frame rows to compare with, for {} in {} from here on",
                counted(unverified_bytes_, "byte"), counted(unverified_functions_, "function"));
            findings_.add_at(unverified, message, binary_, first_unverified_, first_unverified_)
                .bytes = unverified_bytes_;
        }
    }

private:
    // The generator overrules CFI only in a function that the check corrects.
    bool cfi_stands(const Function& function) {
        if (!cfi_stands_) {
            const Analyser* analyser = analyser_for(arch_);
            const Region code{binary_.code_bytes(function.range()), function.range().start};
            cfi_stands_ = analyser != nullptr && cfi_.is_one_fde(code.range()) &&
                          instructions_.corrections(code.range(), expected_).empty() &&
                          !analyser->is_coroutine_base(code.bytes, expected_[0].rule);
        }
        return *cfi_stands_;
    }

    // A table from --fix has rules from all sources, and leaves out CFI that is wrong. To ask them
    // takes time, so it is not done for the wrong stubs that most linkers write.
    bool is_confirmed(const Function& function, const Difference& difference) {
        if (!difference.found || (!was_fixed_ && binary_.is_plt(function.range()))) {
            return false;
        }
        // A function that pops its arguments gets a signal frame's rules, however right its CFI is.
        if (difference.expected && !difference.parts.signal && cfi_stands(function)) {
            return false;
        }
        const RuleMap& generated = binary_.generated().rules;
        std::uint64_t reached = difference.start;
        for (std::size_t index = generated.first_from(reached);
             reached < difference.end && index < generated.size() &&
             generated[index].start <= reached &&
             same_rule(arch_, *difference.found, generated[index].rule);
             ++index) {
            reached = generated[index].end;
        }
        return reached >= difference.end;
    }

    // Wrong CFI can be put right in more than one way, and an older release may have taken another.
    bool is_other_correction(const Difference& difference) {
        const std::vector<cfi::Fde>& fdes = binary_.eh_frame().fdes();
        const auto after = std::ranges::upper_bound(fdes, difference.start, {}, &cfi::Fde::start);
        if (!was_fixed_ || difference.found == nullptr || difference.expected == nullptr ||
            after == fdes.begin()) {
            return false;
        }
        const std::vector<Range>& corrections = binary_.generated().corrections;
        const auto next =
            std::ranges::upper_bound(corrections, std::prev(after)->start, {}, &Range::end);
        return next != corrections.end() && next->start < std::prev(after)->end();
    }

    void check_without_cfi(const Function& function) {
        const Analyser* analyser = analyser_for(arch_);
        if (analyser == nullptr || !binary_.is_plt(function.range())) {
            if (unverified_functions_++ == 0) {
                first_unverified_ = function.descriptor.start;
            }
            for (const Range& range : unverified_) {
                unverified_bytes_ += range.size();
            }
            return;
        }
        // Stubs jump to a header, which lies just before them.
        constexpr std::uint64_t header_bytes = 16;
        const Code& code = *binary_.code_holding(function.range());
        const std::uint64_t start = function.descriptor.start -
                                    std::min(header_bytes, function.descriptor.start - code.start);
        const Region stubs{binary_.code_bytes({start, function.range().end}), start};
        const RuleMap from_code =
            analyser->derive({{&stubs, 1}, [](std::uint64_t) { return true; }, {}, std::nullopt});
        expected_.clear();
        for (const Range& range : unverified_) {
            expected_.append_part(from_code, range);
        }
        diff(arch_, found_, expected_,
             [&](const Difference& difference) { compare(difference, "the stub's code"); });
    }

    void compare(const Difference& difference, std::string_view reference) {
        RuleParts parts = difference.parts;
        signal_differs_ |= std::exchange(parts.signal, false);
        if (!parts.any()) {
            return;
        }
        if (mismatch_.ranges == 0) {
            mismatch_.address = difference.start;
            mismatch_.reference = reference;
            mismatch_.found = describe(arch_, *difference.found, parts);
            mismatch_.expected = describe(arch_, *difference.expected, parts);
        }
        mismatch_.ranges += mismatch_.ranges == 0 || difference.start != mismatch_.end;
        mismatch_.bytes += difference.size();
        mismatch_.end = difference.end;
    }

    void report(const Function& function) {
        const std::uint64_t start = function.descriptor.start;
        if (signal_differs_) {
            findings_.add_at(signal_mark,
                             fmt::format("only {} marks this as a signal frame",
                                         function.descriptor.signal ? "SFrame" : ".eh_frame"),
                             binary_, start, start);
        }
        if (mismatch_.ranges == 0) {
            return;
        }
        // The rule that the kernel assumes for it is nowhere in the file.
        if (function.descriptor.num_rows == 0 && function.descriptor.signal) {
            mismatch_.found =
                "a signal frame with no rows, which stands for the sigreturn trampoline";
        }
        std::string message = fmt::format("SFrame has {}, but {} has {}", mismatch_.found,
                                          mismatch_.reference, mismatch_.expected);
        if (mismatch_.ranges > 1) {
            message += fmt::format(" (and {} in this function)",
                                   counted(mismatch_.ranges - 1, "more wrong range"));
        }
        Finding& finding =
            findings_.add_at(binary_.is_plt(function.range()) ? wrong_plt_row : wrong_row, message,
                             binary_, mismatch_.address, start);
        finding.found = mismatch_.found;
        finding.expected = mismatch_.expected;
        finding.bytes = mismatch_.bytes;
    }

    Binary& binary_;
    const Arch& arch_;
    Findings& findings_;
    CfiSource cfi_;
    InstructionCheck instructions_;
    const bool was_fixed_;

    // About the current function
    RuleMap found_;
    RuleMap expected_;
    std::vector<Range> unverified_;
    Mismatch mismatch_;
    bool signal_differs_ = false;
    std::optional<bool> cfi_stands_;

    std::uint64_t unverified_bytes_ = 0;
    std::uint64_t unverified_functions_ = 0;
    std::uint64_t first_unverified_ = 0;
};

}  // namespace

LintRules truth_rules() {
    return {&wrong_row, &wrong_plt_row, &signal_mark, &unverified, &eh_frame_malformed};
}

void check_truth(Binary& binary, const Functions& functions, Findings& findings) {
    const auto report = [&](const cfi::Problem& problem) {
        findings.add(eh_frame_malformed,
                     fmt::format("{} (byte {:#x} of .eh_frame)", problem.text, problem.offset));
    };
    std::ranges::for_each(binary.eh_frame().problems(), report);
    TruthCheck truth(binary, findings);
    for (const Function& function : functions) {
        truth.check(function);
    }
    std::ranges::for_each(truth.unreadable(), report, &CfiSource::Unreadable::problem);
    truth.finish();
}

}  // namespace sframe::lint
