// SPDX-License-Identifier: GPL-2.0-or-later
// Prints what the core makes of many damaged tables. A 32-bit build must print the same.
#include <cstdio>
#include <cstring>
#include <random>

#include "core/core.hpp"
#include "support/raw_table.hpp"

int main() {
    using sframe::test::RawTable;
    constexpr std::uint32_t edges[] = {0,          1,          0x0ccccccd, 0x0f0f0f10, 0x10000000,
                                       0x7fffffff, 0x80000000, 0xffffffe4, 0xffffffff};
    const sframe_code code{SFRAME_ABI_AMD64, 1, {{0x1000, 0, 1ULL << 34}}};
    std::mt19937 random(1);
    for (int round = 0; round < 20000; round++) {
        const RawTable table{.version = 1 + round % 3,
                             .functions = {{0x1000, 16, {{0, true, {8}}, {1, true, {16, -16}}}},
                                           {0x1010, 16, {{0, true, {8}}}}}};
        std::vector<std::uint8_t> bytes = table.bytes();
        for (int changes = 1 + round % 2; changes > 0; changes--) {
            const std::size_t offset = random() % (bytes.size() - 3);
            std::memcpy(&bytes[offset], &edges[random() % std::size(edges)], sizeof(edges[0]));
        }

        sframe_section section{};
        sframe::Verdict verdict;
        if (sframe_read_header(&section, bytes.data(), bytes.size(), RawTable::address,
                               &verdict.refusal)) {
            verdict = sframe::compile_table(section, code);
        }
        const sframe_rule* rule =
            verdict.table ? sframe_lookup(verdict.table.get(), 0x1001) : nullptr;
        std::printf("%d %u %zu %d\n", verdict.refusal.error, unsigned(verdict.refusal.offset),
                    verdict.bad_functions.size(), rule ? rule->cfa.offset : -1);
    }
}
