// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/run/inputs.hpp"

#include <algorithm>
#include <filesystem>

#include "elf/archive.hpp"
#include "elf/elf_file.hpp"
#include "lint/model/package_name.hpp"
#include "lint/model/purpose.hpp"

namespace sframe::lint {
namespace {

namespace fs = std::filesystem;

class Search {
public:
    Search(const Policy& policy, Report& report) : policy_(policy), report_(report) {}

    void add_named(const std::string& path) {
        std::error_code reported_on_opening;
        if (exclude(path)) {
            return;
        }
        if (fs::is_directory(path, reported_on_opening)) {
            search(path);
        } else {
            inputs.push_back({path, Origin::named, {}});
        }
    }

    std::vector<Input> inputs;

private:
    bool exclude(const std::string& path) {
        const bool excluded = is_excluded(policy_, report_.project, path);
        if (excluded) {
            report_.passed_over.push_back({path, "is excluded"});
        }
        return excluded;
    }

    // Links are not followed: they lead in circles, out of the tree, or to a file that is in it.
    void search(const fs::path& directory) {
        std::error_code error;
        std::vector<fs::directory_entry> entries;
        for (fs::directory_iterator entry(directory, error), end; entry != end;
             entry.increment(error)) {
            entries.push_back(*entry);
        }
        if (error) {
            inputs.push_back({directory, Origin::found, "cannot list: " + error.message()});
        }
        std::sort(entries.begin(), entries.end());
        for (const fs::directory_entry& entry : entries) {
            if (exclude(entry.path())) {
                continue;
            }
            if (entry.is_symlink(error)) {
                report_.passed_over.push_back({entry.path(), "is a symbolic link"});
            } else if (entry.is_directory(error)) {
                search(entry.path());
            } else if (entry.is_regular_file(error) || error) {
                inputs.push_back({entry.path(), Origin::found, {}});
            } else {
                report_.passed_over.push_back({entry.path(), "is not a regular file"});
            }
        }
    }

    const Policy& policy_;
    Report& report_;
};

NotElf describe_other(const File& file) {
    constexpr std::size_t longest_preamble = 1024;
    const std::string head = file.head(longest_preamble);
    if (is_thin_archive(file)) {
        return {"is a thin archive, which holds only names; check the object files themselves"};
    }
    if (head.starts_with("BC\xc0\xde")) {
        return {"is LLVM bitcode, from -flto; check the linked file"};
    }
    if (const std::string_view purpose = other_purpose(head); !purpose.empty()) {
        return {std::string(purpose)};
    }
    const auto has_line = [&](const std::string& start) {
        return ('\n' + head).find('\n' + start) != std::string::npos;
    };
    if (head.find('\0') == std::string::npos) {
        if (has_line("GROUP(") || has_line("GROUP (") || has_line("INPUT(") ||
            has_line("INPUT (")) {
            return {"is a linker script", true};
        }
        if (has_line("dlname='")) {
            return {"is a libtool description", true};
        }
    }
    return {has_package_name(file.name()) ? "is a package"
                                          : "is not an ELF file, a static archive or a package"};
}

}  // namespace

std::vector<Input> list_inputs(const std::vector<std::string>& paths, const Policy& policy,
                               Report& report) {
    Search search(policy, report);
    for (const std::string& path : paths) {
        search.add_named(path);
    }
    return std::move(search.inputs);
}

std::optional<NotElf> for_each_elf(
    const File& file, const std::function<void(const File&, const std::string&)>& visit) {
    if (file.starts_with(elf_magic)) {
        visit(file, "");
        return std::nullopt;
    }
    if (!is_archive(file)) {
        return describe_other(file);
    }
    const std::vector<ArchiveMember> members = archive_members(file);
    std::optional<NotElf> result =
        members.empty()
            ? NotElf{"is an empty archive", true}
            : NotElf{has_package_name(file.name()) ? "is a package"
                                                   : "is an archive with no ELF member"};
    for (const ArchiveMember& member : members) {
        const Bytes bytes = file.read(member.offset, member.size);
        if (as_text(bytes).starts_with(elf_magic)) {
            visit(File::from_bytes(bytes, file.name() + "(" + member.name + ")"), member.name);
            result.reset();
        }
    }
    return result;
}

}  // namespace sframe::lint
