// SPDX-License-Identifier: GPL-2.0-or-later
// Finding the unloaded table, in a file that is laid out here by hand.
#include <elf.h>
#include <gtest/gtest.h>

#include <cstring>

#include "core/helpers.hpp"

namespace sframe::test {
namespace {

constexpr std::int32_t loaded_offset = 8;
constexpr std::int32_t unloaded_offset = 24;

struct FixedFile {
    static constexpr std::uint64_t code_address = 0x1200;
    using TableRoom = std::array<std::uint8_t, 128>;

    Elf64_Ehdr header{};
    Elf64_Phdr code_segment{PT_LOAD, PF_X, offsetof(FixedFile, code), code_address, 0, sizeof(code),
                            0,       0};
    Elf64_Phdr table_segment{SFRAME_SEGMENT_TYPE,
                             PF_R,
                             offsetof(FixedFile, loaded),
                             RawTable::address,
                             0,
                             sizeof(loaded),
                             0,
                             0};
    Elf64_Shdr null_section{};
    Elf64_Shdr names_section{};
    Elf64_Shdr section{};
    char names[32] = "\0.sframe_unwind";
    char code[32] = "any instructions will do";
    TableRoom loaded = table_with(loaded_offset, code_address);
    // A RawTable is encoded for its own address, and this one is read at zero.
    TableRoom unloaded = table_with(unloaded_offset, code_address + RawTable::address);
    sframe_footer footer{};

    static TableRoom table_with(std::int32_t cfa_offset, std::uint64_t function) {
        TableRoom room{};
        std::ranges::copy(
            RawTable{.functions = {{function, 16, {{0, true, {cfa_offset}}}}}}.bytes(),
            room.begin());
        return room;
    }

    FixedFile() {
        std::memcpy(header.e_ident, ELFMAG "\2\1\1", EI_OSABI);
        header.e_type = ET_DYN;
        header.e_machine = EM_X86_64;
        header.e_phoff = offsetof(FixedFile, code_segment);
        header.e_phentsize = sizeof(Elf64_Phdr);
        header.e_phnum = 2;
        header.e_shoff = offsetof(FixedFile, null_section);
        header.e_shentsize = sizeof(Elf64_Shdr);
        header.e_shnum = 3;
        header.e_shstrndx = 1;
        names_section.sh_offset = offsetof(FixedFile, names);
        names_section.sh_size = sizeof(names);
        section.sh_name = 1;
        section.sh_type = SHT_PROGBITS;
        section.sh_offset = offsetof(FixedFile, unloaded);
        section.sh_size = sizeof(unloaded) + sizeof(footer);
        for (std::size_t index = 0; index < SFRAME_NR_EXCERPTS; index++) {
            footer.excerpts[index] = {code_address + 4 * index, 4, {}};
            std::memcpy(footer.excerpts[index].bytes, code + 4 * index, 4);
        }
        footer.table_size = sizeof(unloaded);
        footer.version = 1;
        std::memcpy(footer.magic, "SFUNWIND", sizeof(footer.magic));
    }
};

// Which table the module takes, or the id of its refusal.
std::string_view outcome_after(void (*change)(FixedFile&)) {
    FixedFile file;
    change(file);
    const Verdict verdict =
        load_table({reinterpret_cast<const std::uint8_t*>(&file), sizeof(file)});
    if (!verdict.table) {
        return error_name(verdict.refusal.error).id;
    }
    const sframe_rule* rule = sframe_lookup(verdict.table.get(), FixedFile::code_address);
    return !rule ? "no rule" : rule->cfa.offset == unloaded_offset ? "unloaded" : "loaded";
}

TEST(Unloaded, IsPreferredToTheSegment) {
    EXPECT_EQ(outcome_after([](FixedFile&) {}), "unloaded");
    EXPECT_EQ(outcome_after([](FixedFile& f) { f.header.e_phnum = 1; }), "unloaded");
}

TEST(Unloaded, EndsAFileThatHasNoSectionHeaders) {
    EXPECT_EQ(outcome_after([](FixedFile& f) { f.header.e_shoff = 0; }), "unloaded");
    EXPECT_EQ(outcome_after([](FixedFile& f) {
                  f.header.e_shoff = 0;
                  f.footer = {};
              }),
              "loaded");
}

TEST(Unloaded, MalformedSectionHeadersCostNoOtherTable) {
    for (const auto change : std::initializer_list<void (*)(FixedFile&)>{
             [](FixedFile& f) { f.header.e_shoff = -64; },
             [](FixedFile& f) { f.header.e_shnum = UINT16_MAX; },
             [](FixedFile& f) { f.header.e_shnum = 0; },
             [](FixedFile& f) { f.header.e_shentsize++; },
             [](FixedFile& f) { f.header.e_shstrndx = 3; },
             [](FixedFile& f) { f.names_section.sh_offset = -1; },
             [](FixedFile& f) { f.names_section.sh_size = -1; },
             [](FixedFile& f) { f.names_section.sh_size = sizeof(SFRAME_UNLOADED_SECTION); },
             [](FixedFile& f) { f.names[sizeof(SFRAME_UNLOADED_SECTION)] = '2'; },
             [](FixedFile& f) { f.section.sh_name = UINT32_MAX; },
             [](FixedFile& f) { f.section.sh_type = SHT_NOBITS; },
             [](FixedFile& f) { f.section.sh_offset = -8; },
             [](FixedFile& f) { f.section.sh_size++; },
             [](FixedFile& f) { f.section.sh_size = 0; }}) {
        EXPECT_EQ(outcome_after(change), "loaded");
    }
}

TEST(Unloaded, ADamagedFooterIsRefused) {
    for (const auto change : std::initializer_list<void (*)(FixedFile&)>{
             [](FixedFile& f) { f.section.sh_size = sizeof(f.footer) - 1; },
             [](FixedFile& f) { f.footer.magic[7]++; },
             [](FixedFile& f) { f.footer.version = SFRAME_UNLOADED_VERSION + 1; },
             [](FixedFile& f) { f.footer.version = 0; },
             [](FixedFile& f) { f.footer.table_size++; },
             [](FixedFile& f) { f.footer.table_size = 0; },
             [](FixedFile& f) { f.footer.excerpts[3].size = sizeof(sframe_excerpt::bytes) + 1; }}) {
        EXPECT_EQ(outcome_after(change), "unloaded-footer");
    }
}

// The segment's table was made for the old code too.
TEST(Unloaded, CodeThatHasChangedOrMovedHasNoTable) {
    for (const auto change : std::initializer_list<void (*)(FixedFile&)>{
             [](FixedFile& f) { f.code[0]++; }, [](FixedFile& f) { f.code[15]++; },
             [](FixedFile& f) { f.code_segment.p_vaddr--; },
             [](FixedFile& f) { f.footer.excerpts[0].address = -1; }}) {
        EXPECT_EQ(outcome_after(change), "stale-table");
    }
}

}  // namespace
}  // namespace sframe::test
