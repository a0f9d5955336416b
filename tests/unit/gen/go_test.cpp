// SPDX-License-Identifier: GPL-2.0-or-later
// Rules from Go's own table. Go's linker also writes .debug_frame, which libdw reads.
#include <elfutils/libdw.h>
#include <gmock/gmock.h>

#include <cstring>
#include <filesystem>
#include <random>

#include "elf/go_table.hpp"
#include "gen/generate.hpp"

namespace sframe::gen {
namespace {

class GoTable : public testing::TestWithParam<std::string> {
protected:
    void SetUp() override {
        if (!std::filesystem::exists(path)) {
            GTEST_SKIP() << "that release of Go is not installed";
        }
    }

    static std::vector<std::uint8_t> bytes_of(const std::string& name) {
        const File file = File::open(name);
        return {file.bytes().begin(), file.bytes().end()};
    }

    static Table table_of(Bytes bytes) {
        return generate(ElfFile(File::from_bytes(bytes, "changed")), Dialect::extended);
    }

    const std::string path = INPUTS "go-" + GetParam();
};

TEST_P(GoTable, DepthsAgreeWithLibdw) {
    const ElfFile elf = ElfFile::open(path);
    const Table table = generate(elf, Dialect::extended);
    const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(
        dwarf_begin(elf.file().fd(), DWARF_C_READ), dwarf_end);
    std::uint64_t compared = 0;
    for (const GoFunction& function : find_go_functions(elf)) {
        for (std::uint64_t address = function.range.start; address < function.range.end;
             address++) {
            const sframe_rule* rule = table.rules.at(address);
            Dwarf_Frame* frame = nullptr;
            if (function.writes_sp || rule == nullptr || rule->ra.base != SFRAME_BASE_CFA ||
                dwarf_cfi_addrframe(dwarf_getcfi(dwarf.get()), address, &frame) != 0) {
                continue;
            }
            const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, std::free);
            Dwarf_Op* cfa = nullptr;
            std::size_t size = 0;
            ASSERT_EQ(dwarf_frame_cfa(frame, &cfa, &size), 0);
            ASSERT_EQ(rule->cfa.base, cfa->number) << std::hex << address;
            ASSERT_EQ(rule->cfa.offset, cfa->number2) << std::hex << address;
            compared++;
        }
    }
    EXPECT_GT(compared, table.code_bytes * 9 / 10);
    EXPECT_GE(table.sources.go_table, compared);
    EXPECT_EQ(table.sources.corrected, 0);
}

// lld leaves zeros where the loader will put pointers.
TEST_P(GoTable, IsFoundInAStrippedPieWithoutSectionHeaders) {
    std::vector<std::uint8_t> bytes = bytes_of(path + "-lld");
    const Table with_headers = table_of(bytes);
    EXPECT_GT(with_headers.sources.go_table, with_headers.code_bytes * 9 / 10);
    std::memset(&bytes[offsetof(Elf64_Ehdr, e_shoff)], 0, sizeof(Elf64_Off));
    std::memset(&bytes[offsetof(Elf64_Ehdr, e_shnum)], 0, 2 * sizeof(Elf64_Half));
    EXPECT_EQ(table_of(bytes).sources.go_table, with_headers.sources.go_table);
}

TEST_P(GoTable, DamageStillGivesATableThatTheModuleAccepts) {
    const ElfFile elf = ElfFile::open(path);
    const Section& section = *elf.find_section(".gopclntab");
    std::mt19937 random(1);
    for (int round = 0; round < 8; round++) {
        std::vector<std::uint8_t> bytes = bytes_of(path);
        // A few rounds hit the header.
        const std::uint64_t reach = round < 3 ? 72 : section.size;
        for (int change = 0; change < (round < 3 ? 1 : 10 << round); change++) {
            bytes[section.offset + random() % reach] = random();
        }
        const Verdict verdict = compile_generated(elf, table_of(bytes));
        EXPECT_TRUE(verdict.table && verdict.bad_functions.empty()) << round;
    }
}

INSTANTIATE_TEST_SUITE_P(Release, GoTable, testing::Values("debian", "current"),
                         [](const auto& release) { return release.param; });

}  // namespace
}  // namespace sframe::gen
