// SPDX-License-Identifier: GPL-2.0-or-later
#include "jit/hotspot.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "elf/symbols.hpp"
#include "jit/steppers/runtimes.h"

namespace sframe::jit {
namespace {

constexpr std::uint64_t word = 8;
// The stepper also relies on the shape of frames, which no table describes.
constexpr std::array tested_versions{17, 21, 25};

using Field = std::pair<std::string_view, std::string_view>;

// In the order of enum hotspot_detail.
std::array<Field, HOTSPOT_NR_ENTRIES> fields_of(unsigned version) {
    return {{{"CodeCache", "_heaps"},
             {"GrowableArrayBase", "_len"},
             {"GrowableArray<int>", "_data"},
             {"CodeHeap", "_memory"},
             {"CodeHeap", "_segmap"},
             {"CodeHeap", "_log2_segment_size"},
             {"VirtualSpace", "_low_boundary"},
             {"VirtualSpace", "_high_boundary"},
             {"HeapBlock::Header", "_used"},
             {"CodeBlob", "_name"},
             {"CodeBlob", "_size"},
             {"CodeBlob", "_frame_complete_offset"},
             {"CodeBlob", "_frame_size"},
             {"CodeBlob", version >= HOTSPOT_CODE_IS_OFFSET ? "_code_offset" : "_code_begin"},
             {"AbstractInterpreter", "_code"},
             {"StubQueue", "_stub_buffer"},
             {"StubQueue", "_buffer_limit"},
             {"StubRoutines", "_call_stub_return_address"}}};
}

std::uint64_t word_at(const ElfFile& elf, std::uint64_t address) {
    return elf.number(elf.bytes_at(address, word));
}

// The string to which the word at `address` points.
std::string_view name_at(const ElfFile& elf, std::uint64_t address) {
    constexpr std::size_t max_bytes = 256;
    const std::uint64_t pointer = word_at(elf, address);
    const std::string_view text = pointer == 0 ? "" : as_text(elf.bytes_at(pointer, max_bytes));
    return text.substr(0, text.find('\0'));
}

std::uint16_t find_version(const ElfFile& elf) {
    constexpr std::string_view before = "64-Bit Server VM (";
    const Section* strings = elf.find_section(".rodata");
    const std::string_view text = strings != nullptr ? as_text(elf.contents(*strings)) : "";
    std::uint16_t version = 0;
    if (const std::size_t at = text.find(before); at != std::string_view::npos) {
        std::from_chars(text.data() + at + before.size(), text.data() + text.size(), version);
    }
    return version;
}

// Each entry of both arrays starts with a type's name, and the last has none.
template <typename Test>
std::optional<std::uint16_t> find_entry(const ElfFile& elf, std::uint64_t array,
                                        std::uint64_t stride, Test test) {
    for (std::uint16_t index = 0; index < UINT16_MAX && word_at(elf, array + index * stride) != 0;
         index++) {
        if (test(array + index * stride)) {
            return index;
        }
    }
    return std::nullopt;
}

// 0 if it is not known.
std::uint64_t size_of_block(const ElfFile& elf) {
    constexpr std::uint64_t stride = 40;
    constexpr std::uint64_t size_offset = 32;
    const std::uint64_t types = word_at(elf, find_export(elf, "gHotSpotVMTypes").value_or(0));
    const auto index = find_entry(elf, types, stride, [&](std::uint64_t entry) {
        return name_at(elf, entry) == "HeapBlock";
    });
    return index ? word_at(elf, types + *index * stride + size_offset) : 0;
}

}  // namespace

void describe_hotspot(const ElfFile& elf, std::uint64_t structs, sframe_runtime& runtime) {
    runtime.version = find_version(elf);
    const Segment* code =
        elf.load_segment_at(elf.find_section(".text") ? elf.find_section(".text")->address : 0);
    if (code == nullptr || std::ranges::count(tested_versions, runtime.version) == 0) {
        return;
    }
    const std::uint64_t array = word_at(elf, structs);
    std::uint16_t* detail = runtime.details;
    for (const Field& field : fields_of(runtime.version)) {
        const auto index = find_entry(elf, array, HOTSPOT_ENTRY_BYTES, [&](std::uint64_t entry) {
            return name_at(elf, entry) == field.first && name_at(elf, entry + word) == field.second;
        });
        if (!index) {
            return;
        }
        *detail++ = *index;
    }
    const std::uint64_t position = array - (code->address - code->offset);
    const std::uint64_t block_bytes = size_of_block(elf);
    runtime.position = position;
    runtime.details[HOTSPOT_BLOCK_BYTES] = block_bytes;
    runtime.has_stepper =
        std::in_range<std::uint32_t>(position) && (block_bytes == word || block_bytes == 2 * word);
}

}  // namespace sframe::jit
