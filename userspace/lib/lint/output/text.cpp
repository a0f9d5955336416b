// SPDX-License-Identifier: GPL-2.0-or-later
// Findings as a compiler would print them.
#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "base/escape.hpp"
#include "base/human.hpp"
#include "lint/output/output.hpp"

namespace sframe::lint {
namespace {

// Select Graphic Rendition parameters
constexpr std::string_view bold = "1";
constexpr std::string_view faint = "2";
constexpr std::string_view green = "1;32";

std::string_view color_of(Severity severity) {
    constexpr std::array<std::string_view, 3> cyan_magenta_red{"1;36", "1;35", "1;31"};
    return cyan_magenta_red.at(static_cast<std::size_t>(severity));
}

std::string paint(std::string_view text, std::string_view rendition, bool color) {
    return color ? fmt::format("\033[{}m{}\033[0m", rendition, text) : std::string(text);
}

std::string finding_line(const FileReport& file, const Finding& finding, bool color) {
    std::string where = file.name();
    if (const auto& location = finding.location) {
        const SourceLine& source = location->source;
        if (source.line != 0) {
            where += source.file == file.path ? "" : ": " + source.file;
            where += fmt::format(":{}", source.line);
        }
        where += location->symbol.empty() ? "" : ": " + location->label();
    }
    const Severity severity = finding.rule->severity;
    return fmt::format(
        "{} {} {} [{}]", paint(printable(where) + ":", bold, color),
        paint(fmt::format("{}:", severity_name(severity)), color_of(severity), color),
        printable(finding.message), finding.rule->id);
}

std::string describe_verdict(const KernelVerdict& kernel) {
    if (!kernel.note.empty()) {
        return fmt::format("kernel: not loaded ({})", kernel.note);
    }
    if (!kernel.accepted()) {
        return fmt::format("kernel: refused ({})", error_name(kernel.refusal.error).id);
    }
    std::string text = "kernel: accepted, " + human_bytes(kernel.table_bytes);
    if (kernel.bad_functions != 0) {
        text += fmt::format(", {} left out", counted(kernel.bad_functions, "function"));
    }
    return text;
}

class TextWriter {
public:
    TextWriter(const Report& report, const TextStyle& style) : report_(report), style_(style) {}

    std::string write() {
        for (const FileReport* file : report_.subjects()) {
            if (!style_.quiet) {
                write_fix(*file);
            }
            write_findings(*file);
            if (style_.quiet || file->status != Status::checked || !file->kernel) {
                continue;
            }
            if (out_.empty() && is_all_of_run(*file)) {
                return paint(status(*file) + remarks(), green, style_.color) + '\n';
            }
            line(paint(status(*file), faint, style_.color));
        }
        if (!style_.quiet) {
            write_summary();
        }
        return std::move(out_);
    }

private:
    bool is_all_of_run(const FileReport& file) const {
        return report_.files.size() == 1 && report_.config.findings.empty() &&
               report_.passed_over.empty() && report_.cured == 0 && !style_.verbose &&
               !file.fix_was(FixReport::Outcome::refused);
    }

    bool is_folded(const FileReport& file, const Finding& finding) const {
        const bool is_answer =
            file.origin == Origin::named && !file.coverage && file.member.empty();
        return !style_.verbose && !report_.fails(finding) && !is_answer && finding.is_minor();
    }

    void write_fix(const FileReport& file) {
        if (!file.fix || file.fix->reason.empty() || file.fix_was(FixReport::Outcome::refused)) {
            return;
        }
        const FixReport& fix = *file.fix;
        const std::string name = paint(printable(file.name()) + ":", bold, style_.color);
        if (fix.outcome == FixReport::Outcome::unchanged) {
            return line(fmt::format("{} left alone: it {}", name, fix.reason));
        }
        const std::string growth = human_bytes(std::abs(fix.growth));
        if (fix.outcome == FixReport::Outcome::fixed) {
            line(fmt::format("{} {} its table was {}, and the file {} by {}", name,
                             paint("fixed:", green, style_.color), fix.reason,
                             fix.growth < 0 ? "shrank" : "grew", growth));
        } else {
            line(fmt::format("{} {} its table is {}, and the file would {} by {}", name,
                             paint("would fix:", green, style_.color), fix.reason,
                             fix.growth < 0 ? "shrink" : "grow", growth));
        }
        out_ += "  the new one has " + fix.description;
    }

    std::size_t repeats_to_show(const LintRule& rule) const {
        constexpr std::size_t errors_to_show = 20;
        constexpr std::size_t others_to_show = 5;
        // Whoever sets a frame limit has asked for the list.
        if (style_.verbose || rule.id == "frame-too-large") {
            return SIZE_MAX;
        }
        return rule.severity == Severity::error ? errors_to_show : others_to_show;
    }

    void write_findings(const FileReport& file) {
        for (std::span<const Finding> rest = file.findings; !rest.empty();) {
            const auto other_rule = std::ranges::find_if(
                rest, [&](const Finding& finding) { return finding.rule != rest.front().rule; });
            const std::span<const Finding> group(rest.begin(), other_rule);
            if (is_folded(file, group.front())) {
                folded_ += group.size();
            } else if (!style_.quiet || report_.fails(group.front())) {
                write_group(file, group);
            }
            rest = rest.subspan(group.size());
        }
    }

    void write_group(const FileReport& file, std::span<const Finding> group) {
        const LintRule& rule = *group.front().rule;
        const std::size_t shown = std::min(group.size(), repeats_to_show(rule));
        for (const Finding& finding : group.first(shown)) {
            line(finding_line(file, finding, style_.color));
        }
        if (shown < group.size()) {
            line(fmt::format("  ... and {} more; --verbose shows them [{}]", group.size() - shown,
                             rule.id));
        }
        const std::string_view cure = group.front().cure();
        if (rule.severity != Severity::note && cures_given_.insert(cure).second) {
            line(fmt::format("  {} {}", paint("fix:", green, style_.color), cure));
        }
    }

    static std::string status(const FileReport& file) {
        std::string text = printable(file.name()) + ": ";
        if (file.sframe) {
            text += fmt::format("SFrame V{}, {}{}", file.sframe->version,
                                counted(file.sframe->functions, "function"),
                                file.coverage ? ", " : "; ");
        }
        if (file.coverage) {
            text += fmt::format("{}% of code covered; ", file.coverage->percent());
        }
        const bool is_right =
            file.fix_was(FixReport::Outcome::unchanged) && file.fix->reason.empty();
        return text + describe_verdict(*file.kernel) + (is_right ? "; nothing to fix" : "");
    }

    static std::string if_any(std::size_t count, std::string_view what) {
        return count == 0 ? "" : fmt::format(", {} {}", count, what);
    }

    // On the findings that were not printed.
    std::string remarks() const {
        const Totals totals = report_.totals();
        const std::string text =
            if_any(totals.waived, "waived") + if_any(totals.baselined, "in the baseline") +
            if_any(folded_, "minor (notes and PLT stubs), which --verbose shows");
        return text.empty() ? "" : ";" + text.substr(1);
    }

    void write_summary() {
        if (style_.verbose) {
            for (const auto& [path, reason] : report_.passed_over) {
                line(paint(printable(path) + ": passed over: it " + reason, faint, style_.color));
            }
        }
        if (report_.cured != 0) {
            line(describe_cured(report_));
        }
        const Totals totals = report_.totals();
        std::string text =
            counted(totals.checked, "file") + " checked" + if_any(totals.fixed, "fixed") +
            if_any(totals.would_fix, "would be fixed") + if_any(totals.refused, "not fixed") +
            if_any(totals.skipped, "skipped") + if_any(report_.passed_over.size(), "passed over") +
            if_any(totals.failed, "could not be checked");
        text += fmt::format(": {}, {}, {}{}", counted(totals.errors, "error"),
                            counted(totals.warnings, "warning"), counted(totals.notes, "note"),
                            remarks());
        if (totals.coverage) {
            text += fmt::format("; {}% of all code covered", totals.coverage->percent());
        }
        const bool passed = report_.exit_status() == exit_clean;
        line(paint(text, passed ? green : color_of(Severity::error), style_.color));
    }

    void line(std::string_view text) {
        out_ += text;
        out_ += '\n';
    }

    const Report& report_;
    const TextStyle& style_;
    std::set<std::string_view> cures_given_;
    std::size_t folded_ = 0;
    std::string out_;
};

}  // namespace

std::string format_finding(const FileReport& file, const Finding& finding) {
    return finding_line(file, finding, false);
}

std::string describe_cured(const Report& report) {
    const std::string cured = counted(report.cured, "cured finding");
    return report.was_pruned ? "Took " + cured + " out of the baseline"
                             : "The baseline has " + cured + "; --prune-baseline takes such out";
}

std::string format_text(const Report& report, const TextStyle& style) {
    return TextWriter(report, style).write();
}

}  // namespace sframe::lint
