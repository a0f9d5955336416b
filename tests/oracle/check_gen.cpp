// SPDX-License-Identifier: GPL-2.0-or-later
// check-gen FILE TABLE: compares what `sframectl gen FILE -o TABLE` wrote, and the extended table
// that `add` would supply, with libdw's reading of FILE. Exits 1 if either has a wrong rule.
//
// Prints, with tabs: rows compared, wrong, missing from TABLE, missing from the extended table,
// rows that libdw cannot judge, the compiled extended table's bytes and rows, and the rows that
// are not compared because the instructions overruled them.
#include <fmt/core.h>

#include "gen/generate.hpp"
#include "oracle/libdw_rules.hpp"

namespace {

int check(const sframe::ElfFile& elf, const sframe::ElfFile& output) {
    const sframe::Section* section = output.find_section(".sframe");
    if (section == nullptr) {
        throw sframe::FileError(output.name(), "has no .sframe");
    }
    const auto written =
        oracle::compile_for(elf, {output.contents(*section), section->address}, false);
    const auto table = sframe::gen::generate(elf, sframe::gen::Dialect::extended);
    const auto supplied = oracle::compile_for(elf, {table.section, table.address}, true);

    const oracle::Libdw libdw(elf);
    const oracle::Tally standard = libdw.compare(oracle::rules_of(written), table.corrections);
    const oracle::Tally extended = libdw.compare(oracle::rules_of(supplied), table.corrections);
    const std::uint64_t wrong = standard.wrong_rows + extended.wrong_rows;
    fmt::print("{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\n", standard.rows, wrong, standard.missing_rows,
               extended.missing_rows, standard.unjudged_rows, supplied->bytes,
               supplied->section_rows, extended.overruled_rows);
    for (const auto* note :
         {&standard.first_wrong, &extended.first_wrong, &extended.first_missing}) {
        if (!note->empty()) {
            fmt::print(stderr, "{}: {}\n", elf.name(), *note);
        }
    }
    return wrong == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
    try {
        if (argc != 3) {
            throw std::runtime_error("usage: check-gen FILE TABLE");
        }
        return check(sframe::ElfFile::open(argv[1]), sframe::ElfFile::open(argv[2]));
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
