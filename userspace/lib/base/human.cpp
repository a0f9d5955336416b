// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/human.hpp"

#include <cxxabi.h>

#include <array>
#include <cstdlib>
#include <memory>

#include <fmt/core.h>

namespace sframe {

std::string demangle(std::string_view name) {
    // Without this test, a C function named "f" would be read as the type "float".
    if (!name.starts_with("_Z")) {
        return std::string(name);
    }
    const std::string mangled(name.substr(0, name.find('@')));
    const std::unique_ptr<char, decltype(&std::free)> plain(
        abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), &std::free);
    if (!plain) {
        return std::string(name);
    }
    return fmt::format("{}{}", plain.get(), name.substr(mangled.size()));
}

std::string human_bytes(std::uint64_t bytes) {
    constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    constexpr double step = 1024;
    constexpr double rounds_up_to_step = step - 0.05;
    auto value = static_cast<double>(bytes);
    if (value < step) {
        return fmt::format("{} B", bytes);
    }
    std::size_t unit = 0;
    for (value /= step; value >= rounds_up_to_step; value /= step) {
        ++unit;
    }
    return fmt::format("{:.1f} {}", value, units.at(unit));
}

std::string counted(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace sframe
