// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <optional>
#include <system_error>

#include <fmt/core.h>

#include "base/huge_pages.hpp"

namespace sframe {
namespace {

constexpr std::uint64_t block_size = 16 * 1024;

void require_regular(const struct stat& status, const std::string& name) {
    switch (status.st_mode & S_IFMT) {
        case S_IFREG:
            return;
        case S_IFDIR:
            throw FileError(name, "is a directory, not a regular file");
        case S_IFIFO:
            throw FileError(name, "is a FIFO, not a regular file");
        case S_IFSOCK:
            throw FileError(name, "is a socket, not a regular file");
        default:
            throw FileError(name, "is a device, not a regular file");
    }
}

}  // namespace

FileError::FileError(const std::string& name, const std::string& cause)
    : std::runtime_error(name + ": " + cause), cause_start_(strlen(name.c_str()) + 2) {
    cause_start_ = std::min(cause_start_, strlen(what()));
}

FileError FileError::from_errno(const std::string& name, const std::string& action) {
    const std::string reason = std::generic_category().message(errno);
    return {name, action + ": " + reason};
}

struct File::State {
    State(std::string file_name, Fd file, std::uint64_t file_size)
        : name(std::move(file_name)),
          fd(file ? std::make_shared<const Fd>(std::move(file)) : nullptr),
          size(file_size) {}
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() {
        if (image) {
            munmap(image, size);
        }
    }

    // Only address space is reserved; memory is spent on the blocks that are read. Even that can
    // be too much for a huge file, of which a search wants only the first bytes.
    void make_room() {
        if (image || size == 0) {
            return;
        }
        void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (memory == MAP_FAILED) {
            throw FileError::from_errno(name, "cannot make room to read it");
        }
        image = static_cast<std::uint8_t*>(memory);
        has_block.resize((size + block_size - 1) / block_size, !fd);
    }

    void read_into(std::span<std::uint8_t> to, std::uint64_t offset) const {
        while (!to.empty()) {
            const ssize_t got = pread(fd->get(), to.data(), to.size(), start.value_or(0) + offset);
            if (got > 0) {
                offset += got;
                to = to.subspan(got);
            } else if (got == 0) {
                throw FileError(name,
                                "ends before its stated size: it shrank or is not a file "
                                "on a disk");
            } else if (errno != EINTR) {
                throw FileError::from_errno(name, "cannot read");
            }
        }
    }

    void fill(std::uint64_t offset, std::uint64_t end) const {
        prefer_huge_pages(image + offset, end - offset);
        read_into({image + offset, end - offset}, offset);
    }

    void read_missing_blocks(std::uint64_t offset, std::uint64_t length) {
        make_room();
        const auto stop = has_block.begin() + (offset + length + block_size - 1) / block_size;
        auto first = std::find(has_block.begin() + offset / block_size, stop, false);
        while (first != stop) {
            const auto last = std::find(first, stop, true);
            fill((first - has_block.begin()) * block_size,
                 std::min(size, (last - has_block.begin()) * block_size));
            std::fill(first, last, true);
            first = std::find(last, stop, false);
        }
    }

    std::string name;
    std::shared_ptr<const Fd> fd;
    std::optional<std::uint64_t> start;  // of a part
    std::uint64_t size;
    std::uint8_t* image = nullptr;
    std::vector<bool> has_block;
};

File File::open(const std::string& path) {
    // Merely opening a device can act on it, so look first. The flags cover a swap in between.
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) {
        throw FileError::from_errno(path, "cannot open");
    }
    require_regular(status, path);
    Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!fd) {
        throw FileError::from_errno(path, "cannot open");
    }
    return from_fd(std::move(fd), path);
}

File File::from_fd(Fd fd, std::string name) {
    struct stat status {};
    if (fstat(fd.get(), &status) != 0) {
        throw FileError::from_errno(name, "cannot open");
    }
    require_regular(status, name);
    return File(std::make_shared<State>(std::move(name), std::move(fd), status.st_size));
}

File File::from_seekable(Fd fd, std::string name) {
    const off_t size = lseek(fd.get(), 0, SEEK_END);
    if (size < 0) {
        throw FileError::from_errno(name, "cannot find its size");
    }
    return File(std::make_shared<State>(std::move(name), std::move(fd), size));
}

File File::from_part(std::shared_ptr<const Fd> fd, Range range, std::string name) {
    auto state = std::make_shared<State>(std::move(name), Fd(), range.size());
    state->fd = std::move(fd);
    state->start = range.start;
    return File(std::move(state));
}

File File::from_bytes(Bytes bytes, std::string name) {
    auto state = std::make_shared<State>(std::move(name), Fd(), bytes.size());
    state->make_room();
    std::ranges::copy(bytes, state->image);
    return File(std::move(state));
}

const std::string& File::name() const {
    return state_->name;
}

std::uint64_t File::size() const {
    return state_->size;
}

int File::fd() const {
    return state_->fd && !state_->start ? state_->fd->get() : -1;
}

bool File::contains(std::uint64_t offset, std::uint64_t length) const {
    return Range{0, size()}.contains({offset, offset + length});
}

std::string File::head(std::size_t length) const {
    std::vector<std::uint8_t> bytes(std::min<std::uint64_t>(length, size()));
    copy(0, bytes);
    return std::string(as_text(bytes));
}

Bytes File::read(std::uint64_t offset, std::uint64_t length) const {
    if (!contains(offset, length)) {
        throw FileError(name(), fmt::format("is truncated: it has {} bytes, but refers to {} bytes "
                                            "at offset {:#x}",
                                            size(), length, offset));
    }
    state_->read_missing_blocks(offset, length);
    return bytes_read_so_far().subspan(offset, length);
}

void File::copy(std::uint64_t offset, std::span<std::uint8_t> to) const {
    if (state_->fd && contains(offset, to.size())) {
        state_->read_into(to, offset);
    } else {
        std::ranges::copy(read(offset, to.size()), to.begin());
    }
}

Bytes File::bytes_read_so_far() const {
    state_->make_room();
    return {state_->image, state_->size};
}

}  // namespace sframe
