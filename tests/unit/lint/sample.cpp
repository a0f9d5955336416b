// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/sample.hpp"

#include <algorithm>

#include "elf/symbols.hpp"

namespace sframe::lint {

std::string fixture_path(const std::string& name) {
    return SFRAME_ROOT "/tests/fixtures/bin/" + name;
}

Sample::Sample(const std::string& fixture) : elf_(ElfFile::open(fixture_path(fixture))) {
    bytes = as_text(elf_.file().bytes());
    if (const Segment* segment = elf_.find_segment(SFRAME_SEGMENT_TYPE)) {
        const Bytes data = elf_.contents(*segment);
        sframe_refusal refusal{};
        sframe_read_header(&table_, data.data(), data.size(), segment->address, &refusal);
    }
}

FileReport Sample::check(Origin origin) const {
    return check_file(File::from_bytes(as_bytes(bytes), "sample"), options, origin);
}

std::size_t Sample::section(std::string_view name) const {
    return elf_.find_section(name)->offset;
}

std::size_t Sample::section_header(std::string_view name) const {
    return get<Elf64_Ehdr>(0).e_shoff + elf_.find_section(name)->index * sizeof(Elf64_Shdr);
}

std::size_t Sample::segment_header(std::uint32_t type) const {
    std::size_t index = elf_.segments().size() - 1;
    while (elf_.segments().at(index).type != type) {
        --index;
    }
    return get<Elf64_Ehdr>(0).e_phoff + index * sizeof(Elf64_Phdr);
}

std::size_t Sample::table() const {
    return elf_.find_segment(SFRAME_SEGMENT_TYPE)->offset;
}

std::uint64_t Sample::address(std::string_view function) const {
    for (const Symbol& symbol : function_symbols(elf_)) {
        if (symbol.name == function) {
            return symbol.address;
        }
    }
    throw std::invalid_argument("no such symbol");
}

std::size_t Sample::code(std::string_view function) const {
    const Segment* segment = elf_.load_segment_at(address(function));
    return address(function) - segment->address + segment->offset;
}

sframe_function Sample::find(std::string_view function) const {
    for (std::uint32_t index = 0; index < table_.num_fdes; ++index) {
        sframe_function entry{};
        sframe_refusal refusal{};
        if (sframe_read_function(&table_, index, &entry, &refusal) &&
            entry.start == address(function)) {
            return entry;
        }
    }
    throw std::invalid_argument("no such entry");
}

std::size_t Sample::entry(std::string_view function) const {
    return table() + find(function).pos;
}

std::size_t Sample::row(std::string_view function, unsigned index) const {
    sframe_function entry = find(function);
    sframe_row row{};
    sframe_refusal refusal{};
    for (unsigned skipped = 0; skipped < index; ++skipped) {
        sframe_read_row(&table_, &entry, &row, &refusal);
    }
    return table() + entry.next_row_pos;
}

void Sample::replace_table(std::uint32_t functions, std::uint32_t rows_each,
                           const std::string& rows) {
    const sframe_header header{
        .magic = SFRAME_MAGIC,
        .version = SFRAME_V2,
        .flags = SFRAME_F_SORTED,
        .abi = SFRAME_ABI_AMD64,
        .fixed_fp = 0,
        .fixed_ra = SFRAME_AMD64_FIXED_RA,
        .aux_len = 0,
        .num_fdes = functions,
        .num_fres = rows_each,
        .fre_len = static_cast<std::uint32_t>(rows.size()),
        .fde_off = 0,
        .fre_off = static_cast<std::uint32_t>(functions * sizeof(sframe_fde_v2))};
    const std::size_t start = bytes.size();
    bytes.resize(start + sizeof(header) + header.fre_off);
    set(start, header);
    for (std::uint32_t index = 0; index < functions; ++index) {
        sframe_fde_v2 entry{};
        entry.v1.start = static_cast<std::int32_t>(address("main") + index - table_.address);
        entry.v1.size = 1;
        entry.v1.num_fres = rows_each;
        set(start + sizeof(header) + index * sizeof(entry), entry);
    }
    bytes += rows;
    set<Elf64_Off>(segment_header() + offsetof(Elf64_Phdr, p_offset), start);
    set<Elf64_Xword>(segment_header() + offsetof(Elf64_Phdr, p_filesz), bytes.size() - start);
    set<Elf64_Off>(offsetof(Elf64_Ehdr, e_shoff), 0);
}

std::vector<Finding> findings_of(const FileReport& report, std::string_view rule) {
    std::vector<Finding> findings;
    std::ranges::copy_if(report.findings, std::back_inserter(findings),
                         [&](const Finding& finding) { return finding.rule->id == rule; });
    return findings;
}

std::vector<std::string> symbols_of(const FileReport& report, std::string_view rule) {
    std::vector<std::string> symbols;
    for (const Finding& finding : findings_of(report, rule)) {
        symbols.push_back(finding.location.value().symbol);
    }
    return symbols;
}

std::set<std::string> rules_of(const FileReport& report, Severity severity) {
    std::set<std::string> rules;
    for (const Finding& finding : report.findings) {
        if (finding.rule->severity == severity) {
            rules.emplace(finding.rule->id);
        }
    }
    return rules;
}

}  // namespace sframe::lint
