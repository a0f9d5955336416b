// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness/verdicts.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <string>

#include "support/process.hpp"

namespace selftest {
namespace {

const std::string instance = "/sys/kernel/tracing/instances/sframe_verdicts/";

}  // namespace

Verdicts::Verdicts(pid_t thread) {
    const std::string event = instance + "events/sframe_unwind/sframe_walk_done/";
    check(mkdir(instance.c_str(), S_IRWXU), instance);
    write_file(instance + "options/context-info", "0");
    write_file(event + "filter", "common_pid == " + std::to_string(thread));
    write_file(event + "enable", "1");
    const std::string pipe = instance + "trace_pipe";
    pipe_ = sframe::Fd(check(open(pipe.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), pipe));
}

Verdicts::~Verdicts() {
    pipe_.reset();
    rmdir(instance.c_str());
}

std::vector<bool> Verdicts::take() {
    std::string text;
    std::array<char, 1 << 13> buffer{};
    for (ssize_t size = 0; (size = read(pipe_.get(), buffer.data(), buffer.size())) > 0;) {
        text.append(buffer.data(), size);
    }
    std::vector<bool> exact;
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        exact.push_back(line.find(" end=0 first_gap=0 ") != std::string_view::npos);
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
    return exact;
}

}  // namespace selftest
