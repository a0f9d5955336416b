// SPDX-License-Identifier: GPL-2.0-or-later
// The module and sframe-lint agree on damaged files, and the programs in them still run.
#include <elf.h>
#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "harness/library.hpp"
#include "harness/module.hpp"
#include "harness/own_table.hpp"
#include "support/header_defects.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

using sframe::test::HeaderDefect;
using testing::HasSubstr;

class BrokenHeader : public ModuleTest, public testing::WithParamInterface<HeaderDefect> {};

TEST_P(BrokenHeader, IsNamedRefusedCountedAndHarmless) {
    const TempDir directory;
    const std::string path = directory / "program";
    const std::string id(sframe::error_name(GetParam().error).id);
    std::string content = read_file(subject("v1/first_call"));
    GetParam().apply(&content[layout_of(content).sframe.offset]);
    write_file(path, content);
    let_files_age();

    const Outcome lint = run({"sframe-lint", path});
    EXPECT_EQ(lint.status, 1);
    EXPECT_THAT(lint.output, HasSubstr(id));

    const std::uint64_t refusals = module_status().refusals;
    const Outcome program = run({path});
    EXPECT_EQ(program.status, 0);
    EXPECT_EQ(program.output.size(), 2 * sizeof(void*));
    EXPECT_EQ(module_status().refusals, refusals + 1);
    const sframe_file_info file = module_file(path).value();
    EXPECT_EQ(file.source, SFRAME_SOURCE_NONE);
    EXPECT_EQ(file.error, GetParam().error);
    EXPECT_EQ(file.error_offset, GetParam().offset);
}

INSTANTIATE_TEST_SUITE_P(Field, BrokenHeader, testing::ValuesIn(sframe::test::header_defects),
                         testing::PrintToStringParamName());

struct Original {
    std::string content;
    sframe_layout layout;
    std::uint64_t hop_offset;
};

// Leaves the code and the ELF magic as they are, so that it runs and both sides look at it.
std::string mutate(const Original& original, std::mt19937& random) {
    constexpr std::array<unsigned char, 6> edges{0, 1, 0x7f, 0x80, 0xfe, 0xff};
    const sframe_segment& table = original.layout.sframe;
    const std::uint64_t headers_end = original.layout.sframe_header_offset + sizeof(Elf64_Phdr);
    std::string content = original.content;
    for (unsigned changes = 1 + random() % 4; changes > 0; changes--) {
        const std::uint64_t offset = random() % 4 ? table.offset + random() % table.size
                                                  : SELFMAG + random() % (headers_end - SELFMAG);
        const unsigned char flipped = content[offset] ^ (1 << random() % 8);
        content[offset] = random() % 2 ? flipped : edges.at(random() % edges.size());
    }
    if (random() % 20 == 0) {
        content.resize(table.offset + random() % table.size);
    }
    return content;
}

void expect_same_verdict(const nlohmann::json& lint, const sframe_file_info& module) {
    SCOPED_TRACE(module.path);
    EXPECT_EQ(lint["verdict"], module.source == SFRAME_SOURCE_FILE ? "accepted" : "refused");
    EXPECT_EQ(lint["reason"], sframe::error_name(module.error).id);
    EXPECT_EQ(lint["offset"], module.error_offset);
    EXPECT_EQ(lint["table_bytes"], module.table_bytes);
    EXPECT_EQ(lint["functions"], module.functions);
    EXPECT_EQ(lint["bad_functions"], module.bad_functions);
    EXPECT_EQ(lint["rows"], module.rows);
}

using Mutants = ModuleTest;

TEST_F(Mutants, DoNoHarmAndGetTheLintersVerdict) {
    std::vector<Original> originals;
    for (const std::string format : {"v1", "v2", "v2_pcrel", "v3"}) {
        const std::string path = subject(format + "/hop.so");
        if (exists(path)) {
            const std::string content = read_file(path);
            originals.push_back({content, layout_of(content), Library(path).offset_of("hop")});
        }
    }
    const int count = setting("SFRAME_MUTANTS", 2000);
    const TempDir directory;
    const TempDir reports;
    std::mt19937 random(setting("SFRAME_SEED", 1));
    Oracle oracle;
    std::map<std::string, sframe_file_info> loaded;
    std::uint64_t next_id = 0;
    for (int i = 0; i < count; i++) {
        const Original& original = originals[i % originals.size()];
        const std::string path = directory / std::to_string(i);
        write_file(path, mutate(original, random));
        const Mapping mapping(path);
        sample_through(reinterpret_cast<Hop*>(mapping.address() + original.hop_offset), oracle);
        ASSERT_GE(oracle.kernel().size(), 2) << path;
        // A file that was just written is forgotten with its mapping.
        for (const sframe_file_info& file : module_files(next_id)) {
            loaded[file.path] = file;
            next_id = file.id + 1;
        }
    }

    shell("sframe-lint --format json " + directory / "*" + " >" + reports / "json");
    const auto files = nlohmann::json::parse(read_file(reports / "json"))["files"];
    ASSERT_EQ(files.size(), count);
    std::set<std::string> reasons;
    for (const nlohmann::json& file : files) {
        expect_same_verdict(file.at("kernel"), loaded.at(file.at("path")));
        reasons.insert(file["kernel"]["reason"]);
    }
    EXPECT_GE(reasons.size(), 10) << "the mutants reach too few of the checks";
}

}  // namespace
}  // namespace selftest
