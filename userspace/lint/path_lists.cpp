// SPDX-License-Identifier: GPL-2.0-or-later
#include "path_lists.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <utility>

#include "base/file.hpp"
#include "base/human.hpp"

namespace sframe::lint {
namespace {

constexpr std::size_t max_list_bytes = 64 << 20;

// A list is often a pipe, which File does not open.
std::string read_list(int fd, const std::string& name) {
    std::string text;
    std::array<char, BUFSIZ> block{};
    while (const ssize_t got = read(fd, block.data(), block.size())) {
        if (got < 0) {
            throw FileError::from_errno(name, "cannot read");
        }
        if (text.append(block.data(), got).size() > max_list_bytes) {
            throw FileError(name,
                            "is a list larger than the limit of " + human_bytes(max_list_bytes));
        }
    }
    return text;
}

void split_list(std::string_view text, const std::string& name, std::vector<std::string>& paths) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
        throw FileError(name, "is in UTF-16; save the list as UTF-8");
    }
    if (text.starts_with("\177ELF")) {
        throw FileError(name, "is an ELF file, where a list of paths is expected");
    }
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    const std::string_view separators =
        text.find('\0') != text.npos ? std::string_view("\0", 1) : "\r\n";
    const std::size_t before = paths.size();
    for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) != text.npos;) {
        const std::size_t end = text.find_first_of(separators, at);
        paths.emplace_back(text.substr(at, end - at));
        at = end;
    }
    // The command that made the list may have failed, and a gate must not pass for that.
    if (paths.size() == before) {
        throw FileError(name, "is a list with no path in it");
    }
}

}  // namespace

std::vector<std::string> expand_lists(std::vector<std::string>& paths) {
    std::vector<std::string> lists;
    for (std::string& path : std::exchange(paths, {})) {
        std::error_code absent;
        // npm has folders such as @scope.
        if ((path != "-" && !path.starts_with('@')) || std::filesystem::exists(path, absent)) {
            paths.push_back(std::move(path));
        } else if (path == "-" || path == "@-") {
            split_list(read_list(STDIN_FILENO, "standard input"), "standard input", paths);
        } else {
            const std::string& list = lists.emplace_back(path.substr(1));
            const Fd fd(open(list.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
            if (!fd) {
                throw FileError::from_errno(list, "cannot open this list");
            }
            split_list(read_list(fd.get(), list), list, paths);
        }
    }
    return lists;
}

}  // namespace sframe::lint
