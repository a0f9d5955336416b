// SPDX-License-Identifier: GPL-2.0-or-later
// The rules of musl's loader.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <fmt/core.h>

#include "arch/arch.hpp"
#include "supply/library_search.hpp"

namespace sframe::supply {
namespace {

constexpr std::string_view musl_default_path = "/lib:/usr/local/lib:/usr/lib";
// An untrusted program chooses the path file, through its interpreter.
constexpr std::uint64_t max_path_file_bytes = std::uint64_t{64} * 1024;

// The loader is the whole C library, and answers to every name that starts like one of its parts.
bool is_part_of_musl(std::string_view name) {
    constexpr std::string_view parts[] = {"libc.",  "libdl.",   "libm.",   "libpthread.",
                                          "librt.", "libutil.", "libxnet."};
    return std::ranges::any_of(parts, [&](auto part) { return name.starts_with(part); });
}

// Empty elements count for nothing.
Paths split_musl_path(std::string_view list) {
    Paths directories;
    while (!list.empty()) {
        const std::size_t length = std::min(list.find_first_of(":\n"), list.size());
        if (length != 0) {
            directories.emplace_back(list.substr(0, length));
        }
        list.remove_prefix(std::min(length + 1, list.size()));
    }
    return directories;
}

// Any other variable makes the whole list void.
std::string expand_musl_origin(std::string_view list, const std::string& origin) {
    std::string expanded;
    for (std::size_t pos = 0; (pos = list.find('$')) != std::string_view::npos;) {
        expanded += list.substr(0, pos);
        list.remove_prefix(pos);
        const std::string_view token = list.starts_with("${") ? "${ORIGIN}" : "$ORIGIN";
        if (!list.starts_with(token)) {
            return {};
        }
        expanded += origin;
        list.remove_prefix(token.size());
    }
    return expanded.append(list);
}

// The etc that lies beside the loader's directory, by its name as written: no link is followed.
std::string path_file_of(std::string_view interpreter) {
    std::string_view prefix = interpreter.starts_with('/') ? interpreter : "";
    for (int level = 0; level < 2; level++) {
        prefix = prefix.substr(0, prefix.rfind('/'));
    }
    return fmt::format("{}/etc/ld-musl-{}.path", prefix, host_arch().libraries.musl_name);
}

// Only a missing file means the default. One that cannot be read lists nothing.
Paths read_path_file(const std::string& path) {
    if (access(path.c_str(), R_OK) != 0) {
        return errno == ENOENT ? split_musl_path(musl_default_path) : Paths();
    }
    if (!std::filesystem::is_regular_file(path)) {
        return {};
    }
    const File file = File::open(path);
    if (file.size() > max_path_file_bytes) {
        throw FileError(path, "is too large for a list of directories");
    }
    return split_musl_path(string_at(file.bytes(), 0));
}

class MuslSearch final : public LibrarySearch {
public:
    MuslSearch(std::string_view ld_library_path, std::string interpreter)
        : interpreter_(std::move(interpreter)),
          environment_(split_musl_path(ld_library_path)),
          system_(read_path_file(path_file_of(interpreter_))) {}

    SearchPath path_of(const DynamicInfo& info, const std::string& origin,
                       const SearchPath& parent) const override {
        const std::string& list = info.runpath.empty() ? info.rpath : info.runpath;
        Paths directories = split_musl_path(expand_musl_origin(list, origin));
        directories.insert(directories.end(), parent.inherited.begin(), parent.inherited.end());
        return {.inherited = std::move(directories), .own = {}};
    }

    std::vector<Paths> candidates(const std::string& name, const SearchPath& path) const override {
        if (is_part_of_musl(name)) {
            return {Paths{interpreter_}};
        }
        if (name.find('/') != std::string::npos) {
            return {Paths{name}};
        }
        std::vector<Paths> places;
        for (const Paths* directories : {&environment_, &path.inherited, &system_}) {
            for (const std::string& directory : *directories) {
                places.push_back({fmt::format("{}/{}", directory, name)});
            }
        }
        return places;
    }

    bool passes_over_bad_files() const override { return false; }
    bool knows_sonames() const override { return false; }

private:
    std::string interpreter_;
    Paths environment_;
    Paths system_;
};

}  // namespace

std::unique_ptr<LibrarySearch> musl_search(std::string_view ld_library_path,
                                           const std::string& interpreter) {
    const std::string usual = fmt::format("/lib/ld-musl-{}.so.1", host_arch().libraries.musl_name);
    return std::make_unique<MuslSearch>(ld_library_path, interpreter.empty() ? usual : interpreter);
}

bool is_for_musl(const DynamicInfo& info) {
    if (!info.interpreter.empty()) {
        return std::filesystem::path(info.interpreter).filename().native().starts_with("ld-musl-");
    }
    // The second form is Alpine's.
    return std::ranges::any_of(info.needed, [](const std::string& name) {
        return name == "libc.so" || name.starts_with("libc.musl-");
    });
}

}  // namespace sframe::supply
