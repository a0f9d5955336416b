// SPDX-License-Identifier: GPL-2.0-or-later
// Random tables are encoded, compiled and looked up, against a linear search of their source.
#include <gtest/gtest.h>

#include <random>

#include "core/helpers.hpp"

namespace sframe::test {
namespace {

class Generator {
public:
    explicit Generator(unsigned seed) : random_(seed) {}

    RawTable table() {
        RawTable table{.version = 1 + int(below(3)), .aux_bytes = std::uint8_t(below(3))};
        if (table.version > 1 && below(2)) {
            table.flags |= SFRAME_F_START_PCREL;
        }
        std::uint64_t address = code_start;
        for (unsigned count = below(60); count > 0; count--) {
            address += below(2) ? 0 : below(below(10) ? 20 : 1 << 20);
            table.functions.push_back(function(address, table.version));
            address += table.functions.back().size;
        }
        return table;
    }

private:
    std::uint32_t below(std::uint32_t limit) { return random_() % limit; }

    RawFunction function(std::uint64_t start, int version) {
        RawFunction function{start, below(below(8) ? 200 : 200000), {}};
        std::uint32_t extent = function.size;
        if (below(8) == 0) {
            function.rep_size = version == 1 ? 16 : 1 + below(40);
            extent = function.rep_size;
        }
        function.info = (extent < 256 ? below(3) : 2) | (function.rep_size ? SFRAME_FDE_PCMASK : 0);
        std::uint32_t offset = below(4) ? 0 : below(extent + 1);
        do {
            RawRow row{offset, below(2) == 0, {}, int(below(3))};
            for (unsigned words = 1 + below(2); words > 0; words--) {
                row.words.push_back((int(below(5)) - 2) * (1 << (8 * row.width_code + 3)));
            }
            function.rows.push_back(row);
            offset += below(extent / 4 + 3);
        } while (offset <= extent);
        return function;
    }

    std::mt19937 random_;
};

std::string naive_rule_at(const RawTable& table, std::uint64_t address) {
    const RawRow* found = nullptr;
    for (const RawFunction& function : table.functions) {
        const std::uint64_t offset = address - function.start;
        for (const RawRow& row : function.rows) {
            if (offset < function.size &&
                row.start <= (function.rep_size ? offset % function.rep_size : offset)) {
                found = &row;
            }
        }
    }
    if (!found) {
        return "none";
    }
    return fmt::format(
        "r{}{:+} [cfa-8] {}", found->base_is_sp ? 7 : 6, found->words[0],
        found->words.size() > 1 ? fmt::format("[cfa{:+}]", found->words[1]) : "same");
}

TEST(Property, LookUpEqualsALinearSearch) {
    std::size_t compared = 0;
    for (unsigned seed = 0; seed < 100; seed++) {
        const RawTable table = Generator(seed).table();
        const Verdict verdict = compile(table.bytes());
        ASSERT_TRUE(verdict.bad_functions.empty()) << seed;
        for (const RawFunction& function : table.functions) {
            std::vector<std::uint64_t> edges{function.start, function.start + function.size};
            for (const RawRow& row : function.rows) {
                edges.push_back(function.start + row.start + 2 * function.rep_size);
            }
            for (const std::uint64_t edge : edges) {
                for (const std::uint64_t address : {edge - 1, edge}) {
                    ASSERT_EQ(rule_at(verdict, address), naive_rule_at(table, address))
                        << "seed " << seed << ", address " << address;
                    compared++;
                }
            }
        }
    }
    EXPECT_GT(compared, 10000);
}

}  // namespace
}  // namespace sframe::test
