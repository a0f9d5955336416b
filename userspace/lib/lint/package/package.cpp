// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/package/package.hpp"

#include <algorithm>
#include <set>

#include "elf/archive.hpp"
#include "elf/elf_file.hpp"
#include "lint/model/package_name.hpp"
#include "lint/package/image.hpp"

namespace sframe::lint {
namespace {

using Kind = Content::Kind;

bool is_deb(const File& file) {
    return file.starts_with("!<arch>\ndebian-binary");
}

// The member that holds the files of a Debian or conda package. Empty for other packages.
std::string payload_of(const File& file, const Tree& tree) {
    const bool is_conda = tree.contains("metadata.json") && tree.size() <= 3;
    for (const auto& [name, content] : tree) {
        if ((is_deb(file) && name.starts_with("data.tar")) ||
            (is_conda && name.starts_with("pkg-") && content->kind == Kind::package)) {
            return name;
        }
    }
    return is_deb(file) ? "data.tar" : "";
}

std::string_view why_passed_over(Kind kind) {
    switch (kind) {
        case Kind::package:
            return "is a package";
        case Kind::symbolic_link:
            return "is a symbolic link";
        case Kind::special:
            return "is not a regular file";
        default:
            return "is not an ELF file, a static archive or a package";
    }
}

class PackageWalk {
public:
    PackageWalk(const File& file, Spool& spool, unsigned threads)
        : unpacker_{spool, PackageLimits(file.size()), threads} {}

    // False if it is no package.
    bool add_package(const File& file) {
        const std::optional<Tree> tree = read_top(file);
        if (!tree) {
            return false;
        }
        if (const std::string payload = payload_of(file, *tree); !payload.empty()) {
            add_tree(unpacker_.read_part(*tree, payload), false);
        } else if (const std::vector<Image> images = list_images(*tree); !images.empty()) {
            add_images(*tree, images);
        } else {
            // With code of its own it is a product, and is searched as a directory would be.
            add_tree(*tree, std::ranges::none_of(*tree, [](const Tree::value_type& entry) {
                return entry.second->kind == Kind::code;
            }));
        }
        return true;
    }

    std::vector<Member> members;

private:
    std::optional<Tree> read_top(const File& file) {
        PackageReader reader(file, unpacker_.limits, unpacker_.threads);
        const bool is_expected = has_package_name(file.name());
        try {
            Tree tree = unpacker_.read_tree(reader, true);
            if (reader.lacks_end_mark()) {
                throw FileError(file.name(), "is cut short: it lacks a tar file's end mark");
            }
            // Any file that starts with zeros is an empty tar file.
            return tree.empty() && !is_expected ? std::nullopt : std::optional(std::move(tree));
        } catch (const FileError&) {
            if (reader.format() == 0 && file.starts_with("PK\3\4")) {
                throw FileError(file.name(),
                                "is cut short: it lacks the index that ends a zip file");
            }
            if (reader.format() != 0 || is_expected) {
                throw;
            }
            return std::nullopt;
        }
    }

    void add_images(const Tree& tree, const std::vector<Image>& images) {
        if (images.size() == 1) {
            return add_tree(read_image(unpacker_, tree, images.front()), false);
        }
        std::set<std::string> names{""};
        for (std::size_t index = 0; index < images.size(); ++index) {
            const Image& image = images[index];
            enclosing_.push_back(
                names.insert(image.name).second ? image.name : fmt::format("image {}", index + 1));
            add_tree(read_image(unpacker_, tree, image), false);
            enclosing_.pop_back();
        }
    }

    void add_tree(const Tree& tree, bool opens_packages) {
        std::set<const Content*> linked;
        for (const auto& [path, content] : tree) {
            if (content->bytes && content.use_count() > 1 && !linked.insert(content.get()).second) {
                unpacker_.limits.add_bytes(content->bytes->range.size());
            }
            if (content->kind == Kind::code) {
                add(path).code = content->bytes;
            } else if (content->kind == Kind::package && content->bytes && opens_packages) {
                add_nested(path, *content->bytes);
            } else if (content->kind != Kind::folder) {
                add(path).passed_over = why_passed_over(content->kind);
            }
        }
    }

    void add_nested(const std::string& path, const Spooled& bytes) {
        const std::size_t depth = enclosing_.size();
        if (depth + 1 >= PackageLimits::max_nesting) {
            throw PastLimit(fmt::format("has packages nested more than the limit of {} deep",
                                        PackageLimits::max_nesting));
        }
        enclosing_.push_back(path);
        try {
            add_package(bytes.open(path));
            enclosing_.resize(depth);
        } catch (const PastLimit&) {
            throw;
        } catch (const FileError& error) {
            enclosing_.resize(depth);
            add(path).failure = error.cause();
        }
    }

    Member& add(const std::string& path) {
        std::string name;
        for (const std::string& outer : enclosing_) {
            name += outer + '(';
        }
        unpacker_.limits.add_name(name.size());
        name += path + std::string(enclosing_.size(), ')');
        return members.emplace_back(Member{std::move(name), '/' + path});
    }

    Unpacker unpacker_;
    std::vector<std::string> enclosing_;  // the nested packages that are open, outermost first
};

}  // namespace

std::optional<std::vector<Member>> unpack(const File& file, Spool& spool, unsigned threads) {
    if (file.starts_with(elf_magic) || (is_archive(file) && !is_deb(file))) {
        return std::nullopt;
    }
    const std::uint64_t start = spool.size();
    try {
        PackageWalk walk(file, spool, threads);
        return walk.add_package(file) ? std::optional(std::move(walk.members)) : std::nullopt;
    } catch (const FileError& error) {
        spool.discard_since(start);
        throw FileError(file.name(), error.cause());
    } catch (const std::bad_alloc&) {
        spool.discard_since(start);
        throw FileError(file.name(), "there is not enough memory to unpack it");
    }
}

}  // namespace sframe::lint
