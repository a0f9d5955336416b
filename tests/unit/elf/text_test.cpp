// SPDX-License-Identifier: GPL-2.0-or-later
#include <gtest/gtest.h>

#include "base/escape.hpp"
#include "base/human.hpp"

namespace sframe {
namespace {

TEST(Text, KeepsOrdinaryText) {
    EXPECT_EQ(printable("größe<T>::漢字 🙂"), "größe<T>::漢字 🙂");
}

TEST(Text, EscapesWhatATerminalWouldObey) {
    EXPECT_EQ(printable("a\033[2J\n"), R"(a\x1b[2J\x0a)");
    EXPECT_EQ(printable({"a\0z", 3}), R"(a\x00z)");
    EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");                               // C1 CSI
    EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), R"(\xe2\x80\xae)");  // right-to-left
}

TEST(Text, EscapesWhatIsNotUtf8) {
    EXPECT_EQ(printable("\xff!"), R"(\xff!)");
    EXPECT_EQ(printable("\xe6\xbc"), R"(\xe6\xbc)");                  // cut short
    EXPECT_EQ(printable("\xc0\xaf"), R"(\xc0\xaf)");                  // overlong
    EXPECT_EQ(printable("\xed\xa0\x80"), R"(\xed\xa0\x80)");          // a surrogate
    EXPECT_EQ(printable("\xf4\x90\x80\x80"), R"(\xf4\x90\x80\x80)");  // past U+10FFFF
}

TEST(Text, EscapesXml) {
    EXPECT_EQ(xml_escaped("<a b='\"'>&\1"), R"(&lt;a b=&apos;&quot;&apos;&gt;&amp;\x01)");
}

TEST(Text, DemanglesOnlyCxxNames) {
    EXPECT_EQ(demangle("_ZN6shapes5twiceEi"), "shapes::twice(int)");
    EXPECT_EQ(demangle("_Z1fv@@V1"), "f()@@V1");
    EXPECT_EQ(demangle("f"), "f");
    EXPECT_EQ(demangle("_Z!"), "_Z!");
}

TEST(Text, WritesSizes) {
    EXPECT_EQ(human_bytes(1023), "1023 B");
    EXPECT_EQ(human_bytes(1536), "1.5 KiB");
    EXPECT_EQ(human_bytes(1048575), "1.0 MiB");
    EXPECT_EQ(human_bytes(UINT64_MAX), "16.0 EiB");
}

}  // namespace
}  // namespace sframe
