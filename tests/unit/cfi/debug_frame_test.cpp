// SPDX-License-Identifier: GPL-2.0-or-later
// .debug_frame in each form that compilers and linkers write, and version 4 CIEs.
#include "elf/debug_frame.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gmock/gmock.h>

#include <map>

#include "cfi/eh_frame.hpp"
#include "cfi/expression.hpp"

namespace sframe::cfi {
namespace {

using Buffer = std::vector<std::uint8_t>;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

constexpr std::size_t functions_in_input = 13;

ElfFile open_input(const std::string& name) {
    return ElfFile::open(INPUTS + name);
}

EhFrame read_debug_frame(Bytes bytes) {
    return EhFrame({.arch = x86_64(), .bytes = bytes, .format = Format::debug_frame});
}

Place libdw_place(Dwarf_Frame* frame, int reg) {
    Dwarf_Op storage[3];
    Dwarf_Op* ops = nullptr;
    std::size_t count = 0;
    EXPECT_EQ(dwarf_frame_register(frame, reg, storage, &ops, &count), 0);
    if (count == 0) {
        return {};
    }
    EXPECT_EQ(count, 2);
    return make_place(How::deref, SFRAME_BASE_CFA, static_cast<std::int64_t>(ops[1].number));
}

void expect_same_row(Dwarf_Frame* expected, const Row& row) {
    Dwarf_Op* cfa = nullptr;
    std::size_t count = 0;
    ASSERT_EQ(dwarf_frame_cfa(expected, &cfa, &count), 0);
    ASSERT_EQ(count, 1);
    EXPECT_EQ(row.cfa.place,
              make_place(How::value, cfa->number, static_cast<std::int64_t>(cfa->number2)));
    EXPECT_EQ(row.ra, libdw_place(expected, SFRAME_AMD64_RA));
    EXPECT_EQ(row.fp, libdw_place(expected, SFRAME_AMD64_FP));
}

// At each address of .text, both have the same rules or neither has any.
void expect_agreement(const ElfFile& elf, const EhFrame& frame, Dwarf_CFI* libdw) {
    ASSERT_NE(libdw, nullptr);
    EXPECT_TRUE(frame.problems().empty()) << frame.problems()[0].text;
    std::map<std::uint64_t, Row> rows;
    RowReader reader(frame);
    for (const Fde& fde : frame.fdes()) {
        reader.start(fde);
        while (const Row* row = reader.next()) {
            for (std::uint64_t pc = row->start; pc < row->end; pc++) {
                rows[pc] = *row;
            }
        }
        EXPECT_EQ(reader.error(), "");
    }
    const Section& text = *elf.find_section(".text");
    for (std::uint64_t pc = text.address; pc < text.address + text.size; pc++) {
        SCOPED_TRACE(pc);
        Dwarf_Frame* found = nullptr;
        const bool described = dwarf_cfi_addrframe(libdw, pc, &found) == 0;
        const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(found, std::free);
        ASSERT_EQ(rows.contains(pc), described);
        if (described) {
            expect_same_row(found, rows[pc]);
        }
    }
}

class Compiled : public testing::TestWithParam<std::string> {};

TEST_P(Compiled, AgreesWithLibdwAtEveryAddress) {
    const ElfFile elf = open_input(GetParam());
    const EhFrame frame = read_debug_frame(find_debug_frame(elf));
    const bool discarded = GetParam().starts_with("discarded");
    ASSERT_EQ(frame.fdes().size(), functions_in_input - (discarded ? 1 : 0));
    EXPECT_EQ(as_text(frame.input().bytes).starts_with("\xff\xff\xff\xff"),
              GetParam().ends_with("_64"));

    const ElfFile other = open_input(GetParam());
    const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(
        dwarf_begin_elf(other.handle(), DWARF_C_READ, nullptr), dwarf_end);
    expect_agreement(elf, frame, dwarf_getcfi(dwarf.get()));

    // Neither an earlier call nor libdw's own decompression changes the answer.
    EXPECT_EQ(find_debug_frame(elf).data(), frame.input().bytes.data());
    EXPECT_TRUE(as_text(find_debug_frame(other)) == as_text(frame.input().bytes));
}

INSTANTIATE_TEST_SUITE_P(DebugFrame, Compiled,
                         testing::Values("gcc", "gcc_v4", "gcc_64", "clang", "clang_64", "zlib",
                                         "zlib_gnu", "discarded_0", "discarded_max"),
                         [](const auto& test) { return test.param; });

TEST(DebugFrame, Version4IsReadInEhFrameToo) {
    const ElfFile elf = open_input("eh_frame_v4");
    EXPECT_TRUE(find_debug_frame(elf).empty());
    const Region region = find_eh_frame(elf);
    ASSERT_EQ(region.bytes[8], 4);
    const EhFrame frame({x86_64(), region.bytes, region.address});
    ASSERT_EQ(frame.fdes().size(), functions_in_input);
    const std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> libdw(dwarf_getcfi_elf(elf.handle()),
                                                                dwarf_cfi_end);
    expect_agreement(elf, frame, libdw.get());
}

TEST(DebugFrame, MarksSignalFrames) {
    const ElfFile elf = open_input("signal");
    EXPECT_THAT(read_debug_frame(find_debug_frame(elf)).fdes(),
                ElementsAre(Field(&Fde::signal, true)));
}

template <typename Number>
void put(Buffer& bytes, Number number) {
    const auto raw = std::bit_cast<std::array<std::uint8_t, sizeof(number)>>(number);
    bytes.insert(bytes.end(), raw.begin(), raw.end());
}

void put_fde(Buffer& bytes, std::uint32_t cie) {
    put<u32>(bytes, 20);
    put<u32>(bytes, cie);
    put<u64>(bytes, 0x1000);
    put<u64>(bytes, 0x10);
}

void put_cie(Buffer& bytes, std::uint8_t address_size, std::uint8_t segment_size) {
    put<u32>(bytes, 14);
    put<u32>(bytes, UINT32_MAX);
    bytes.insert(bytes.end(), {4, 0, address_size, segment_size, 1, 1, 16, DW_CFA_def_cfa, 7, 8});
}

TEST(DebugFrame, ACieMayFollowItsFde) {
    Buffer bytes;
    put_fde(bytes, 48);
    put_fde(bytes, 0);
    put_cie(bytes, 8, 0);
    bytes.push_back(1);
    const EhFrame frame = read_debug_frame(bytes);
    EXPECT_THAT(frame.fdes(), ElementsAre(Field(&Fde::start, 0x1000)));
    EXPECT_THAT(frame.problems(), ElementsAre(testing::FieldsAre(24, HasSubstr("no usable CIE")),
                                              testing::FieldsAre(66, HasSubstr("runs past"))));
}

TEST(DebugFrame, OtherShapesOfAddressAreReported) {
    Buffer bytes;
    put_cie(bytes, 4, 0);
    put_cie(bytes, 8, 2);
    const auto reported = Field(&Problem::text, HasSubstr("not plain 64-bit"));
    EXPECT_THAT(read_debug_frame(bytes).problems(), ElementsAre(reported, reported));
}

std::string error_in(const ElfFile& elf) {
    try {
        find_debug_frame(elf);
    } catch (const FileError& error) {
        return error.what();
    }
    return "no error";
}

std::string error_after_writing(const ElfFile& elf, std::uint64_t offset, std::uint64_t number) {
    Buffer image(elf.file().bytes().begin(), elf.file().bytes().end());
    std::memcpy(&image.at(offset), &number, sizeof(number));
    return error_in(ElfFile(File::from_bytes(image, "bad")));
}

TEST(DebugFrame, DamagedCompressionIsExplained) {
    const ElfFile elf = open_input("zlib");
    const Section& section = *elf.find_section(".debug_frame");
    ASSERT_NE(section.flags & SHF_COMPRESSED, 0);
    const std::uint64_t claim = section.offset + offsetof(Elf64_Chdr, ch_size);
    const auto refused = HasSubstr("bad: has a .debug_frame that cannot be decompressed (");
    EXPECT_THAT(error_after_writing(elf, claim, 2 << 20), HasSubstr("hold 2097152, which is too"));
    EXPECT_THAT(error_after_writing(elf, claim, UINT64_MAX), HasSubstr("too many"));
    EXPECT_THAT(error_after_writing(elf, claim, 10), refused);
    EXPECT_THAT(error_after_writing(elf, claim, 10000), refused);
    EXPECT_THAT(error_after_writing(elf, section.offset, 77), refused);
    EXPECT_THAT(error_after_writing(elf, section.offset + sizeof(Elf64_Chdr), 0), refused);

    const std::uint64_t size = elf64_getehdr(elf.handle())->e_shoff +
                               section.index * sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, sh_size);
    EXPECT_THAT(error_after_writing(elf, size, 3), refused);
    EXPECT_THAT(error_after_writing(elf, size, 1ULL << 40), HasSubstr("past the end of the file"));
}

TEST(DebugFrame, DamagedGnuCompressionIsExplained) {
    const ElfFile elf = open_input("zlib_gnu");
    const Section* section = elf.find_section(".zdebug_frame");
    ASSERT_NE(section, nullptr);
    EXPECT_THAT(error_after_writing(elf, section->offset + 4, htobe64(2 << 20)),
                HasSubstr("hold 2097152, which is too many"));
    EXPECT_THAT(error_after_writing(elf, section->offset + 12, 0),
                HasSubstr("bad: has a .zdebug_frame that cannot be decompressed ("));
}

TEST(DebugFrame, ZstdIsReadAsOftenAsAsked) {
    const ElfFile elf = open_input("zstd");
    for (int round = 0; round < 2; ++round) {
        EXPECT_EQ(read_debug_frame(find_debug_frame(elf)).fdes().size(), functions_in_input);
    }
}

}  // namespace
}  // namespace sframe::cfi
