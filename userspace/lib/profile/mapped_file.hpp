// SPDX-License-Identifier: GPL-2.0-or-later
// The files that processes map, held open so that they outlast deletion and the process.
#pragma once

#include <sys/stat.h>

#include <tuple>

#include "symbols/code_file.hpp"

namespace sframe::profile {

// A file as the kernel names it in a mapping. The inode is 0 for memory with no file.
struct FileId {
    dev_t device = 0;
    ino_t inode = 0;
    std::string path;

    bool operator<(const FileId& other) const {
        return std::tie(device, inode, path) < std::tie(other.device, other.inode, other.path);
    }
};

class MappedFile {
public:
    explicit MappedFile(FileId id) : id_(std::move(id)) {}

    const std::string& path() const { return id_.path; }
    // Whether it is memory that a program has filled with code, and no file of code.
    bool is_jit() const;
    bool is_open() const { return file_.has_value(); }
    // Whether it was overwritten in place since it was opened.
    bool has_changed() const;

    // Tries each way to the file that `pid` mapped at [start, end). Only an ELF file stays open.
    void open(pid_t pid, std::uint64_t start, std::uint64_t end);

    // Read when first asked for. Null if the file was out of reach, is damaged or has changed.
    symbols::CodeFile* code();

private:
    std::optional<File> open_if_same(const std::string& path);

    FileId id_;
    std::optional<File> file_;
    struct stat status_ {};
    Fd root_;  // of the process, whose debug files are there
    std::unique_ptr<symbols::CodeFile> code_;
    bool was_read_ = false;
};

}  // namespace sframe::profile
