// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses a cure that the file's maker can take.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "lint/checks/checks.hpp"
#include "lint/model/purpose.hpp"
#include "lint/model/toolchain.hpp"

namespace sframe::lint {
namespace {

// An assembler gives each function the same range in both tables.
bool is_for_other_code(Binary& binary, const Functions& functions, const FileReport& report) {
    const std::vector<cfi::Fde>& fdes = binary.eh_frame().fdes();
    std::size_t strangers = report.kernel->bad_functions;
    std::size_t all = strangers;
    auto fde = fdes.begin();
    for (const Function& function : functions) {
        if (!binary.is_plt(function.range())) {
            // Both lists ascend.
            const std::pair place(function.range().start, function.range().size());
            while (fde != fdes.end() && std::pair(fde->start, fde->size) < place) {
                ++fde;
            }
            strangers += fde == fdes.end() || std::pair(fde->start, fde->size) != place;
            ++all;
        }
    }
    return !fdes.empty() && 2 * strangers > all;
}

class Adviser {
public:
    Adviser(Binary& binary, const Functions& functions, const FileReport& report)
        : binary_(binary),
          elf_(binary.elf()),
          functions_(functions),
          report_(report),
          purpose_(other_purpose(binary)),
          can_fix_(gen::supported_arch(elf_) != nullptr && !purpose_) {}

    std::string advise(const LintRule& rule) const {
        const Fault fault = root_of(rule.fault);
        if (purpose_ && !purpose_->cure.empty() && fault == Fault::absent) {
            return std::string(purpose_->cure);
        }
        if (went_through_bolt(elf_)) {
            return only_fix("BOLT moves code, and leaves the table as it was", "after BOLT");
        }
        if (went_through_fix(elf_) && fault == Fault::incomplete) {
            return fmt::format(
                "`--fix` found no rule here. Give hand-written assembly `.cfi` directives{}.",
                has_unloaded_table(elf_) ? "" : ", or fix it without `--loadable`");
        }
        if (went_through_fix(elf_) || fault == Fault::misplaced) {
            return only_fix(
                "A linker script, or a tool such as `objcopy`, `strip` or `patchelf`, "
                "spoiled the table or its headers",
                "as the last step");
        }
        const bool has_gaps = fault == Fault::absent || fault == Fault::incomplete;
        if (const std::string_view compiler = has_gaps ? compiler_without_sframe(elf_) : "";
            !compiler.empty()) {
            return only_fix(fmt::format("No flag makes {} write SFrame", compiler),
                            "after linking");
        }
        if (fault == Fault::absent && lost_its_section(elf_)) {
            return or_fix("Take `-R .sframe`, or its like, out of the steps after linking.");
        }
        if (linker_merges_version_3(elf_) && (fault == Fault::absent || fault == Fault::unmerged)) {
            return or_fix(fmt::format("{} and binutils 2.46 or later: {} keeps only version 3.",
                                      compile_with(), other_linker(elf_)));
        }
        if (const std::string_view linker = other_linker(elf_);
            fault == Fault::unmerged || (!linker.empty() && fault == Fault::absent)) {
            return or_fix(
                fmt::format("{} does not merge SFrame data. {} with GNU ld "
                            "(`-fuse-ld=bfd`) from the assembler's own release.",
                            linker.empty() ? "This linker" : linker,
                            fault == Fault::absent ? compile_with() + ", and link" : "Link"));
        }
        if (fault == Fault::absent) {
            return or_fix(compile_with() +
                          (binary_.is_object()
                               ? "."
                               : ". With `--gc-sections`, use binutils 2.46 or "
                                 "later, or `KEEP(*(.sframe))` in a linker script."));
        }
        if (!binary_.is_object() && is_for_other_code(binary_, functions_, report_)) {
            return only_fix(
                "The table describes other code. A step after linking, such as "
                "`objcopy`, moved the code or copied the table in",
                "as the last step");
        }
        // Version 3 shows that binutils 2.46 or later is in use already.
        if (!rule.cure_with_version_3.empty() && report_.sframe &&
            report_.sframe->version >= SFRAME_V3) {
            return or_fix(std::string(rule.cure_with_version_3));
        }
        return or_fix(std::string(rule.cure));
    }

private:
    // Where the whole table is lost, advice for its symptoms would mislead.
    Fault root_of(Fault fault) const {
        const sframe_error error = report_.kernel->refusal.error;
        if (!report_.sframe) {
            return fault == Fault::incomplete ? Fault::absent : fault;
        }
        if (!binary_.is_object() && !report_.sframe->is_merged) {
            return Fault::unmerged;
        }
        return error == SFRAME_ERR_NO_SEGMENT ? Fault::misplaced : fault;
    }

    std::string compile_with() const {
        return fmt::format("Compile with `{}{}-Wa,--gsframe`",
                           has_cfi(elf_) ? "" : "-fasynchronous-unwind-tables ",
                           has_clang_code(elf_) ? "-fno-integrated-as " : "");
    }

    std::string only_fix(std::string_view cause, std::string_view when) const {
        return can_fix_ ? fmt::format("{}. Run `sframe-lint --fix` {}.", cause, when)
                        : fmt::format("{}.", cause);
    }

    std::string or_fix(const std::string& cure) const {
        return can_fix_ ? cure + " Or run `sframe-lint --fix` after linking." : cure;
    }

    Binary& binary_;
    const ElfFile& elf_;
    const Functions& functions_;
    const FileReport& report_;
    const std::optional<Purpose> purpose_;
    const bool can_fix_;
};

}  // namespace

void advise(Binary& binary, const Functions& functions, FileReport& report) {
    const Adviser adviser(binary, functions, report);
    std::map<const LintRule*, std::shared_ptr<const std::string>> cures;
    for (Finding& finding : report.findings) {
        if (finding.rule->fault == Fault::other) {
            continue;
        }
        std::shared_ptr<const std::string>& cure = cures[finding.rule];
        if (!cure) {
            cure = std::make_shared<const std::string>(adviser.advise(*finding.rule));
        }
        finding.advice = cure;
    }
}

}  // namespace sframe::lint
