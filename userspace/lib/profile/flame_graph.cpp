// SPDX-License-Identifier: GPL-2.0-or-later
// Each frame is a nested <svg>, which clips its own label. So the picture needs no script, and
// the script has only to move frames.
#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "base/escape.hpp"
#include "base/human.hpp"
#include "profile/report.hpp"

namespace sframe::profile {
namespace {

constexpr int page_width = 1200;
constexpr int margin = 10;
constexpr int heading_height = 40;
constexpr int footer_height = 30;
constexpr int row_height = 17;
constexpr double min_drawn_percent = 0.1;
constexpr double min_labelled_percent = 2;

constexpr std::string_view script =
#include "flame_graph_script.inc"
    ;

constexpr std::string_view style = R"(
text { font: 12px monospace; fill: #111 }
#heading { font: 16px sans-serif }
.frame { cursor: pointer }
.frame rect { stroke: white }
.frame:hover rect { stroke: black }
.narrow text { display: none }
.caller { opacity: 0.5 }
.match rect { fill: #d6f }
#search { cursor: pointer; text-anchor: end }
)";

struct Box {
    const CallTree* node;
    std::uint64_t start;  // in samples from the left edge
    int depth;
};

void lay_out(const Box& box, std::uint64_t all_samples, std::vector<Box>& boxes) {
    boxes.push_back(box);
    std::uint64_t start = box.start;
    for (const CallTree* callee : box.node->callees()) {
        if (percent(callee->total(), all_samples) >= min_drawn_percent) {
            lay_out({callee, start, box.depth + 1}, all_samples, boxes);
        }
        start += callee->total();
    }
}

// Warm, and the same for a name in every graph. What is not a function is grey.
std::string colour_of(std::string_view name) {
    constexpr unsigned hues = 50;
    if (name.empty() || (name.starts_with('[') && name.ends_with(']'))) {
        return "#ccc";
    }
    return fmt::format("hsl({},90%,68%)", std::accumulate(name.begin(), name.end(), 0U) % hues);
}

std::string draw(const Box& box, int max_depth, std::uint64_t all_samples, std::string_view unit) {
    const CallTree& node = *box.node;
    const bool is_root = box.depth == 0;
    const double share = percent(node.total(), all_samples);
    return fmt::format(
        R"(<svg class="frame{}" x="{:.3f}%" y="{}" width="{:.3f}%" height="{}" )"
        R"(data-start="{}" data-samples="{}"><title>{}: {}, {:.1f}%</title>)"
        R"(<rect width="100%" height="100%" fill="{}"/><text x="3" y="13">{}</text></svg>)"
        "\n",
        share < min_labelled_percent ? " narrow" : "", percent(box.start, all_samples),
        (max_depth - box.depth) * row_height, share, row_height, box.start, node.total(),
        is_root ? "all" : xml_escaped(describe(node)), counted(node.total(), unit), share,
        colour_of(node.function()), is_root ? "all" : xml_escaped(node.function()));
}

}  // namespace

std::string flame_graph(const CallTree& tree, std::string_view title, std::string_view unit) {
    std::vector<Box> boxes;
    lay_out({&tree, 0, 0}, tree.total(), boxes);
    const int max_depth = std::ranges::max(boxes, {}, &Box::depth).depth;
    const int graph_height = (max_depth + 1) * row_height;
    const int height = heading_height + graph_height + footer_height;

    std::string frames;
    for (const Box& box : boxes) {
        frames += draw(box, max_depth, tree.total(), unit);
    }
    return fmt::format(
        R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">
<style>{style}</style>
<rect width="100%" height="100%" fill="white"/>
<text id="heading" x="{margin}" y="25">{title}</text>
<text id="search" x="{right}" y="{baseline}"></text>
<svg id="frames" x="{margin}" y="{top}" width="{graph_width}" height="{graph_height}" data-label-from="{label_from}">
{frames}</svg>
<text id="details" x="{margin}" y="{baseline}"></text>
<script><![CDATA[
{script}]]></script>
</svg>
)",
        fmt::arg("width", page_width), fmt::arg("height", height), fmt::arg("style", style),
        fmt::arg("margin", margin), fmt::arg("title", xml_escaped(title)),
        fmt::arg("top", heading_height), fmt::arg("graph_width", page_width - 2 * margin),
        fmt::arg("graph_height", graph_height), fmt::arg("label_from", min_labelled_percent),
        fmt::arg("frames", frames), fmt::arg("baseline", height - margin),
        fmt::arg("right", page_width - margin), fmt::arg("script", script));
}

}  // namespace sframe::profile
