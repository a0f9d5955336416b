// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/confine.hpp"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/oom.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <memory>
#include <system_error>

namespace sframe::supply {
namespace {

constexpr std::uint64_t max_file_memory = std::uint64_t{2} << 30;

#ifdef SFRAME_SANITIZE
constexpr bool sanitized = true;
#else
constexpr bool sanitized = false;
#endif

void check(long result, const char* action) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), action);
    }
}

void check_seccomp(int result) {
    errno = -result;
    check(result, "cannot install the seccomp filter");
}

void lower_limit(int resource, rlim_t value) {
    rlimit limit{};
    check(getrlimit(resource, &limit), "cannot read a resource limit");
    limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, value);
    check(setrlimit(resource, &limit), "cannot set a resource limit");
}

// The id is a number, so that no user database is needed.
void become_nobody() {
    if (geteuid() == 0) {
        const unsigned id = unprivileged_id;
        check(setgroups(0, nullptr), "cannot drop groups (needs CAP_SETGID)");
        check(setresgid(id, id, id), "cannot change group (needs CAP_SETGID)");
        check(setresuid(id, id, id), "cannot change user (needs CAP_SETUID)");
    }
    // Secure bits and ambient capabilities can both outlast a change of user.
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3]{};
    check(syscall(SYS_capset, &header, none), "cannot drop capabilities");
}

}  // namespace

void drop_privileges(std::uint64_t file_size, std::uint64_t working_memory) {
    // If memory runs out, a parser is the cheapest thing to lose.
    std::ofstream("/proc/self/oom_score_adj") << OOM_SCORE_ADJ_MAX;
    closefrom(STDERR_FILENO + 1);
    lower_limit(RLIMIT_CPU, cpu_seconds);
    lower_limit(RLIMIT_CORE, 0);
    // AddressSanitizer has reserved terabytes before main() begins.
    if (!sanitized) {
        lower_limit(RLIMIT_AS, working_memory + std::min(file_size, max_file_memory));
    }
    become_nobody();
    // A change of user resets both of these, so they come after it.
    check(prctl(PR_SET_DUMPABLE, 0), "cannot forbid tracing");
    check(prctl(PR_SET_PDEATHSIG, SIGKILL), "cannot follow the parent");
}

void restrict_system_calls(Input input) {
    // An error instead of a kill, since the C library tries calls that it can do without.
    const std::unique_ptr<void, decltype(&seccomp_release)> filter(
        seccomp_init(SCMP_ACT_ERRNO(EPERM)), seccomp_release);
    check_seccomp(filter ? 0 : -ENOMEM);
    const auto allow = [&](int call, auto... conditions) {
        check_seccomp(seccomp_rule_add(filter.get(), SCMP_ACT_ALLOW, call, sizeof...(conditions),
                                       conditions...));
    };
    const auto on_fd = [](scmp_datum_t fd) { return scmp_arg_cmp{0, SCMP_CMP_EQ, fd, 0}; };
    const scmp_arg_cmp not_executable{2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0};
    const scmp_arg_cmp private_memory{3, SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS | MAP_SHARED,
                                      MAP_ANONYMOUS};
    const scmp_arg_cmp use_huge_pages{2, SCMP_CMP_EQ, MADV_HUGEPAGE, 0};
    const scmp_arg_cmp get_fd_flags{1, SCMP_CMP_EQ, F_GETFD, 0};

    if (input == Input::file) {
        allow(SCMP_SYS(pread64), on_fd(STDIN_FILENO));
    } else {
        allow(SCMP_SYS(write), on_fd(STDIN_FILENO));
        allow(SCMP_SYS(recvmsg), on_fd(STDIN_FILENO));
        allow(SCMP_SYS(pread64));
        allow(SCMP_SYS(lseek));
    }
    allow(SCMP_SYS(fcntl), get_fd_flags);
    allow(SCMP_SYS(write), on_fd(STDOUT_FILENO));
    allow(SCMP_SYS(write), on_fd(STDERR_FILENO));
    allow(SCMP_SYS(mmap), not_executable, private_memory);
    allow(SCMP_SYS(madvise), use_huge_pages);
    for (const int call : {SCMP_SYS(brk), SCMP_SYS(mremap), SCMP_SYS(munmap), SCMP_SYS(futex),
                           SCMP_SYS(getrandom), SCMP_SYS(exit_group)}) {
        allow(call);
    }
    if (sanitized) {
        // Their run-time looks at the signal stack, and probes memory by writing it to a pipe.
        const scmp_arg_cmp own_fd{0, SCMP_CMP_GT, STDERR_FILENO, 0};
        allow(SCMP_SYS(sigaltstack));
        allow(SCMP_SYS(pipe2));
        allow(SCMP_SYS(fcntl), own_fd);
        allow(SCMP_SYS(write), own_fd);
        allow(SCMP_SYS(close), own_fd);
    }
    check_seccomp(seccomp_load(filter.get()));
}

}  // namespace sframe::supply
