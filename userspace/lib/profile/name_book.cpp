// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/name_book.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/human.hpp"
#include "base/locate.hpp"
#include "symbols/reader.hpp"

namespace sframe::profile {
namespace {

using Offsets = std::set<std::uint64_t>;

std::uint64_t offset_in_file(const Site& site, std::uint64_t address) {
    return address - site.start + site.offset;
}

// A file, or else the JIT map of a process.
struct Source {
    const OpenFile* file = nullptr;
    pid_t pid = 0;
    Offsets offsets;
    std::uint64_t weight = 0;
};

std::vector<Source> busiest_first(const PlacedStacks& placed) {
    std::map<std::pair<const OpenFile*, pid_t>, Source> sources;
    const auto add = [&](const Site* site, const Stack& stack, std::uint64_t address) {
        if (!site || (!site->file && !placed.jit_maps.at(stack.pid))) {
            return;
        }
        Source& source = sources[{site->file.get(), site->file ? 0 : stack.pid}];
        source.file = site->file.get();
        source.pid = stack.pid;
        source.offsets.insert(site->file ? offset_in_file(*site, address) : address);
        source.weight += stack.weight();
    };
    for (const PlacedStack& entry : placed.stacks) {
        for (std::size_t index = 0; index < entry.sites.size(); index++) {
            add(entry.sites[index].at, entry.stack, entry.stack.addresses[index]);
            if (index != 0) {
                add(entry.sites[index].before, entry.stack, entry.stack.addresses[index] - 1);
            }
        }
    }
    std::vector<Source> sorted;
    sorted.reserve(sources.size());
    for (auto& [key, source] : sources) {
        sorted.push_back(std::move(source));
    }
    std::ranges::sort(sorted, std::greater(), &Source::weight);
    return sorted;
}

Roots roots_for(const OpenFile& file, const Root& last_resort) {
    Roots roots = {
        [&file](const std::string& path) {
            return open_located(locate_in_root(file.root, path), path);
        },
        own_root,
    };
    if (last_resort) {
        roots.push_back(last_resort);
    }
    return roots;
}

symbols::Names read_or_complain(const File& file, bool is_jit_map, const Offsets& offsets,
                                const Roots& roots, std::vector<std::string>& troubles) {
    try {
        return symbols::read_names_in_child(
            file, {file.name(), is_jit_map, {offsets.begin(), offsets.end()}}, roots);
    } catch (const std::exception& error) {
        troubles.push_back(fmt::format("{}: no names: {}", file.name(), error.what()));
        return {};
    }
}

template <typename Key>
const symbols::Place* find_place(const std::map<Key, symbols::Names>& sources, Key key,
                                 std::uint64_t offset) {
    const auto source = sources.find(key);
    if (source == sources.end()) {
        return nullptr;
    }
    const auto place = source->second.places.find(offset);
    return place == source->second.places.end() || place->second.frames.empty() ? nullptr
                                                                                : &place->second;
}

}  // namespace

NameBook::NameBook(const PlacedStacks& placed, const Search& search,
                   std::vector<std::string>& troubles) {
    const std::vector<Source> sources = busiest_first(placed);
    std::size_t left = sources.size();
    for (const Source& source : sources) {
        if (std::chrono::steady_clock::now() > search.deadline) {
            troubles.push_back(fmt::format(
                "there was no time to read the names of {}; raise --every", counted(left, "file")));
            break;
        }
        left--;
        if (!source.file) {
            jit_maps_[source.pid] = read_or_complain(*placed.jit_maps.at(source.pid), true,
                                                     source.offsets, {}, troubles);
            continue;
        }
        files_[source.file] =
            read_or_complain(source.file->file, false, source.offsets,
                             roots_for(*source.file, search.last_resort), troubles);
        if (source.file->has_changed()) {
            files_.erase(source.file);
        }
    }
}

const symbols::Place* NameBook::in_file(const Site& site, std::uint64_t address) const {
    return find_place(files_, site.file.get(), offset_in_file(site, address));
}

const symbols::Frames* NameBook::in_jit_map(pid_t pid, std::uint64_t address) const {
    const symbols::Place* place = find_place(jit_maps_, pid, address);
    return place ? &place->frames : nullptr;
}

std::string NameBook::build_id(const Site& site) const {
    const auto names = files_.find(site.file.get());
    return names == files_.end() ? "" : names->second.build_id;
}

}  // namespace sframe::profile
