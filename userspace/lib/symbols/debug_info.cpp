// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/debug_info.hpp"

#include <dwarf.h>

#include "elf/compression.hpp"
#include "symbols/source_name.hpp"

namespace sframe::symbols {
namespace {

// No code lies at zero, where the ELF header is.
constexpr std::uint64_t lowest_code = 1;
// Entries are walked by recursion, and a file can nest them without end.
constexpr int max_nesting = 256;

// A function can lie within a namespace, a class or another function.
void index_functions(Dwarf_Die* parent, DieIndex& functions, int nesting) {
    Dwarf_Die child;
    if (nesting == max_nesting || dwarf_child(parent, &child) != 0) {
        return;
    }
    do {
        if (dwarf_tag(&child) == DW_TAG_subprogram) {
            functions.add(child, lowest_code);
        }
        index_functions(&child, functions, nesting + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

// Moves `scope` to its child that covers the address, if it has one.
bool enter_scope(Dwarf_Die& scope, std::uint64_t address) {
    Dwarf_Die child;
    if (dwarf_child(&scope, &child) != 0) {
        return false;
    }
    do {
        if (dwarf_haspc(&child, address) > 0) {
            scope = child;
            return true;
        }
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

const char* text_of(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

std::string name_of(Dwarf_Die& function) {
    // In C, a linkage name is an internal alias such as __GI_memcpy.
    const char* mangled = text_of(function, DW_AT_linkage_name);
    if (std::string plain = mangled ? source_name(mangled) : ""; mangled && plain != mangled) {
        return plain;
    }
    const char* name = text_of(function, DW_AT_name);
    return name ? name : "";
}

SourceLine call_site(Dwarf_Die* unit, Dwarf_Die& inlined) {
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    Dwarf_Word line = 0;
    Dwarf_Files* files = nullptr;
    if (dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_file, &attribute), &index) != 0 ||
        dwarf_formudata(dwarf_attr(&inlined, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, nullptr) != 0) {
        return {};
    }
    const char* file = dwarf_filesrc(files, index, nullptr, nullptr);
    return file ? SourceLine{file, static_cast<int>(line)} : SourceLine{};
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& elf, const Roots& roots) : dwarf_(begin_dwarf(elf)) {
    if (!dwarf_) {
        return;
    }
    // Left to itself, libdw would open whatever path the file names.
    if (elf.find_section(".gnu_debugaltlink")) {
        common_file_ = find_common_file(elf, dwarf_.get(), roots);
        common_dwarf_ = common_file_ ? begin_dwarf(*common_file_) : nullptr;
        if (!common_dwarf_) {
            return;
        }
        dwarf_setalt(dwarf_.get(), common_dwarf_.get());
    }
    units_ = index_units(dwarf_.get(), lowest_code);
}

Dwarf_Die* DebugInfo::function_at(Dwarf_Die* unit, std::uint64_t address) {
    const auto [entry, is_new] = functions_by_unit_.try_emplace(dwarf_dieoffset(unit));
    if (is_new) {
        index_functions(unit, entry->second, 0);
    }
    return entry->second.find(address);
}

Frames DebugInfo::frames_at(std::uint64_t address) {
    Frames frames(1);
    Dwarf_Die* unit = units_.find(address);
    if (const Dwarf_Die* function = unit ? function_at(unit, address) : nullptr) {
        Dwarf_Die scope = *function;
        frames.front().function = name_of(scope);
        while (frames.size() < max_frames_at_one_place && enter_scope(scope, address)) {
            std::string name = dwarf_tag(&scope) == DW_TAG_inlined_subroutine ? name_of(scope) : "";
            if (!name.empty()) {
                frames.back().source = call_site(unit, scope);
                frames.push_back({.function = std::move(name), .inlined = true});
            }
        }
    }
    frames.back().source = line_at(unit, address);
    return frames;
}

}  // namespace sframe::symbols
