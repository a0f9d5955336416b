// SPDX-License-Identifier: GPL-2.0-or-later
// The rules of glibc's loader.
#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>

#include <fmt/core.h>

#include "arch/arch.hpp"
#include "supply/library_search.hpp"

namespace sframe::supply {
namespace {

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

// The length of the $ORIGIN that starts the text, or 0.
std::size_t origin_token(std::string_view text) {
    constexpr std::string_view braced = "${ORIGIN}";
    constexpr std::string_view bare = "$ORIGIN";
    if (!text.starts_with(bare)) {
        return text.starts_with(braced) ? braced.size() : 0;
    }
    const unsigned char next = text.size() > bare.size() ? text[bare.size()] : 0;
    return std::isalnum(next) != 0 || next == '_' ? 0 : bare.size();
}

// One pass, since the origin can itself contain the token.
std::string expand_origin(std::string_view text, const std::string& origin) {
    std::string expanded;
    while (!text.empty()) {
        const std::size_t token = origin_token(text);
        expanded += token != 0 ? std::string_view(origin) : text.substr(0, 1);
        text.remove_prefix(token != 0 ? token : 1);
    }
    return expanded;
}

// An empty element stands for the current directory.
Paths split_path(std::string_view list, const char* separators, const std::string& origin) {
    Paths directories;
    for (std::size_t start = 0; !list.empty() && start <= list.size();) {
        const std::string_view element =
            list.substr(start, list.find_first_of(separators, start) - start);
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

class GlibcSearch final : public LibrarySearch {
public:
    GlibcSearch(std::string_view ld_library_path, const std::string& origin, Bytes cache)
        : environment_(split_path(ld_library_path, ":;", origin)), cache_(parse_cache(cache)) {}

    SearchPath path_of(const DynamicInfo& info, const std::string& origin,
                       const SearchPath& parent) const override {
        SearchPath path;
        path.own = split_path(info.runpath, ":", origin);
        if (path.own.empty()) {
            path.inherited = split_path(info.rpath, ":", origin);
        }
        path.inherited.insert(path.inherited.end(), parent.inherited.begin(),
                              parent.inherited.end());
        return path;
    }

    std::vector<Paths> candidates(const std::string& name, const SearchPath& path) const override {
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
        if (path.own.empty()) {
            look_in(path.inherited);
        }
        look_in(environment_);
        look_in(path.own);
        if (const auto cached = cache_.find(name); cached != cache_.end()) {
            places.push_back(cached->second);
        }
        look_in(system.directories);
        return places;
    }

    bool passes_over_bad_files() const override { return true; }
    bool knows_sonames() const override { return true; }

private:
    Paths environment_;
    std::map<std::string, Paths> cache_;
};

}  // namespace

std::unique_ptr<LibrarySearch> glibc_search(std::string_view ld_library_path,
                                            const std::string& origin, Bytes cache) {
    return std::make_unique<GlibcSearch>(ld_library_path, origin, cache);
}

bool is_for_glibc(const DynamicInfo& info) {
    return std::ranges::find(info.needed, "libc.so.6") != info.needed.end();
}

}  // namespace sframe::supply
