// SPDX-License-Identifier: GPL-2.0-or-later
// Reading a file that may be anything, and may change meanwhile.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/fd.hpp"

namespace sframe {

// what() is "NAME: CAUSE". Both can hold any bytes; see base/escape.hpp.
class FileError : public std::runtime_error {
public:
    FileError(const std::string& name, const std::string& cause);
    // The cause is "ACTION: " and the text of errno.
    static FileError from_errno(const std::string& name, const std::string& action);

    const char* cause() const { return what() + cause_start_; }

private:
    std::size_t cause_start_;
};

// A regular file, or bytes in memory. Parts are read when first asked for, and never mapped, so
// a file that shrinks gives a FileError instead of SIGBUS. Copies share their state, which is
// for one thread at a time. Returned bytes stay valid while any copy lives.
class File {
public:
    // Throws FileError for anything but a readable regular file. Never opens a device or FIFO.
    static File open(const std::string& path);
    static File from_fd(Fd fd, std::string name);
    // For a descriptor that only stands in for a file: it can be read, and seeks to its size.
    static File from_seekable(Fd fd, std::string name);
    // A range of a file that others read too.
    static File from_part(std::shared_ptr<const Fd> fd, Range range, std::string name);
    static File from_bytes(Bytes bytes, std::string name);  // copies them

    const std::string& name() const;
    std::uint64_t size() const;
    int fd() const;  // -1 for bytes in memory, and for a part

    bool contains(std::uint64_t offset, std::uint64_t length) const;
    std::string head(std::size_t length) const;  // shorter if the file is
    bool starts_with(std::string_view magic) const { return head(magic.size()) == magic; }

    // Throws FileError if the range is outside the file or cannot be read.
    Bytes read(std::uint64_t offset, std::uint64_t length) const;
    Bytes bytes() const { return read(0, size()); }
    // As read(), but the file does not keep the bytes.
    void copy(std::uint64_t offset, std::span<std::uint8_t> to) const;
    // The whole file without reading more: parts that nobody has asked for may be zero.
    Bytes bytes_read_so_far() const;

private:
    struct State;
    explicit File(std::shared_ptr<State> state) : state_(std::move(state)) {}

    std::shared_ptr<State> state_;
};

}  // namespace sframe
