// SPDX-License-Identifier: GPL-2.0-or-later
// Workflow commands, which GitHub Actions shows as annotations.
#include <fmt/core.h>

#include "base/escape.hpp"
#include "lint/output/output.hpp"

namespace sframe::lint {
namespace {

// printable() has left no line end.
std::string escaped(std::string_view text, std::string_view special) {
    std::string result;
    for (const char character : printable(text)) {
        if (special.find(character) == std::string_view::npos) {
            result += character;
        } else {
            result += fmt::format("%{:02X}", static_cast<int>(character));
        }
    }
    return result;
}

std::string message(std::string_view text) {
    return escaped(text, "%");
}

std::string property(std::string_view text) {
    return escaped(text, "%:,");
}

std::string annotate(const Report& report, const FileReport& file, const Finding& finding) {
    const auto& location = finding.location;
    const bool has_line = location && location->source.line > 0;
    const std::string path = has_line && &file != &report.config
                                 ? report.project.path_of(location->source)
                                 : report.project.path_of(file.path);
    const Severity severity = finding.rule->severity;
    const bool is_note = severity == Severity::note;
    return fmt::format("::{} file={}{},title=sframe-lint {}::{}{}\n",
                       is_note ? "notice" : severity_name(severity), property(path),
                       has_line ? fmt::format(",line={}", location->source.line) : "",
                       finding.rule->id, message(format_finding(file, finding)),
                       is_note ? "" : "%0Afix: " + message(finding.cure()));
}

}  // namespace

// GitHub shows only the first ten of each level, so minor findings must not crowd out the rest.
std::string format_github(const Report& report, const TextStyle& style) {
    std::string out;
    for (const FileReport* file : report.subjects()) {
        const bool is_refused = file->fix_was(FixReport::Outcome::refused);
        if (file->status == Status::failed || is_refused) {
            out += fmt::format(
                "::error file={},title=sframe-lint::{}\n",
                property(report.project.path_of(file->path)),
                message(file->name() + ": " + (is_refused ? file->fix->reason : file->failure)));
        }
        for (const Finding& finding : file->findings) {
            if (report.fails(finding) || (!style.quiet && (style.verbose || !finding.is_minor()))) {
                out += annotate(report, *file, finding);
            }
        }
    }
    if (report.cured != 0 && !style.quiet) {
        out += "::notice title=sframe-lint::" + message(describe_cured(report)) + '\n';
    }
    return out;
}

}  // namespace sframe::lint
