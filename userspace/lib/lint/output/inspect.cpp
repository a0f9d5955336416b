// SPDX-License-Identifier: GPL-2.0-or-later
// --dump and --lookup
#include <fmt/core.h>

#include "base/escape.hpp"
#include "base/human.hpp"
#include "core/file.hpp"
#include "lint/model/tables.hpp"
#include "lint/output/output.hpp"

namespace sframe::lint {
namespace {

std::string describe_refusal(const sframe_refusal& refusal) {
    const CodeName name = error_name(refusal.error);
    return fmt::format("{} (byte {:#x}) [{}]", name.text, refusal.offset, name.id);
}

std::string describe_header(const Table& table) {
    const sframe_section& section = table.section;
    const std::uint8_t flags = table.stored_flags;
    return fmt::format("SFrame V{}, {}, flags {:#x}{}{}{}, {}, {}, {}", section.version,
                       arch_of(*section.abi).name, flags,
                       (flags & SFRAME_F_SORTED) != 0 ? " sorted" : "",
                       (flags & SFRAME_F_FRAME_POINTER) != 0 ? " frame-pointer" : "",
                       (flags & SFRAME_F_START_PCREL) != 0 ? " relative-starts" : "",
                       counted(section.num_fdes, "function"), counted(section.num_fres, "row"),
                       counted(section.length, "byte"));
}

std::string describe_function(const sframe_function& descriptor, const Location& location) {
    std::string text =
        fmt::format("{} at {:#x}, {}",
                    printable(location.offset == 0 ? demangle(location.symbol) : location.label()),
                    location.address, counted(descriptor.size, "byte"));
    text += descriptor.period != 0 ? fmt::format(", repeats every {}", descriptor.period) : "";
    text += descriptor.type == SFRAME_FDE_FLEXIBLE ? ", flexible" : "";
    text += descriptor.type == SFRAME_FDE_EXTENDED ? ", extended" : "";
    text += descriptor.signal ? ", signal frame" : "";
    text += descriptor.key_b ? ", key B" : "";
    return text;
}

// `budget` bounds the output for a table whose functions all point at the same rows.
bool dump_rows(const sframe_section& section, sframe_function& descriptor, std::uint64_t address,
               std::uint64_t& budget, sframe_refusal& refusal, std::string& out) {
    sframe_row row{};
    if (descriptor.num_rows == 0) {
        sframe_rowless_rule(&section, &descriptor, &row.rule);
        const bool has_rule = row.rule.kind != SFRAME_RULE_NONE;
        out += fmt::format("    no rows: {}\n",
                           has_rule ? describe(arch_of(*section.abi), row.rule) : "not covered");
    }
    for (std::uint32_t index = 0; index < descriptor.num_rows; ++index) {
        if (budget == 0) {
            return sframe_refuse(&refusal, SFRAME_ERR_FN_ROW_COUNT, descriptor.pos);
        }
        --budget;
        if (!sframe_read_row(&section, &descriptor, &row, &refusal)) {
            return false;
        }
        const std::string start = descriptor.period != 0
                                      ? fmt::format("stub+{:#x}", row.start)
                                      : fmt::format("{:#x}", address + row.start);
        out += fmt::format("    {:<10} {}\n", start, describe(arch_of(*section.abi), row.rule));
    }
    return true;
}

bool dump_table(Binary& binary, const sframe_section& section, std::string& out) {
    bool sound = true;
    std::uint64_t budget = section.num_fres;
    for (std::uint32_t index = 0; index < section.num_fdes; ++index) {
        sframe_function descriptor{};
        sframe_refusal refusal{};
        const bool readable = sframe_read_function(&section, index, &descriptor, &refusal);
        const Location location = binary.locate(descriptor.start, descriptor.start);
        out += fmt::format("  {}\n", describe_function(descriptor, location));
        if (!readable || !dump_rows(section, descriptor, location.address, budget, refusal, out)) {
            out += fmt::format("    error: {}\n", describe_refusal(refusal));
            sound = false;
        }
    }
    return sound;
}

void require_supported(const Binary& binary) {
    if (binary.unsupported() != SFRAME_ERR_OK) {
        throw FileError(binary.elf().name(),
                        "is not a 64-bit x86-64 or AArch64 program, library or object file");
    }
}

}  // namespace

bool dump_tables(const File& file, std::string& out) {
    Binary binary(file);
    require_supported(binary);
    const std::string name = printable(file.name());
    const Tables tables = read_tables(binary);
    bool sound = !tables.list.empty();
    for (const Table& table : tables.list) {
        out += fmt::format("{}: {}\n", name, describe_header(table));
        if (table.has_undeclared_relative_starts() && !binary.is_object()) {
            out += "  (addresses are read as relative to their fields, against the flags)\n";
        }
        sound = dump_table(binary, table.section, out) && sound;
    }
    if (tables.unloaded && tables.unloaded->refusal.error != SFRAME_ERR_OK) {
        out += fmt::format("{}: error: {}\n", name, describe_refusal(tables.unloaded->refusal));
        sound = false;
    } else if (tables.bytes.empty()) {
        out += fmt::format("{}: no SFrame data\n", name);
    } else if (tables.refusal.error != SFRAME_ERR_OK) {
        out += fmt::format("{}: error: {}\n", name, describe_refusal(tables.refusal));
        sound = false;
    }
    return sound;
}

bool look_up(const File& file, std::span<const std::uint64_t> addresses, std::string& out) {
    Binary binary(file);
    require_supported(binary);
    if (binary.is_object()) {
        throw FileError(file.name(), "is an object file, which has no addresses yet; use --dump");
    }
    const std::string name = printable(file.name());
    const Verdict verdict = load_table(file, binary.arch().abi.id);
    if (!verdict.table) {
        const CodeName reason = error_name(verdict.refusal.error);
        out += fmt::format("{}: the kernel has no table for this file: {} [{}]\n", name,
                           reason.text, reason.id);
        return false;
    }
    bool all_found = true;
    for (const std::uint64_t address : addresses) {
        const Location location = binary.locate(address, address);
        const bool named = binary.symbols().find(address) || location.symbol == location.section;
        std::string answer = "no rule; the kernel follows the frame pointer here";
        if (const sframe_rule* rule = sframe_lookup(verdict.table.get(), address)) {
            answer = describe(binary.arch(), *rule);
            answer += (rule->flags & SFRAME_RULE_SIGNAL) != 0 ? " (signal frame)" : "";
        } else {
            all_found = false;
        }
        out += fmt::format("{}: {:#x}{}: {}\n", name, address,
                           named ? fmt::format(" ({})", printable(location.label())) : "", answer);
    }
    return all_found;
}

}  // namespace sframe::lint
