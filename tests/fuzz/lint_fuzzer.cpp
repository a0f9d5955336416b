// SPDX-License-Identifier: GPL-2.0-or-later
// Every check and every format, on a whole file.
#include "fuzz/checks.hpp"
#include "lint/checks/check.hpp"
#include "lint/output/output.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sframe;
    const lint::Options options{{}, 1, 64, true};
    lint::Report report;
    const lint::FileReport& file =
        report.files.emplace_back(check_file(File::from_bytes({data, size}, "input"), options));
    if (file.coverage && !file.kernel->accepted() && file.kernel->note.empty()) {
        require(file.coverage->percent() == 0 && report.exit_status() != lint::exit_clean);
    }
    for (const std::string& text : {format_text(report, {}), format_json(report),
                                    format_sarif(report), format_junit(report)}) {
        require(text.find('\033') == std::string::npos);
    }
    return 0;
}
