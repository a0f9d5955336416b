// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <string>
#include <string_view>

namespace sframe::symbols {

// A C++ or Rust symbol in source form; any other as it is.
std::string source_name(std::string_view symbol);

}  // namespace sframe::symbols
