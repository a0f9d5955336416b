// SPDX-License-Identifier: GPL-2.0-or-later
// Mapping lists, against an array that says what each page holds.
#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "shimmed.hpp"

namespace sframe::test {
namespace {

// Addresses and offsets count pages, as the list does not care.
constexpr std::size_t num_pages = 700;

struct Page {
    sfu_file* file = nullptr;
    std::uint64_t offset = 0;
    bool displaced = false;
    bool unmapped = false;  // since it was listed, so a sweep may drop it
};

struct Process {
    sfu_mapping_list* list = nullptr;
    std::vector<Page> pages{num_pages};
};

class MappingList : public Shimmed {
protected:
    void TearDown() override {
        for (const Process& process : processes) {
            sfu_mappings_put(process.list);
        }
        for (const sfu_file& file : files) {
            EXPECT_EQ(file.refs, 0);
        }
        Shimmed::TearDown();
    }

    // False if it found no memory.
    bool edit(Process& process, std::size_t start, std::size_t end,
              const std::vector<sfu_mapping>& mapped) {
        sfu_edit edit{};
        if (!sfu_edit_begin(&edit, process.list, start, end, mapped.size(), below(3))) {
            return false;
        }
        const bool swept = sfu_edit_is_sweeping(&edit);
        for (std::size_t at = 0; at < process.pages.size() && sfu_edit_is_sweeping(&edit); at++) {
            if (process.pages[at].file && !process.pages[at].unmapped) {
                sfu_edit_keep(&edit, at, at + 1);
            }
        }
        for (const sfu_mapping& mapping : mapped) {
            sfu_edit_add(&edit, &mapping);
        }
        sfu_mappings_put(std::exchange(process.list, sfu_edit_end(&edit, &complete)));
        EXPECT_TRUE(tags.insert(process.list->tag).second);
        if (swept) {
            sweeps++;
            expect_none_dead(process);
        }
        return true;
    }

    static void expect_none_dead(const Process& process) {
        const sfu_mapping_list& base = *process.list->base;
        for (const sfu_mapping* at = base.mappings; at < base.mappings + base.count; at++) {
            EXPECT_TRUE(std::any_of(&process.pages[at->start], process.pages.data() + at->end,
                                    [](const Page& page) { return !page.unmapped; }));
        }
    }

    // Mappings can stick out of the range, leave gaps, and continue their neighbours.
    void map_at_random(Process& process) {
        const std::size_t size = 1 + below(below(40) == 0 ? 100 : 5);
        const std::size_t start = 1 + below(num_pages - size - 1);
        const std::size_t end = start + size;
        const std::vector<Page> before = process.pages;
        std::fill(&process.pages[start], &process.pages[end], Page{});
        std::vector<sfu_mapping> mapped;
        for (std::size_t at = start - below(2); at < end; at = mapped.back().end + below(2)) {
            const sfu_mapping mapping{at, at + 1 + below(6), at + below(2), &files.at(below(3)),
                                      below(4) == 0};
            for (std::size_t i = std::max(at, start); i < std::min(mapping.end, end); i++) {
                process.pages[i] = {mapping.file, mapping.offset + i - at, mapping.displaced};
            }
            mapped.push_back(mapping);
        }

        // Some edits fail at their first allocation, and some at their second.
        const bool short_of_memory = below(15) == 0;
        if (short_of_memory) {
            rcu_barrier();
            *shim_max_total_bytes = status().bytes + below(6000);
        }
        if (!edit(process, start, end, mapped)) {
            EXPECT_TRUE(short_of_memory);
            process.pages = before;
        }
        *shim_max_total_bytes = ULONG_MAX;
    }

    void unmap_at_random(Process& process) {
        const std::size_t start = below(num_pages - 10);
        std::for_each_n(&process.pages[start], below(10), [](Page& page) { page.unmapped = true; });
    }

    void compare(const Process& process) {
        if (!process.list) {
            return;
        }
        for (std::size_t at = 0; at < num_pages; at++) {
            const Page& page = process.pages[at];
            const sfu_mapping* found = sfu_mappings_find(process.list, at, at + 1);
            if (found ? found->file != page.file || found->displaced != page.displaced ||
                            found->offset + at - found->start != page.offset
                      : page.file && !page.unmapped) {
                FAIL() << "page " << at;
            }
        }
        const std::size_t start = below(num_pages);
        const std::size_t end = start + 1 + below(20);
        const sfu_mapping* first = nullptr;
        for (std::size_t at = start; at < end && !first; at++) {
            first = sfu_mappings_find(process.list, at, at + 1);
        }
        ASSERT_EQ(sfu_mappings_find(process.list, start, end), first);
    }

    std::array<sfu_file, 3> files{};
    std::array<Process, 3> processes;
    std::set<u64> tags{0};
    bool complete = true;
    int sweeps = 0;
};

TEST_P(MappingList, AgreesWithTheModel) {
    for (int step = 0; step < 1500; step++) {
        Process& process = processes.at(below(processes.size()));
        const Process& other = processes.at(below(processes.size()));
        if (below(30) == 0 && other.list) {
            sfu_mappings_get(other.list);
            sfu_mappings_put(process.list);
            process = other;
        } else if (below(4) == 0) {
            unmap_at_random(process);
        } else {
            map_at_random(process);
        }
        ASSERT_NO_FATAL_FAILURE(compare(process)) << "step " << step;
        ASSERT_NO_FATAL_FAILURE(compare(other)) << "step " << step;
    }
    EXPECT_TRUE(complete);
    EXPECT_GT(sweeps, 0);
}

TEST_P(MappingList, AFullListSaysSoAndKeepsWhatFits) {
    Process& process = processes[0];
    const std::size_t count = SFU_MAX_MAPPINGS + below(2);
    std::vector<sfu_mapping> mapped;
    for (std::size_t at = 0; at < count; at++) {
        mapped.push_back({at, at + 1, 0, files.data(), false});
    }
    ASSERT_TRUE(edit(process, 0, count, mapped));
    EXPECT_EQ(complete, count == SFU_MAX_MAPPINGS);
    EXPECT_EQ(files[0].refs, SFU_MAX_MAPPINGS);
}

INSTANTIATE_TEST_SUITE_P(Seed, MappingList, testing::Range(0, 6));

}  // namespace
}  // namespace sframe::test
