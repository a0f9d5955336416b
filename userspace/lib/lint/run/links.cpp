// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/links.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <map>

namespace sframe::lint {

std::vector<SameFile> group_by_file(const std::vector<Input>& inputs) {
    using Inode = std::pair<dev_t, ino_t>;
    std::map<Inode, std::size_t> group_of;
    // A link is known by its folder's inode, since a bind mount gives one folder two paths.
    std::set<std::pair<Inode, std::string>> links;
    std::vector<SameFile> groups;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        std::error_code reported_on_opening;
        const std::filesystem::path real =
            std::filesystem::canonical(inputs[index].path, reported_on_opening);
        struct stat file {};
        struct stat folder {};
        if (inputs[index].member || inputs[index].package != Input::Package::no ||
            stat(real.c_str(), &file) != 0 || stat(real.parent_path().c_str(), &folder) != 0) {
            groups.push_back({{index}, {}});
            continue;
        }
        const auto [known, is_new] =
            group_of.emplace(Inode(file.st_dev, file.st_ino), groups.size());
        if (is_new) {
            groups.emplace_back();
        }
        SameFile& group = groups[known->second];
        const bool is_another_link =
            links.emplace(Inode(folder.st_dev, folder.st_ino), real.filename()).second || is_new;
        (is_another_link ? group.links : group.repeats).push_back(index);
    }
    return groups;
}

}  // namespace sframe::lint
