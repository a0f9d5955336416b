// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/package/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

namespace sframe::lint {
namespace {

// /tmp is often in memory.
std::string folder() {
    const char* chosen = std::getenv("TMPDIR");
    return chosen && *chosen != '\0' ? chosen : "/var/tmp";
}

[[noreturn]] void fail() {
    throw FileError::from_errno("", "cannot be unpacked in " + folder() + " (see TMPDIR)");
}

}  // namespace

void Spool::append(Bytes bytes) {
    if (!fd_) {
        std::string path = folder() + "/sframe-lint.XXXXXX";
        Fd fd(mkostemp(path.data(), O_CLOEXEC));
        if (!fd || unlink(path.c_str()) != 0) {
            fail();
        }
        fd_ = std::make_shared<const Fd>(std::move(fd));
    }
    while (!bytes.empty()) {
        const ssize_t written = pwrite(fd_->get(), bytes.data(), bytes.size(), size_);
        if (written < 0) {
            fail();
        }
        size_ += written;
        bytes = bytes.subspan(written);
    }
}

void Spool::discard_since(std::uint64_t start) {
    if (fd_ && ftruncate(fd_->get(), start) == 0) {
        size_ = start;
    }
}

}  // namespace sframe::lint
