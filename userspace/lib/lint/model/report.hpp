// SPDX-License-Identifier: GPL-2.0-or-later
// What a run found. Strings hold raw bytes; each output format escapes them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/core.hpp"
#include "elf/die_index.hpp"
#include "gen/generate.hpp"
#include "lint/model/lint_rule.hpp"
#include "lint/model/project.hpp"

namespace sframe::lint {

struct Location {
    std::uint64_t address = 0;  // in an object file, the offset in its section
    std::string section;
    std::string symbol;  // mangled; for a stub its section, for an unnamed function its address
    std::uint64_t offset = 0;  // from the symbol
    SourceLine source;

    std::string label() const;  // "function+0x4"
};

struct Finding {
    const LintRule* rule = nullptr;
    std::string message;
    std::optional<Location> location;
    std::optional<std::uint64_t> table_offset;
    std::optional<std::uint64_t> bytes;
    std::string found;
    std::string expected;
    std::string waiver_reason;
    std::shared_ptr<const std::string> advice;  // for this file, in place of the rule's cure

    // Nearly every file has some of these, and no build option is a cure for them.
    bool is_minor() const {
        return rule->severity == Severity::note || rule->id == "wrong-plt-row";
    }
    std::string_view cure() const { return advice ? *advice : rule->cure; }
    // Its function, less what changes from one build to the next. Empty if that has no name.
    std::string stable_symbol() const;
};

// The module's answer, with its default limits.
struct KernelVerdict {
    sframe_refusal refusal{};
    std::uint64_t table_bytes = 0;
    std::uint32_t functions = 0;
    std::uint32_t bad_functions = 0;
    std::uint32_t rows = 0;
    std::string note;  // set if the module is not meant to load this kind of file

    bool accepted() const { return refusal.error == SFRAME_ERR_OK; }
};

struct TableSummary {
    unsigned version = 0;
    bool relative_starts = false;
    bool is_merged = false;  // one sorted table, as only GNU ld makes
    std::size_t tables = 0;
    std::uint64_t functions = 0;
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;
};

struct Coverage {
    std::uint64_t covered_bytes = 0;
    std::uint64_t code_bytes = 0;
    std::uint64_t uncovered_functions = 0;
    std::uint64_t waived_bytes = 0;  // not among the code bytes

    double percent() const;  // rounded down to two places, so that 100 means all
};

// What --fix did.
struct FixReport {
    enum class Outcome { fixed, would_fix, unchanged, refused };

    Outcome outcome = Outcome::refused;
    // What the old table was, as in "missing"; or why the file was refused or is not for --fix.
    std::string reason;
    std::string description;  // of the new table, for a terminal
    std::int64_t growth = 0;
    std::vector<gen::Omission> omissions;
    std::uint64_t uncovered_bytes = 0;
};

enum class Status { checked, skipped, failed };

// A file that the user named must be checkable; one that a search found may be skipped.
enum class Origin { named, found };

struct FileReport {
    std::string path;
    std::string member;      // of the archive or package at `path`
    unsigned namesakes = 0;  // earlier members that have the same name
    // For waivers: a member of a package also goes by the path at which it would be installed.
    std::vector<std::string> other_names;
    Origin origin = Origin::named;
    Status status = Status::checked;
    std::string failure;  // why the status is Status::failed
    std::string skip_reason;
    bool is_debug_file = false;
    std::optional<KernelVerdict> kernel;
    std::optional<TableSummary> sframe;
    std::optional<Coverage> coverage;
    std::optional<FixReport> fix;
    std::vector<Finding> findings;
    std::vector<Finding> waived;
    std::vector<Finding> baselined;

    // Moves each finding that `is_accepted` to `list`, which is `waived` or `baselined`.
    void set_aside(std::vector<Finding>& list, const std::function<bool(Finding&)>& is_accepted);
    bool fix_was(FixReport::Outcome outcome) const { return fix && fix->outcome == outcome; }
    std::string name() const;  // "path" or "path(member)"
    // With `its_path` for the path, and a number after a name that the archive has had before.
    std::string distinct_name(const std::string& its_path) const;
};

// What a search met and did not open as ELF.
struct PassedOver {
    std::string path;
    std::string reason;
};

struct Totals {
    std::size_t checked = 0;
    std::size_t skipped = 0;
    std::size_t failed = 0;
    std::size_t errors = 0;
    std::size_t warnings = 0;
    std::size_t notes = 0;
    std::size_t waived = 0;
    std::size_t baselined = 0;
    std::size_t fixed = 0;
    std::size_t would_fix = 0;
    std::size_t refused = 0;
    std::optional<Coverage> coverage;
};

enum ExitStatus { exit_clean = 0, exit_findings = 1, exit_trouble = 2 };

struct Report {
    std::vector<FileReport> files;
    std::vector<PassedOver> passed_over;
    Project project;
    FileReport config;  // findings about the configuration file
    std::optional<Severity> fail_on = Severity::error;
    std::uint64_t cured = 0;  // findings that the baseline has, and their files no longer do
    bool was_pruned = false;

    // The files, and then the configuration file if it has findings.
    std::vector<const FileReport*> subjects() const;
    bool fails(const Finding& finding) const;
    Totals totals() const;
    ExitStatus exit_status() const;
};

}  // namespace sframe::lint
