// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness/stuck_fs.hpp"

#include <fmt/core.h>
#include <linux/fuse.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <array>
#include <csignal>
#include <cstring>

namespace selftest {
namespace {

constexpr std::uint64_t file_node = 2;
constexpr std::uint64_t file_bytes = 16384;
constexpr std::uint64_t valid_seconds = 3600;

fuse_attr attributes(std::uint64_t node) {
    fuse_attr attr{};
    attr.ino = node;
    attr.mode = (node == file_node ? S_IFREG : S_IFDIR) | ACCESSPERMS;
    attr.size = file_bytes;
    attr.nlink = 1;
    return attr;
}

template <class Body>
void reply(int device, const fuse_in_header& request, Body body, int error = 0) {
    const std::size_t size = error ? 0 : sizeof(body);
    fuse_out_header header{std::uint32_t(sizeof(header) + size), -error, request.unique};
    const std::array parts{iovec{&header, sizeof(header)}, iovec{&body, size}};
    check(writev(device, parts.data(), parts.size()), "FUSE reply");
}

}  // namespace

StuckFileSystem::StuckFileSystem()
    : device_(check(open("/dev/fuse", O_RDWR | O_CLOEXEC), "/dev/fuse")),
      reads_(check(eventfd(0, EFD_CLOEXEC), "eventfd")),
      mount_("fuse", fmt::format("fd={},rootmode=40000,user_id=0,group_id=0", device_.get())),
      server_([this] { serve(); }) {
    device_.reset();
}

void StuckFileSystem::serve() const {
    std::vector<char> buffer(FUSE_MIN_READ_BUFFER * 16);
    const int device = device_.get();
    for (fuse_in_header request{}; read(device, buffer.data(), buffer.size()) > 0;) {
        std::memcpy(&request, buffer.data(), sizeof(request));
        if (request.opcode == FUSE_INIT) {
            fuse_init_out init{};
            init.major = FUSE_KERNEL_VERSION;
            init.minor = FUSE_KERNEL_MINOR_VERSION;
            // Without this, a read that waits could not be killed.
            init.flags = FUSE_ASYNC_READ;
            init.max_readahead = file_bytes;
            reply(device, request, init);
        } else if (request.opcode == FUSE_LOOKUP) {
            reply(device, request,
                  fuse_entry_out{file_node, 0, valid_seconds, valid_seconds, 0, 0,
                                 attributes(file_node)});
        } else if (request.opcode == FUSE_GETATTR) {
            reply(device, request, fuse_attr_out{valid_seconds, 0, 0, attributes(request.nodeid)});
        } else if (request.opcode == FUSE_OPEN) {
            reply(device, request, fuse_open_out{});
        } else if (request.opcode == FUSE_READ) {
            eventfd_write(reads_.get(), 1);
        } else if (request.opcode != FUSE_FORGET && request.opcode != FUSE_INTERRUPT) {
            reply(device, request, 0, ENOSYS);
        }
    }
}

void StuckFileSystem::wait_for_read() const {
    eventfd_t count = 0;
    check(eventfd_read(reads_.get(), &count), "eventfd_read");
}

void StuckFileSystem::abort() {
    server_.stop(SIGKILL);
}

}  // namespace selftest
