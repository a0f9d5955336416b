// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/package_name.hpp"

#include <algorithm>
#include <array>

namespace sframe::lint {
namespace {

constexpr std::size_t npos = std::string_view::npos;

bool is_deb(std::string_view name) {
    return name.ends_with(".deb") || name.ends_with(".ddeb") || name.ends_with(".udeb");
}

std::size_t last_but_one(std::string_view name, char mark) {
    return name.substr(0, name.rfind(mark)).rfind(mark);
}

std::string star_between(std::string_view name, std::size_t before, std::size_t after) {
    if (after == npos || before >= after) {
        return std::string(name);
    }
    return std::string(name.substr(0, before + 1)) + '*' + std::string(name.substr(after));
}

// For a name with no set form, such as app-v1.2-linux.tar.gz.
std::string star_dotted_number(std::string_view name) {
    for (std::size_t mark = name.find_first_of("-_"); mark != npos;
         mark = name.find_first_of("-_", mark + 1)) {
        const std::size_t start = mark + (name.substr(mark + 1).starts_with('v') ? 2 : 1);
        std::string_view number = name.substr(start);
        number = number.substr(0, number.find_first_not_of("0123456789."));
        number = number.substr(0, number.find_last_not_of('.') + 1);
        if (number.find('.') != npos) {
            return std::string(name.substr(0, mark + 1)) + '*' +
                   std::string(name.substr(start + number.size()));
        }
    }
    return std::string(name);
}

std::string star_version(std::string_view name) {
    if (is_deb(name)) {
        return star_between(name, name.find('_'), name.rfind('_'));
    }
    if (name.ends_with(".rpm")) {
        return star_between(name, last_but_one(name, '-'), last_but_one(name, '.'));
    }
    if (name.ends_with(".conda")) {
        return star_between(name, last_but_one(name, '-'), name.rfind('.'));
    }
    if (name.ends_with(".whl")) {
        return star_between(name, name.find('-'), name.find('-', name.find('-') + 1));
    }
    return star_dotted_number(name);
}

}  // namespace

bool has_package_name(std::string_view path) {
    constexpr std::array endings{".rpm", ".whl",  ".conda", ".zip", ".tar",
                                 ".tgz", ".tbz2", ".txz",   ".tzst"};
    return is_deb(path) || path.substr(0, path.rfind('.')).ends_with(".tar") ||
           std::ranges::any_of(endings, [&](const char* ending) { return path.ends_with(ending); });
}

std::string without_versions(std::string_view name) {
    std::string result;
    bool is_top_of_package = false;
    for (std::size_t end = 0; (end = name.find_first_of("/(")) != npos;) {
        const std::string_view part = name.substr(0, end);
        const bool is_package = name[end] == '(' && has_package_name(part);
        if (is_package) {
            result += star_version(part);
        } else {
            // A tar file usually holds one folder, which is named as it is.
            result += is_top_of_package ? star_dotted_number(part) : std::string(part);
        }
        result += name[end];
        is_top_of_package = is_package;
        name.remove_prefix(end + 1);
    }
    return result + std::string(name);
}

}  // namespace sframe::lint
