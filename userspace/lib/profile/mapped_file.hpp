// SPDX-License-Identifier: GPL-2.0-or-later
// The files that processes map, held open so that they outlast deletion and the process.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <tuple>

#include "base/file.hpp"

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

// It never changes, so threads can share it.
struct OpenFile {
    // Whether it was overwritten in place since it was opened.
    bool has_changed() const;

    File file;
    struct stat status;
    Fd root;  // of the process, whose debug files are there
};

class MappedFile {
public:
    explicit MappedFile(FileId id) : id_(std::move(id)) {}

    const std::string& path() const { return id_.path; }
    // Whether it is memory that a program has filled with code, and no file of code.
    bool is_jit() const;
    // Null if the file is out of reach.
    const std::shared_ptr<const OpenFile>& contents() const { return contents_; }

    // Tries each way to the file that `pid` mapped at [start, end). Only an ELF file stays open.
    void open(pid_t pid, std::uint64_t start, std::uint64_t end);

private:
    FileId id_;
    std::shared_ptr<const OpenFile> contents_;
};

}  // namespace sframe::profile
