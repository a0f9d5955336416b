// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/escape.hpp"

#include <algorithm>
#include <array>
#include <clocale>
#include <cwchar>

#include <fmt/core.h>

namespace sframe {
namespace {

struct CodePoints {
    wchar_t first;
    wchar_t last;
};

constexpr std::array<CodePoints, 8> unsafe_characters{{
    {0x00, 0x1f},           // C0 controls
    {0x7f, 0x9f},           // DEL and C1 controls
    {0x061c, 0x061c},       // Arabic letter mark
    {0x200e, 0x200f},       // direction marks
    {0x2028, 0x202e},       // line separators and direction overrides
    {0x2066, 0x2069},       // direction isolates
    {0xfffe, 0xffff},       // forbidden in XML
    {0x110000, WCHAR_MAX},  // beyond Unicode
}};

// The length of the first character if it is safe to show, else 0.
std::size_t safe_length(std::string_view text) {
    if (text.front() >= ' ' && text.front() <= '~') {
        return 1;
    }
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t previous = uselocale(utf8);
    std::mbstate_t state{};
    wchar_t character = 0;
    const std::size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
    uselocale(previous);

    const bool unsafe = std::ranges::any_of(unsafe_characters, [&](const CodePoints& range) {
        return character >= range.first && character <= range.last;
    });
    return length > text.size() || unsafe ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
    std::string result;
    result.reserve(text.size());
    while (!text.empty()) {
        const std::size_t length = safe_length(text);
        if (length == 0) {
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
        } else {
            result += text.substr(0, length);
        }
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return result;
}

std::string xml_escaped(std::string_view text) {
    std::string result;
    for (const char character : printable(text)) {
        switch (character) {
            case '&':
                result += "&amp;";
                break;
            case '<':
                result += "&lt;";
                break;
            case '>':
                result += "&gt;";
                break;
            case '"':
                result += "&quot;";
                break;
            case '\'':
                result += "&apos;";
                break;
            default:
                result += character;
        }
    }
    return result;
}

}  // namespace sframe
