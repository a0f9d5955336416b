// SPDX-License-Identifier: GPL-2.0-or-later
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>

#include <fmt/core.h>

#include "arguments.hpp"
#include "base/escape.hpp"
#include "base/output.hpp"
#include "elf/archive.hpp"
#include "lint/model/package_name.hpp"
#include "lint/output/output.hpp"
#include "lint/run/run.hpp"

namespace sframe::lint {
namespace {

void complain(std::string_view message) {
    std::fputs(("sframe-lint: " + printable(message) + '\n').c_str(), stderr);
}

bool is_capable_terminal(int fd) {
    const char* terminal = std::getenv("TERM");
    return isatty(fd) != 0 && terminal && std::string_view(terminal) != "dumb";
}

bool wants_color(const Arguments& arguments) {
    if (arguments.color != "auto") {
        return arguments.color == "always";
    }
    const char* no_color = std::getenv("NO_COLOR");
    return (arguments.output.empty() || arguments.format != "text") &&
           is_capable_terminal(STDOUT_FILENO) && (!no_color || *no_color == '\0');
}

// A line on the terminal that appears only if the run takes a while, and is gone after it.
class ProgressLine {
public:
    ProgressLine() = default;
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine() {
        if (shown_) {
            std::fputs(erase_line, stderr);
        }
    }

    void update(std::string_view activity, std::size_t done, std::size_t total) {
        if (const auto now = Clock::now(); now - last_ >= interval) {
            fmt::print(stderr, "{}{}: {} of {} files", erase_line, activity, done, total);
            last_ = now;
            shown_ = true;
        }
    }

private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::milliseconds interval{100};
    static constexpr const char* erase_line = "\r\033[K";

    Clock::time_point last_ = Clock::now();
    bool shown_ = false;
};

Report lint_with_progress(const Arguments& arguments) {
    ProgressLine line;
    RunOptions run = arguments.run;
    if (!arguments.quiet && is_capable_terminal(STDERR_FILENO)) {
        run.progress = std::bind_front(&ProgressLine::update, &line);
    }
    return lint_paths(arguments.paths, arguments.policy, run);
}

void use_baseline(Arguments& arguments, Report& report) {
    if (!arguments.new_baseline.empty()) {
        // A baseline that lacked a file would later fail it for what it has today.
        if (report.exit_status() == exit_trouble) {
            complain(arguments.new_baseline +
                     ": not written, since a file could not be checked or fixed");
            return;
        }
        write_file(arguments.new_baseline, arguments.baseline.emplace(report).text());
    }
    if (arguments.baseline) {
        arguments.baseline->apply(report, idle_rules(arguments.policy));
        if (arguments.prunes_baseline) {
            write_file(arguments.policy.baseline, arguments.baseline->text());
            report.was_pruned = true;
        }
    }
}

ExitStatus lint(Arguments& arguments, std::string& out) {
    Report report = lint_with_progress(arguments);
    for (const FileReport& file : report.files) {
        if (file.fix_was(FixReport::Outcome::refused)) {
            complain(file.path + ": left as it was: " + file.fix->reason);
        }
        if (file.status == Status::failed) {
            complain(file.name() + ": " + file.failure);
        }
    }
    use_baseline(arguments, report);
    const TextStyle style{wants_color(arguments), arguments.quiet, arguments.verbose};
    // A job that fails must say why in its log too.
    if (arguments.format != "text" && !arguments.output.empty() &&
        !is_open_as(arguments.output, STDOUT_FILENO)) {
        write_all(STDOUT_FILENO, as_bytes(format_text(report, style)), "standard output");
    }
    if (arguments.format == "json") {
        out = format_json(report);
    } else if (arguments.format == "sarif") {
        out = format_sarif(report, arguments.include_waived);
    } else if (arguments.format == "junit") {
        out = format_junit(report);
    } else if (arguments.format == "github") {
        out = format_github(report, style);
    } else {
        out = format_text(report, style);
    }
    return report.exit_status();
}

ExitStatus inspect(const Arguments& arguments, std::string& out) {
    ExitStatus status = exit_clean;
    for (const std::string& path : arguments.paths) {
        try {
            const auto other =
                for_each_elf(File::open(path), [&](const File& file, const std::string&) {
                    const bool found = arguments.action == Action::dump
                                           ? dump_tables(file, out)
                                           : look_up(file, arguments.addresses, out);
                    status = std::max(status, found ? exit_clean : exit_findings);
                });
            if (other) {
                throw FileError(path, other->what);
            }
        } catch (const FileError& error) {
            complain(error.what());
            status = exit_trouble;
        }
    }
    return status;
}

ExitStatus act(Arguments& arguments, std::string& out) {
    switch (arguments.action) {
        case Action::lint:
            return lint(arguments, out);
        case Action::dump:
        case Action::look_up:
            return inspect(arguments, out);
        case Action::print:
            out = arguments.text;
            break;
        case Action::list_rules:
            out = arguments.format == "markdown" ? rules_page() : list_rules();
            break;
        case Action::explain:
            for (const LintRule* rule : match_rules(arguments.rule)) {
                out += (out.empty() ? "" : "\n") + explain_rule(*rule);
            }
            break;
    }
    return exit_clean;
}

bool is_binary(const std::string& path) {
    try {
        const File file = File::open(path);
        return file.starts_with(elf_magic) || is_archive(file) || has_package_name(path);
    } catch (const FileError&) {
        return false;
    }
}

// It is easy to take -o for the name of a fixed copy. This runs before any file is changed.
void check_outputs(const Arguments& arguments) {
    std::vector<std::string> inputs = arguments.paths;
    inputs.insert(inputs.end(), arguments.lists.begin(), arguments.lists.end());
    inputs.push_back(arguments.policy.config_path);
    const auto check = [&](const std::string& output, std::string_view purpose) {
        if (output.empty() || is_open_as(output, STDOUT_FILENO)) {
            return;
        }
        const bool is_input = std::ranges::any_of(inputs, [&](const std::string& path) {
            std::error_code absent;
            return std::filesystem::equivalent(path, output, absent);
        });
        if (is_input || is_binary(output)) {
            throw UsageError(fmt::format("{}: is {}, and is not overwritten; {}", output,
                                         is_input ? "an input" : "an ELF file or an archive",
                                         purpose));
        }
        require_writable(output);
    };
    check(arguments.new_baseline, "--write-baseline names the baseline");
    if (arguments.prunes_baseline) {
        require_writable(arguments.policy.baseline);
    }
    inputs.push_back(arguments.policy.baseline);
    check(arguments.output, "-o (--output) names the report, and --fix changes files in place");
}

int run(int argc, char** argv) {
    Arguments arguments = parse_arguments(argc, argv);
    check_outputs(arguments);
    std::string out;
    const ExitStatus status = act(arguments, out);
    if (arguments.output.empty()) {
        write_all(STDOUT_FILENO, as_bytes(out), "standard output");
    } else {
        write_file(arguments.output, out);
    }
    return status;
}

}  // namespace
}  // namespace sframe::lint

int main(int argc, char** argv) {
    // Each check frees large blocks that the next can use, and new pages are slow to fault in.
    constexpr int reused_bytes = 32 << 20;
    mallopt(M_MMAP_THRESHOLD, reused_bytes);
    mallopt(M_TRIM_THRESHOLD, 2 * reused_bytes);
    try {
        return sframe::lint::run(argc, argv);
    } catch (const std::bad_alloc&) {
        sframe::lint::complain("there is not enough memory for the report");
        return sframe::lint::exit_trouble;
    } catch (const std::exception& error) {
        sframe::lint::complain(error.what());
        return sframe::lint::exit_trouble;
    }
}
