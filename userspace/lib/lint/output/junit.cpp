// SPDX-License-Identifier: GPL-2.0-or-later
// JUnit XML: a test case for each file.
#include <set>

#include <fmt/core.h>

#include "base/escape.hpp"
#include "lint/output/output.hpp"

namespace sframe::lint {
namespace {

struct Counts {
    std::size_t tests = 0;
    std::size_t failures = 0;
    std::size_t errors = 0;
    std::size_t skipped = 0;
};

std::string test_case(const Report& report, const FileReport& file, Counts& counts) {
    const Finding* first_failure = nullptr;
    std::string failing;
    std::string other;
    std::set<std::string_view> cures;
    for (const Finding& finding : file.findings) {
        (report.fails(finding) ? failing : other) +=
            xml_escaped(format_finding(file, finding)) + '\n';
        if (report.fails(finding)) {
            first_failure = first_failure ? first_failure : &finding;
            cures.insert(finding.cure());
        }
    }
    for (const std::string_view cure : cures) {
        failing += "fix: " + xml_escaped(cure) + '\n';
    }
    // Some readers show only an element's body, and some only its message.
    const auto reason = [&](std::string_view text) {
        return xml_escaped(file.name() + ": " + std::string(text)) + '\n';
    };
    const bool is_refused = file.fix_was(FixReport::Outcome::refused);

    ++counts.tests;
    std::string xml = fmt::format("    <testcase classname=\"sframe-lint\" name=\"{}\">\n",
                                  xml_escaped(file.distinct_name(file.path)));
    if (file.status == Status::failed || is_refused) {
        ++counts.errors;
        const std::string& why = is_refused ? file.fix->reason : file.failure;
        xml += fmt::format("      <error type=\"could-not-{}\" message=\"{}\">{}{}</error>\n",
                           is_refused ? "fix" : "check", xml_escaped(why), reason(why), failing);
    } else if (first_failure) {
        ++counts.failures;
        xml += fmt::format("      <failure type=\"{}\" message=\"{}\">{}</failure>\n",
                           first_failure->rule->id, xml_escaped(first_failure->message), failing);
    } else if (file.status == Status::skipped) {
        ++counts.skipped;
        xml += fmt::format("      <skipped message=\"{}\">{}</skipped>\n",
                           xml_escaped(file.skip_reason), reason(file.skip_reason));
    }
    if (!other.empty()) {
        xml += fmt::format("      <system-out>{}</system-out>\n", other);
    }
    return xml + "    </testcase>\n";
}

}  // namespace

std::string format_junit(const Report& report) {
    Counts counts;
    std::string cases;
    for (const FileReport* file : report.subjects()) {
        cases += test_case(report, *file, counts);
    }
    const std::string totals =
        fmt::format(R"(name="sframe-lint" tests="{}" failures="{}" errors="{}")", counts.tests,
                    counts.failures, counts.errors);
    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<testsuites {0}>\n"
        "  <testsuite {0} skipped=\"{1}\">\n{2}  </testsuite>\n"
        "</testsuites>\n",
        totals, counts.skipped, cases);
}

}  // namespace sframe::lint
