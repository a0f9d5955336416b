// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/tracker.hpp"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include <fstream>
#include <sstream>

#include <fmt/core.h>

#include "base/locate.hpp"

namespace sframe::profile {
namespace {

constexpr std::string_view deleted_mark = " (deleted)";

// The last of its ids is the one in its innermost PID namespace.
pid_t own_pid_of(pid_t pid) {
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    for (std::string line; std::getline(status, line);) {
        if (line.starts_with("NSpid:")) {
            return std::stoi(line.substr(line.rfind('\t')));
        }
    }
    return pid;
}

}  // namespace

void Tracker::add_process(pid_t pid) {
    std::ifstream maps(fmt::format("/proc/{}/maps", pid));
    for (std::string line; std::getline(maps, line);) {
        std::istringstream fields(line);
        Mapping mapping;
        FileId id;
        std::string permissions;
        unsigned major = 0;
        unsigned minor = 0;
        char separator = 0;
        fields >> std::hex >> mapping.start >> separator >> mapping.end >> permissions >>
            mapping.offset >> major >> separator >> minor >> std::dec >> id.inode;
        std::getline(fields >> std::ws, id.path);
        id.device = makedev(major, minor);
        if (permissions.find('x') != std::string::npos && id.path != "[vsyscall]") {
            add_mapping(0, pid, mapping, id);
        }
    }
}

void Tracker::add_mapping(std::uint64_t time, pid_t pid, Mapping mapping, FileId id) {
    if (id.path.ends_with(deleted_mark)) {
        id.path.resize(id.path.size() - deleted_mark.size());
    }
    // A 32-bit process has another vDSO than ours, by the same name.
    if (id.path == "[vdso]" && mapping.end <= UINT32_MAX) {
        id.path = "[vdso32]";
    } else if (id.inode == 0 && id.path != "[vdso]") {
        id.path = "[anon]";
        mapping.offset = mapping.start;
    }
    std::shared_ptr<MappedFile>& file = files_[id];
    if (!file || file->has_changed()) {
        file = std::make_shared<MappedFile>(id);
    }
    if (!file->is_open()) {
        file->open(pid, mapping.start, mapping.end);
    }
    if (!file->is_open()) {
        locate_jit_file(pid);
    }
    mapping.file = file;
    timeline_.add(time, pid, std::move(mapping));
}

void Tracker::locate_jit_file(pid_t pid) {
    if (jit_files_.contains(pid)) {
        return;
    }
    if (Fd directory = locate(fmt::format("/proc/{}/root/tmp", pid))) {
        jit_files_.emplace(pid, JitFile{std::move(directory), own_pid_of(pid)});
    }
}

symbols::JitMap Tracker::read_jit_map(pid_t pid) const {
    std::string directory = "/tmp";
    if (const auto found = jit_files_.find(pid); found != jit_files_.end()) {
        directory = path_through(found->second.directory);
        pid = found->second.own_pid;
    }
    const std::string path = fmt::format("{}/perf-{}.map", directory, pid);
    try {
        const auto file = open_located(locate(path, O_NOFOLLOW), path);
        return symbols::JitMap(file ? as_text(file->bytes()) : "");
    } catch (const FileError&) {
        return symbols::JitMap();
    }
}

const symbols::JitMap& Tracker::jit_map(pid_t pid) {
    const auto [entry, is_new] = jit_maps_.try_emplace(pid);
    if (is_new) {
        entry->second = read_jit_map(pid);
    }
    return entry->second;
}

}  // namespace sframe::profile
