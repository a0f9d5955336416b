// SPDX-License-Identifier: GPL-2.0-or-later
// The framing of .eh_frame and .debug_frame: common entries (CIEs), and the function entries
// (FDEs) that use them.
#include "cfi/eh_frame.hpp"

#include <dwarf.h>

#include <algorithm>
#include <tuple>

#include "base/huge_pages.hpp"

namespace sframe::cfi {
namespace {

constexpr std::uint8_t pointer_format_mask = 0x0f;
constexpr std::uint8_t pointer_base_mask = 0xf0;
constexpr std::size_t typical_fde_bytes = 32;
constexpr std::uint8_t version_with_address_size = 4;

struct UnreadFde {
    Cursor body;
    std::uint64_t offset = 0;
    std::uint64_t cie_offset = 0;
};

// Linkers drop a discarded function's entry from .eh_frame. In .debug_frame they only blank it.
bool is_tombstone(std::uint64_t address) {
    return address == 0 || address == UINT64_MAX;
}

std::uint64_t read_number(Cursor& cursor, std::uint8_t encoding) {
    switch (encoding & pointer_format_mask) {
        case DW_EH_PE_sdata4:
            return cursor.fixed<s32>();
        case DW_EH_PE_udata4:
            return cursor.fixed<u32>();
        case DW_EH_PE_absptr:
        case DW_EH_PE_udata8:
        case DW_EH_PE_sdata8:
            return cursor.fixed<u64>();
        case DW_EH_PE_sdata2:
            return cursor.fixed<s16>();
        case DW_EH_PE_udata2:
            return cursor.fixed<u16>();
        case DW_EH_PE_sleb128:
            return cursor.sleb();
        case DW_EH_PE_uleb128:
            return cursor.uleb();
        default:
            cursor.fail();
            return 0;
    }
}

std::string_view read_string(Cursor& cursor) {
    const Bytes rest = cursor.rest();
    const Bytes text = cursor.take(std::find(rest.begin(), rest.end(), 0) - rest.begin());
    cursor.byte();
    return {reinterpret_cast<const char*>(text.data()), text.size()};
}

}  // namespace

EhFrame::EhFrame(const Input& input) : input_(input) {
    const std::size_t size = input.bytes.size();
    reserve_to_fill(fdes_, size / typical_fde_bytes);

    // In .debug_frame a CIE may come after the FDEs that use it.
    std::vector<UnreadFde> postponed;
    Cursor section(input.bytes, input.arch.abi.big_endian);
    while (!section.at_end()) {
        const std::uint64_t offset = size - section.rest().size();
        std::uint64_t length = section.fixed<u32>();
        const bool is_dwarf64 = length == DWARF3_LENGTH_64_BIT;
        if (is_dwarf64) {
            length = section.fixed<u64>();
        }
        const std::uint64_t id_offset = size - section.rest().size();
        Cursor body(section.take(length), input.arch.abi.big_endian);
        if (section.failed()) {
            note(offset, "an entry runs past the end of the section");
            break;
        }
        if (length == 0) {
            if (input.ends_at_terminator) {
                break;
            }
            continue;
        }

        if (input.format == Format::eh_frame) {
            const std::uint32_t id = body.fixed<u32>();
            note(offset, id == 0 ? add_cie(body, offset) : add_fde(body, offset, id_offset - id));
            continue;
        }
        const std::uint64_t id = is_dwarf64 ? body.fixed<u64>() : body.fixed<u32>();
        if (id == (is_dwarf64 ? DW_CIE_ID_64 : DW_CIE_ID_32)) {
            note(offset, add_cie(body, offset));
        } else {
            postponed.push_back({body, offset, id});
        }
    }

    const std::ptrdiff_t earlier_problems = std::ssize(problems_);
    for (const UnreadFde& fde : postponed) {
        note(fde.offset, add_fde(fde.body, fde.offset, fde.cie_offset));
    }
    std::ranges::inplace_merge(problems_, problems_.begin() + earlier_problems, {},
                               &Problem::offset);

    // Linkers leave long sorted runs, on which a merge sort is much the faster.
    const auto precedes = [](const Fde& left, const Fde& right) {
        return std::tie(left.start, left.size) < std::tie(right.start, right.size);
    };
    if (!std::is_sorted(fdes_.begin(), fdes_.end(), precedes)) {
        std::stable_sort(fdes_.begin(), fdes_.end(), precedes);
    }
}

void EhFrame::note(std::uint64_t offset, std::string_view problem) {
    if (!problem.empty()) {
        problems_.push_back({offset, problem});
    }
}

std::uint64_t EhFrame::read_pointer(Cursor& cursor, std::uint8_t encoding) const {
    const std::uint64_t field = input_.address + (cursor.rest().data() - input_.bytes.data());
    const std::uint64_t number = read_number(cursor, encoding);
    switch (encoding & pointer_base_mask) {
        case DW_EH_PE_absptr:
            return number;
        case DW_EH_PE_pcrel:
            return field + number;
        default:
            cursor.fail();
            return 0;
    }
}

bool EhFrame::read_augmentation(Cursor& body, std::string_view letters, Cie& cie) const {
    // Letters that take no data need no 'z', and have none in .debug_frame.
    Cursor data;
    if (letters.starts_with('z')) {
        letters.remove_prefix(1);
        cie.has_augmentation_data = true;
        data = Cursor(body.block(), input_.arch.abi.big_endian);
    }
    for (const char letter : letters) {
        switch (letter) {
            case 'R':
                cie.pointer_encoding = data.byte();
                break;
            case 'P':  // the personality routine
                read_number(data, data.byte());
                break;
            case 'L':  // the encoding of pointers to exception tables
                data.byte();
                break;
            case 'S':
                cie.signal = true;
                break;
            case 'B':
                cie.key_b = true;
                break;
            case 'G':  // the frame has memory tags
                break;
            default:
                return false;
        }
    }
    return !data.failed();
}

std::string_view EhFrame::add_cie(Cursor body, std::uint64_t offset) {
    const std::uint8_t version = body.byte();
    if (version != 1 && version != 3 && version != version_with_address_size) {
        return "a CIE has an unknown version";
    }
    Cie cie;
    cie.offset = offset;
    const std::string_view augmentation = read_string(body);
    if (version == version_with_address_size) {
        const std::uint8_t address_size = body.byte();
        const std::uint8_t segment_size = body.byte();
        if (!body.failed() && (address_size != sizeof(std::uint64_t) || segment_size != 0)) {
            return "a CIE's addresses are not plain 64-bit ones";
        }
    }
    cie.code_alignment = body.uleb();
    cie.data_alignment = body.sleb();
    cie.ra_register = version == 1 ? body.byte() : body.uleb();
    if (!read_augmentation(body, augmentation, cie)) {
        return "a CIE has an unknown augmentation";
    }
    if (body.failed()) {
        return "a CIE is cut short";
    }
    const std::optional<State> initial = RowReader(*this).run_cie(cie, body.rest());
    if (!initial) {
        return "a CIE has malformed instructions";
    }
    cie.initial = *initial;
    cies_.push_back(cie);
    return {};
}

std::string_view EhFrame::add_fde(Cursor body, std::uint64_t offset, std::uint64_t cie_offset) {
    const auto cie = std::partition_point(
        cies_.begin(), cies_.end(), [&](const Cie& other) { return other.offset < cie_offset; });
    if (cie == cies_.end() || cie->offset != cie_offset) {
        return "an FDE has no usable CIE";
    }
    Fde fde;
    fde.offset = offset;
    fde.cie = cie - cies_.begin();
    fde.signal = cie->signal;
    fde.key_b = cie->key_b;
    fde.start = read_pointer(body, cie->pointer_encoding);
    fde.size = read_number(body, cie->pointer_encoding);
    if (cie->has_augmentation_data) {
        body.block();
    }
    if (body.failed()) {
        return "an FDE is cut short, or has an unknown address encoding";
    }
    if (input_.format == Format::debug_frame && is_tombstone(fde.start)) {
        return {};
    }
    if (fde.end() < fde.start) {
        return "an FDE runs past the end of the address space";
    }
    fde.instructions = body.rest();
    fdes_.push_back(fde);
    return {};
}

}  // namespace sframe::cfi
