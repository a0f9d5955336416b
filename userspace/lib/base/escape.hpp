// SPDX-License-Identifier: GPL-2.0-or-later
// Names and paths can hold any bytes. These keep them from acting as anything but text.
#pragma once

#include <string>
#include <string_view>

namespace sframe {

// One line of valid UTF-8. Control characters, characters that reorder text, and bytes that are
// not UTF-8 become \xNN. Safe for a terminal and for a JSON library.
std::string printable(std::string_view text);

// printable(), with markup escaped for XML content and quoted attributes.
std::string xml_escaped(std::string_view text);

}  // namespace sframe
