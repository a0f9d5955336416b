// SPDX-License-Identifier: GPL-2.0-or-later
// Both ends of the exchange with a child. It gets the file as standard input, and writes either
// its reply and exits with 0, or a message and exits with 1. The parent trusts neither.
#include "supply/child.hpp"

#include <algorithm>
#include <cstring>

#include "base/output.hpp"
#include "cfi/eh_frame.hpp"
#include "elf/go_table.hpp"
#include "gen/generate.hpp"
#include "jit/recognise.hpp"
#include "supply/confine.hpp"
#include "supply/digest.hpp"
#include "supply/supply.hpp"

namespace sframe::supply {
namespace {

constexpr std::string_view child_flag = "--confined-child";
constexpr std::string_view table_job = "table";
constexpr std::string_view dynamic_job = "dynamic";
constexpr std::string_view bounds_job = "bounds";
constexpr std::string_view empty_job = "nothing";

constexpr std::size_t max_table_reply = 4 * SFRAME_DEFAULT_FILE_BYTES;
constexpr std::size_t max_bounds_reply = std::size_t{32} << 20;
constexpr std::size_t max_dynamic_reply = std::size_t{256} * 1024;

// The section follows it.
struct TableReply {
    std::uint64_t address;
    std::uint64_t functions;
    std::uint64_t own_table_is_enough;
    std::uint64_t digest;
    sframe_runtime runtime;
};

void send(Bytes bytes) {
    write_all(STDOUT_FILENO, bytes, "the reply");
}

void send_table(const ElfFile& elf) {
    const gen::Program program(elf);
    std::vector<Extent> code;
    for (const sframe_segment& segment : program.code()) {
        code.push_back({segment.offset, segment.size});
    }
    // It comes first, so that a change while the table is made shows later.
    const std::uint64_t digest = code_digest(elf.file().fd(), code);
    const gen::Table table = gen::generate(elf, gen::Dialect::extended);
    const TableReply reply{table.address, table.functions.size(),
                           gen::own_table_is_enough(elf, table), digest, jit::recognise(elf)};
    send({reinterpret_cast<const std::uint8_t*>(&reply), sizeof(reply)});
    send(table.section);
}

void send_bounds(const ElfFile& elf) {
    const Region region = find_eh_frame(elf);
    const cfi::EhFrame frame({gen::require_supported(elf), region.bytes, region.address});
    std::vector<std::uint64_t> bounds;
    const auto add = [&](Range function) {
        if (const Segment* segment = elf.load_segment_at(function.start)) {
            const std::uint64_t offset = segment->offset + (function.start - segment->address);
            bounds.insert(bounds.end(), {offset, offset + function.size()});
        }
    };
    for (const cfi::Fde& fde : frame.fdes()) {
        add({fde.start, fde.end()});
    }
    for (const GoFunction& function : find_go_functions(elf)) {
        add(function.range);
    }
    send({reinterpret_cast<const std::uint8_t*>(bounds.data()), std::span(bounds).size_bytes()});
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

void do_job(std::string_view job, std::uint64_t working_memory) {
    if (job == empty_job) {
        drop_privileges(0);
        return restrict_system_calls();
    }
    // This only asks for the size. Nothing is read until the child is confined.
    const File file = File::from_seekable(Fd(STDIN_FILENO), "input");
    drop_privileges(file.size(), working_memory);
    restrict_system_calls();

    const ElfFile elf(file);
    if (job == dynamic_job) {
        send_dynamic(elf);
    } else if (job == bounds_job) {
        send_bounds(elf);
    } else {
        send_table(elf);
    }
}

std::vector<std::string> arguments_for(std::string_view job,
                                       std::uint64_t working_memory = max_working_memory) {
    return {std::string(child_flag), std::string(job), std::to_string(working_memory)};
}

}  // namespace

void become_child_if_asked(int argc, char** argv) {
    if (argc == 4 && argv[1] == child_flag) {
        work_and_exit("sframe-parser", [&] { do_job(argv[2], std::stoull(argv[3])); });
    }
}

void check_confinement() {
    try {
        Child(arguments_for(empty_job), -1, max_dynamic_reply).run();
    } catch (const ChildError& error) {
        throw ChildError(error.code(),
                         std::string("cannot run a confined parser: ") + error.what());
    }
}

std::unique_ptr<Child> start_generating(int file, std::uint64_t working_memory) {
    return std::make_unique<Child>(arguments_for(table_job, working_memory), file,
                                   std::min(max_table_reply, working_memory));
}

GeneratedTable table_from(std::string reply) {
    TableReply header{};
    if (reply.size() < sizeof(header)) {
        throw ChildError(SFRAME_ERR_PARSER_CRASHED, "the parser's reply is cut short");
    }
    std::memcpy(&header, reply.data(), sizeof(header));
    reply.erase(0, sizeof(header));
    return {header.address, header.functions, header.own_table_is_enough != 0,
            header.digest,  header.runtime,   std::move(reply)};
}

GeneratedTable generate_in_child(int file) {
    return table_from(start_generating(file, max_working_memory)->run());
}

std::vector<std::uint64_t> find_bounds_in_child(int file) {
    // Other processes wait for their look meanwhile.
    constexpr std::chrono::seconds time_limit{10};
    const std::string reply =
        Child(arguments_for(bounds_job), file, max_bounds_reply).run(time_limit);
    std::vector<std::uint64_t> bounds(reply.size() / sizeof(std::uint64_t));
    reply.copy(reinterpret_cast<char*>(bounds.data()), std::span(bounds).size_bytes());
    std::ranges::stable_sort(bounds);
    return bounds;
}

DynamicInfo read_dynamic_in_child(int file) {
    const std::string reply = Child(arguments_for(dynamic_job), file, max_dynamic_reply).run();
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
