// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/ktap.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "support/process.hpp"

namespace {

constexpr int slow_case_ms = 2000;

class KtapPrinter : public testing::EmptyTestEventListener {
public:
    bool left_something_out() const { return left_something_out_; }

private:
    void OnTestIterationStart(const testing::UnitTest& all, int) override {
        fmt::print("KTAP version 1\n1..{}\n", all.test_to_run_count());
    }

    // At once, so that a failure in a forked child is shown too.
    void OnTestPartResult(const testing::TestPartResult& part) override {
        if (part.skipped()) {
            skip_reason_ = part.message();
            std::ranges::replace(skip_reason_, '\n', ' ');
            // There is nothing to test of a feature that does not exist.
            left_something_out_ |= !skip_reason_.starts_with("the kernel lacks ");
        } else if (part.failed()) {
            fmt::print("# {}:{}:\n", part.file_name() ? part.file_name() : "?", part.line_number());
            std::istringstream message(part.message());
            for (std::string line; std::getline(message, line);) {
                fmt::print("#   {}\n", line);
            }
        }
    }

    void OnTestEnd(const testing::TestInfo& test) override {
        const testing::TestResult& result = *test.result();
        if (result.elapsed_time() >= slow_case_ms) {
            fmt::print("# it took {} s\n", result.elapsed_time() / 1000);
        }
        fmt::print("{} {} {}.{}{}\n", result.Failed() ? "not ok" : "ok", ++number_,
                   test.test_suite_name(), test.name(),
                   result.Skipped() ? " # SKIP " + skip_reason_ : "");
    }

    int number_ = 0;
    std::string skip_reason_;
    bool left_something_out_ = false;
};

}  // namespace

int selftest::run_cases(int argc, char** argv) {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    testing::InitGoogleTest(&argc, argv);
    testing::UnitTest& all = *testing::UnitTest::GetInstance();
    delete all.listeners().Release(all.listeners().default_result_printer());
    auto* const printer = new KtapPrinter;
    all.listeners().Append(printer);

    const bool failed = RUN_ALL_TESTS() != 0;
    fmt::print("# Totals: pass:{} fail:{} skip:{}\n", all.successful_test_count(),
               all.failed_test_count(), all.skipped_test_count());
    if (failed || all.test_to_run_count() == 0) {
        return 1;
    }
    // One skip is enough: a run that left something out must not look complete.
    return printer->left_something_out() ? selftest::exit_skip : 0;
}
