// SPDX-License-Identifier: GPL-2.0-or-later
#include "elf/go_table.hpp"

#include <algorithm>
#include <climits>
#include <cstring>

#include "elf/dynamic.hpp"

namespace sframe {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t word_bytes = 8;
constexpr std::uint8_t go_1_18 = 0xf0;
constexpr std::uint8_t go_1_20 = 0xf1;
// A program can embed other Go programs, and each try reads all of its data.
constexpr int max_headers = 8;

// The header is a version byte, this magic, the instruction unit and the word size. Then words:
constexpr std::string_view magic = "\xff\xff\xff\0\0"sv;
enum HeaderWord { num_functions = 1, names_offset = 4, values_offset = 7, index_offset = 8 };
constexpr std::size_t unit_byte = 6;
constexpr std::size_t word_size_byte = 7;

// The runtime's record of the program. It begins with pointers to the header and to the names.
constexpr std::uint64_t module_text_word = 22;

// An index entry has two 32-bit offsets: from the start of text, and to the function's record.
constexpr std::uint64_t entry_bytes = 8;
constexpr std::uint64_t record_name = 4;
constexpr std::uint64_t record_depths = 16;
constexpr std::uint64_t record_flags_1_18 = 37;
constexpr std::uint64_t record_flags_1_20 = 41;
constexpr std::uint8_t flag_top_frame = 1;
constexpr std::uint8_t flag_writes_sp = 2;

Bytes from(Bytes bytes, std::uint64_t offset) {
    return bytes.subspan(std::min<std::uint64_t>(offset, bytes.size()));
}

// 0 past the end.
template <typename Number>
Number number_at(Bytes bytes, std::uint64_t offset) {
    std::uint64_t value = 0;
    if (const Bytes rest = from(bytes, offset); rest.size() >= sizeof(Number)) {
        std::memcpy(&value, rest.data(), sizeof(Number));
    }
    return le64toh(value);
}

std::uint64_t word_at(Bytes bytes, std::uint64_t index) {
    return number_at<std::uint64_t>(bytes, index * word_bytes);
}

bool is_data(const Segment& segment) {
    return segment.type == PT_LOAD && (segment.flags & PF_W) != 0;
}

// The writable segments, as the loader would leave them at their link-time addresses.
std::vector<std::uint8_t> relocated_data(const ElfFile& elf) {
    const std::vector<RelativePointer> pointers = read_relative_pointers(elf);
    std::vector<std::uint8_t> data;
    constexpr std::size_t max_segments = 4;
    std::size_t segments = 0;
    for (const Segment& segment : elf.segments()) {
        if (!is_data(segment) || segments++ >= max_segments) {
            continue;
        }
        const Bytes bytes = elf.contents(segment);
        const std::size_t start =
            (data.size() + word_bytes - 1) / word_bytes * word_bytes + segment.address % word_bytes;
        data.resize(start);
        data.insert(data.end(), bytes.begin(), bytes.end());
        for (const auto& [address, value] : pointers) {
            const std::uint64_t offset = address - segment.address;
            if (offset < bytes.size() && bytes.size() - offset >= word_bytes) {
                const std::uint64_t stored = htole64(value);
                std::memcpy(&data[start + offset], &stored, word_bytes);
            }
        }
    }
    return data;
}

// Since Go 1.26 the header does not say. This also tells the program's own table from other bytes.
std::optional<std::uint64_t> find_text_start(Bytes data, Region table) {
    const std::uint64_t names = table.address + word_at(table.bytes, names_offset);
    for (std::uint64_t index = 0; index + module_text_word < data.size() / word_bytes; index++) {
        if (word_at(data, index) == table.address && word_at(data, index + 1) == names) {
            return word_at(data, index + module_text_word);
        }
    }
    return std::nullopt;
}

std::vector<GoFunction> read_functions(Bytes table, std::uint64_t text) {
    const Bytes names = from(table, word_at(table, names_offset));
    const Bytes values = from(table, word_at(table, values_offset));
    const Bytes index = from(table, word_at(table, index_offset));
    const std::uint64_t count = word_at(table, num_functions);
    const std::uint64_t record_flags = table[0] == go_1_18 ? record_flags_1_18 : record_flags_1_20;
    if (count >= index.size() / entry_bytes || text > UINT64_MAX - UINT32_MAX) {
        return {};
    }
    std::vector<GoFunction> functions;
    for (std::uint64_t entry = 0; entry < count * entry_bytes; entry += entry_bytes) {
        const Range range{text + number_at<std::uint32_t>(index, entry),
                          text + number_at<std::uint32_t>(index, entry + entry_bytes)};
        if (range.end < range.start) {
            return {};
        }
        const Bytes record = from(index, number_at<std::uint32_t>(index, entry + entry_bytes / 2));
        const auto flags = number_at<std::uint8_t>(record, record_flags);
        // C code that Go's own linker has taken in has an entry and no depths.
        if (const auto depths = number_at<std::uint32_t>(record, record_depths)) {
            functions.push_back(
                {range, (flags & flag_top_frame) != 0, (flags & flag_writes_sp) != 0,
                 as_text(from(names, number_at<std::uint32_t>(record, record_name))),
                 from(values, depths), table[unit_byte]});
        }
    }
    return functions;
}

// An external linker can merge the table into another section.
std::vector<Region> places_to_search(const ElfFile& elf) {
    if (const Section* section = elf.find_section(".gopclntab")) {
        return {{elf.contents(*section), section->address}};
    }
    std::vector<Region> places;
    std::uint64_t left = elf.file().size();
    for (const Segment& segment : elf.segments()) {
        if (segment.type == PT_LOAD && segment.file_size <= left) {
            left -= segment.file_size;
            places.push_back({elf.contents(segment), segment.address});
        }
    }
    return places;
}

bool is_header(Bytes bytes) {
    return bytes.size() > index_offset * word_bytes &&
           (bytes[0] == go_1_18 || bytes[0] == go_1_20) && bytes[unit_byte] != 0 &&
           bytes[word_size_byte] == word_bytes;
}

// 0 if the bytes run out.
std::uint32_t take_varint(Bytes& bytes) {
    constexpr unsigned bits = 7;
    std::uint32_t value = 0;
    for (unsigned shift = 0; shift < sizeof(value) * CHAR_BIT && !bytes.empty(); shift += bits) {
        const std::uint32_t byte = bytes.front();
        bytes = bytes.subspan(1);
        value |= (byte & ((1U << bits) - 1)) << shift;
        if (byte >> bits == 0) {
            return value;
        }
    }
    return 0;
}

}  // namespace

bool GoFunction::is_named(std::string_view name) const {
    return name_and_more.starts_with(name) && name_and_more.substr(name.size()).starts_with('\0');
}

// Pairs of a zigzag change of depth, which starts at -1, and a length. A change of 0 ends them.
void GoFunction::for_each_depth(const std::function<void(Range, std::int32_t)>& visit) const {
    Bytes rest = encoded_depths;
    std::uint32_t depth = -1;
    for (std::uint64_t address = range.start; address < range.end;) {
        const std::uint32_t change = take_varint(rest);
        const std::uint64_t length = std::uint64_t{take_varint(rest)} * instruction_unit;
        if (change == 0 || length == 0 || length > range.end - address) {
            return;
        }
        depth += (change >> 1) ^ -(change & 1);
        visit({address, address + length}, static_cast<std::int32_t>(depth));
        address += length;
    }
}

bool is_go_program(const ElfFile& elf) {
    if (!elf.sections().empty()) {
        // A build can leave out the build information and the build id, but not the function table.
        return std::ranges::any_of(elf.sections(), [](const Section& section) {
            return section.name == ".go.buildinfo" || section.name == ".note.go.buildid" ||
                   section.name.ends_with(".gopclntab");
        });
    }
    return std::ranges::any_of(places_to_search(elf), [](const Region& place) {
        return as_text(place.bytes).find("\xff Go buildinf:") != std::string_view::npos;
    });
}

std::vector<GoFunction> find_go_functions(const ElfFile& elf) {
    if (!elf.is_64_bit() || elf.is_big_endian() || !is_go_program(elf)) {
        return {};
    }
    const std::vector<std::uint8_t> data = relocated_data(elf);
    int headers = 0;
    for (const Region& place : places_to_search(elf)) {
        const std::string_view text = as_text(place.bytes);
        for (std::size_t at = text.find(magic, 1); at != text.npos && headers < max_headers;
             at = text.find(magic, at + 1)) {
            const Region table{place.bytes.subspan(at - 1), place.address + at - 1};
            if (!is_header(table.bytes)) {
                continue;
            }
            headers++;
            if (const auto text_start = find_text_start(data, table)) {
                return read_functions(table.bytes, *text_start);
            }
        }
    }
    return {};
}

}  // namespace sframe
