// SPDX-License-Identifier: GPL-2.0-or-later
// Every rule fires on a file that has its fault, and stays quiet on the nearest that does not.
#include <functional>
#include <map>

#include <gtest/gtest.h>

#include "lint/checks/catalog.hpp"
#include "lint/output/output.hpp"
#include "lint/sample.hpp"

namespace sframe::lint {
namespace {

using Edit = std::function<void(Sample&)>;

struct Case {
    std::string sound;   // the fixture on which the rule must not fire
    std::string faulty;  // the fixture on which it must, after `edit`
    Edit edit;
};

Case real(const char* faulty, const char* sound = "v3-clean") {
    return {sound, faulty, [](Sample&) {}};
}

Case edited(const char* fixture, Edit edit) {
    return {fixture, fixture, std::move(edit)};
}

// One field of a structure that lies at the position which `base` gives.
template <typename Value>
Case field(const char* fixture, const std::function<std::size_t(const Sample&)>& base,
           std::size_t offset, Value value) {
    return edited(fixture,
                  [=](Sample& sample) { sample.set<Value>(base(sample) + offset, value); });
}

template <typename Value>
Case header(std::size_t offset, Value value) {
    return field("v2", &Sample::table, offset, value);
}

template <typename Value>
Case entry(std::size_t offset, Value value) {
    return field(
        "v2", [](const Sample& sample) { return sample.entry("small_frame"); }, offset, value);
}

template <typename Value>
Case segment(std::size_t offset, Value value) {
    return field(
        "v2", [](const Sample& sample) { return sample.segment_header(); }, offset, value);
}

template <typename Value>
Case elf_header(std::size_t offset, Value value) {
    return field(
        "v2", [](const Sample&) { return 0; }, offset, value);
}

// The rows that these tests edit have a 1-byte start and 1-byte words.
enum RowByte { row_start, row_info, row_word };

Case row(const char* function, unsigned index, RowByte byte, u8 value) {
    return field(
        "v3", [=](const Sample& sample) { return sample.row(function, index); }, byte, value);
}

constexpr u8 info_for(unsigned words, unsigned width_code = 0) {
    return SFRAME_FRE_BASE_SP | words << SFRAME_FRE_COUNT_SHIFT |
           width_code << SFRAME_FRE_WIDTH_SHIFT;
}

constexpr u32 far = 1 << 20;

void move_function_beyond_4_gib(Sample& sample) {
    constexpr std::int64_t distance = std::int64_t{1} << 32;
    const std::size_t load = sample.segment_header(PT_LOAD);
    sample.set<u32>(load + offsetof(Elf64_Phdr, p_flags), PF_R | PF_X);
    sample.set<u64>(load + offsetof(Elf64_Phdr, p_vaddr), sample.address("sink") + distance);
    sample.add<s64>(sample.entry("sink"), distance);
}

void use_too_many_rules(Sample& sample) {
    constexpr s32 count = 65536;
    std::string rows;
    for (s32 offset = 0; offset < count; ++offset) {
        rows += {0, info_for(1, 2)};
        rows.append(reinterpret_cast<const char*>(&offset), sizeof(offset));
    }
    sample.replace_table(1, count, rows);
}

void share_bad_rows(Sample& sample) {
    constexpr u32 count = 20;
    std::string rows;
    for (u32 index = 1; index < count; ++index) {
        rows += {0, info_for(1), 8};
    }
    sample.replace_table(count, count, rows);
}

void swap_two_functions(Sample& sample) {
    const std::size_t first = sample.entry("leaf");
    const std::size_t second = sample.entry("small_frame");
    const auto saved = sample.get<sframe_fde_v2>(first);
    sample.set(first, sample.get<sframe_fde_v2>(second));
    sample.set(second, saved);
}

// That segment lies a page further on in memory than in the file.
void move_headers_into_data(Sample& sample) {
    const auto header = sample.get<Elf64_Ehdr>(0);
    const std::size_t data = sample.segment_header(PT_LOAD);
    const std::size_t size = header.e_phnum * sizeof(Elf64_Phdr);
    const std::size_t end = sample.bytes.size();
    sample.set<u64>(data + offsetof(Elf64_Phdr, p_filesz),
                    end + size - sample.get<Elf64_Phdr>(data).p_offset);
    sample.bytes += sample.bytes.substr(header.e_phoff, size);
    sample.set<u64>(offsetof(Elf64_Ehdr, e_phoff), end);
}

void resize_section(Sample& sample, std::string_view name, u64 size) {
    sample.set<u64>(sample.section_header(name) + offsetof(Elf64_Shdr, sh_size), size);
}

std::map<std::string, Case> structure_cases() {
    return {
        {"header-truncated", edited("v2",
                                    [](Sample& sample) {
                                        resize_section(sample, ".sframe",
                                                       sizeof(sframe_header) - 1);
                                    })},
        {"header-magic", header<u16>(offsetof(sframe_header, magic), 0xdee3)},
        {"header-version", header<u8>(offsetof(sframe_header, version), 4)},
        {"header-flags", header<u8>(offsetof(sframe_header, flags), 0x9)},
        {"header-abi", header<u8>(offsetof(sframe_header, abi), 9)},
        {"header-fixed-ra", header<s8>(offsetof(sframe_header, fixed_ra), -16)},
        {"header-aux-bounds",
         edited("v2",
                [](Sample& sample) {
                    resize_section(sample, ".sframe", UINT8_MAX);
                    sample.set<u8>(sample.table() + offsetof(sframe_header, aux_len), UINT8_MAX);
                })},
        {"header-fde-bounds", header<u32>(offsetof(sframe_header, num_fdes), UINT32_MAX)},
        {"header-fre-bounds", header<u32>(offsetof(sframe_header, fre_len), UINT32_MAX)},
        {"header-areas-overlap", header<u32>(offsetof(sframe_header, fre_off), 0)},
        {"header-row-count", header<u32>(offsetof(sframe_header, num_fres), far)},
        {"header-not-sorted", header<u8>(offsetof(sframe_header, flags), 0)},
        {"table-unsorted", edited("v2", swap_two_functions)},
        {"table-span", edited("v3", move_function_beyond_4_gib)},
        {"table-too-many-rules", edited("v2", use_too_many_rules)},
        {"table-too-many-bad-rows", edited("v2", share_bad_rows)},
        {"too-large", edited("v2",
                             [](Sample& sample) {
                                 sample.replace_table(0, 0,
                                                      std::string(SFRAME_DEFAULT_FILE_BYTES, '\0'));
                             })},
        {"count-mismatch", header<u32>(offsetof(sframe_header, num_fdes), 5)},
        {"function-data-bounds", entry<u32>(offsetof(sframe_fde_v1, data_off), far)},
        {"function-row-width", entry<u8>(offsetof(sframe_fde_v1, info), 3)},
        {"function-type", edited("v3",
                                 [](Sample& sample) {
                                     const std::size_t attributes =
                                         sample.row("leaf", 0) - sizeof(sframe_attr_v3);
                                     sample.set<u8>(attributes + offsetof(sframe_attr_v3, info2),
                                                    SFRAME_FDE_EXTENDED);
                                 })},
        {"function-repeat-size", entry<u16>(offsetof(sframe_fde_v1, info), SFRAME_FDE_PCMASK)},
        {"function-outside-code", real("lld-inline.so", "gold")},
        {"function-overlap", real("v1-ibt-overlap", "v3-idioms.so")},
        {"function-row-count", entry<u32>(offsetof(sframe_fde_v1, num_fres), far)},
        {"row-bounds", edited("v2",
                              [](Sample& sample) {
                                  sample.add<u32>(sample.table() + offsetof(sframe_header, fre_len),
                                                  -1);
                              })},
        {"row-word-width", row("leaf", 0, row_info, info_for(1, 3))},
        {"row-word-count", row("leaf", 0, row_info, info_for(3))},
        {"row-order", row("small_frame", 2, row_start, 1)},
        {"row-outside-function", row("small_frame", 2, row_start, UINT8_MAX)},
        {"row-rule", row("realigned_frame", 0, row_word, SFRAME_FLEX_DEREF)},
    };
}

std::map<std::string, Case> packaging_cases() {
    return {
        {"no-sframe", real("gc-sections", "v3.debug")},
        {"only-plt", real("mixed-generations", "v2")},
        {"empty-table", header<u32>(offsetof(sframe_header, num_fdes), 0)},
        {"concatenated-tables", real("gold", "v2-partial.o")},
        {"start-encoding", real("gold", "lld-inline.so")},
        {"no-segment", real("gold", "v1.o")},
        {"empty-segment", segment<u64>(offsetof(Elf64_Phdr, p_filesz), 0)},
        {"segment-bounds", segment<u64>(offsetof(Elf64_Phdr, p_offset), far)},
        {"segment-mismatch", segment<u64>(offsetof(Elf64_Phdr, p_vaddr), far)},
        {"segment-not-loaded",
         edited("v3-no-section-headers",
                [](Sample& sample) {
                    sample.add<u64>(sample.segment_header() + offsetof(Elf64_Phdr, p_vaddr), far);
                })},
        {"load-layout", edited("v2", move_headers_into_data)},
        {"segment-too-long", real("v2", "v2-stripped")},
        {"trailing-data", edited("v2",
                                 [](Sample& sample) {
                                     const std::size_t size = sample.section_header(".sframe") +
                                                              offsetof(Elf64_Shdr, sh_size);
                                     sample.set<u8>(sample.table() + sample.get<u64>(size), 1);
                                     sample.add<u64>(size, 1);
                                 })},
        {"object-relocation", real("v2-partial-inline.o", "v2-partial.o")},
        {"debug-file", real("v3.debug", "section-removed")},
        {"not-user-code", edited("section-removed",
                                 [](Sample& sample) {
                                     sample.add<u64>(sample.section_header(".text") +
                                                         offsetof(Elf64_Shdr, sh_addr),
                                                     INT64_MIN);
                                 })},
        {"no-code",
         edited("v3-inline.o",
                [](Sample& sample) {
                    for (const char* name : {".text", ".text._ZN6shapes5twiceEi", ".sframe"}) {
                        resize_section(sample, name, 0);
                    }
                })},
        {"not-elf", elf_header<u16>(offsetof(Elf64_Ehdr, e_type), ET_CORE)},
        {"elf-machine", elf_header<u16>(offsetof(Elf64_Ehdr, e_machine), EM_RISCV)},
        {"elf-program-headers", elf_header<u64>(offsetof(Elf64_Ehdr, e_phoff), far)},
        {"elf-section-headers", elf_header<u64>(offsetof(Elf64_Ehdr, e_shoff), far)},
    };
}

std::map<std::string, Case> content_cases() {
    const Edit limit_frames = [](Sample& sample) { sample.options.max_frame_size = 4096; };
    return {
        {"wrong-row", real("v3-idioms.so", "v3")},
        {"wrong-plt-row", real("v2", "v1")},
        {"contradicts-code", edited("v3",
                                    [](Sample& sample) {
                                        constexpr std::uint8_t push_rax = 0x50, pop_rax = 0x58,
                                                               ret = 0xc3;
                                        const std::size_t leaf = sample.code("leaf");
                                        sample.set(leaf, std::array{push_rax, pop_rax, ret});
                                    })},
        {"signal-mark", real("v1-idioms.so", "v3-idioms.so")},
        {"unverified",
         edited("v3-idioms.so", [](Sample& sample) { resize_section(sample, ".eh_frame", 0); })},
        {"eh-frame-malformed",
         field<u32>(
             "v2", [](const Sample& sample) { return sample.section(".eh_frame"); }, 0, far)},
        {"uncovered-function", real("v2", "v3")},
        {"uncovered-startup", real("v2", "v3-idioms.so")},
        {"uncovered-plt", real("v1", "v2")},
        {"low-coverage", edited("v2", [](Sample& sample) { sample.options.min_coverage = 90; })},
        {"frame-too-large", edited("v3", limit_frames)},
        {"frame-size-unknown", edited("v3", limit_frames)},
    };
}

std::map<std::string, Case> unloaded_cases() {
    constexpr const char* fixed = "../../promises/released/unloaded-1.so";
    return {
        {"stale-table",
         edited(fixed, [](Sample& sample) { sample.add<u8>(sample.section(".text"), 1); })},
        {"unloaded-footer", edited(fixed,
                                   [](Sample& sample) {
                                       const std::size_t header =
                                           sample.section_header(SFRAME_UNLOADED_SECTION);
                                       sample.add<u64>(header + offsetof(Elf64_Shdr, sh_size), -1);
                                   })},
    };
}

std::map<std::string, Case> all_cases() {
    std::map<std::string, Case> cases = structure_cases();
    cases.merge(packaging_cases());
    cases.merge(content_cases());
    cases.merge(unloaded_cases());
    return cases;
}

TEST(LintRules, EachFiresOnItsFaultAndNotWithoutIt) {
    const std::map<std::string, Case> cases = all_cases();
    for (const LintRule* rule : all_rules()) {
        const std::string id(rule->id);
        if (id == "unused-waiver" || id == "mixed-versions") {
            continue;  // they are about no one binary; see policy_test.cpp and lint/gate.sh
        }
        SCOPED_TRACE(id);
        ASSERT_TRUE(cases.contains(id));
        const Case& test = cases.at(id);
        EXPECT_TRUE(findings_of(Sample(test.sound).check(), id).empty());

        Sample faulty(test.faulty);
        test.edit(faulty);
        Report report;
        report.files.push_back(faulty.check());
        EXPECT_FALSE(findings_of(report.files[0], id).empty()) << format_text(report, {});
        if (rule->severity == Severity::error) {
            EXPECT_EQ(report.exit_status(), exit_findings);
        }
    }
}

TEST(LintRules, EveryRefusalThatAFileCanCauseIsARule) {
    for (std::uint32_t code = 1; code <= UINT8_MAX; ++code) {
        const bool of_the_daemon =
            code >= SFRAME_ERR_UNPARSABLE && code <= SFRAME_ERR_PARSER_CRASHED;
        const bool transient =
            code >= SFRAME_FIRST_TRANSIENT_ERROR && code < SFRAME_FIRST_TABLE_ERROR;
        if (const std::string_view id = error_name(code).id; id != "unknown") {
            EXPECT_EQ(find_rule(id) != nullptr, !transient && !of_the_daemon) << id;
        }
    }
}

TEST(LintRules, TheManualPageIsCurrent) {
    const File page = File::open(SFRAME_ROOT "/Documentation/lint-rules.md");
    EXPECT_TRUE(as_text(page.bytes()) == rules_page())
        << "run: sframe-lint --list-rules --format markdown -o Documentation/lint-rules.md";
}

}  // namespace
}  // namespace sframe::lint
