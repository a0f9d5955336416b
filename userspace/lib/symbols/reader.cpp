// SPDX-License-Identifier: GPL-2.0-or-later
// The child's standard input is a socket, on which it gets the question and the file. To ask for
// another file it sends a root's index and a path. Its answer is its standard output.
#include "symbols/reader.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>

#include <array>
#include <climits>
#include <cstring>
#include <system_error>

#include "base/output.hpp"
#include "supply/confine.hpp"
#include "supply/spawn.hpp"
#include "symbols/messages.hpp"

namespace sframe::symbols {
namespace {

using Time = std::chrono::steady_clock;

constexpr std::string_view reader_flag = "--confined-reader";
constexpr std::size_t max_reply = std::size_t{256} << 20;
constexpr int max_files_asked_for = 64;
constexpr std::chrono::minutes time_limit(2);

// One byte, and with it perhaps a descriptor.
struct Parcel {
    Parcel() {
        header.msg_iov = &data;
        header.msg_iovlen = 1;
        header.msg_control = control.data();
        header.msg_controllen = control.size();
    }
    Parcel(const Parcel&) = delete;
    Parcel& operator=(const Parcel&) = delete;
    ~Parcel() = default;

    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr header{};
};

// It never waits: a child that does not take its answers only goes without them.
void send_descriptor(const Fd& socket, int fd) {
    Parcel parcel;
    if (fd < 0) {
        parcel.header.msg_controllen = 0;
    } else {
        cmsghdr* rights = CMSG_FIRSTHDR(&parcel.header);
        rights->cmsg_len = CMSG_LEN(sizeof(fd));
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        std::memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
    }
    sendmsg(socket.get(), &parcel.header, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void send_bytes(const Fd& socket, Bytes bytes) {
    const Fd copy(memfd_create("sframe", MFD_CLOEXEC));
    write_all(copy.get(), bytes, "a file in memory");
    send_descriptor(socket, copy.get());
}

std::optional<File> receive_file(const std::string& name) {
    Parcel parcel;
    if (recvmsg(STDIN_FILENO, &parcel.header, 0) <= 0 || !CMSG_FIRSTHDR(&parcel.header)) {
        return std::nullopt;
    }
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&parcel.header)), sizeof(fd));
    return File::from_seekable(Fd(fd), name);
}

File require_file(const std::string& name) {
    std::optional<File> file = receive_file(name);
    if (!file) {
        throw FileError(name, "did not reach the parser");
    }
    return *file;
}

void answer_question(int num_roots) {
    // The DWARF of a large program takes gigabytes.
    supply::drop_privileges(UINT64_MAX, std::uint64_t{1} * get_phys_pages() * getpagesize() / 2);
    supply::restrict_system_calls(supply::Input::files_by_socket);

    Roots roots;
    for (int index = 0; index < num_roots; index++) {
        roots.emplace_back([index](const std::string& path) {
            const std::string request = static_cast<char>(index) + path.substr(0, PATH_MAX);
            write_all(STDIN_FILENO, as_bytes(request), "the request");
            return receive_file(path);
        });
    }
    const Question question = decode_question(as_text(require_file("question").bytes()));
    const Names names = read_names(require_file(question.path), question, roots);
    write_all(STDOUT_FILENO, as_bytes(encode(names)), "the reply");
}

std::optional<File> find_elf(const Root& root, const std::string& path) {
    try {
        std::optional<File> file = root(path);
        return file && file->starts_with(elf_magic) ? file : std::nullopt;
    } catch (const FileError&) {
        return std::nullopt;
    }
}

// False once the child has closed its end.
bool serve_request(const Fd& socket, const Roots& roots) {
    std::array<char, PATH_MAX + 2> request{};
    if (recv(socket.get(), request.data(), request.size() - 1, MSG_DONTWAIT) <= 0) {
        return false;
    }
    const auto index = static_cast<std::uint8_t>(request[0]);
    const auto file = index < roots.size() ? find_elf(roots[index], &request[1]) : std::nullopt;
    send_descriptor(socket, file ? file->fd() : -1);
    return true;
}

std::string serve_until_exit(supply::Child& child, Fd socket, const Roots& roots) {
    Time::duration left = time_limit;
    for (int requests = 0; left > Time::duration::zero();) {
        pollfd fds[] = {{child.fd(), POLLIN, 0}, {socket.get(), POLLIN, 0}};
        // The time that a download takes is not the child's.
        const Time::time_point start = Time::now();
        poll(fds, std::size(fds), std::chrono::ceil<std::chrono::milliseconds>(left).count());
        left -= Time::now() - start;
        if (fds[0].revents != 0 && child.read_some()) {
            return child.output();
        }
        if (fds[1].revents != 0 &&
            (!serve_request(socket, roots) || ++requests == max_files_asked_for)) {
            socket.reset();
        }
    }
    // One that waits for a file system would keep us waiting too.
    child.kill();
    child.abandon();
    throw std::runtime_error("reading it took too long");
}

}  // namespace

void become_reader_if_asked(int argc, char** argv) {
    if (argc == 3 && argv[1] == reader_flag) {
        supply::work_and_exit("sframe-names", [&] { answer_question(std::stoi(argv[2])); });
    }
}

Names read_names_in_child(const File& file, const Question& question, const Roots& roots) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot make a socket");
    }
    Fd ours(ends[0]);
    Fd theirs(ends[1]);
    send_bytes(ours, as_bytes(encode(question)));
    if (file.fd() >= 0) {
        send_descriptor(ours, file.fd());
    } else {
        send_bytes(ours, file.bytes());
    }
    supply::Child child({std::string(reader_flag), std::to_string(roots.size())}, theirs.get(),
                        max_reply);
    theirs.reset();
    return decode_names(serve_until_exit(child, std::move(ours), roots), question);
}

}  // namespace sframe::symbols
