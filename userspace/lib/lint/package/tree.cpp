// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/package/tree.hpp"

#include <ar.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "elf/elf_file.hpp"
#include "lint/model/package_name.hpp"

namespace sframe::lint {
namespace {

bool may_be_part_of_image(const std::string& path) {
    return path.starts_with("blobs/") || path == "manifest.json" || path == "index.json";
}

void read_regular(PackageReader& reader, const std::string& path, bool keeps_parts, Spool& spool,
                  Content& content) {
    const Bytes head = reader.read(SARMAG);
    const bool is_elf = as_text(head).starts_with(elf_magic);
    if (!is_elf && has_package_name(path)) {
        content.kind = Content::Kind::package;
    } else if (is_elf || as_text(head) == ARMAG) {
        content.kind = Content::Kind::code;
    }
    if (content.kind == Content::Kind::code ||
        (keeps_parts && (content.kind == Content::Kind::package || may_be_part_of_image(path)))) {
        const std::uint64_t start = spool.size();
        spool.append(head);
        for (Bytes more = reader.read(SIZE_MAX); !more.empty(); more = reader.read(SIZE_MAX)) {
            spool.append(more);
        }
        content.bytes = spool.since(start);
    }
}

std::shared_ptr<Content> linked_content(const Tree& tree, const std::string& path,
                                        const char* target) {
    const auto found = tree.find(path_in_tree(target));
    if (found == tree.end()) {
        throw FileError("", "is damaged: " + path + " is a hard link to no member");
    }
    return found->second;
}

}  // namespace

bool SearchOrder::operator()(const std::string& left, const std::string& right) const {
    const auto [mine, other] = std::ranges::mismatch(left, right);
    if (mine == left.end() || other == right.end()) {
        return other != right.end();
    }
    return *mine == '/' || (*other != '/' &&
                            static_cast<unsigned char>(*mine) < static_cast<unsigned char>(*other));
}

std::string path_in_tree(std::string_view name) {
    if (name.size() >= PATH_MAX) {
        throw FileError("", fmt::format("has a member whose name is over {} bytes", PATH_MAX - 1));
    }
    std::string path = (std::filesystem::path("/") / name).lexically_normal().relative_path();
    if (path.ends_with('/')) {
        path.pop_back();
    }
    return path;
}

Tree Unpacker::read_tree(PackageReader& reader, bool keeps_parts) {
    Tree tree;
    while (archive_entry* entry = reader.next()) {
        const char* name = archive_entry_pathname(entry);
        std::string path = path_in_tree(name ? name : "");
        const char* hard_link = archive_entry_hardlink(entry);
        const auto content =
            hard_link ? linked_content(tree, path, hard_link) : std::make_shared<Content>();
        const unsigned type = archive_entry_filetype(entry);
        // In cpio, the bytes come with the last of the links.
        if (hard_link ? archive_entry_size(entry) != 0 : type == AE_IFREG) {
            read_regular(reader, path, keeps_parts && reader.format() != ARCHIVE_FORMAT_CPIO, spool,
                         *content);
        } else if (const char* target = archive_entry_symlink(entry); target && !hard_link) {
            *content = {Content::Kind::symbolic_link, {}, keeps_parts ? target : ""};
        } else if (!hard_link) {
            content->kind = type == AE_IFDIR ? Content::Kind::folder : Content::Kind::special;
        }
        limits.add_member(path.size() + content->target.size());
        tree.insert_or_assign(std::move(path), content);
    }
    return tree;
}

Tree Unpacker::read_part(const Tree& package, const std::string& name) {
    auto part = package.find(name);
    // `docker save` stores a repeated layer as a link.
    if (part != package.end() && part->second->kind == Content::Kind::symbolic_link) {
        part = package.find(path_in_tree(name + "/../" + part->second->target));
    }
    if (part == package.end() || !part->second->bytes) {
        throw FileError("", "is cut short or incomplete: it lacks " + name);
    }
    limits.add_member(name.size());
    try {
        PackageReader reader(part->second->bytes->open(name), limits, threads);
        return read_tree(reader, false);
    } catch (const PastLimit&) {
        throw;
    } catch (const FileError& error) {
        throw FileError("", fmt::format("its part {} {}", name, error.cause()));
    }
}

}  // namespace sframe::lint
