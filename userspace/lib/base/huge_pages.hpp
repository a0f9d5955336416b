// SPDX-License-Identifier: GPL-2.0-or-later
// Faulting in megabytes of small pages takes longer than filling them.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sframe {

// For memory that is about to be filled from its start. It is only advice.
inline void prefer_huge_pages(void* memory, std::size_t size) {
    constexpr std::size_t huge_page = 2 << 20;
    const std::size_t skip = -reinterpret_cast<std::uintptr_t>(memory) % huge_page;
    if (size >= skip + huge_page) {
        madvise(static_cast<char*>(memory) + skip, (size - skip) / huge_page * huge_page,
                MADV_HUGEPAGE);
    }
}

template <typename Element>
void reserve_to_fill(std::vector<Element>& elements, std::size_t count) {
    elements.reserve(count);
    prefer_huge_pages(elements.data(), count * sizeof(Element));
}

}  // namespace sframe
