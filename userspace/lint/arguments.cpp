// SPDX-License-Identifier: GPL-2.0-or-later
#include "arguments.hpp"

#include <charconv>
#include <thread>

#include <fmt/core.h>
#include <sframe/version.h>
#include <CLI/CLI.hpp>

#include "base/human.hpp"
#include "base/output.hpp"
#include "path_lists.hpp"

namespace sframe::lint {
namespace {

constexpr std::uint64_t max_config_bytes = 16 << 20;
constexpr std::uint64_t max_baseline_bytes = 512 << 20;
constexpr unsigned max_jobs = 256;

// Flags as they were given, before they are merged and checked.
struct Flags {
    std::vector<std::string> select;
    std::vector<std::string> ignore;
    std::optional<std::string> fail_on;
    std::optional<std::string> min_coverage;
    std::optional<std::string> max_frame_size;
    std::optional<std::string> config;
    std::optional<std::string> explain;
    std::vector<std::string> addresses;
    std::vector<std::string> exclude;
    std::vector<std::string> debug_directories;
    std::optional<std::string> baseline;
    std::optional<unsigned> sframe_version;
    bool fix = false;
    bool loadable = false;
    bool dry_run = false;
    bool check_code = false;
    bool no_check_code = false;
    bool no_config = false;
    bool dump = false;
    bool list_rules = false;
};

// A flag that can be repeated or given a list with commas, and that leaves the paths alone.
CLI::Option* add_list(CLI::App& app, const char* name, std::vector<std::string>& values,
                      const char* help) {
    return app.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
}

void add_policy_flags(CLI::App& app, Flags& flags, Arguments& arguments) {
    app.option_defaults()->group("Policy");
    add_list(app, "--select", flags.select, "Check only these rules (ids or globs)")
        ->type_name("IDS");
    add_list(app, "--ignore", flags.ignore, "Do not check these rules")->type_name("IDS");
    app.add_option("--fail-on", flags.fail_on, "error (default), warning, note or never")
        ->type_name("LEVEL");
    app.add_option("--min-coverage", flags.min_coverage, "Fail if less of a file's code is covered")
        ->type_name("PCT");
    app.add_option("--max-frame-size", flags.max_frame_size, "Fail for each larger stack frame")
        ->type_name("SIZE");
    CLI::Option* check_code = app.add_flag(
        "--check-code", flags.check_code, "Compare every function with its instructions (default)");
    app.add_flag("--no-check-code", flags.no_check_code, "Do not compare them")
        ->excludes(check_code);
    CLI::Option* config =
        app.add_option("--config", flags.config, "Read this, not the nearest .sframe-lint.toml")
            ->type_name("FILE");
    app.add_flag("--no-config", flags.no_config, "Read no configuration file")->excludes(config);
    app.add_option("--exclude", flags.exclude, "Pass over the paths that match")
        ->allow_extra_args(false)
        ->type_name("GLOB");
    app.add_option("--debug-dir", flags.debug_directories, "Also look for debug files here")
        ->allow_extra_args(false)
        ->check(CLI::ExistingDirectory.description(""))
        ->type_name("DIR");
    CLI::Option* baseline =
        app.add_option("--baseline", flags.baseline, "Fail only for what is worse than in this")
            ->type_name("FILE");
    app.add_option("--write-baseline", arguments.new_baseline, "Accept all findings, into this")
        ->excludes(baseline)
        ->transform(output_path)
        ->type_name("FILE");
    app.add_flag("--prune-baseline", arguments.prunes_baseline,
                 "Take cured findings out of the baseline")
        ->excludes("--write-baseline");
}

void add_fix_flags(CLI::App& app, Flags& flags) {
    app.option_defaults()->group("Repair");
    CLI::Option* fix =
        app.add_flag("--fix", flags.fix, "First write a right table into each linked file");
    app.add_flag("--dry-run", flags.dry_run, "Report as --fix would, and change no file")
        ->needs(fix)
        ->excludes("--write-baseline", "--prune-baseline");
    app.add_flag("--loadable", flags.loadable, "Write a standard .sframe, in a new segment")
        ->needs(fix);
    app.add_option("--sframe-version", flags.sframe_version, "3 or 2; it implies --loadable")
        ->check(CLI::IsMember({SFRAME_V2, SFRAME_V3}).description(""))
        ->needs(fix)
        ->type_name("N");
}

void add_output_flags(CLI::App& app, Arguments& arguments) {
    app.option_defaults()->group("Output");
    app.add_option("--format", arguments.format, "text (default), json, sarif, junit or github")
        ->type_name("NAME");
    app.add_option("-o,--output", arguments.output, "Write the report here; it also prints as text")
        ->transform(output_path)
        ->type_name("FILE");
    app.add_option("--color", arguments.color, "auto (default), always or never")
        ->check(CLI::IsMember({"auto", "always", "never"}).description(""))
        ->type_name("WHEN");
    app.add_flag("-q,--quiet", arguments.quiet, "Print only the findings that fail the run");
    app.add_flag("-v,--verbose", arguments.verbose,
                 "Print every finding, and what was passed over");
    app.add_flag("--include-waived", arguments.include_waived, "In SARIF, keep waived findings");
    app.add_option("-j,--jobs", arguments.run.jobs, "Threads to use (default: one a CPU)")
        ->check(CLI::Range(1U, max_jobs).description(""))
        ->type_name("N");
}

void add_action_flags(CLI::App& app, Flags& flags) {
    app.option_defaults()->group("Instead of checking");
    app.add_flag("--dump", flags.dump, "Print each file's table");
    add_list(app, "--lookup", flags.addresses, "Print the kernel's rule at a hex address")
        ->type_name("ADDR");
    app.add_flag("--list-rules", flags.list_rules, "List the rules");
    app.add_option("--explain", flags.explain, "Give a rule's cause and cure")->type_name("ID");
}

std::uint64_t parse_address(std::string_view text) {
    constexpr int hexadecimal = 16;
    if (text.starts_with("0x") || text.starts_with("0X")) {
        text.remove_prefix(2);
    }
    std::uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, value, hexadecimal);
    if (result.ec != std::errc() || result.ptr != end) {
        throw UsageError(fmt::format("--lookup needs a hexadecimal address, not \"{}\"", text));
    }
    return value;
}

File open_text(const std::string& path, std::uint64_t max_bytes) {
    File file = File::open(path);
    if (file.size() > max_bytes) {
        throw FileError(path, "is larger than the limit of " + human_bytes(max_bytes));
    }
    return file;
}

Policy read_policy(const Flags& flags) {
    Policy policy;
    std::optional<std::string> config = flags.config;
    if (!config && !flags.no_config) {
        config = find_config();
    }
    if (config) {
        policy = parse_config(as_text(open_text(*config, max_config_bytes).bytes()), *config);
    }
    policy.exclude.insert(policy.exclude.end(), flags.exclude.begin(), flags.exclude.end());
    policy.debug_directories = flags.debug_directories;
    policy.baseline = flags.baseline.value_or(policy.baseline);
    if (!flags.select.empty()) {
        policy.select = flags.select;
        policy.ignore.clear();
    }
    policy.ignore.insert(policy.ignore.end(), flags.ignore.begin(), flags.ignore.end());
    if (flags.fail_on) {
        policy.fail_on = parse_fail_on(*flags.fail_on);
    }
    // A gate that is asked for here must not be lost to a narrow selection.
    if (flags.min_coverage) {
        policy.select.emplace_back("low-coverage");
        policy.min_coverage = parse_percentage(*flags.min_coverage);
    }
    if (flags.max_frame_size) {
        policy.select.emplace_back("frame-*");
        policy.max_frame_size = parse_frame_size(*flags.max_frame_size);
    }
    if (flags.check_code) {
        policy.select.emplace_back("contradicts-code");
    }
    policy.check_code = flags.check_code || (policy.check_code && !flags.no_check_code);
    return policy;
}

Action choose_action(const Flags& flags) {
    std::vector<Action> chosen;
    for (const auto& [given, action] :
         {std::pair(flags.dump, Action::dump), std::pair(!flags.addresses.empty(), Action::look_up),
          std::pair(flags.list_rules, Action::list_rules),
          std::pair(flags.explain.has_value(), Action::explain)}) {
        if (given) {
            chosen.push_back(action);
        }
    }
    if (chosen.size() > 1) {
        throw UsageError("give only one of --dump, --lookup, --list-rules and --explain");
    }
    return chosen.empty() ? Action::lint : chosen.front();
}

gen::Dialect choose_dialect(const Flags& flags) {
    if (flags.sframe_version == SFRAME_V2) {
        return gen::Dialect::version2;
    }
    return flags.loadable || flags.sframe_version ? gen::Dialect::standard : gen::Dialect::extended;
}

void check_combination(const Arguments& arguments) {
    const std::string& format = arguments.format;
    if (arguments.action == Action::lint) {
        if (format != "text" && format != "json" && format != "sarif" && format != "junit" &&
            format != "github") {
            throw UsageError(fmt::format(
                "--format must be text, json, sarif, junit or github, not \"{}\"", format));
        }
    } else if (format != "text" &&
               !(arguments.action == Action::list_rules && format == "markdown")) {
        throw UsageError(fmt::format(
            "--format {} does not go with --dump, --lookup, --list-rules or --explain", format));
    }
    const bool takes_paths =
        arguments.action != Action::list_rules && arguments.action != Action::explain;
    if (takes_paths == arguments.paths.empty()) {
        throw UsageError(takes_paths ? "no file or directory to check; see --help"
                                     : "--list-rules and --explain take no path");
    }
}

}  // namespace

Arguments parse_arguments(int argc, const char* const* argv) {
    Arguments arguments;
    arguments.run.jobs = std::clamp(std::thread::hardware_concurrency(), 1U, max_jobs);
    Flags flags;

    CLI::App app(
        "Checks that the SFrame data in ELF files is well formed, true and complete, "
        "and repairs it.",
        "sframe-lint");
    app.set_version_flag("--version", "sframe-lint " SFRAME_UNWIND_VERSION);
    app.footer("Exit status: 0 clean or warnings only, 1 errors, 2 could not check or fix.");
    app.add_option("PATH", arguments.paths,
                   "ELF files, archives, packages or directories; @FILE or - for a list")
        ->type_name("");
    add_policy_flags(app, flags, arguments);
    add_fix_flags(app, flags);
    add_output_flags(app, arguments);
    add_action_flags(app, flags);
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        std::ostringstream text;
        app.exit(request, text, text);
        arguments.action = Action::print;
        arguments.text = text.str();
        arguments.output.clear();
        return arguments;
    } catch (const CLI::ParseError& error) {
        throw UsageError(fmt::format("{}; see --help", error.what()));
    }

    arguments.action = choose_action(flags);
    check_combination(arguments);
    arguments.lists = expand_lists(arguments.paths);
    arguments.rule = flags.explain.value_or("");
    for (const std::string& address : flags.addresses) {
        arguments.addresses.push_back(parse_address(address));
    }
    if (arguments.action != Action::lint) {
        if (flags.fix || flags.baseline || !arguments.new_baseline.empty() ||
            arguments.prunes_baseline) {
            throw UsageError(
                "--fix and baselines do not go with --dump, --lookup, --list-rules or "
                "--explain");
        }
        return arguments;
    }
    arguments.policy = read_policy(flags);
    const std::string& baseline = arguments.policy.baseline;
    if ((flags.baseline || !baseline.empty()) && arguments.new_baseline.empty()) {
        arguments.baseline.emplace(open_text(baseline, max_baseline_bytes));
    }
    if (arguments.prunes_baseline && !arguments.baseline) {
        throw UsageError("--prune-baseline needs --baseline, or a baseline in the configuration");
    }
    if (flags.fix) {
        arguments.run.fix = {choose_dialect(flags), flags.dry_run, arguments.verbose};
    }
    return arguments;
}

}  // namespace sframe::lint
