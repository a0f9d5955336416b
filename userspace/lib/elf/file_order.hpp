// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <libelf.h>

#include <span>

namespace sframe {

// Turns 64-bit ELF records of the given type, in place, into what a little-endian file holds.
template <typename Record>
void make_little_endian(std::span<Record> records, Elf_Type type) {
    Elf_Data data{};
    data.d_buf = records.data();
    data.d_type = type;
    data.d_version = EV_CURRENT;
    data.d_size = records.size_bytes();
    elf64_xlatetof(&data, &data, ELFDATA2LSB);
}

}  // namespace sframe
