// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/name_book.hpp"

#include <fmt/core.h>

#include "base/locate.hpp"
#include "symbols/reader.hpp"

namespace sframe::profile {
namespace {

using Offsets = std::set<std::uint64_t>;

std::uint64_t offset_in_file(const Site& site, std::uint64_t address) {
    return address - site.start + site.offset;
}

struct Wanted {
    explicit Wanted(const PlacedStacks& placed) {
        for (const PlacedStack& entry : placed.stacks) {
            for (std::size_t index = 0; index < entry.sites.size(); index++) {
                const std::uint64_t address = entry.stack.addresses[index];
                add(entry.sites[index].at, entry.stack.pid, address);
                if (index != 0) {
                    add(entry.sites[index].before, entry.stack.pid, address - 1);
                }
            }
        }
    }

    void add(const Site* site, pid_t pid, std::uint64_t address) {
        if (site && site->file) {
            in_files[site->file.get()].insert(offset_in_file(*site, address));
        } else if (site) {
            in_jit_maps[pid].insert(address);
        }
    }

    std::map<const OpenFile*, Offsets> in_files;
    std::map<pid_t, Offsets> in_jit_maps;
};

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

NameBook::NameBook(const PlacedStacks& placed, const Root& last_resort,
                   std::vector<std::string>& troubles) {
    const Wanted wanted(placed);
    for (const auto& [source, offsets] : wanted.in_files) {
        files_[source] = read_or_complain(source->file, false, offsets,
                                          roots_for(*source, last_resort), troubles);
        if (source->has_changed()) {
            files_.erase(source);
        }
    }
    for (const auto& [pid, addresses] : wanted.in_jit_maps) {
        if (const std::optional<File>& map = placed.jit_maps.at(pid)) {
            jit_maps_[pid] = read_or_complain(*map, true, addresses, {}, troubles);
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
