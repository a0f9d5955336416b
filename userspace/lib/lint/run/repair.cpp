// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/repair.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/file.hpp"
#include "elf/archive.hpp"
#include "fix/fix.hpp"
#include "fix/replace.hpp"
#include "gen/report.hpp"
#include "lint/checks/catalog.hpp"
#include "lint/model/purpose.hpp"
#include "lint/model/toolchain.hpp"

namespace sframe::lint {
namespace {

Repaired left_as(FixReport::Outcome outcome, std::string_view why = {}) {
    FixReport report;
    report.outcome = outcome;
    report.reason = why;
    return {report};
}

Repaired refused(std::string_view why) {
    return left_as(FixReport::Outcome::refused, why);
}

// Every rule has its say, so that a narrow --select does not turn --fix off.
bool passes(const Binary& binary, const Policy& policy, gen::Dialect dialect) {
    const File& file = binary.elf().file();
    const Verdict verdict = load_table(file, binary.arch().abi.id);
    if (!verdict.table) {
        return false;
    }
    if (dialect != gen::Dialect::extended &&
        (has_unloaded_table(binary.elf()) || verdict.table->version != gen::version_of(dialect))) {
        return false;
    }
    const FileReport report = check_file(file, {});
    return report.status == Status::checked &&
           std::ranges::all_of(report.findings, [&](const Finding& finding) {
               return finding.is_minor() &&
                      !(policy.fail_on && finding.rule->severity >= *policy.fail_on);
           });
}

// A mistake of ours must not reach the file.
void require_no_error(const File& rewritten) {
    Options options;
    for (const LintRule* rule : all_rules()) {
        if (rule->severity != Severity::error) {
            options.disabled.insert(rule);
        }
    }
    const FileReport report = check_file(rewritten, options);
    if (report.status == Status::failed) {
        throw FileError(rewritten.name(), "its new table cannot be checked: " + report.failure);
    }
    if (!report.findings.empty()) {
        const Finding& finding = report.findings.front();
        throw FileError(rewritten.name(), fmt::format("would still have an error: {} [{}]",
                                                      finding.message, finding.rule->id));
    }
}

Repaired rewrite(fix::Original& original, const ElfFile& elf, const FixOptions& options) {
    fix::Repair repair = fix::plan_repair(elf, options.dialect);
    FixReport report;
    report.outcome = FixReport::Outcome::unchanged;
    report.description = gen::describe(elf, repair.table, options.list_all, gen::Shares::omitted);
    report.omissions = std::move(repair.table.omissions);
    for (const Range& range : repair.table.uncovered) {
        report.uncovered_bytes += range.size();
    }
    if (!repair.rewrite) {
        return {std::move(report)};
    }
    report.reason = repair.defect;
    report.growth = static_cast<std::int64_t>(repair.rewrite->size() - elf.file().size());
    const File rewritten = original.prepare(*repair.rewrite);
    // The check needs as much memory again.
    repair = {};
    require_no_error(rewritten);
    if (options.dry_run) {
        report.outcome = FixReport::Outcome::would_fix;
        return {std::move(report), rewritten};
    }
    original.replace();
    report.outcome = FixReport::Outcome::fixed;
    return {std::move(report)};
}

}  // namespace

Repaired repair(const std::vector<std::string>& paths, Origin origin, const Policy& policy,
                const FixOptions& options) {
    const auto not_for = [&](std::string_view why) {
        return origin == Origin::named ? refused(why) : Repaired{};
    };
    bool is_wanted = false;
    try {
        fix::Original original(paths);
        const File& file = original.file();
        if (is_archive(file)) {
            return archive_members(file).empty()
                       ? Repaired{}
                       : not_for("is an archive; fix the file that it is linked into");
        }
        const Binary binary(file);
        if (binary.unsupported() != SFRAME_ERR_OK || binary.is_debug_file() ||
            binary.code().empty()) {
            return {};
        }
        if (const std::optional<Purpose> purpose = other_purpose(binary)) {
            return origin == Origin::named ? refused(purpose->what)
                                           : left_as(FixReport::Outcome::unchanged, purpose->what);
        }
        if (binary.is_object()) {
            return not_for("is an object file; fix the file that it is linked into");
        }
        if (gen::supported_arch(binary.elf()) == nullptr) {
            return not_for("is for " + std::string(binary.arch().name) +
                           ", for which tables cannot be written");
        }
        is_wanted = true;
        if (passes(binary, policy, options.dialect)) {
            return left_as(FixReport::Outcome::unchanged);
        }
        return rewrite(original, binary.elf(), options);
    } catch (const FileError& error) {
        return is_wanted ? refused(error.cause()) : Repaired{};
    } catch (const std::bad_alloc&) {
        return refused("there is not enough memory to make its table");
    }
}

}  // namespace sframe::lint
