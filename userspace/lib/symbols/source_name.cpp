// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/source_name.hpp"

#include <cstdlib>
#include <memory>

// Or libiberty would declare a basename() of its own.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/human.hpp"

namespace sframe::symbols {

// Rust's older mangling is also valid C++, so Rust comes first.
std::string source_name(std::string_view symbol) {
    const std::unique_ptr<char, decltype(&std::free)> rust(
        rust_demangle(std::string(symbol).c_str(), DMGL_NO_OPTS), &std::free);
    return rust ? rust.get() : demangle(symbol);
}

}  // namespace sframe::symbols
