// SPDX-License-Identifier: GPL-2.0-or-later
#include "fix/loadable.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/human.hpp"
#include "core/core.hpp"
#include "elf/loading.hpp"
#include "fix/contents.hpp"
#include "fix/headers.hpp"

namespace sframe::fix {
namespace {

constexpr std::string_view table_name = ".sframe";
// elfutils' strip zeroes what lies between sections, and GNU's would move an active one.
constexpr std::string_view cover_name = ".phdrs";

constexpr std::uint64_t word = 8;
constexpr std::uint64_t min_page = 4 << 10;
constexpr std::uint64_t max_page = 64 << 10;
constexpr std::uint64_t max_padding = 1 << 20;

bool is_load(const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD;
}

Elf64_Phdr read_only(Elf64_Word type, Range in_file, std::uint64_t address, std::uint64_t align) {
    return {type, PF_R, in_file.start, address, address, in_file.size(), in_file.size(), align};
}

Elf64_Shdr section_over(Elf64_Word type, const Elf64_Phdr& segment) {
    return {0, type, SHF_ALLOC, segment.p_vaddr, segment.p_offset, segment.p_filesz, 0, 0, word, 0};
}

class Planner {
public:
    Planner(const File& file, std::uint64_t table_bytes)
        : elf_(file), headers_(elf_), segments_(headers_.segments), table_bytes_(table_bytes) {
        const Elf64_Phdr& first = *std::ranges::find_if(segments_, is_load);
        page_ = std::clamp(first.p_align, min_page, max_page);
        bias_ = first.p_vaddr - first.p_offset;
        if (first.p_vaddr < first.p_offset || bias_ % page_ != 0) {
            throw FileError(elf_.name(), "has a first segment that is not aligned to a page");
        }
        for (const Section& section : elf_.sections()) {
            if (section.index == 0 || section.index == headers_.names_index ||
                section.index == headers_.unloaded_index) {
                continue;
            }
            if (table_index_ == 0 &&
                (section.name == table_name || section.type == SFRAME_SECTION_TYPE)) {
                table_index_ = section.index;
            } else if (section.name == cover_name && section.type == SHT_NULL) {
                cover_index_ = section.index;
            } else {
                kept_sections_.push_back(section.index);
            }
        }
    }

    Rewrite run(const Encode& encode) && {
        remove_old_table();
        find_end();
        const bool is_loader = is_interpreter(elf_);
        if (is_loader) {
            put_bss_in_file();
        }
        Elf64_Phdr load = place_table();
        if (is_loader) {
            // Linux before 6.7 writes zeros over the rest of a loader's last page, read-only or
            // not.
            load.p_filesz = load.p_memsz = align_up(file_range(load).end, page_) - load.p_offset;
            rewrite_.patches.push_back({file_range(load).end - 1, {0}});
        }
        add_load(load);
        segments_.push_back(table_);
        rewrite_.patches.push_back({table_.p_offset, encode(table_.p_vaddr)});
        describe_sections();
        for (Patch& patch : std::move(headers_).write(move_sections(file_range(load).end))) {
            rewrite_.patches.push_back(std::move(patch));
        }
        return std::move(rewrite_);
    }

private:
    // Whether a section that stays, or a segment that points into a PT_LOAD, has any of it.
    bool is_in_use(Range range) const {
        const auto by_section = [&](std::size_t index) {
            return overlap(file_range(headers_.sections[index]), range);
        };
        const auto by_segment = [&](const Elf64_Phdr& segment) {
            return !is_load(segment) && segment.p_type != PT_PHDR &&
                   overlap(file_range(segment), range);
        };
        return std::ranges::any_of(kept_sections_, by_section) ||
               std::ranges::any_of(segments_, by_segment);
    }

    bool is_loaded(Range range) const {
        return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
            return is_load(segment) && overlap(file_range(segment), range);
        });
    }

    std::vector<Elf64_Phdr>::iterator last_load() {
        return std::find_if(segments_.rbegin(), segments_.rend(), is_load).base() - 1;
    }

    // An earlier rewrite's segment goes too, so that the file does not grow with each.
    void remove_old_table() {
        old_headers_ = headers_.segment_table();
        replaced_ = headers_.rewritten();
        replaced_.push_back(old_headers_);
        for (const std::size_t index : {table_index_, cover_index_}) {
            if (index != 0) {
                replaced_.push_back(file_range(headers_.sections[index]));
            }
        }
        const Segment* old = elf_.find_segment(SFRAME_SEGMENT_TYPE);
        std::erase_if(segments_, [](const Elf64_Phdr& segment) {
            return segment.p_type == SFRAME_SEGMENT_TYPE || segment.p_type == PT_NULL;
        });
        const Elf64_Phdr last = *last_load();
        const Range table = old ? Range{old->offset, old->offset + old->file_size} : Range{};
        const Range range = file_range(last);
        if (old && last.p_flags == PF_R && last.p_filesz == last.p_memsz && range.start != 0 &&
            std::ranges::count_if(segments_, is_load) > 1 && range.contains(table) &&
            !is_in_use(range) && is_blank(elf_.file(), range, {old_headers_, table})) {
            segments_.erase(last_load());
            replaced_.push_back(range);
        }
    }

    void find_end() {
        std::uint64_t kept = sizeof(Elf64_Ehdr);
        const auto extend = [](std::uint64_t& end, Range range) {
            end = range.size() == 0 ? end : std::max(end, range.end);
        };
        for (const Elf64_Phdr& segment : segments_) {
            extend(kept, segment.p_type == PT_PHDR ? Range{} : file_range(segment));
            if (is_load(segment)) {
                memory_end_ = std::max(memory_end_, segment.p_vaddr + segment.p_memsz);
            }
        }
        for (const std::size_t index : kept_sections_) {
            extend(kept, file_range(headers_.sections[index]));
        }
        end_ = rewrite_.kept_bytes =
            bytes_to_keep(elf_.file(), kept, replaced_, !headers_.sections.empty());
    }

    // See has_unzeroed_bss(). Sections that are not loaded make way.
    void put_bss_in_file() {
        for (Elf64_Phdr& segment : segments_) {
            if (!is_load(segment) || segment.p_memsz == segment.p_filesz) {
                continue;
            }
            // glibc's loader allocates from the rest of the page, and takes it to be zero.
            const Range bss{file_range(segment).end,
                            align_up(segment.p_offset + segment.p_memsz, page_)};
            std::erase_if(kept_sections_, [&](std::size_t index) {
                const Elf64_Shdr& section = headers_.sections[index];
                if ((section.sh_flags & SHF_ALLOC) != 0 || !overlap(file_range(section), bss)) {
                    return false;
                }
                moved_sections_.push_back(index);
                return true;
            });
            if (bss.size() > max_padding || is_in_use(bss) || is_loaded(bss)) {
                throw FileError(elf_.name(), "is a dynamic loader whose .bss cannot be stored");
            }
            rewrite_.patches.push_back({bss.start, std::vector<std::uint8_t>(bss.size())});
            segment.p_filesz = segment.p_memsz;
            end_ = std::max(end_, bss.end);
        }
    }

    Range headers_at(std::uint64_t offset, std::size_t more) const {
        return {offset, offset + (segments_.size() + more) * sizeof(Elf64_Phdr)};
    }

    bool headers_fit_in_place(Range wanted) const {
        const auto holds_them = [&](const Elf64_Phdr& segment) {
            return is_load(segment) && file_range(segment).contains(wanted);
        };
        if (std::ranges::none_of(segments_, holds_them) || has_misplaced_headers(elf_)) {
            return false;
        }
        // Without sections, nothing tells spare room from data that is zero.
        const Range extra{old_headers_.end, std::max(old_headers_.end, wanted.end)};
        return extra.size() == 0 || (!headers_.sections.empty() && !is_in_use(extra) &&
                                     is_blank(elf_.file(), extra, {headers_.section_table()}));
    }

    // The rest of a read-only segment's last page. Strip keeps only what touches its last section.
    std::optional<Range> find_gap(std::size_t more) const {
        for (const Elf64_Phdr& segment : segments_) {
            const Range gap = headers_at(file_range(segment).end, more);
            const auto ends_there = [&](std::size_t index) {
                return file_range(headers_.sections[index]).end == gap.start;
            };
            const auto shares_page = [&](const Elf64_Phdr& other) {
                return is_load(other) && other.p_vaddr > segment.p_vaddr &&
                       other.p_vaddr < align_up(gap.end + bias_, page_);
            };
            if (is_load(segment) && segment.p_flags == PF_R && gap.start % word == 0 &&
                segment.p_vaddr - segment.p_offset == bias_ &&
                segment.p_memsz == segment.p_filesz && gap.end <= rewrite_.kept_bytes &&
                (headers_.sections.empty() || std::ranges::any_of(kept_sections_, ends_there)) &&
                std::ranges::none_of(segments_, shares_page) && !is_loaded(gap) &&
                !is_in_use(gap) && is_blank(elf_.file(), gap)) {
                return gap;
            }
        }
        return std::nullopt;
    }

    // Finds room for the program headers and the table. Returns the table's PT_LOAD.
    Elf64_Phdr place_table() {
        constexpr std::size_t load_and_table = 2;
        if (const Range grown = headers_at(old_headers_.start, load_and_table);
            headers_fit_in_place(grown)) {
            set_headers(grown, *elf_.address_of_offset(grown.start));
            return table_alone();
        }

        // See has_misplaced_headers(). GNU strip can move the segment's start down by a page.
        const std::uint64_t offset =
            std::max(align_up(end_, page_), align_up(memory_end_, page_) + page_ - bias_);
        const std::uint64_t padding = offset - end_;
        if (const auto gap = padding > max_padding ? find_gap(load_and_table + 1) : std::nullopt) {
            add_load(read_only(PT_LOAD, *gap, gap->start + bias_, page_));
            set_headers(*gap, gap->start + bias_);
            return table_alone();
        }
        if (padding > max_padding) {
            throw FileError(elf_.name(), fmt::format("has no room for more program headers, except "
                                                     "after {} of padding for its .bss; fix it "
                                                     "without --loadable",
                                                     human_bytes(padding)));
        }
        const Range moved = headers_at(offset, load_and_table);
        set_headers(moved, offset + bias_);
        const Range table{moved.end, moved.end + table_bytes_};
        table_ = read_only(SFRAME_SEGMENT_TYPE, table, table.start + bias_, word);
        return read_only(PT_LOAD, {offset, table.end}, offset + bias_, page_);
    }

    Elf64_Phdr table_alone() {
        const std::uint64_t offset = align_up(end_, word);
        const std::uint64_t address = align_up(memory_end_, page_) + offset % page_;
        const Range table{offset, offset + table_bytes_};
        table_ = read_only(SFRAME_SEGMENT_TYPE, table, address, word);
        return read_only(PT_LOAD, table, address, page_);
    }

    void set_headers(Range place, std::uint64_t address) {
        headers_.file.e_phoff = place.start;
        // llvm-strip aligns a PT_LOAD as it does a PT_PHDR that starts at the same offset.
        own_entry_ = read_only(PT_PHDR, place, address, place.start % page_ == 0 ? page_ : word);
        std::ranges::replace_if(
            segments_, [](const Elf64_Phdr& segment) { return segment.p_type == PT_PHDR; },
            own_entry_);
    }

    // Loaders want them in order of address.
    void add_load(const Elf64_Phdr& load) {
        const auto later = std::ranges::find_if(segments_, [&](const Elf64_Phdr& segment) {
            return is_load(segment) && segment.p_vaddr > load.p_vaddr;
        });
        segments_.insert(later == segments_.end() ? last_load() + 1 : later, load);
    }

    void describe_sections() {
        if (headers_.sections.empty()) {
            return;
        }
        // `ld -q` keeps relocations, which are for the old table.
        for (Elf64_Shdr& section : headers_.sections) {
            if (table_index_ != 0 && section.sh_type == SHT_RELA &&
                section.sh_info == table_index_ && (section.sh_flags & SHF_ALLOC) == 0) {
                section.sh_size = 0;
            }
        }
        // To remove its header would renumber other sections.
        if (headers_.unloaded_index != 0) {
            headers_.sections[headers_.unloaded_index].sh_offset = end_;
            headers_.sections[headers_.unloaded_index].sh_size = 0;
        }
        if (cover_index_ != 0 || headers_.file.e_phoff != old_headers_.start) {
            headers_.set_section(cover_index_, cover_name, section_over(SHT_NULL, own_entry_));
        }
        headers_.set_section(table_index_, table_name, section_over(SFRAME_SECTION_TYPE, table_));
    }

    // Returns where they end.
    std::uint64_t move_sections(std::uint64_t offset) {
        std::uint64_t room = elf_.file().size();
        for (const std::size_t index : moved_sections_) {
            Elf64_Shdr& section = headers_.sections[index];
            if (section.sh_size > room) {
                throw FileError(elf_.name(), "has sections that overlap");
            }
            room -= section.sh_size;
            const Bytes bytes = elf_.file().read(section.sh_offset, section.sh_size);
            section.sh_offset = align_up(offset, std::clamp(section.sh_addralign, word, page_));
            rewrite_.patches.push_back({section.sh_offset, {bytes.begin(), bytes.end()}});
            offset = file_range(section).end;
        }
        return offset;
    }

    const ElfFile elf_;  // its own, since libelf changes the header of a section that it expands
    Headers headers_;
    std::vector<Elf64_Phdr>& segments_;
    const std::uint64_t table_bytes_;
    std::uint64_t page_ = 0;
    std::uint64_t bias_ = 0;  // the first segment's address, less its offset

    std::size_t table_index_ = 0;
    std::size_t cover_index_ = 0;
    std::vector<std::size_t> kept_sections_;
    std::vector<std::size_t> moved_sections_;
    Range old_headers_;
    std::vector<Range> replaced_;
    std::uint64_t end_ = 0;  // in the file, of all that stays
    std::uint64_t memory_end_ = 0;

    Elf64_Phdr own_entry_{};
    Elf64_Phdr table_{};
    Rewrite rewrite_;
};

}  // namespace

Rewrite plan_loadable(const File& file, std::uint64_t table_bytes, const Encode& encode) {
    return Planner(file, table_bytes).run(encode);
}

}  // namespace sframe::fix
