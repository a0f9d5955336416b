// SPDX-License-Identifier: GPL-2.0-or-later
// Gathers, while processes run, all that it takes to name their code after they have gone.
#pragma once

#include "profile/timeline.hpp"

namespace sframe::profile {

class Tracker {
public:
    // Takes what is mapped now, from /proc, as having been there from the start.
    void add_process(pid_t pid);
    // Call it soon: the file may be within reach only while the process lives.
    void add_mapping(std::uint64_t time, pid_t pid, Mapping mapping, FileId id);

    // Call it soon too. A process that has gone by then is taken to be where `parent` is.
    void note_cgroup(pid_t pid, pid_t parent);
    // Empty if it is not known.
    std::string cgroup(pid_t pid) const;

    Timeline& timeline() { return timeline_; }
    // Call it late, since a runtime may write its map only as it exits. A JVM is asked for it.
    std::optional<File> open_jit_map(pid_t pid) const;

    // With these two in turn, a long recording holds only what living processes have mapped.
    void note_exits();
    void forget_before(std::uint64_t time);

private:
    // A process names its map file by its own view of /tmp and of its id.
    struct JitFile {
        Fd directory;
        pid_t own_pid;
    };

    void locate_jit_file(pid_t pid);

    Timeline timeline_;
    std::map<FileId, std::shared_ptr<MappedFile>> files_;
    std::map<pid_t, JitFile> jit_files_;
    std::map<pid_t, std::string> cgroups_;
};

}  // namespace sframe::profile
