// SPDX-License-Identifier: GPL-2.0-or-later
// Decides what kind of file this is, and runs the checks that apply.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/human.hpp"
#include "base/threads.hpp"
#include "core/file.hpp"
#include "lint/checks/checks.hpp"
#include "lint/model/purpose.hpp"

namespace sframe::lint {
namespace {

constexpr LintRule debug_file{
    "debug-file",
    Group::inputs,
    Severity::note,
    "a separate debug file is skipped",
    "`objcopy --only-keep-debug` keeps the headers and drops the code and the table.",
    "Check the program or library that it belongs to."};

constexpr std::uint64_t min_threaded_bytes = 1 << 20;

constexpr LintRule no_code{
    "no-code",
    Group::inputs,
    Severity::note,
    "a file with no code is skipped",
    "It holds only data, or it is a linker script, an empty archive or a package with no ELF file. "
    "Of a table that `sframectl "
    "gen` wrote, only the structure is checked. An object that holds only intermediate code for "
    "link-time optimisation is skipped in a directory, and is an error if it is named.",
    "Check the linked file."};

constexpr LintRule not_user_code{
    "not-user-code",
    Group::inputs,
    Severity::note,
    "a kernel, kernel module or EFI image is skipped",
    "Its code never runs in a process, so no user stack goes through it. One that has SFrame data "
    "is checked.",
    "None is needed."};

constexpr LintRule elf_section_headers{
    "elf-section-headers",
    Group::inputs,
    Severity::warning,
    "the section headers are malformed",
    "The file is cut short or was rewritten badly. It is checked through its program "
    "headers, as the kernel reads it.",
    copy_again};

KernelVerdict summarize(const Verdict& verdict) {
    KernelVerdict summary;
    if (const sframe_table* table = verdict.table.get()) {
        summary.table_bytes = table->bytes;
        summary.functions = table->functions;
        summary.bad_functions = table->bad_functions;
        summary.rows = table->section_rows;
    } else {
        summary.refusal = verdict.refusal;
    }
    return summary;
}

bool is_intermediate_code(const ElfFile& elf) {
    return std::ranges::any_of(elf.sections(), [](const Section& section) {
        return section.name.starts_with(".gnu.lto_");
    });
}

// Where no module is built for the file's architecture, any of them would refuse it alike.
std::uint32_t abi_of_module_for(const File& file) {
    sframe_layout layout{};
    sframe_refusal refusal{};
    const bool is_arm64 = read_layout(file, SFRAME_ABI_AARCH64_LE, layout, refusal) ||
                          refusal.error != SFRAME_ERR_MACHINE;
    return is_arm64 ? SFRAME_ABI_AARCH64_LE : SFRAME_ABI_AMD64;
}

class FileCheck {
public:
    FileCheck(const File& file, const Options& options, Origin origin, FileReport& report)
        : file_(file),
          options_(options),
          origin_(origin),
          report_(report),
          findings_(options, report.findings) {}

    void run() {
        const bool is_worth_a_thread = options_.threads > 1 && file_.size() >= min_threaded_bytes;
        loading_ =
            begin_load_table(file_, abi_of_module_for(file_),
                             is_worth_a_thread ? in_a_thread_if_possible : std::launch::deferred);
        try {
            Binary binary(file_, options_.debug_search);
            if (!skip(binary)) {
                check(binary);
            }
            await_verdict();
        } catch (const FileError&) {
            // The kernel reads less than libelf, and may have the better explanation.
            const auto error = verdict().refusal.error;
            if (error != SFRAME_ERR_PROGRAM_HEADERS && error != SFRAME_ERR_SEGMENT_BOUNDS) {
                throw;
            }
            add_kernel_refusal();
            report_.coverage = {.code_bytes = file_.size()};
            check_min_coverage(*report_.coverage, findings_);
        }
    }

private:
    // The kernel's verdict can still be on its way, in another thread. The report needs it too.
    void await_verdict() {
        if (loading_.valid()) {
            verdict_ = loading_.get();
            report_.kernel = summarize(verdict_);
        }
    }

    const Verdict& verdict() {
        await_verdict();
        return verdict_;
    }

    bool skip_with(const LintRule& rule, std::string_view why) {
        findings_.add(rule, fmt::format("skipped: {}", why));
        report_.status = Status::skipped;
        report_.skip_reason = why;
        return true;
    }

    bool skip(const Binary& binary) {
        if (const sframe_error error = binary.unsupported()) {
            const std::string why = error == SFRAME_ERR_MACHINE
                                        ? "is built for neither x86-64 nor AArch64"
                                        : "is not a 64-bit program, library or object file";
            if (origin_ == Origin::named) {
                throw FileError(file_.name(), why);
            }
            return skip_with(refusal_rule(error), "it " + why);
        }
        if (binary.is_debug_file()) {
            report_.is_debug_file = true;
            return skip_with(debug_file, "this is a separate debug file");
        }
        if (binary.is_object() && binary.elf().sections().empty()) {
            throw FileError(file_.name(), "is an object file whose section headers are damaged");
        }
        return false;
    }

    void explain_verdict(const Binary& binary) {
        if (binary.is_object()) {
            await_verdict();
            report_.kernel->note = "the module loads only linked files";
        } else if (!binary.arch().module_walks_it) {
            await_verdict();
            verdict_ = load_table(file_, binary.arch().abi.id);
            const std::string outcome =
                verdict_.table
                    ? "accepts this table, at " + human_bytes(verdict_.table->bytes)
                    : fmt::format("refuses it too: {}", error_name(verdict_.refusal.error).id);
            report_.kernel->note =
                "the module is for little-endian machines only; its decoder " + outcome;
        }
    }

    void check(Binary& binary) {
        explain_verdict(binary);
        if (binary.elf().has_damaged_sections()) {
            findings_.add(elf_section_headers, "the section headers are malformed or cut off");
        }
        const Tables tables = read_tables(binary);
        if (binary.is_bare_table() && !tables.bytes.empty()) {
            return check_bare_table(binary, tables);
        }
        Functions functions;
        if (tables.unloaded && tables.unloaded->refusal.error != SFRAME_ERR_OK) {
            findings_.add_refusal(tables.unloaded->refusal);
        } else if (tables.bytes.empty()) {
            check_absence(binary, tables);
        } else if (check_relocations(binary, findings_)) {
            functions = check_table(binary, tables);
        }
        if (report_.status == Status::checked) {
            await_verdict();
            check_gates(binary, functions);
            advise(binary, functions, report_);
        }
    }

    void check_bare_table(Binary& binary, const Tables& tables) {
        findings_.add(no_code,
                      "this is a table without its code, so only its structure is checked");
        check_structure(binary, tables, findings_);
        if (!tables.list.empty()) {
            summarize_tables(tables);
        }
    }

    // They hold whatever else is wrong, since a user may have selected no other rule.
    void check_gates(Binary& binary, const Functions& functions) {
        if (!report_.coverage || (!binary.is_object() && !verdict_.table)) {
            report_.coverage = no_coverage(binary);
        }
        check_min_coverage(*report_.coverage, findings_);
        if (options_.max_frame_size) {
            check_frames(binary, functions, *options_.max_frame_size, findings_);
        }
    }

    Functions check_table(Binary& binary, const Tables& tables) {
        check_packaging(binary, tables, findings_);
        Functions functions = check_structure(binary, tables, findings_);
        const Functions suspects = find_suspects(binary, functions, findings_);
        if (!binary.is_object()) {
            add_kernel_refusal();
            add_bad_functions(binary);
        }
        if (!tables.list.empty() && !findings_.has(refusal_rule(SFRAME_ERR_ABI))) {
            summarize_tables(tables);
            check_truth(binary, suspects, findings_);
            check_content(binary, tables, functions);
        }
        return functions;
    }

    void check_absence(Binary& binary, const Tables& tables) {
        const auto error = verdict().refusal.error;
        if (error == SFRAME_ERR_PROGRAM_HEADERS || error == SFRAME_ERR_SEGMENT_BOUNDS) {
            add_kernel_refusal();
        } else if (binary.code().empty() && is_intermediate_code(binary.elf())) {
            const std::string why =
                "holds only intermediate code, from -flto; check the linked file";
            if (origin_ == Origin::named) {
                throw FileError(file_.name(), why);
            }
            skip_with(no_code, "it " + why);
        } else if (binary.code().empty()) {
            skip_with(no_code, "there is no code in this file");
        } else if (const auto purpose = other_purpose(binary); purpose && purpose->cure.empty()) {
            skip_with(not_user_code, fmt::format("it {}", purpose->what));
        } else {
            report_absence(binary, tables, findings_);
            check_cfi_instructions(binary, {}, findings_);
        }
    }

    void check_content(Binary& binary, const Tables& tables, const Functions& functions) {
        check_cfi_instructions(binary, functions, findings_);
        const Coverage coverage = check_coverage(binary, tables, functions, findings_);
        report_.coverage = coverage;
        if (coverage.code_bytes != 0 && coverage.covered_bytes == 0 &&
            !findings_.has_bad_functions()) {
            report_uselessness(binary, functions, findings_);
        }
    }

    void summarize_tables(const Tables& tables) {
        TableSummary& summary = report_.sframe.emplace();
        summary.version = tables.list.front().section.version;
        const std::uint8_t flags = tables.list.front().stored_flags;
        summary.relative_starts = (flags & SFRAME_F_START_PCREL) != 0;
        summary.is_merged = tables.list.size() == 1 && (flags & SFRAME_F_SORTED) != 0;
        summary.tables = tables.list.size();
        for (const Table& table : tables.list) {
            summary.functions += table.section.num_fdes;
            summary.rows += table.section.num_fres;
            summary.bytes += table.section.length;
        }
    }

    // The checks go on where the kernel stops. These two make sure they never say less than it.
    void add_kernel_refusal() {
        if (!verdict().table && !findings_.has(refusal_rule(verdict().refusal.error))) {
            findings_.add_refusal(verdict().refusal);
        }
    }

    void add_bad_functions(Binary& binary) {
        for (const BadFunction& bad : verdict().bad_functions) {
            if (!findings_.has_refusal_in(bad.function)) {
                findings_.add_refusal(bad.refusal, 0, binary, bad.function);
            }
        }
    }

    const File& file_;
    const Options& options_;
    Origin origin_;
    FileReport& report_;
    Findings findings_;
    std::future<Verdict> loading_;
    Verdict verdict_;
};

// The gravest first, and each rule's findings together.
void sort_findings(std::vector<Finding>& findings) {
    std::map<const LintRule*, std::size_t> rank;
    for (const Finding& finding : findings) {
        rank.emplace(finding.rule, rank.size());
    }
    std::ranges::stable_sort(findings, [&](const Finding& left, const Finding& right) {
        if (left.rule->severity != right.rule->severity) {
            return left.rule->severity > right.rule->severity;
        }
        return rank.at(left.rule) < rank.at(right.rule);
    });
}

}  // namespace

LintRules file_rules() {
    return {&debug_file, &no_code, &not_user_code, &elf_section_headers};
}

FileReport skip_stand_in(const std::string& what, const Options& options) {
    FileReport report;
    report.status = Status::skipped;
    report.skip_reason = "it " + what;
    Findings(options, report.findings).add(no_code, "skipped: " + report.skip_reason);
    return report;
}

FileReport check_file(const File& file, const Options& options, Origin origin) {
    FileReport report;
    report.origin = origin;
    report.path = file.name();
    try {
        FileCheck(file, options, origin, report).run();
    } catch (const FileError& error) {
        report.status = Status::failed;
        report.failure = error.cause();
    } catch (const std::bad_alloc&) {
        report.status = Status::failed;
        report.failure = "there is not enough memory to check it";
    }
    sort_findings(report.findings);
    return report;
}

}  // namespace sframe::lint
