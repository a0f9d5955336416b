// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/moved_text.hpp"

#include <gmock/gmock.h>

#include <sstream>

namespace sframe::supply {
namespace {

using testing::Contains;
using testing::IsEmpty;

// The file's code is the 0x2f000 bytes from offset 0x10100.
std::vector<Copy> copies_in(const std::string& maps) {
    std::istringstream text(maps);
    const std::vector<Vma> vmas = parse_vmas(text);
    const Extent segment{0x10100, 0x2f000};
    std::vector<Copy> all;
    for (const Suspect& suspect : find_suspects(vmas)) {
        std::ranges::copy(possible_copies(suspect, {&segment, 1}), std::back_inserter(all));
    }
    return all;
}

TEST(MovedText, WholeSegmentWhoseAddressDiffersFromItsOffset) {
    EXPECT_THAT(copies_in("400000-410000 r--p 00000000 08:01 7 /bin/a b\n"
                          "600000-800000 r-xp 00000000 00:0f 9 /anon_hugepage (deleted)\n"),
                Contains(Copy{0x600100, 0x62f100, 0x10100}));
}

TEST(MovedText, PartOfASegment) {
    EXPECT_THAT(copies_in("410000-420000 r-xp 00010000 08:01 7 /bin/a\n"
                          "420000-430000 r-xp 00000000 00:00 0\n"),
                Contains(Copy{0x420000, 0x430000, 0x20000}));
    EXPECT_THAT(copies_in("420000-430000 r-xp 00000000 00:00 0\n"
                          "430000-440000 r-xp 00030000 08:01 7 /bin/a\n"),
                Contains(Copy{0x420000, 0x430000, 0x20000}));
}

TEST(MovedText, CodeThatCanChangeOrLiesFarFromAFileIsNoSuspect) {
    const std::string file = "400000-410000 r--p 00000000 08:01 7 /bin/a\n";
    for (const char* code :
         {"410000-420000 rwxp 00000000 00:00 0", "410000-420000 r-xs 00000000 00:00 0",
          "410000-420000 r-xp 00000000 00:00 0 [vdso]", "910000-920000 r-xp 00000000 00:00 0"}) {
        EXPECT_THAT(copies_in(file + code), IsEmpty()) << code;
    }
}

}  // namespace
}  // namespace sframe::supply
