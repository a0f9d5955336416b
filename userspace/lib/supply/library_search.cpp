// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/library_search.hpp"

#include <cstdlib>
#include <cstring>

#include <fmt/core.h>

#include "arch/arch.hpp"

namespace sframe::supply {
namespace {

constexpr const char* cache_path = "/etc/ld.so.cache";
constexpr std::string_view cache_magic = "glibc-ld.so.cache1.1";

// The entries follow the header. Their strings are at offsets from its start.
struct CacheHeader {
    char magic[cache_magic.size()];
    std::uint32_t num_entries;
    std::uint32_t unused[6];
};

struct CacheEntry {
    std::int32_t kind;
    std::uint32_t name;
    std::uint32_t path;
    std::uint32_t unused[3];
};

// One pass, since the origin can itself contain the token.
std::string expand_origin(std::string_view text, const std::string& origin) {
    std::string expanded;
    while (!text.empty()) {
        const std::string_view token = text.starts_with("${") ? "${ORIGIN}" : "$ORIGIN";
        const bool found = text.starts_with(token);
        expanded += found ? std::string_view(origin) : text.substr(0, 1);
        text.remove_prefix(found ? token.size() : 1);
    }
    return expanded;
}

// An empty element stands for the current directory.
Paths split_path(std::string_view list, const std::string& origin) {
    Paths directories;
    for (std::size_t start = 0; !list.empty() && start <= list.size();) {
        const std::string_view element = list.substr(start, list.find(':', start) - start);
        directories.push_back(element.empty() ? "." : expand_origin(element, origin));
        start += element.size() + 1;
    }
    return directories;
}

std::map<std::string, Paths> parse_cache(Bytes cache) {
    CacheHeader header{};
    if (cache.size() < sizeof(header) || !as_text(cache).starts_with(cache_magic)) {
        return {};
    }
    std::memcpy(&header, cache.data(), sizeof(header));

    std::map<std::string, Paths> libraries;
    Bytes rest = cache.subspan(sizeof(header));
    CacheEntry entry{};
    for (std::uint32_t left = header.num_entries; left > 0 && rest.size() >= sizeof(entry);
         left--) {
        std::memcpy(&entry, rest.data(), sizeof(entry));
        rest = rest.subspan(sizeof(entry));
        if (entry.kind == host_arch().libraries.cache_kind) {
            libraries[std::string(string_at(cache, entry.name))].emplace_back(
                string_at(cache, entry.path));
        }
    }
    return libraries;
}

}  // namespace

SearchPath SearchPath::of(const DynamicInfo& info, const std::string& origin,
                          const SearchPath& parent) {
    SearchPath path;
    path.runpath = split_path(info.runpath, origin);
    if (path.runpath.empty()) {
        path.rpath = split_path(info.rpath, origin);
    }
    path.rpath.insert(path.rpath.end(), parent.rpath.begin(), parent.rpath.end());
    return path;
}

LibrarySearch::LibrarySearch(std::string_view ld_library_path, Bytes cache)
    : environment_(split_path(ld_library_path, ".")), cache_(parse_cache(cache)) {}

LibrarySearch LibrarySearch::from_environment() {
    const char* variable = std::getenv("LD_LIBRARY_PATH");
    const std::string_view ld_library_path = variable != nullptr ? variable : "";
    if (access(cache_path, R_OK) != 0) {
        return {ld_library_path, {}};
    }
    return {ld_library_path, File::open(cache_path).bytes()};
}

std::vector<Paths> LibrarySearch::candidates(const std::string& name,
                                             const SearchPath& path) const {
    if (name.find('/') != std::string::npos) {
        return {Paths{name}};
    }
    const LibraryPlaces& system = host_arch().libraries;
    std::vector<Paths> places;
    const auto look_in = [&](const auto& directories) {
        for (const auto& directory : directories) {
            Paths& builds = places.emplace_back();
            for (const std::string_view level : system.cpu_levels) {
                builds.push_back(fmt::format("{}/glibc-hwcaps/{}/{}", directory, level, name));
            }
            builds.push_back(fmt::format("{}/{}", directory, name));
        }
    };
    if (path.runpath.empty()) {
        look_in(path.rpath);
    }
    look_in(environment_);
    look_in(path.runpath);
    if (const auto cached = cache_.find(name); cached != cache_.end()) {
        places.push_back(cached->second);
    }
    look_in(system.directories);
    return places;
}

}  // namespace sframe::supply
