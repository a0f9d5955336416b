// SPDX-License-Identifier: GPL-2.0-or-later
// The command line. To add a subcommand, write a define_*() function and list it in run().
#include <cerrno>
#include <cstdio>
#include <functional>
#include <system_error>

#include <sframe/version.h>
#include <CLI/CLI.hpp>

#include "ctl/commands.hpp"
#include "supply/supply.hpp"

namespace sframe::ctl {
namespace {

// A subcommand's options, and what to do once they are parsed.
struct Command {
    CLI::App* parser;
    std::function<int()> action;
};

Command define_status(CLI::App& app) {
    auto json = std::make_shared<bool>();
    auto* parser = app.add_subcommand("status", "Show tables, counters and what cuts stacks short");
    parser->add_flag("--json", *json, "Print a JSON object that lists every file");
    return {parser, [=] { return run_status(*json); }};
}

Command define_gen(CLI::App& app) {
    auto options = std::make_shared<GenOptions>();
    auto* parser = app.add_subcommand("gen", "Write an SFrame table made from a file's .eh_frame");
    parser->add_option("FILE", options->input, "An x86-64 executable or library")->required();
    parser->add_option("-o,--output", options->output, "The ELF file to write")->required();
    parser->add_flag("-v,--verbose", options->verbose, "List all that could not be encoded");
    return {parser, [=] { return run_gen(*options); }};
}

Command define_add(CLI::App& app) {
    auto paths = std::make_shared<std::vector<std::string>>();
    auto* parser = app.add_subcommand("add", "Load tables for files and the libraries they need");
    parser->add_option("FILE", *paths, "x86-64 executables or libraries")->required();
    return {parser, [=] { return run_add(*paths); }};
}

Command define_serve(CLI::App& app) {
    auto verbose = std::make_shared<bool>();
    auto* parser = app.add_subcommand("serve", "Load a table for every file that a process maps");
    parser->add_flag("-v,--verbose", *verbose, "Log every file, not only failures");
    return {parser, [=] { return run_serve(*verbose); }};
}

int run(int argc, char** argv) {
    CLI::App app("Controls the sframe_unwind kernel module.", "sframectl");
    app.set_version_flag("--version", "sframectl " SFRAME_UNWIND_VERSION);
    app.require_subcommand(0, 1);
    const std::vector<Command> commands = {
        define_status(app),
        define_gen(app),
        define_add(app),
        define_serve(app),
    };

    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? exit_ok : exit_trouble;
    }
    for (const Command& command : commands) {
        if (command.parser->parsed()) {
            return command.action();
        }
    }
    std::fputs(app.help().c_str(), stderr);
    return exit_trouble;
}

}  // namespace
}  // namespace sframe::ctl

int main(int argc, char** argv) {
    sframe::supply::become_child_if_asked(argc, argv);
    try {
        const int status = sframe::ctl::run(argc, argv);
        if (std::fflush(stdout) != 0) {
            throw std::system_error(errno, std::generic_category(), "cannot write the output");
        }
        return status;
    } catch (const std::exception& error) {
        sframe::ctl::complain(error.what());
        return sframe::ctl::exit_trouble;
    }
}
