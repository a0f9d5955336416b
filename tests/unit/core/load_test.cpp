// SPDX-License-Identifier: GPL-2.0-or-later
// Finding the table through an ELF file's program headers.
#include <elf.h>
#include <gtest/gtest.h>

#include <cstring>

#include "core/helpers.hpp"

namespace sframe::test {
namespace {

// Two code segments, each with its own distance between address and offset.
struct Image {
    Elf64_Ehdr header{};
    Elf64_Phdr near{PT_LOAD, PF_X, 0x200, 0x1200, 0, 0x10, 0, 0};
    Elf64_Phdr far{PT_LOAD, PF_X, 0x100, 0x9100, 0, 0x10, 0, 0};
    Elf64_Phdr sframe{SFRAME_SEGMENT_TYPE, PF_R, 0x300, RawTable::address, 0, 0x100, 0, 0};

    Image() {
        std::memcpy(header.e_ident, ELFMAG "\2\1\1", EI_OSABI);
        header.e_type = ET_DYN;
        header.e_machine = EM_X86_64;
        header.e_phoff = sizeof(header);
        header.e_phentsize = sizeof(Elf64_Phdr);
        header.e_phnum = 3;
    }

    Verdict load(std::uint64_t max_bytes = SFRAME_DEFAULT_FILE_BYTES) const {
        const RawTable table{
            .functions = {{0x1200, 16, {{0, true, {8}}}}, {0x9100, 16, {{0, true, {24}}}}}};
        std::vector<std::uint8_t> file(0x400);
        std::memcpy(file.data(), this, sizeof(*this));
        std::ranges::copy(table.bytes(), file.begin() + 0x300);
        return load_table(file, SFRAME_ABI_AMD64, max_bytes);
    }
};

sframe_error error_after(void (*damage)(Image&)) {
    Image image;
    damage(image);
    return image.load().refusal.error;
}

TEST(Load, EachSegmentHasItsOwnOffset) {
    const Verdict verdict = Image().load();
    ASSERT_TRUE(verdict.table);
    EXPECT_EQ(sframe_lookup_offset(verdict.table.get(), 0x20f)->cfa.offset, 8);
    EXPECT_EQ(sframe_lookup_offset(verdict.table.get(), 0x100)->cfa.offset, 24);
    EXPECT_EQ(sframe_lookup_offset(verdict.table.get(), 0x110), nullptr);
}

TEST(Load, AViewEndsWithItsMappingAndItsSegment) {
    constexpr std::uint64_t base = 0x7000'0000;
    const Verdict verdict = Image().load();
    for (const auto& [start, end] : {std::pair(0x0U, 0x400U), {0x104U, 0x208U}}) {
        const sframe_mapped code{verdict.table.get(), base + start, base + end, -base, 0};
        for (const std::uint64_t offset : {0x106, 0x206}) {
            sframe_view view{};
            ASSERT_TRUE(sframe_view_set(&view, &code, base + offset));
            EXPECT_TRUE(sframe_view_has(&view, base + offset));
            EXPECT_TRUE(view.start >= code.start && view.start + view.size <= code.end);
            for (std::uint64_t at = view.start; at < view.start + view.size; at++) {
                EXPECT_EQ(sframe_view_rule(&view, at), sframe_lookup_offset(code.table, at - base));
            }
        }
    }
}

TEST(Load, RefusesWhatIsNotAProgramForThisMachine) {
    EXPECT_EQ(load_table({}).refusal.error, SFRAME_ERR_NOT_ELF);
    EXPECT_EQ(error_after([](Image& i) { i.header.e_ident[0] = 0; }), SFRAME_ERR_NOT_ELF);
    EXPECT_EQ(error_after([](Image& i) { i.header.e_ident[EI_CLASS] = 1; }), SFRAME_ERR_NOT_ELF);
    EXPECT_EQ(error_after([](Image& i) { i.header.e_type = ET_REL; }), SFRAME_ERR_NOT_ELF);
    EXPECT_EQ(error_after([](Image& i) { i.header.e_machine = EM_AARCH64; }), SFRAME_ERR_MACHINE);
}

TEST(Load, RefusesMalformedProgramHeaders) {
    const sframe_error error = SFRAME_ERR_PROGRAM_HEADERS;
    EXPECT_EQ(error_after([](Image& i) { i.header.e_phentsize++; }), error);
    EXPECT_EQ(error_after([](Image& i) { i.header.e_phnum = PN_XNUM; }), error);
    EXPECT_EQ(error_after([](Image& i) { i.header.e_phoff = -8; }), error);
    EXPECT_EQ(error_after([](Image& i) { i.near.p_filesz = 0x201; }), error);
    EXPECT_EQ(error_after([](Image& i) { i.near.p_vaddr = -8; }), error);
}

TEST(Load, SaysWhatIsWrongWithTheSegment) {
    EXPECT_EQ(error_after([](Image& i) { i.header.e_phnum = 2; }), SFRAME_ERR_NO_SEGMENT);
    EXPECT_EQ(error_after([](Image& i) { i.sframe.p_filesz = 0; }), SFRAME_ERR_EMPTY_SEGMENT);
    EXPECT_EQ(error_after([](Image& i) { i.sframe.p_filesz = 27; }), SFRAME_ERR_TRUNCATED);
    EXPECT_EQ(error_after([](Image& i) { i.sframe.p_filesz++; }), SFRAME_ERR_SEGMENT_BOUNDS);
    EXPECT_EQ(error_after([](Image& i) { i.sframe.p_offset = -1; }), SFRAME_ERR_SEGMENT_BOUNDS);
}

TEST(Load, LimitAppliesToTheSectionAndToTheTable) {
    const std::uint64_t table_bytes = Image().load().table->bytes;
    EXPECT_TRUE(Image().load(table_bytes).table);
    EXPECT_EQ(Image().load(table_bytes - 1).refusal.error, SFRAME_ERR_TOO_LARGE);
    EXPECT_EQ(Image().load(RawTable::header_bytes).refusal.error, SFRAME_ERR_TOO_LARGE);
}

}  // namespace
}  // namespace sframe::test
