// SPDX-License-Identifier: GPL-2.0-or-later
// Keeping a list current, against an array that says what each page of a process holds. Whenever
// an update drops the mmap lock, other threads map, unmap, fork and run updates of their own.
#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <span>
#include <utility>

#include "seeded.hpp"

extern "C" {
#include "mm/sync.h"
#include "mm/vmas.h"
}

namespace sframe::test {
namespace {

constexpr std::size_t num_pages = 200;
constexpr std::size_t max_processes = 4;
constexpr int max_nesting = 3;

struct ModelFile : file, sfu_file {
    bool is_elf = true;
    bool is_cached = false;  // its first page
    bool is_loaded = false;
};

struct Page {
    ModelFile* file = nullptr;  // null for anonymous memory
    std::uint64_t bias = 0;
    bool is_code = false;
    bool may_be_missing = false;  // an update that covered it has reported a loss

    bool continues(const Page& other) const {
        return file == other.file && bias == other.bias && is_code == other.is_code;
    }
};

struct Range {
    std::size_t start;
    std::size_t end;
};

struct Process : mm_struct {
    sfu_space space{};
    std::array<Page, num_pages> pages{};
    std::map<std::pair<std::size_t, std::size_t>, vm_area_struct> vmas;  // that were looked up
    std::vector<Range> queued;
    int running = 0;

    bool has_updates() const { return running != 0 || !queued.empty(); }

    vm_area_struct* vma_at(std::size_t at) {
        const Page& page = pages.at(at);
        vm_area_struct vma{at, at, 0, 0, nullptr, page.file};
        while (vma.vm_start > 0 && pages.at(vma.vm_start - 1).continues(page)) {
            vma.vm_start--;
        }
        while (vma.vm_end < num_pages && pages.at(vma.vm_end).continues(page)) {
            vma.vm_end++;
        }
        vma.vm_pgoff = vma.vm_start + page.bias;
        return &(vmas[{vma.vm_start, vma.vm_end}] = vma);
    }
};

sfu_file* error_pointer(long error) {
    return reinterpret_cast<sfu_file*>(-error);
}

class Sync : public Seeded {
public:
    static inline Sync* instance;

    void let_others_run() {
        const task_struct task = shim_task;
        EXPECT_FALSE(task.mm->mmap_lock) << "it waits for a file system under the lock";
        for (nesting++; nesting <= max_nesting && below(2) == 0;) {
            step();
        }
        nesting--;
        shim_task = task;
    }

    using Seeded::below;

protected:
    void SetUp() override {
        instance = this;
        files.back().is_elf = false;
        new_process();
    }

    void TearDown() override {
        while (!processes.empty()) {
            exit(processes.back());
        }
        Seeded::TearDown();
        for (const ModelFile& file : files) {
            EXPECT_EQ(file.file::refs, 0);
            EXPECT_EQ(file.sfu_file::refs, 0);
        }
    }

    Process& new_process() {
        Process& process = processes.emplace_back();
        process.space.mm = &process;
        sfu_space_retag(&process.space);
        return process;
    }

    void exit(Process& process) {
        sfu_mappings_put(process.space.list);
        processes.remove_if([&](const Process& each) { return &each == &process; });
    }

    // This and the next do what the hooks do.
    void fork(Process& parent) {
        Process& child = new_process();
        child.pages = parent.pages;
        parent.mmap_lock = true;
        sfu_space_inherit(&child.space, &parent.space);
        parent.mmap_lock = false;
        if (parent.has_updates()) {
            child.queued.push_back({0, num_pages});
        }
    }

    void report_code(Process& process, std::size_t at) {
        const vm_area_struct vma = *process.vma_at(at);
        process.mmap_lock = true;
        const bool is_done = sfu_sync_at_once(&process.space, &vma);
        process.mmap_lock = false;
        (is_done ? at_once : deferred)++;
        if (!is_done) {
            process.queued.push_back({vma.vm_start, vma.vm_end});
        }
    }

    static void note_loss(Process& process, bool has_lost) {
        for (Page& page : process.pages) {
            page.may_be_missing |= has_lost;
        }
    }

    void run_update(Process& process) {
        const auto chosen = process.queued.begin() + below(process.queued.size());
        const sfu_sync_range sync{chosen->start,  chosen->end, below(2) == 0,
                                  SFU_READ_SMALL, 0,           false};
        process.queued.erase(chosen);
        process.running++;
        note_loss(process, !sfu_sync(&process.space, &sync));
        process.running--;
    }

    void change_pages(Process& process) {
        const std::size_t size = 1 + below(below(30) == 0 ? 60 : 4);
        const std::size_t start = below(num_pages - size);
        const std::span pages = std::span(process.pages).subspan(start, size);
        const std::size_t choice = below(10);
        if (choice < 6) {
            ModelFile* file = below(5) == 0 ? nullptr : &files.at(below(files.size()));
            std::ranges::fill(pages, Page{file, file ? below(3) : 0, true});
            report_code(process, start);
        } else if (choice < 9) {
            std::ranges::for_each(pages, [](Page& page) { page.is_code = false; });
        } else {
            pages.front().is_code = true;
            report_code(process, start);
        }
    }

    void step() {
        Process& process = *std::next(processes.begin(), below(processes.size()));
        shim_task.mm = &process;
        const bool is_short = nesting == 0 && below(100) == 0;
        shim_allocations_until_failure = is_short ? below(3) : -2;
        const std::size_t choice = below(100);
        if (choice < 2 && processes.size() < max_processes) {
            fork(process);
        } else if (choice < 3 && processes.size() > 1 && nesting == 0) {
            exit(process);
        } else if (choice < 10) {
            synchronize_rcu();
        } else if (choice < 15) {
            ModelFile& file = files.at(below(files.size()));
            (below(2) == 0 && nesting == 0 ? file.is_cached : file.is_loaded) = false;
        } else if (choice < 70 && !process.queued.empty()) {
            run_update(process);
        } else {
            change_pages(process);
        }
    }

    // A sample takes all of the range that it is given for one mapping, or for no mapping.
    static void expect_same_around(const sfu_mapping_list* list, unsigned long at) {
        sfu_code around{};
        sfu_mappings_around(list, at, &around);
        ASSERT_TRUE(around.start <= at && at < around.end);
        const sfu_code* code = sfu_mappings_at(list, at);
        ASSERT_TRUE(code ? memcmp(code, &around, sizeof(around)) == 0
                         : !around.file && !sfu_mappings_find(list, around.start, around.end));
    }

    // What a sample would find, in the list or among the rules that earlier samples have cached.
    void sample(const Process& process) {
        for (std::size_t at = 0; at < num_pages; at++) {
            const Page& page = process.pages.at(at);
            const sfu_mapping_list* list = process.space.list;
            const sfu_code* code = list ? sfu_mappings_at(list, at) : nullptr;
            if (list != nullptr) {
                expect_same_around(list, at);
            }
            const sfu_file* expected = page.file && page.file->is_elf ? page.file : nullptr;
            if (code != nullptr) {
                cache.try_emplace({process.space.tag, at}, *code);
            }
            const auto cached = cache.find({process.space.tag, at});
            if (!page.is_code) {
                continue;
            }
            if (cached != cache.end()) {
                ASSERT_EQ(cached->second.file, expected) << "page " << at;
                ASSERT_EQ(cached->second.bias, page.bias) << "page " << at;
            }
            ASSERT_TRUE(code || !expected || page.may_be_missing) << "page " << at;
            ASSERT_TRUE(!code || (code->file == expected && code->bias == page.bias)) << at;
        }
    }

    std::array<ModelFile, 5> files{};
    std::list<Process> processes;
    std::map<std::pair<u64, std::size_t>, sfu_code> cache;
    int nesting = 0;
    int at_once = 0;
    int deferred = 0;
};

TEST_P(Sync, AgreesWithTheModelOnceNoUpdateIsPending) {
    int samples = 0;
    for (int round = 0; round < 3000; round++) {
        step();
        const Process& process = *std::next(processes.begin(), below(processes.size()));
        if (!process.has_updates()) {
            ASSERT_NO_FATAL_FAILURE(sample(process)) << "round " << round;
            samples++;
        }
    }
    EXPECT_GT(std::min({samples, at_once, deferred}), 100);
}

TEST_P(Sync, HookThatFindsNoMemoryLosesNoNeighbour) {
    Process& process = processes.front();
    shim_task.mm = &process;
    shim_allocations_until_failure = -2;
    files[0].is_cached = files[0].is_loaded = true;
    std::fill_n(process.pages.begin(), 3, Page{files.data(), 0, true});
    report_code(process, 0);

    process.pages[1] = {nullptr, 0, true};
    shim_allocations_until_failure = 0;
    report_code(process, 1);
    shim_allocations_until_failure = -2;
    run_update(process);
    ASSERT_NO_FATAL_FAILURE(sample(process));
}

TEST_P(Sync, UnmappedCodeDoesNotPileUp) {
    Process& process = processes.front();
    shim_task.mm = &process;
    shim_allocations_until_failure = -2;
    files[0].is_cached = files[0].is_loaded = true;
    for (std::size_t at = 0; at < num_pages; at++) {
        process.pages.at(at) = {files.data(), below(1000), true};
        report_code(process, at);
        process.pages.at(at).is_code = at % 10 == 0;
    }
    EXPECT_LE(process.space.list->count, 2 * num_pages / 10);
    ASSERT_NO_FATAL_FAILURE(sample(process));
}

INSTANTIATE_TEST_SUITE_P(Seed, Sync, testing::Range(0, 8));

}  // namespace

// The rest of the module, as mm/sync.c sees it.
extern "C" {

int sfu_vmas_lock(mm_struct* mm) {
    EXPECT_FALSE(std::exchange(mm->mmap_lock, true));
    return 0;
}

void sfu_vmas_unlock(mm_struct* mm) {
    mm->mmap_lock = false;
}

vm_area_struct* sfu_vmas_first_code(mm_struct* mm, unsigned long start, unsigned long end) {
    auto& process = *static_cast<Process*>(mm);
    EXPECT_TRUE(mm->mmap_lock);
    for (std::size_t at = start; at < std::min(end, num_pages); at++) {
        if (process.pages.at(at).is_code) {
            return process.vma_at(at);
        }
    }
    return nullptr;
}

bool sfu_may_have_file(const vm_area_struct* vma) {
    return vma->vm_file != nullptr;
}

sfu_file* sfu_recognise(const vm_area_struct* vma, sfu_file* /*earlier*/, u32 /*uid*/) {
    auto* file = static_cast<ModelFile*>(vma->vm_file);
    if (file != nullptr && !file->is_cached) {
        return error_pointer(EAGAIN);
    }
    return file != nullptr && file->is_elf ? sfu_file_get(file) : nullptr;
}

sfu_file* sfu_recognise_at_once(const vm_area_struct* vma) {
    const auto* file = static_cast<ModelFile*>(vma->vm_file);
    const bool needs_load = file != nullptr && file->is_elf && !file->is_loaded;
    return needs_load ? error_pointer(EAGAIN) : sfu_recognise(vma, nullptr, 0);
}

void sfu_read_first_page(file* open_file) {
    Sync::instance->let_others_run();
    static_cast<ModelFile*>(open_file)->is_cached = Sync::instance->below(10) != 0;
    sfu_put_open_file(open_file);
}

bool sfu_load_is_needed(const sfu_file* file, const struct file* /*open_file*/) {
    return !static_cast<const ModelFile*>(file)->is_loaded;
}

bool sfu_load(sfu_file* file, struct file* open_file, u32 /*uid*/, sfu_patience /*patience*/) {
    EXPECT_EQ(static_cast<ModelFile*>(file), open_file);
    Sync::instance->let_others_run();
    static_cast<ModelFile*>(file)->is_loaded = true;
    return true;
}
}

}  // namespace sframe::test
