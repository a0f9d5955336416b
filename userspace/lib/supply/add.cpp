// SPDX-License-Identifier: GPL-2.0-or-later
// Supplying named files, and the files that the loader would map with them.
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <deque>
#include <filesystem>
#include <set>
#include <thread>

#include <fmt/core.h>

#include "supply/answer.hpp"
#include "supply/child.hpp"
#include "supply/library_search.hpp"

namespace sframe::supply {
namespace {

constexpr auto settle_time = std::chrono::milliseconds(20);
constexpr int max_settle_tries = 150;

// The module knows files by their mappings. This one is never touched.
class ExecutableMapping {
public:
    explicit ExecutableMapping(const File& file)
        : address_(mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.fd(), 0)) {
        if (address_ == MAP_FAILED) {
            throw FileError::from_errno(file.name(), "cannot be mapped as code");
        }
    }
    ExecutableMapping(const ExecutableMapping&) = delete;
    ExecutableMapping& operator=(const ExecutableMapping&) = delete;
    ~ExecutableMapping() { munmap(address_, 1); }

    const void* address() const { return address_; }

private:
    void* address_;
};

// A table for a file that was written a moment ago would serve this one mapping only.
Outcome supply_file(const Device& device, const File& file) {
    for (int tries = 0; tries < max_settle_tries; tries++) {
        const ExecutableMapping mapping(file);
        const Request request = device.request_at(mapping.address());
        if (!request.has(SFRAME_REQUEST_FRESH)) {
            return answer(device, request, file.name(), {});
        }
        device.supply(request, {}, 0);
        std::this_thread::sleep_for(settle_time);
    }
    throw FileError(file.name(), "is still being written");
}

std::string cause_of(const std::runtime_error& error) {
    const auto* file_error = dynamic_cast<const FileError*>(&error);
    return file_error != nullptr ? file_error->cause() : error.what();
}

// The loader resolves a program's links, and not a library's.
std::string origin_of(const std::string& path, bool is_program) {
    namespace fs = std::filesystem;
    return (is_program ? fs::canonical(path) : fs::absolute(path)).parent_path();
}

class Adder {
public:
    Adder(const Device& device, const Reporter& report) : device_(device), report_(report) {}

    void add_vdso() {
        const std::string name = "[vdso]";
        const auto* vdso = reinterpret_cast<const void*>(getauxval(AT_SYSINFO_EHDR));
        if (vdso != nullptr) {
            reporting_errors(name,
                             [&] { report_(answer(device_, device_.request_at(vdso), name, {})); });
        }
    }

    // Breadth first, and each name once, as the loader does it.
    void add_with_needs(const std::string& path) {
        names_.clear();
        reporting_errors(path, [&] { visit(path, {}); });
        for (; !queue_.empty(); queue_.pop_front()) {
            const Visited& needer = queue_.front();
            if (!needer.info.interpreter.empty()) {
                add_needed(needer, needer.info.interpreter);
            }
            for (const std::string& name : needer.info.needed) {
                add_needed(needer, name);
            }
        }
    }

private:
    struct Visited {
        std::string path;
        DynamicInfo info;
        SearchPath search_path;
    };

    void reporting_errors(const std::string& path, const std::function<void()>& action) {
        try {
            action();
        } catch (const std::runtime_error& error) {
            report_({path, Result::failed, cause_of(error)});
        }
    }

    // Throws if it is not a file that the loader could use.
    void visit(const std::string& path, const SearchPath& parent) {
        const File file = File::open(path);
        struct stat status {};
        if (fstat(file.fd(), &status) != 0) {
            throw FileError::from_errno(path, "cannot open");
        }
        if (seen_.contains({status.st_dev, status.st_ino})) {
            return;
        }
        DynamicInfo info = read_dynamic_in_child(file.fd());
        seen_.insert({status.st_dev, status.st_ino});
        reporting_errors(path, [&] { report_(supply_file(device_, file)); });

        const std::string origin = origin_of(path, !info.interpreter.empty());
        SearchPath search_path = SearchPath::of(info, origin, parent);
        queue_.push_back({path, std::move(info), std::move(search_path)});
    }

    // Like the loader, this passes over a file that is missing or is for another machine.
    bool visit_any(const Paths& builds, const SearchPath& parent) {
        bool found = false;
        for (const std::string& path : builds) {
            try {
                visit(path, parent);
                found = true;
            } catch (const std::runtime_error&) {
                continue;
            }
        }
        return found;
    }

    void add_needed(const Visited& needer, const std::string& name) {
        if (!names_.insert(name).second) {
            return;
        }
        for (const Paths& builds : search_.candidates(name, needer.search_path)) {
            if (visit_any(builds, needer.search_path)) {
                // libc needs the interpreter by its bare name, which no search need find.
                names_.insert(std::filesystem::path(name).filename());
                return;
            }
        }
        report_({needer.path, Result::failed, fmt::format("needs {}, which was not found", name)});
    }

    const Device& device_;
    const Reporter& report_;
    const LibrarySearch search_ = LibrarySearch::from_environment();
    std::set<std::pair<dev_t, ino_t>> seen_;
    std::set<std::string> names_;
    std::deque<Visited> queue_;
};

}  // namespace

void add(const Device& device, const std::vector<std::string>& paths, const Reporter& report) {
    check_confinement();
    Adder adder(device, report);
    for (const std::string& path : paths) {
        adder.add_with_needs(path);
    }
    adder.add_vdso();
}

}  // namespace sframe::supply
