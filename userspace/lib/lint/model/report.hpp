// SPDX-License-Identifier: GPL-2.0-or-later
// What a run found. Strings hold raw bytes; each output format escapes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/core.hpp"
#include "elf/die_index.hpp"
#include "lint/model/lint_rule.hpp"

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
    std::size_t tables = 0;
    std::uint64_t functions = 0;
    std::uint64_t rows = 0;
    std::uint64_t bytes = 0;
};

struct Coverage {
    std::uint64_t covered_bytes = 0;
    std::uint64_t code_bytes = 0;
    std::uint64_t uncovered_functions = 0;

    double percent() const;  // rounded down to two places, so that 100 means all
};

enum class Status { checked, skipped, failed };

struct FileReport {
    std::string path;
    std::string member;  // of the archive at `path`
    Status status = Status::checked;
    std::string failure;  // why the status is Status::failed
    std::optional<KernelVerdict> kernel;
    std::optional<TableSummary> sframe;
    std::optional<Coverage> coverage;
    std::vector<Finding> findings;
    std::vector<Finding> waived;

    std::string name() const;  // "path" or "path(member)"
};

struct Totals {
    std::size_t checked = 0;
    std::size_t skipped = 0;
    std::size_t failed = 0;
    std::size_t errors = 0;
    std::size_t warnings = 0;
    std::size_t notes = 0;
    std::size_t waived = 0;
};

enum ExitStatus { exit_clean = 0, exit_findings = 1, exit_trouble = 2 };

struct Report {
    std::vector<FileReport> files;
    FileReport config;  // findings about the configuration file
    std::optional<Severity> fail_on = Severity::error;

    // The files, and then the configuration file if it has findings.
    std::vector<const FileReport*> subjects() const;
    bool fails(const Finding& finding) const;
    Totals totals() const;
    ExitStatus exit_status() const;
};

}  // namespace sframe::lint
