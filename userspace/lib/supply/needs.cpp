// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/needs.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <set>

#include <fmt/core.h>

#include "supply/child.hpp"
#include "supply/library_search.hpp"

namespace sframe::supply {
namespace {

namespace fs = std::filesystem;

constexpr const char* glibc_cache_path = "/etc/ld.so.cache";

// A file, by one of its paths. All paths to it share one `info`, which so identifies it.
struct Object {
    std::string path;
    const DynamicInfo* info;

    bool is_program() const { return !info->interpreter.empty(); }
    std::string file_name() const { return fs::path(path).filename(); }
};

// What a loader would know in one process.
struct Process {
    bool uses_musl = false;
    std::unique_ptr<LibrarySearch> search;
    SearchPath program_path;
    std::set<std::string> names;
    std::set<const DynamicInfo*> loaded;
};

// The loader resolves a program's links, and not a library's.
std::string origin_of(const std::string& path, bool is_program) {
    return (is_program ? fs::canonical(path) : fs::absolute(path)).parent_path();
}

File read_glibc_cache() {
    return access(glibc_cache_path, R_OK) == 0 ? File::open(glibc_cache_path)
                                               : File::from_bytes({}, glibc_cache_path);
}

class NeedsWalk {
public:
    NeedsWalk(std::string_view ld_library_path, const FileVisitor& visit, const Reporter& report)
        : ld_library_path_(ld_library_path), visit_(visit), report_(report) {}

    void run(const std::vector<std::string>& paths) {
        std::vector<Object> roots;
        std::set<std::string> needed;
        for (const std::string& path : paths) {
            reporting_errors(path, [&] { roots.push_back(inspect(path)); });
        }
        for (const Object& root : roots) {
            named_[root.file_name()].push_back(root);
            if (!root.info->soname.empty()) {
                named_[root.info->soname].push_back(root);
            }
            needed.insert(root.info->needed.begin(), root.info->needed.end());
        }
        // A library's search depends on what loads it, so it waits for the files that might.
        std::ranges::stable_sort(roots, {}, [&](const Object& root) {
            return std::pair(!root.is_program(), needed.contains(root.file_name()) ||
                                                     needed.contains(root.info->soname));
        });
        for (const Object& root : roots) {
            reporting_errors(root.path, [&] { follow(root); });
        }
    }

private:
    struct Needer {
        Object object;
        SearchPath search_path;
    };

    void fail(const std::string& path, const std::string& cause) {
        if (failures_.emplace(path, cause).second) {
            report_({path, Result::failed, cause});
        }
    }

    void reporting_errors(const std::string& path, const std::function<void()>& action) {
        try {
            action();
        } catch (const FileError& error) {
            const bool same_file = error.what() == path + ": " + error.cause();
            fail(path, same_file ? error.cause() : error.what());
        } catch (const std::runtime_error& error) {
            fail(path, error.what());
        }
    }

    // Throws if it is not a file that the loader could use.
    Object inspect(const std::string& path) {
        const File file = File::open(path);
        struct stat status {};
        if (fstat(file.fd(), &status) != 0) {
            throw FileError::from_errno(path, "cannot open");
        }
        const std::pair id(status.st_dev, status.st_ino);
        if (!files_.contains(id)) {
            files_.emplace(id, read_dynamic_in_child(file.fd()));
            reporting_errors(path, [&] { visit_(file); });
        }
        return {path, &files_.at(id)};
    }

    void follow(const Object& root) {
        if (!root.is_program()) {
            if (followed_.contains(root.info)) {
                return;
            }
            if (Process* host = host_for(*root.info)) {
                load_with_needs(*host, root, host->program_path);
                return;
            }
        }
        const std::string origin = origin_of(root.path, root.is_program());
        Process process;
        process.uses_musl = is_for_musl(*root.info);
        process.search = process.uses_musl
                             ? musl_search(ld_library_path_, root.info->interpreter)
                             : glibc_search(ld_library_path_, origin, glibc_cache_.bytes());
        process.program_path = process.search->path_of(*root.info, origin, {});
        process.loaded.insert(root.info);
        queue_ = {{root, process.program_path}};
        if (root.is_program()) {
            load_needed(process, queue_.front(), root.info->interpreter);
        }
        load_queue(process);

        // Some libraries can be run too, and they have a soname.
        const auto same_loader = [&](const Process& host) {
            return host.uses_musl == process.uses_musl;
        };
        if (root.is_program() && root.info->soname.empty() &&
            std::ranges::none_of(hosts_, same_loader)) {
            hosts_.push_back(std::move(process));
        }
    }

    // A named library that nothing needs is taken for a plug-in of the first program it suits.
    Process* host_for(const DynamicInfo& library) {
        const auto host = std::ranges::find_if(hosts_, [&](const Process& process) {
            return process.uses_musl ? !is_for_glibc(library) : !is_for_musl(library);
        });
        return host == hosts_.end() ? nullptr : &*host;
    }

    void load_with_needs(Process& process, const Object& library, const SearchPath& parent) {
        queue_.clear();
        load(process, library, parent);
        load_queue(process);
    }

    void load(Process& process, const Object& library, const SearchPath& parent) {
        if (!process.loaded.insert(library.info).second) {
            return;
        }
        if (process.search->knows_sonames() && !library.info->soname.empty()) {
            process.names.insert(library.info->soname);
        }
        const std::string origin = origin_of(library.path, false);
        queue_.push_back({library, process.search->path_of(*library.info, origin, parent)});
    }

    // Breadth first, and each name once, as the loaders do it.
    void load_queue(Process& process) {
        for (; !queue_.empty(); queue_.pop_front()) {
            const Needer& needer = queue_.front();
            followed_.insert(needer.object.info);
            for (const std::string& name : needer.object.info->needed) {
                load_needed(process, needer, name);
            }
        }
    }

    // Whether the search ends here.
    bool try_load(Process& process, const std::string& path, const SearchPath& parent) {
        if (access(path.c_str(), R_OK) != 0) {
            return false;
        }
        const auto attempt = [&] { load(process, inspect(path), parent); };
        if (!process.search->passes_over_bad_files()) {
            reporting_errors(path, attempt);
            return true;
        }
        try {
            attempt();
            return true;
        } catch (const std::runtime_error&) {
            return false;
        }
    }

    void load_needed(Process& process, const Needer& needer, const std::string& name) {
        if (!process.names.insert(name).second) {
            return;
        }
        for (const Paths& builds : process.search->candidates(name, needer.search_path)) {
            bool found = false;
            for (const std::string& path : builds) {
                found |= try_load(process, path, needer.search_path);
            }
            if (found) {
                return;
            }
        }
        // Only now, since a copy that the search finds may be the one that runs.
        const auto named = named_.find(fs::path(name).filename());
        if (named == named_.end()) {
            fail(needer.object.path, fmt::format("needs {}, which was not found", name));
            return;
        }
        for (const Object& library : named->second) {
            load(process, library, needer.search_path);
        }
    }

    std::string_view ld_library_path_;
    const FileVisitor& visit_;
    const Reporter& report_;
    const File glibc_cache_ = read_glibc_cache();
    std::map<std::pair<dev_t, ino_t>, DynamicInfo> files_;
    std::map<std::string, std::vector<Object>> named_;  // by file name, and by soname
    std::set<const DynamicInfo*> followed_;             // in any process
    std::set<std::pair<std::string, std::string>> failures_;
    std::vector<Process> hosts_;  // the first program for each loader
    std::deque<Needer> queue_;
};

}  // namespace

void visit_with_needs(const std::vector<std::string>& paths, std::string_view ld_library_path,
                      const FileVisitor& visit, const Reporter& report) {
    NeedsWalk(ld_library_path, visit, report).run(paths);
}

}  // namespace sframe::supply
