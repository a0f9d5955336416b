// SPDX-License-Identifier: GPL-2.0-or-later
// A fixture in memory, to be damaged and then checked.
#pragma once

#include <cstring>

#include "elf/elf_file.hpp"
#include "lint/checks/check.hpp"

namespace sframe::lint {

std::string fixture_path(const std::string& name);

// Positions are file offsets, and refer to the fixture as it was loaded.
class Sample {
public:
    explicit Sample(const std::string& fixture);

    FileReport check(Origin origin = Origin::found) const;

    template <typename Value>
    Value get(std::size_t position) const {
        Value value;
        std::memcpy(&value, &bytes.at(position), sizeof(value));
        return value;
    }
    template <typename Value>
    void set(std::size_t position, Value value) {
        std::memcpy(&bytes.at(position), &value, sizeof(value));
    }
    template <typename Value>
    void add(std::size_t position, std::int64_t change) {
        set<Value>(position, get<Value>(position) + change);
    }

    std::size_t section(std::string_view name) const;
    std::size_t section_header(std::string_view name) const;
    std::size_t segment_header(std::uint32_t type = SFRAME_SEGMENT_TYPE) const;  // the last one
    std::size_t table() const;
    std::size_t entry(std::string_view function) const;
    std::size_t row(std::string_view function, unsigned index) const;
    std::size_t code(std::string_view function) const;
    std::uint64_t address(std::string_view function) const;

    // Makes the segment hold a V2 table whose functions all use `rows`, and drops the sections.
    void replace_table(std::uint32_t functions, std::uint32_t rows_each, const std::string& rows);

    std::string bytes;
    Options options;

private:
    sframe_function find(std::string_view function) const;

    ElfFile elf_;
    sframe_section table_{};
};

// The findings of one rule, or the symbols that they name.
std::vector<Finding> findings_of(const FileReport& report, std::string_view rule);
std::vector<std::string> symbols_of(const FileReport& report, std::string_view rule);
// The distinct rules that fired at this severity.
std::set<std::string> rules_of(const FileReport& report, Severity severity);

}  // namespace sframe::lint
