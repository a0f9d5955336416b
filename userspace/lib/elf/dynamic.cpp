// SPDX-License-Identifier: GPL-2.0-or-later
#include "elf/dynamic.hpp"

#include <algorithm>

namespace sframe {
namespace {

constexpr std::uint64_t hash_word = 4;

using Entries = std::vector<GElf_Dyn>;

Entries read_entries(const ElfFile& elf) {
    const Segment* segment = elf.find_segment(PT_DYNAMIC);
    const Bytes bytes = segment ? elf.contents(*segment) : Bytes();
    const std::size_t field = gelf_fsize(elf.handle(), ELF_T_ADDR, 1, EV_CURRENT);
    Entries entries;
    for (std::size_t pos = 0; pos + 2 * field <= bytes.size(); pos += 2 * field) {
        const auto tag = static_cast<GElf_Sxword>(elf.number(bytes.subspan(pos, field)));
        if (tag == DT_NULL) {
            break;
        }
        entries.push_back({tag, {elf.number(bytes.subspan(pos + field, field))}});
    }
    return entries;
}

std::uint64_t value_of(const Entries& entries, GElf_Sxword tag) {
    const auto found = std::ranges::find(entries, tag, &GElf_Dyn::d_tag);
    return found == entries.end() ? 0 : found->d_un.d_val;
}

Bytes read_strings(const ElfFile& elf, const Entries& entries) {
    return elf.bytes_at(value_of(entries, DT_STRTAB), value_of(entries, DT_STRSZ));
}

std::uint64_t word_at(const ElfFile& elf, std::uint64_t array, std::uint64_t index) {
    return elf.number(elf.bytes_at(array + index * hash_word, hash_word));
}

// The last symbol ends the chain that starts latest.
std::uint64_t count_by_gnu_hash(const ElfFile& elf, std::uint64_t table) {
    enum Header { bucket_count, first_hashed, filter_words, filter_shift, header_words };
    const std::uint64_t buckets =
        table + header_words * hash_word +
        gelf_fsize(elf.handle(), ELF_T_ADDR, word_at(elf, table, filter_words), EV_CURRENT);
    const Bytes starts = elf.bytes_at(buckets, word_at(elf, table, bucket_count) * hash_word);
    std::uint64_t last = 0;
    for (std::size_t pos = 0; pos + hash_word <= starts.size(); pos += hash_word) {
        last = std::max(last, elf.number(starts.subspan(pos, hash_word)));
    }
    const std::uint64_t first = word_at(elf, table, first_hashed);
    if (last < first) {
        return first;
    }
    const std::uint64_t chains = buckets + starts.size();
    while (elf.load_segment_at(chains + (last - first) * hash_word) &&
           word_at(elf, chains, last - first) % 2 == 0) {
        ++last;
    }
    return last + 1;
}

std::uint64_t count_symbols(const ElfFile& elf, const Entries& entries) {
    if (const std::uint64_t table = value_of(entries, DT_HASH)) {
        return word_at(elf, table, 1);
    }
    const std::uint64_t table = value_of(entries, DT_GNU_HASH);
    return table != 0 ? count_by_gnu_hash(elf, table) : 0;
}

}  // namespace

std::vector<RelativePointer> read_relative_pointers(const ElfFile& elf) {
    const Entries entries = read_entries(elf);
    const Bytes all = elf.bytes_at(value_of(entries, DT_RELA), value_of(entries, DT_RELASZ));
    std::vector<RelativePointer> pointers;
    for (std::size_t pos = 0; pos + sizeof(Elf64_Rela) <= all.size(); pos += sizeof(Elf64_Rela)) {
        const auto field = [&](std::size_t offset) {
            return elf.number(all.subspan(pos + offset, sizeof(Elf64_Xword)));
        };
        if (ELF64_R_SYM(field(offsetof(Elf64_Rela, r_info))) == STN_UNDEF) {
            pointers.push_back(
                {field(offsetof(Elf64_Rela, r_offset)), field(offsetof(Elf64_Rela, r_addend))});
        }
    }
    return pointers;
}

std::string_view string_at(Bytes table, std::uint64_t offset) {
    if (offset >= table.size()) {
        return {};
    }
    const std::string_view rest = as_text(table.subspan(offset));
    return rest.substr(0, rest.find('\0'));
}

DynamicInfo read_dynamic(const ElfFile& elf) {
    DynamicInfo info;
    if (const Segment* segment = elf.find_segment(PT_INTERP)) {
        info.interpreter = string_at(elf.contents(*segment), 0);
    }
    const Entries entries = read_entries(elf);
    const Bytes strings = read_strings(elf, entries);
    for (const GElf_Dyn& entry : entries) {
        if (entry.d_tag == DT_NEEDED) {
            info.needed.emplace_back(string_at(strings, entry.d_un.d_val));
        } else if (entry.d_tag == DT_SONAME) {
            info.soname = string_at(strings, entry.d_un.d_val);
        } else if (entry.d_tag == DT_RPATH) {
            info.rpath = string_at(strings, entry.d_un.d_val);
        } else if (entry.d_tag == DT_RUNPATH) {
            info.runpath = string_at(strings, entry.d_un.d_val);
        }
    }
    return info;
}

DynamicSymbols find_dynamic_symbols(const ElfFile& elf) {
    const Entries entries = read_entries(elf);
    const std::uint64_t address = value_of(entries, DT_SYMTAB);
    const Segment* segment = elf.load_segment_at(address);
    if (address == 0 || !segment) {
        return {};
    }
    const auto offset = static_cast<std::int64_t>(segment->offset + address - segment->address);
    const std::size_t size =
        gelf_fsize(elf.handle(), ELF_T_SYM, count_symbols(elf, entries), EV_CURRENT);
    return {elf_getdata_rawchunk(elf.handle(), offset, size, ELF_T_SYM),
            read_strings(elf, entries)};
}

}  // namespace sframe
