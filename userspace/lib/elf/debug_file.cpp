// SPDX-License-Identifier: GPL-2.0-or-later
#include "elf/debug_file.hpp"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/locate.hpp"

namespace sframe {
namespace {

using Paths = std::vector<std::string>;

constexpr const char* system_directory = "/usr/lib/debug";

Bytes id_bytes(const void* id, ssize_t size) {
    return size > 0 ? Bytes(static_cast<const std::uint8_t*>(id), size) : Bytes();
}

std::string path_for_id(std::string_view directory, Bytes id) {
    return fmt::format("{}/.build-id/{:02x}/{:02x}.debug", directory, id.front(),
                       fmt::join(id.subspan(1), ""));
}

std::string directory_of(const std::string& path) {
    return path.substr(0, path.rfind('/') + 1);
}

std::optional<ElfFile> first_match(const Roots& roots, const Paths& paths,
                                   const std::function<bool(const ElfFile&)>& matches) {
    for (const Root& root : roots) {
        for (const std::string& path : paths) {
            try {
                if (const std::optional<File> file = root(path)) {
                    if (ElfFile elf(*file); matches(elf)) {
                        return elf;
                    }
                }
            } catch (const FileError&) {
                continue;
            }
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<File> own_root(const std::string& path) {
    return open_located(locate(path), path);
}

Bytes build_id(const ElfFile& elf) {
    const void* id = nullptr;
    const ssize_t size = dwelf_elf_gnu_build_id(elf.handle(), &id);
    return id_bytes(id, size);
}

std::optional<ElfFile> find_debug_file(const ElfFile& elf, const std::string& path,
                                       const Roots& roots, Paths directories) {
    directories.emplace_back(system_directory);
    Paths paths;
    const Bytes id = build_id(elf);
    for (const std::string& directory : directories) {
        if (!id.empty()) {
            paths.push_back(path_for_id(directory, id));
        }
    }
    GElf_Word checksum = 0;
    if (const char* link = dwelf_elf_gnu_debuglink(elf.handle(), &checksum)) {
        const std::string home = directory_of(path);
        paths.push_back(home + link);
        paths.push_back(home + ".debug/" + link);
        for (const std::string& directory : directories) {
            paths.push_back(fmt::format("{}/{}{}", directory, home, link));
            paths.push_back(fmt::format("{}/{}", directory, link));
        }
    }
    return first_match(roots, paths, [&](const ElfFile& candidate) {
        if (!candidate.find_section(".symtab") && !candidate.find_section(".debug_info")) {
            return false;
        }
        if (!id.empty()) {
            return std::ranges::equal(build_id(candidate), id);
        }
        const Bytes bytes = candidate.file().bytes();
        return crc32_z(0, bytes.data(), bytes.size()) == checksum;
    });
}

std::optional<ElfFile> find_common_file(const ElfFile& owner, Dwarf* dwarf, const Roots& roots) {
    const char* link = nullptr;
    const void* id_start = nullptr;
    const ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id_start);
    const Bytes id = id_bytes(id_start, id_size);
    if (id.empty()) {
        return std::nullopt;
    }
    const Paths paths = {link[0] == '/' ? link : directory_of(owner.name()) + link,
                         path_for_id(system_directory, id)};
    return first_match(roots, paths, [&](const ElfFile& candidate) {
        return std::ranges::equal(build_id(candidate), id);
    });
}

}  // namespace sframe
