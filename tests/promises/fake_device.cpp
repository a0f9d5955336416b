// SPDX-License-Identifier: GPL-2.0-or-later
// Preloaded into `sframectl status`, this stands in for the control device and reports every code,
// as no real module can be made to. File N has error N, and N walks ended for reason N.
#include <linux/fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <numeric>

#include <sframe/uapi.h>
#include <sframe/version.h>

namespace {

constexpr __u64 last_file = 256;  // the one without an error
constexpr __u32 sources[] = {SFRAME_SOURCE_NONE, SFRAME_SOURCE_FILE, SFRAME_SOURCE_SUPPLIED};

int device = -1;

// An empty $FAKE_VERSION stands for a module that does not know the call.
int get_version(sframe_version& version) {
    const char* other = std::getenv("FAKE_VERSION");
    if (other != nullptr && *other == '\0') {
        errno = ENOTTY;
        return -1;
    }
    version = {};
    std::strncpy(version.text, other != nullptr ? other : SFRAME_UNWIND_VERSION,
                 sizeof(version.text) - 1);
    return 0;
}

int get_status(sframe_status& status) {
    status = {};
    std::iota(status.ends, status.ends + SFRAME_NR_ENDS, 0);
    return 0;
}

int get_file(sframe_file_info& file) {
    const __u64 id = std::max<__u64>(file.id, 1);
    if (id > last_file) {
        errno = ENOENT;
        return -1;
    }
    file = {};
    file.id = id;
    file.error = file.supply_error = id % last_file;
    file.source = sources[id % std::size(sources)];
    return 0;
}

}  // namespace

// `status` creates no file, so there is no mode to pass on.
extern "C" int open(const char* path, int flags, ...) {
    const bool is_device = std::strcmp(path, SFRAME_DEVICE_PATH) == 0;
    const int fd = syscall(SYS_openat, AT_FDCWD, is_device ? "/dev/null" : path, flags, 0);
    if (is_device) {
        device = fd;
    }
    return fd;
}

extern "C" int ioctl(int fd, unsigned long command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void* argument = va_arg(arguments, void*);
    va_end(arguments);
    if (fd == device && command == SFRAME_IOC_VERSION) {
        return get_version(*static_cast<sframe_version*>(argument));
    }
    if (fd == device && command == SFRAME_IOC_STATUS) {
        return get_status(*static_cast<sframe_status*>(argument));
    }
    if (fd == device && command == SFRAME_IOC_FILE_INFO) {
        return get_file(*static_cast<sframe_file_info*>(argument));
    }
    return syscall(SYS_ioctl, fd, command, argument);
}
