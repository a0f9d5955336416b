// SPDX-License-Identifier: GPL-2.0-or-later
// The command line. To add a subcommand, write a define_*() function and list it in run().
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <functional>
#include <system_error>

#include <fmt/core.h>
#include <sframe/version.h>
#include <CLI/CLI.hpp>

#include "base/output.hpp"
#include "ctl/commands.hpp"
#include "ctl/profile_command.hpp"
#include "supply/supply.hpp"
#include "symbols/reader.hpp"

namespace sframe::ctl {
namespace {

constexpr double min_seconds = 0.001;
constexpr double max_seconds = 1e9;

// A subcommand's options, and what to do once they are parsed.
struct Command {
    CLI::App* parser;
    std::function<int()> action;
};

Command define_status(CLI::App& app, std::vector<std::string> command) {
    auto options = std::make_shared<StatusOptions>();
    options->command = std::move(command);
    auto* parser = app.add_subcommand("status", "Show how exact stacks are, and what spoils them");
    parser->footer("To count only while a command runs, end with: -- COMMAND [ARGUMENT...]");
    auto* format = parser->add_option("--format", options->format, "The kind of report")
                       ->option_text("text|json|prometheus [text]")
                       ->check(CLI::IsMember({"text", "json", "prometheus"}));
    parser
        ->add_flag_callback(
            "--json", [=] { options->format = "json"; }, "The same as --format json")
        ->excludes(format);
    parser->add_option("-o,--output", options->output, "Write the report here, whole or not at all")
        ->transform(output_path)
        ->option_text("FILE");
    parser->add_flag("--paths", options->with_paths,
                     "In the metrics, name the files that spoil stacks");
    parser->add_option("-d,--duration", options->seconds, "Count only over this long")
        ->option_text("SECONDS")
        ->check(CLI::Range(min_seconds, max_seconds));
    auto* wait = parser->add_flag("--wait", options->wait, "First wait until nothing is pending");
    parser->add_option("--timeout", options->timeout, "Exit 1 if --wait takes longer")
        ->option_text(fmt::format("SECONDS [{}]", options->timeout))
        ->check(CLI::Range(min_seconds, max_seconds))
        ->needs(wait);
    return {parser, [=] { return run_status(*options); }};
}

Command define_doctor(CLI::App& app) {
    auto with_report = std::make_shared<bool>();
    auto* parser = app.add_subcommand("doctor", "Check that this machine gives complete stacks");
    parser->add_flag("--report", *with_report, "Also describe the machine, for a bug report");
    return {parser, [=] { return run_doctor(*with_report); }};
}

Command define_gen(CLI::App& app) {
    auto options = std::make_shared<GenOptions>();
    auto* parser = app.add_subcommand("gen", "Make a file's SFrame table, and say what it covers");
    parser->add_option("FILE", options->input, "An x86-64 or AArch64 executable or library")
        ->required();
    parser->add_option("-o,--output", options->output, "Write the table to this ELF file")
        ->transform(output_path);
    parser->add_flag("-v,--verbose", options->verbose, "List all that is not covered");
    return {parser, [=] { return run_gen(*options); }};
}

Command define_add(CLI::App& app) {
    auto paths = std::make_shared<std::vector<std::string>>();
    auto* parser = app.add_subcommand("add", "Load tables for files and the libraries they need");
    parser->add_option("FILE", *paths, "Executables or libraries for this machine")->required();
    return {parser, [=] { return run_add(*paths); }};
}

Command define_serve(CLI::App& app) {
    auto verbose = std::make_shared<bool>();
    auto* parser = app.add_subcommand("serve", "Load a table for every file that a process maps");
    parser->add_flag("-v,--verbose", *verbose, "Log every file, not only failures");
    return {parser, [=] { return run_serve(*verbose); }};
}

Command define_profile(CLI::App& app, std::vector<std::string> command) {
    constexpr unsigned max_frequency = 100'000;  // the CPU clock fires no faster
    constexpr unsigned max_stacks = 1 << 24;
    constexpr unsigned max_files = 1'000'000;
    auto options = std::make_shared<ProfileOptions>();
    record::Options& record = options->record;
    record.command = std::move(command);
    auto* parser = app.add_subcommand("profile", "Show where programs spend their time");
    parser->footer("Give -p, --cgroup or -a, or end with: -- COMMAND [ARGUMENT...]");
    auto* frequency =
        parser->add_option("-F,--frequency", record.sampler.frequency, "Samples a second")
            ->option_text(fmt::format("HZ [{}]", record.sampler.frequency))
            ->check(CLI::Range(1U, max_frequency));
    parser->add_option("-d,--duration", record.seconds, "Stop after this long")
        ->option_text("SECONDS")
        ->check(CLI::Range(min_seconds, max_seconds));
    parser->add_flag("--off-cpu", record.sampler.off_cpu, "Measure blocked time, not CPU time")
        ->excludes(frequency);
    parser->add_flag("--kernel", record.sampler.kernel_frames, "Show the kernel's frames too");
    parser->add_option("--format", options->formats, "The kinds of report, with commas between")
        ->option_text("tree|flat|folded|svg|pprof [tree]")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember({"tree", "flat", "folded", "svg", "pprof"}));
    parser->add_option("-o,--output", options->outputs, "Write a report here; one for each format")
        ->transform(output_path)
        ->option_text("FILE")
        ->allow_extra_args(false);
    auto* every = parser->add_option("--every", record.period_seconds,
                                     "Write a pprof file this often, into the folder given by -o");
    every->option_text("SECONDS")->check(CLI::Range(1.0, max_seconds));
    parser->add_option("--keep", options->files_to_keep, "Remove older files than the last N")
        ->option_text(fmt::format("N [{}]", options->files_to_keep))
        ->check(CLI::Range(1U, max_files))
        ->needs(every);
    parser->add_option("--max-stacks", record.sampler.max_stacks, "Distinct stacks to count")
        ->option_text(fmt::format("N [{}]", record.sampler.max_stacks))
        ->check(CLI::Range(1U, max_stacks));
    parser->add_option("--user", options->user, "Run the command as this user, who gets the files")
        ->option_text("NAME|UID");
    parser->add_option("-p,--pid", options->pids, "Sample processes and their descendants")
        ->option_text("PID[,PID...]");
    parser->add_option("--cgroup", record.sampler.cgroup, "Sample a cgroup and those below it")
        ->option_text("PATH");
    parser->add_flag("-a,--all", record.sampler.all_processes, "Sample every process");
    return {parser, [=] { return run_profile(*options); }};
}

// CLI11 never sees these words, since it would read one such as "[a,b]" as a list.
std::vector<std::string> take_command(std::string_view subcommand, int& argc, char** argv) {
    char** const end = argv + argc;
    char** const separator = std::find(argv, end, std::string_view("--"));
    if (separator == end || argv[1] != subcommand) {
        return {};
    }
    argc = separator - argv;
    return {separator + 1, end};
}

int run(int argc, char** argv) {
    CLI::App app("Controls the sframe_unwind kernel module.", "sframectl");
    app.set_version_flag("--version", "sframectl " SFRAME_UNWIND_VERSION);
    app.require_subcommand(0, 1);
    const std::vector<Command> commands = {
        define_status(app, take_command("status", argc, argv)),
        define_doctor(app),
        define_gen(app),
        define_add(app),
        define_serve(app),
        define_profile(app, take_command("profile", argc, argv)),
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
    sframe::symbols::become_reader_if_asked(argc, argv);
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
