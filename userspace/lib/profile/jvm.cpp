// SPDX-License-Identifier: GPL-2.0-or-later
// A JVM listens on a socket in its /tmp. It opens that when it gets SIGQUIT while a certain file is
// there. That signal kills most programs, and makes a JVM that refuses clients print its threads.
#include "profile/jvm.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fstream>
#include <map>
#include <sstream>
#include <thread>

#include <fmt/core.h>

#include "base/locate.hpp"
#include "base/proc_maps.hpp"

namespace sframe::profile {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;

constexpr std::chrono::seconds patience = 10s;

// The lines of /proc/PID/status, by their names.
std::map<std::string, std::string> status_of(pid_t pid) {
    std::map<std::string, std::string> fields;
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    for (std::string name, value; status >> name >> std::ws && std::getline(status, value);) {
        fields[name] = value;
    }
    return fields;
}

unsigned effective_id(const std::string& ids) {
    unsigned id = 0;
    std::istringstream(ids) >> id >> id;
    return id;
}

// A JVM maps a file of counters. One is a string whose first digit says whether it takes clients.
bool says_it_accepts(pid_t pid, const std::vector<Vma>& vmas, pid_t own_pid) {
    constexpr std::size_t max_bytes = 1 << 20;
    const auto mapped = std::ranges::find_if(vmas, [&](const Vma& vma) {
        return vma.path.starts_with("/tmp/hsperfdata_") &&
               vma.path.ends_with(fmt::format("/{}", own_pid));
    });
    if (mapped == vmas.end()) {
        return false;
    }
    const Fd memory(open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC));
    std::string counters(std::min<std::size_t>(mapped->end - mapped->start, max_bytes), '\0');
    constexpr std::string_view name = "sun.rt.jvmCapabilities\0"sv;
    const std::size_t at = pread(memory.get(), counters.data(), counters.size(), mapped->start) > 0
                               ? counters.find(name)
                               : std::string::npos;
    // The value follows the name and its padding.
    const std::size_t value =
        at == std::string::npos ? at : counters.find_first_not_of('\0', at + name.size());
    return value != std::string::npos && counters[value] == '1';
}

// The C library would change every thread. With its real and saved ids left, the user cannot
// signal or trace this one.
bool become(uid_t uid, gid_t gid) {
    constexpr long unchanged = -1;
    return syscall(SYS_setgroups, 0, nullptr) == 0 &&
           syscall(SYS_setresgid, unchanged, gid, unchanged) == 0 &&
           syscall(SYS_setresuid, unchanged, uid, unchanged) == 0;
}

Fd connect_to(pid_t pid, const std::string& path) {
    sockaddr_un address{AF_UNIX, {}};
    path.copy(address.sun_path, sizeof(address.sun_path) - 1);
    Fd connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval limit{patience.count(), 0};
    ucred peer{};
    socklen_t size = sizeof(peer);
    const bool is_jvm =
        setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) == 0 &&
        setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) == 0 &&
        connect(connection.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0 &&
        getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == pid;
    return is_jvm ? std::move(connection) : Fd();
}

// If the JVM is slow, the file stays, so that the signal still means this when it is handled.
Fd wake_and_connect(pid_t pid, const Fd& process, const std::string& socket,
                    const std::string& file) {
    if (mknod(file.c_str(), S_IFREG | S_IRUSR, 0) != 0) {
        return {};
    }
    const bool is_sent = syscall(SYS_pidfd_send_signal, process.get(), SIGQUIT, nullptr, 0) == 0;
    const auto deadline = std::chrono::steady_clock::now() + patience;
    Fd connection;
    while (is_sent && !connection && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(10ms);
        connection = connect_to(pid, socket);
    }
    if (connection || !is_sent) {
        unlink(file.c_str());
    }
    return connection;
}

// The reply comes when the map is written.
void ask(const Fd& connection) {
    constexpr std::string_view request = "1\0jcmd\0Compiler.perfmap\0\0\0"sv;
    char reply = 0;
    if (send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL) > 0) {
        recv(connection.get(), &reply, sizeof(reply), 0);
    }
}

}  // namespace

void ask_jvm_for_names(pid_t pid, const Fd& tmp, pid_t own_pid) {
    // It comes first, so that no signal reaches a later process with that id.
    const Fd process(syscall(SYS_pidfd_open, pid, 0));
    const std::vector<Vma> vmas = vmas_of(pid);
    auto status = status_of(pid);
    const auto is_jvm = [](const Vma& vma) {
        return vma.path.find("/libjvm.so") != std::string::npos;
    };
    if (!process || std::ranges::none_of(vmas, is_jvm) ||
        status["State:"].find_first_of("RSD") != 0 || !status.contains("SigCgt:")) {
        return;
    }
    const bool catches_quit =
        (std::strtoull(status["SigCgt:"].c_str(), nullptr, 16) >> (SIGQUIT - 1) & 1) != 0;
    const bool may_signal = catches_quit && says_it_accepts(pid, vmas, own_pid);

    const std::jthread as_its_user([&] {
        if (!become(effective_id(status["Uid:"]), effective_id(status["Gid:"]))) {
            return;
        }
        const std::string socket = fmt::format("{}/.java_pid{}", path_through(tmp), own_pid);
        Fd connection = connect_to(pid, socket);
        if (!connection && may_signal) {
            connection = wake_and_connect(
                pid, process, socket, fmt::format("{}/.attach_pid{}", path_through(tmp), own_pid));
        }
        if (connection) {
            ask(connection);
        }
    });
}

}  // namespace sframe::profile
