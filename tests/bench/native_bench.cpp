// SPDX-License-Identifier: GPL-2.0-or-later
#include <algorithm>
#include <cmath>

#include "bench/native.hpp"

namespace bench {
namespace {

struct BestRun : benchmark::BenchmarkReporter {
    bool ReportContext(const Context&) override { return true; }

    void ReportRuns(const std::vector<Run>& runs) override {
        for (const Run& run : runs) {
            if (run.run_type == Run::RT_Iteration) {
                best = std::min(best, run.GetAdjustedCPUTime());
            }
        }
    }

    double best = HUGE_VAL;
};

}  // namespace

double best_time(const std::function<void(benchmark::State&)>& body) {
    BestRun reporter;
    benchmark::RegisterBenchmark("", body)->Repetitions(5)->MinTime(0.15);
    benchmark::RunSpecifiedBenchmarks(&reporter);
    benchmark::ClearRegisteredBenchmarks();
    return reporter.best;
}

}  // namespace bench

int main(int argc, char** argv) {
    benchmark::Initialize(&argc, argv);
    bench::report_lookups();
    bench::report_walks();
    bench::report_cold_walks();
}
