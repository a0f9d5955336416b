// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/call_tree.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace sframe::profile {

void CallTree::add(const symbols::Frames& stack, std::uint64_t samples) {
    CallTree* node = this;
    total_ += samples;
    for (const symbols::Frame& frame : stack) {
        std::unique_ptr<CallTree>& callee = node->callees_[frame.function];
        if (!callee) {
            callee = std::make_unique<CallTree>();
            callee->function_ = frame.function;
        }
        node = callee.get();
        node->inlined_ = node->inlined_ && frame.inlined;
        node->total_ += samples;
        if (frame.source.line != 0) {
            node->samples_by_line_[{frame.source.file, frame.source.line}] += samples;
        }
    }
    node->self_ += samples;
}

std::string CallTree::busiest_line() const {
    const auto busiest = std::ranges::max_element(samples_by_line_, {},
                                                  [](const auto& entry) { return entry.second; });
    if (busiest == samples_by_line_.end()) {
        return {};
    }
    const auto& [file, line] = busiest->first;
    return fmt::format("{}:{}", file.substr(file.rfind('/') + 1), line);
}

std::vector<const CallTree*> CallTree::callees() const {
    std::vector<const CallTree*> nodes;
    nodes.reserve(callees_.size());
    for (const auto& [name, node] : callees_) {
        nodes.push_back(node.get());
    }
    return nodes;
}

}  // namespace sframe::profile
