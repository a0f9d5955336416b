// SPDX-License-Identifier: GPL-2.0-or-later
// Both ends of the exchange with a child. It gets the file as standard input, and writes either
// its reply and exits with 0, or a message and exits with 1. The parent trusts neither.
#include "supply/child.hpp"

#include <cstring>

#include "base/output.hpp"
#include "gen/generate.hpp"
#include "supply/confine.hpp"
#include "supply/supply.hpp"

namespace sframe::supply {
namespace {

constexpr std::string_view child_flag = "--confined-child";
constexpr std::string_view file_table_job = "table";
constexpr std::string_view vdso_table_job = "vdso";
constexpr std::string_view dynamic_job = "dynamic";
constexpr std::string_view empty_job = "nothing";

constexpr std::size_t max_table_reply = 4 * SFRAME_DEFAULT_FILE_BYTES;
constexpr std::size_t max_dynamic_reply = std::size_t{256} * 1024;

// The section follows it.
struct TableReply {
    std::uint64_t address;
    std::uint64_t functions;
    std::uint64_t own_table_is_enough;
};

void send(Bytes bytes) {
    write_all(STDOUT_FILENO, bytes, "the reply");
}

void send_table(const ElfFile& elf) {
    const gen::Table table = gen::generate(elf, gen::Dialect::extended);
    const TableReply reply{table.address, table.functions.size(),
                           gen::own_table_is_enough(elf, table)};
    send({reinterpret_cast<const std::uint8_t*>(&reply), sizeof(reply)});
    send(table.section);
}

// Strings that each end in a zero byte.
void send_dynamic(const ElfFile& elf) {
    gen::require_supported(elf);
    const DynamicInfo info = read_dynamic(elf);
    std::string reply =
        info.interpreter + '\0' + info.soname + '\0' + info.rpath + '\0' + info.runpath + '\0';
    for (const std::string& name : info.needed) {
        reply += name + '\0';
    }
    send(as_bytes(reply));
}

std::string take_string(std::string_view& reply) {
    const std::string_view text = reply.substr(0, reply.find('\0'));
    reply.remove_prefix(std::min(text.size() + 1, reply.size()));
    return std::string(text);
}

void do_job(std::string_view job) {
    if (job == empty_job) {
        drop_privileges(0);
        return restrict_system_calls();
    }
    // This only asks for the size. Nothing is read until the child is confined.
    const File file = job == vdso_table_job ? own_vdso() : File::from_fd(Fd(STDIN_FILENO), "input");
    drop_privileges(file.size());
    restrict_system_calls();

    const ElfFile elf(file);
    if (job == dynamic_job) {
        send_dynamic(elf);
    } else {
        send_table(elf);
    }
}

[[noreturn]] void fail(std::string_view message) {
    const bool written = write(STDOUT_FILENO, message.data(), message.size()) >= 0;
    _exit(written ? child_failed : child_failed + 1);
}

}  // namespace

void become_child_if_asked(int argc, char** argv) {
    if (argc != 3 || argv[1] != child_flag) {
        return;
    }
    try {
        do_job(argv[2]);
    } catch (const FileError& error) {
        fail(error.cause());
    } catch (const std::bad_alloc&) {
        fail("parsing it needs more memory than is allowed");
    } catch (const std::exception& error) {
        fail(error.what());
    }
    _exit(0);
}

void check_confinement() {
    try {
        run_self({child_flag, empty_job}, -1, max_dynamic_reply, {});
    } catch (const ChildError& error) {
        throw ChildError(std::string("cannot run a confined parser: ") + error.what());
    }
}

GeneratedTable generate_in_child(int file, const Patience& patience) {
    const std::string_view job = file == the_vdso ? vdso_table_job : file_table_job;
    std::string reply = run_self({child_flag, job}, file, max_table_reply, patience);
    TableReply header{};
    if (reply.size() < sizeof(header)) {
        throw ChildError("the parser's reply is cut short");
    }
    std::memcpy(&header, reply.data(), sizeof(header));
    reply.erase(0, sizeof(header));
    return {header.address, header.functions, header.own_table_is_enough != 0, std::move(reply)};
}

DynamicInfo read_dynamic_in_child(int file) {
    const std::string reply = run_self({child_flag, dynamic_job}, file, max_dynamic_reply, {});
    std::string_view rest = reply;
    DynamicInfo info;
    info.interpreter = take_string(rest);
    info.soname = take_string(rest);
    info.rpath = take_string(rest);
    info.runpath = take_string(rest);
    while (!rest.empty()) {
        info.needed.push_back(take_string(rest));
    }
    return info;
}

}  // namespace sframe::supply
