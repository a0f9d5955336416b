// SPDX-License-Identifier: GPL-2.0-or-later
// Native timings, which show the cache misses that instruction counts cannot.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>

namespace bench {

// Nanoseconds an iteration: the best of several runs by Google Benchmark.
double best_time(const std::function<void(benchmark::State&)>& body);

void report_lookups();
void report_walks();
void report_cold_walks();

}  // namespace bench
