// SPDX-License-Identifier: GPL-2.0-or-later
// `sframectl gen`
#include <fmt/core.h>

#include "base/escape.hpp"
#include "base/output.hpp"
#include "ctl/commands.hpp"
#include "gen/report.hpp"

namespace sframe::ctl {
namespace {

int generate_and_report(const GenOptions& options) {
    const ElfFile elf = ElfFile::open(options.input);
    const std::optional<std::string>& output = options.output;
    if (output && is_open_as(*output, elf.file().fd())) {
        throw FileError(*output, "is the input file; name another for the table");
    }
    const gen::Table table = gen::generate(elf, gen::Dialect::standard);
    if (table.functions.empty() && table.omissions.empty()) {
        complain(options.input + ": has no code for which a rule was found, so there is no table");
        return exit_partial;
    }
    const std::string report =
        printable(elf.name()) + ": " + gen::describe(elf, table, options.verbose);
    const bool table_to_stdout = output && is_open_as(*output, STDOUT_FILENO);
    if (output) {
        write_file(*output, gen::table_file(elf, table));
    }
    fmt::print(table_to_stdout ? stderr : stdout, "{}", report);
    return exit_ok;
}

}  // namespace

int run_gen(const GenOptions& options) {
    try {
        return generate_and_report(options);
    } catch (const std::bad_alloc&) {
        throw FileError(options.input, "there is not enough memory to make its table");
    } catch (const std::length_error& error) {
        throw FileError(options.input, error.what());
    }
}

}  // namespace sframe::ctl
