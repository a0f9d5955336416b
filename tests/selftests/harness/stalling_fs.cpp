// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness/stalling_fs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <cstring>

namespace selftest {
namespace {

constexpr std::uint64_t valid_seconds = 3600;
constexpr std::uint64_t first_file_node = FUSE_ROOT_ID + 1;
constexpr mode_t read_and_execute = 0555;

template <typename Record>
Record record_at(const std::string& bytes, std::size_t offset) {
    Record record{};
    bytes.copy(reinterpret_cast<char*>(&record), sizeof(record), offset);
    return record;
}

template <typename Record>
std::string bytes_of(const Record& record) {
    return {reinterpret_cast<const char*>(&record), sizeof(record)};
}

}  // namespace

StallingFs::StallingFs(std::string content, const std::string& access)
    : content_(std::move(content)),
      connection_(check(open("/dev/fuse", O_RDWR | O_CLOEXEC), "/dev/fuse")) {
    const std::string options = fmt::format("fd={},rootmode=40000,{}", connection_.get(), access);
    check(mount("stalling", directory_.path().c_str(), "fuse", MS_RDONLY, options.c_str()),
          "mount");
    server_ = std::thread([this] { serve(); });
}

StallingFs::~StallingFs() {
    // This aborts the connection, which ends the server's read.
    umount2(directory_.path().c_str(), MNT_FORCE | MNT_DETACH);
    server_.join();
}

void StallingFs::stall(fuse_opcode opcode) {
    const std::lock_guard lock(mutex_);
    stalled_opcode_ = opcode;
}

void StallingFs::resume() {
    const std::lock_guard lock(mutex_);
    stalled_opcode_ = 0;
    for (const std::string& request : std::exchange(held_, {})) {
        answer(request);
    }
}

std::vector<pid_t> StallingFs::waiting() const {
    const std::lock_guard lock(mutex_);
    std::vector<pid_t> threads;
    threads.reserve(held_.size());
    for (const std::string& request : held_) {
        threads.push_back(record_at<fuse_in_header>(request, 0).pid);
    }
    return threads;
}

void StallingFs::serve() {
    std::string buffer(2 * FUSE_MIN_READ_BUFFER, '\0');
    for (ssize_t size = 0; size >= 0 || errno == EINTR;) {
        size = read(connection_.get(), buffer.data(), buffer.size());
        if (size <= 0) {
            continue;
        }
        const std::string request = buffer.substr(0, size);
        const std::lock_guard lock(mutex_);
        if (record_at<fuse_in_header>(request, 0).opcode == stalled_opcode_) {
            held_.push_back(request);
        } else {
            answer(request);
        }
    }
}

fuse_attr StallingFs::attributes(std::uint64_t node) const {
    fuse_attr attr{};
    attr.ino = node;
    attr.nlink = 1;
    attr.size = content_.size();
    attr.mode = (node == FUSE_ROOT_ID ? S_IFDIR : S_IFREG) | read_and_execute;
    return attr;
}

void StallingFs::answer(const std::string& request) const {
    const auto header = record_at<fuse_in_header>(request, 0);
    fuse_out_header reply{0, 0, header.unique};
    std::string body;
    switch (header.opcode) {
        case FUSE_INIT: {
            fuse_init_out init{};
            init.major = FUSE_KERNEL_VERSION;
            init.minor = FUSE_KERNEL_MINOR_VERSION;
            body = bytes_of(init);
            break;
        }
        case FUSE_LOOKUP: {
            const std::uint64_t node = first_file_node + std::atoi(&request[sizeof(header)]);
            body = bytes_of(
                fuse_entry_out{node, 0, valid_seconds, valid_seconds, 0, 0, attributes(node)});
            break;
        }
        case FUSE_GETATTR:
            body = bytes_of(fuse_attr_out{valid_seconds, 0, 0, attributes(header.nodeid)});
            break;
        case FUSE_OPEN:
            body = bytes_of(fuse_open_out{});
            break;
        case FUSE_READ: {
            const auto range = record_at<fuse_read_in>(request, sizeof(header));
            body =
                content_.substr(std::min<std::size_t>(range.offset, content_.size()), range.size);
            break;
        }
        case FUSE_FLUSH:
        case FUSE_RELEASE:
            break;
        case FUSE_FORGET:
        case FUSE_BATCH_FORGET:
        case FUSE_INTERRUPT:
            return;
        default:
            reply.error = -ENOSYS;
    }
    reply.len = sizeof(reply) + body.size();
    const std::string message = bytes_of(reply) + body;
    if (write(connection_.get(), message.data(), message.size()) < 0 && errno != ENOENT) {
        perror("FUSE reply");
    }
}

}  // namespace selftest
