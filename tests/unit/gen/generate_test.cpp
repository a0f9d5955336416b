// SPDX-License-Identifier: GPL-2.0-or-later
#include "gen/generate.hpp"

#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "elf/symbols.hpp"
#include "oracle/libdw_rules.hpp"

namespace sframe::gen {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string library_directory = "/usr/lib/x86_64-linux-gnu/";
constexpr int no_rule = -1;

struct Generated {
    explicit Generated(ElfFile file, Dialect dialect = Dialect::extended)
        : elf(std::move(file)),
          table(generate(elf, dialect)),
          compiled(oracle::compile_for(elf, {table.section, table.address},
                                       dialect == Dialect::extended)) {}

    const sframe_rule* at(std::uint64_t address) const {
        return sframe_lookup(compiled.get(), address);
    }

    std::vector<int> cfa_offsets(std::uint64_t base, std::initializer_list<int> offsets) const {
        std::vector<int> found;
        for (const int offset : offsets) {
            found.push_back(at(base + offset) != nullptr ? at(base + offset)->cfa.offset : no_rule);
        }
        return found;
    }

    std::uint64_t section(std::string_view name) const { return elf.find_section(name)->address; }

    std::uint64_t symbol(std::string_view name) const {
        const std::vector<Symbol> symbols = function_symbols(elf);
        return symbols.at(std::ranges::find(symbols, name, &Symbol::name) - symbols.begin())
            .address;
    }

    ElfFile elf;
    Table table;
    TablePtr compiled;
};

ElfFile input(const std::string& name) {
    return ElfFile::open(INPUTS + name);
}

template <typename Edit>
ElfFile edited(const std::string& name, Edit edit) {
    const ElfFile original = input(name);
    const Bytes bytes = original.file().bytes();
    std::vector<std::uint8_t> copy(bytes.begin(), bytes.end());
    edit(copy, original);
    return ElfFile(File::from_bytes(copy, name));
}

bool own_is_enough(const ElfFile& elf) {
    return own_table_is_enough(elf, generate(elf, Dialect::extended));
}

class SystemFile : public testing::Test {
protected:
    void SetUp() override {
        if (access((library_directory + "libcrypto.so.3").c_str(), R_OK) != 0) {
            GTEST_SKIP() << "libcrypto.so.3 is not in " << library_directory;
        }
    }

    static ElfFile open(const char* name) { return ElfFile::open(library_directory + name); }
};

TEST_F(SystemFile, SuppliedTablesHaveEveryRuleThatLibdwFinds) {
    for (const char* name : {"libc.so.6", "libcrypto.so.3", "ld-linux-x86-64.so.2"}) {
        const Generated file(open(name));
        const oracle::Tally tally = oracle::Libdw(file.elf).compare(oracle::rules_of(file.compiled),
                                                                    file.table.corrections);
        EXPECT_GT(tally.rows, 1000);
        // The instructions overrule only hand-written CFI.
        EXPECT_LE(tally.overruled_rows, tally.rows / 1000) << name;
        EXPECT_EQ(tally.wrong_rows, 0) << name << ": " << tally.first_wrong;
        EXPECT_EQ(tally.missing_rows, 0) << name << ": " << tally.first_missing;
        for (const Omission& omission : file.table.omissions) {
            EXPECT_THAT(std::string(omission.reason), HasSubstr("the instructions contradict"))
                << name;
        }
    }
}

TEST_F(SystemFile, TheLoadersEntryIsOutermost) {
    const Generated loader(open("ld-linux-x86-64.so.2"));
    ASSERT_NE(loader.at(loader.elf.entry()), nullptr);
    EXPECT_EQ(loader.at(loader.elf.entry())->kind, SFRAME_RULE_OUTERMOST);
}

TEST(Generate, AnEntryAddressInOrdinaryCodeIsNotOutermost) {
    const Generated file(edited("plain", [](auto& bytes, const ElfFile&) {
        const std::uint64_t helper = Generated(input("plain")).symbol("frame_dummy");
        std::memcpy(&bytes[offsetof(Elf64_Ehdr, e_entry)], &helper, sizeof(helper));
    }));
    ASSERT_NE(file.at(file.elf.entry()), nullptr);
    EXPECT_EQ(file.at(file.elf.entry())->kind, SFRAME_RULE_STEP);
}

TEST(Generate, OmissionsDependOnTheDialectAndSpareTheRestOfTheFunction) {
    const Generated standard(input("odd.so"), Dialect::standard);
    const std::uint64_t odd = standard.symbol("odd");
    EXPECT_THAT(standard.cfa_offsets(odd, {0, 1, 2, 3, 4}), ElementsAre(8, 0, no_rule, no_rule, 8));
    ASSERT_EQ(standard.table.omissions.size(), 2);
    EXPECT_EQ(standard.table.omissions[0].range.start, odd + 2);
    EXPECT_THAT(std::string(standard.table.omissions[0].reason), HasSubstr("standard SFrame"));

    const Generated extended(input("odd.so"));
    EXPECT_THAT(extended.cfa_offsets(odd, {0, 1, 2, 3, 4}), ElementsAre(8, 0, 16, no_rule, 8));
    EXPECT_EQ(extended.table.omissions.size(), 1);
}

TEST(Generate, LldPltGetsTheRulesThatGnuLdWrites) {
    const Generated gnu(input("plain"));
    const Generated lld(input("lld"));
    const std::initializer_list<int> instructions = {0, 6, 16, 22, 27};
    EXPECT_THAT(gnu.cfa_offsets(gnu.section(".plt"), instructions), ElementsAre(16, 24, 8, 8, 16));
    EXPECT_THAT(lld.cfa_offsets(lld.section(".plt"), instructions), ElementsAre(16, 24, 8, 8, 16));
}

TEST(Generate, LldPltWithBranchTracking) {
    const Generated lld(input("lld-ibt"));
    EXPECT_THAT(lld.cfa_offsets(lld.section(".plt"), {0, 6, 16, 20, 25}),
                ElementsAre(16, 24, 8, 8, 16));
    EXPECT_THAT(lld.cfa_offsets(lld.section(".plt.sec"), {0, 4}), ElementsAre(8, 8));
}

TEST(Generate, InitIsFollowedUnlessItHasAnInvalidInstruction) {
    const Generated file(input("plain"));
    const int last = static_cast<int>(file.elf.find_section(".init")->size) - 1;
    EXPECT_THAT(file.cfa_offsets(file.section(".init"), {0, last - 1, last}),
                ElementsAre(8, 16, 8));

    const Generated unknown(edited("plain", [&](auto& bytes, const ElfFile& elf) {
        constexpr std::uint8_t invalid = 0x06;
        bytes[elf.find_section(".init")->offset + last] = invalid;
    }));
    EXPECT_EQ(unknown.at(unknown.section(".init")), nullptr);
}

TEST(Generate, KeepsRowsThatOnlyTheFilesOwnTableHas) {
    const Generated file(input("own-only.so"));
    EXPECT_EQ(file.table.sources.own_table, 9);
    EXPECT_THAT(file.cfa_offsets(file.symbol("sframe_only"), {0, 4, 8}), ElementsAre(8, 48, 8));
    EXPECT_NE(file.at(file.symbol("main")), nullptr);
}

// The same code, built with and without CFI, lies at the same addresses.
TEST(Generate, EachSourceGivesTheRulesOfEhFrame) {
    const ElfFile with_cfi = input("cfi.so");
    const Generated from_debug_frame(input("debug-frame.so"));
    const Generated from_code(input("no-cfi.so"));
    EXPECT_GT(from_debug_frame.table.sources.debug_frame, 0);
    EXPECT_EQ(from_debug_frame.table.sources.instructions, 0);
    EXPECT_EQ(from_code.table.sources.instructions, from_debug_frame.table.sources.debug_frame);
    for (const Generated* file : {&from_debug_frame, &from_code}) {
        const oracle::Tally tally =
            oracle::Libdw(with_cfi).compare(oracle::rules_of(file->compiled));
        EXPECT_GT(tally.rows, 2);
        EXPECT_EQ(tally.wrong_rows + tally.missing_rows, 0) << tally.first_wrong;
    }
}

TEST(Generate, OwnTableIsEnoughOnlyIfAcceptedCompleteAndRight) {
    EXPECT_TRUE(own_is_enough(input("own-complete.so")));
    EXPECT_FALSE(own_is_enough(input("plain")));
    EXPECT_FALSE(own_is_enough(input("own-partial")));
    for (const std::size_t field :
         {offsetof(sframe_header, magic), offsetof(sframe_header, fixed_fp)}) {
        EXPECT_FALSE(own_is_enough(edited("own-complete.so", [&](auto& bytes, const ElfFile& elf) {
            bytes[elf.find_section(".sframe")->offset + field] ^= 8;
        })));
    }
}

TEST(Generate, NeedsNoSectionHeaders) {
    const Generated bare(edited("plain", [](auto& bytes, const ElfFile&) {
        std::memset(&bytes[offsetof(Elf64_Ehdr, e_shoff)], 0, sizeof(Elf64_Off));
        std::memset(&bytes[offsetof(Elf64_Ehdr, e_shnum)], 0, 2 * sizeof(Elf64_Half));
    }));
    ASSERT_TRUE(bare.elf.sections().empty());
    const ElfFile original = input("plain");
    const oracle::Tally tally = oracle::Libdw(original).compare(oracle::rules_of(bare.compiled));
    EXPECT_GT(tally.rows, 0);
    EXPECT_EQ(tally.wrong_rows + tally.missing_rows, 0);
}

TEST(Generate, DamagedUnwindDataStillGivesATableThatTheModuleAccepts) {
    std::mt19937 random(1);
    for (int round = 0; round < 1000; round++) {
        ElfFile elf = edited("own-partial", [&](auto& bytes, const ElfFile& original) {
            for (const char* name : {".eh_frame", ".eh_frame", ".sframe", ".plt", ".init"}) {
                const Section* section = original.find_section(name);
                bytes[section->offset + random() % section->size] = random();
            }
        });
        ASSERT_NO_THROW(Generated{std::move(elf)}) << "round " << round;
    }
}

}  // namespace
}  // namespace sframe::gen
