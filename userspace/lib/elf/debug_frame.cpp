// SPDX-License-Identifier: GPL-2.0-or-later
#include "elf/debug_frame.hpp"

#include "elf/compression.hpp"

namespace sframe {

Bytes find_debug_frame(const ElfFile& elf) {
    for (const char* name : {".debug_frame", ".zdebug_frame"}) {
        const Section* section = elf.find_section(name);
        if (section && section->type != SHT_NOBITS && section->size != 0) {
            return expanded_contents(elf, *section);
        }
    }
    return {};
}

}  // namespace sframe
