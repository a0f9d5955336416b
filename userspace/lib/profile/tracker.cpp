// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/tracker.hpp"

#include <fcntl.h>

#include <chrono>
#include <csignal>
#include <fstream>

#include <fmt/core.h>

#include "base/locate.hpp"
#include "base/proc_maps.hpp"
#include "profile/jvm.hpp"
#include "profile/record/cgroup.hpp"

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

void Tracker::note_cgroup(pid_t pid, pid_t parent) {
    cgroups_[pid] = record::cgroup_of(pid).value_or(cgroup(parent));
}

std::string Tracker::cgroup(pid_t pid) const {
    const auto found = cgroups_.find(pid);
    return found != cgroups_.end() ? found->second : "";
}

void Tracker::add_process(pid_t pid) {
    note_cgroup(pid, pid);
    for (const Vma& vma : vmas_of(pid)) {
        if (vma.permissions.find('x') != std::string::npos && vma.path != "[vsyscall]") {
            FileId id;
            id.path = vma.path;
            id.device = vma.device;
            id.inode = vma.inode;
            add_mapping(0, pid, {vma.start, vma.end, vma.offset, {}}, id);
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
    if (!file || (file->contents() && file->contents()->has_changed())) {
        file = std::make_shared<MappedFile>(id);
    }
    if (!file->contents()) {
        file->open(pid, mapping.start, mapping.end);
    }
    if (!file->contents()) {
        locate_jit_file(pid);
    }
    mapping.file = file;
    timeline_.add(time, pid, std::move(mapping));
}

void Tracker::locate_jit_file(pid_t pid) {
    if (jit_files_.contains(pid)) {
        return;
    }
    if (Fd directory = locate_in_root(locate(fmt::format("/proc/{}/root", pid)), "/tmp")) {
        jit_files_.emplace(pid, JitFile{std::move(directory), own_pid_of(pid)});
    }
}

std::optional<File> Tracker::open_jit_map(pid_t pid) const {
    std::string directory = "/tmp";
    if (const auto found = jit_files_.find(pid); found != jit_files_.end()) {
        ask_jvm_for_names(pid, found->second.directory, found->second.own_pid);
        directory = path_through(found->second.directory);
        pid = found->second.own_pid;
    }
    const std::string name = fmt::format("/perf-{}.map", pid);
    return open_located(locate(directory + name, O_NOFOLLOW), "/tmp" + name);
}

// perf tells of each thread's exit, but not of which was the last.
void Tracker::note_exits() {
    for (const pid_t pid : timeline_.processes()) {
        if (kill(pid, 0) != 0 && errno == ESRCH) {
            const std::chrono::nanoseconds now =
                std::chrono::steady_clock::now().time_since_epoch();
            timeline_.add(now.count(), pid, Exit{});
        }
    }
}

void Tracker::forget_before(std::uint64_t time) {
    timeline_.advance_to(time);
    const std::set<pid_t> living = timeline_.processes();
    const auto has_ended = [&](const auto& entry) { return !living.contains(entry.first); };
    std::erase_if(jit_files_, has_ended);
    std::erase_if(cgroups_, has_ended);
    std::erase_if(files_, [](const auto& entry) { return entry.second.use_count() == 1; });
}

}  // namespace sframe::profile
