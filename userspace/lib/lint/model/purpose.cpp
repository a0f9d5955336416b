// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/purpose.hpp"

#include <algorithm>
#include <climits>

#include "elf/dynamic.hpp"
#include "elf/loading.hpp"

namespace sframe::lint {
namespace {

constexpr std::string_view kernel = "is a kernel, which has its own unwinder";
constexpr std::string_view efi_image = "is an EFI image, which runs before Linux does";

// A kernel has the upper half of the address space to itself.
bool is_kernel(const Binary& binary) {
    return std::ranges::any_of(binary.code(),
                               [](const Code& code) { return code.start > INT64_MAX; });
}

// These are linked as ELF, with the sections that objcopy needs to make a PE file of them.
bool is_for_efi(const ElfFile& elf) {
    return !elf.find_segment(PT_INTERP) && read_dynamic(elf).needed.empty() &&
           (elf.find_section(".reloc") || elf.find_section(".sbat"));
}

// A process could not even exit without a library or a system call.
bool is_firmware(const Binary& binary) {
    const ElfFile& elf = binary.elf();
    return elf.type() == ET_EXEC && !elf.find_segment(PT_DYNAMIC) &&
           std::ranges::none_of(binary.code(), [&](const Code& code) {
               return as_text(binary.code_bytes(code)).find(binary.arch().system_call) !=
                      std::string_view::npos;
           });
}

// A little-endian field, or zero if it lies past the end.
std::uint32_t field_16(std::string_view head, std::size_t offset) {
    const Bytes bytes = as_bytes(head);
    return offset + 2 <= bytes.size() ? bytes[offset] | bytes[offset + 1] << CHAR_BIT : 0;
}

bool has_at(std::string_view head, std::size_t offset, std::string_view text) {
    return offset <= head.size() && head.substr(offset).starts_with(text);
}

}  // namespace

std::optional<Purpose> other_purpose(const Binary& binary) {
    const ElfFile& elf = binary.elf();
    if (binary.is_object()) {
        return elf.find_section(".modinfo")
                   ? std::optional(Purpose{"is a kernel module, which the kernel unwinds"})
                   : std::nullopt;
    }
    if (is_kernel(binary)) {
        return Purpose{kernel};
    }
    if (is_for_efi(elf)) {
        return Purpose{efi_image};
    }
    if (is_packed(elf)) {
        return Purpose{"is packed by UPX, so the code that runs is not in it",
                       "Ship it unpacked (`upx -d`). No table applies to code that is unpacked "
                       "into memory."};
    }
    if (is_firmware(binary)) {
        return Purpose{"is firmware: it uses no library and makes no system call",
                       "If no Linux process runs it, leave it out with `--exclude`."};
    }
    return std::nullopt;
}

std::string_view other_purpose(std::string_view head) {
    constexpr std::size_t x86_boot_mark = 0x202;
    constexpr std::size_t arm64_boot_mark = 0x38;
    if (has_at(head, x86_boot_mark, "HdrS") || has_at(head, arm64_boot_mark, "ARM\x64")) {
        return kernel;
    }
    constexpr std::size_t pe_pointer = 0x3c;
    constexpr std::size_t subsystem_in_pe = 92;
    constexpr Range efi_subsystems{10, 14};
    const std::size_t pe = field_16(head, pe_pointer);
    const bool is_efi = head.starts_with("MZ") && has_at(head, pe, "PE") &&
                        efi_subsystems.contains(field_16(head, pe + subsystem_in_pe));
    return is_efi ? efi_image : "";
}

}  // namespace sframe::lint
