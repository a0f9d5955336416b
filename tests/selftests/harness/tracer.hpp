// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "support/process.hpp"

namespace selftest {

// Notes the calls of one kernel function, in one thread or by default in all.
class Tracer {
public:
    explicit Tracer(std::string function, const std::string& thread = "")
        : function_(std::move(function)) {
        write_file(tracing_ + "set_ftrace_filter", function_);
        write_file(tracing_ + "set_ftrace_pid", thread);
        write_file(tracing_ + "current_tracer", "function");
    }

    // Ends the tracing.
    bool saw_a_call() const {
        const std::string trace = read_file(tracing_ + "trace");
        write_file(tracing_ + "current_tracer", "nop");
        write_file(tracing_ + "set_ftrace_pid", "");
        write_file(tracing_ + "set_ftrace_filter", "");
        return trace.find(function_) != std::string::npos;
    }

private:
    const std::string tracing_ = "/sys/kernel/tracing/";
    const std::string function_;
};

}  // namespace selftest
