// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/rule_map.hpp"

#include <algorithm>
#include <utility>

namespace sframe {
namespace {

// One side of a diff, as it moves up through the addresses.
class DiffSide {
public:
    explicit DiffSide(const RuleMap& map) : map_(map) {}

    bool at_end() const { return next_ == map_.size(); }

    // Also lowers `until` to where the answer changes.
    const sframe_rule* rule_at(std::uint64_t address, std::uint64_t& until) const {
        if (at_end()) {
            return nullptr;
        }
        const Span span = map_[next_];
        const bool inside = span.start <= address;
        until = std::min(until, inside ? span.end : span.start);
        return inside ? &span.rule : nullptr;
    }

    void move_to(std::uint64_t address) { next_ += !at_end() && map_[next_].end <= address; }

private:
    const RuleMap& map_;
    std::size_t next_ = 0;
};

}  // namespace

[[gnu::always_inline]] inline std::uint32_t RuleMap::number_of(const sframe_rule& rule) {
    // Common rules differ only in these.
    const u32 hash = static_cast<u32>(rule.cfa.offset) + (static_cast<u32>(rule.fp.offset) << 12) +
                     (u32{rule.cfa.base} << 24);
    std::uint32_t& number = recent_[hash * 0x9e3779b1U >> (UINT32_WIDTH - recent_bits)];
    if (!same_bytes(rules_[number], rule)) {
        number = rules_.size();
        rules_.push_back(rule);
    }
    return number;
}

void RuleMap::append(Range range, const sframe_rule& rule) {
    if (range.size() == 0) {
        return;
    }
    const bool continues = !function_ended_ && spans_.back().end() == range.start;
    const std::uint32_t number = number_of(rule);
    if (continues && spans_.back().rule == number &&
        range.end - spans_.back().start <= UINT32_MAX) {
        spans_.back().size += range.size();
        return;
    }
    spans_.push_back({range.start, static_cast<std::uint32_t>(range.size()), number, !continues});
    functions_ += !continues;
    function_ended_ = false;
}

void RuleMap::append_part(const RuleMap& other, Range range) {
    start_function();
    for (std::size_t index = other.first_from(range.start);
         index < other.size() && other[index].start < range.end; index++) {
        const Span span = other[index];
        if (span.starts_function) {
            start_function();
        }
        append({std::max(span.start, range.start), std::min(span.end, range.end)}, span.rule);
    }
    start_function();
}

void RuleMap::clear() {
    spans_.clear();
    functions_ = 0;
    function_ended_ = true;
}

void RuleMap::mark_functions_after_gaps() {
    functions_ = 0;
    for (std::size_t index = 0; index < size(); index++) {
        if (index == 0 || spans_[index - 1].end() != spans_[index].start) {
            spans_[index].starts_function = 1;
        }
        functions_ += spans_[index].starts_function;
    }
    function_ended_ = true;
}

void RuleMap::remove_if(const std::function<bool(const sframe_rule&)>& is_unwanted,
                        const std::function<void(const Span&)>& on_removal) {
    std::vector<char> unwanted(rules_.size());
    std::ranges::transform(rules_, unwanted.begin(), is_unwanted);
    std::size_t kept = 0;
    for (std::size_t index = 0; index < size(); index++) {
        if (unwanted[spans_[index].rule] == 0) {
            spans_[kept++] = spans_[index];
        } else if (on_removal) {
            on_removal((*this)[index]);
        }
    }
    if (kept != size()) {
        spans_.resize(kept);
        mark_functions_after_gaps();
    }
}

std::size_t RuleMap::first_from(std::uint64_t address) const {
    return std::ranges::upper_bound(spans_, address, {}, &Packed::end) - spans_.begin();
}

const sframe_rule* RuleMap::at(std::uint64_t address) const {
    const std::size_t index = first_from(address);
    return index < size() && spans_[index].start <= address ? &rules_[spans_[index].rule] : nullptr;
}

std::vector<Range> RuleMap::gaps(Range range) const {
    std::vector<Range> found;
    for (std::size_t index = first_from(range.start);
         index < size() && spans_[index].start < range.end; index++) {
        if (range.start < spans_[index].start) {
            found.push_back({range.start, spans_[index].start});
        }
        range.start = spans_[index].end();
    }
    if (range.start < range.end) {
        found.push_back(range);
    }
    return found;
}

void RuleMap::for_each_function(Range range,
                                const std::function<void(Range, std::size_t)>& visit) const {
    for (std::size_t next = first_from(range.start);
         next < size() && spans_[next].start < range.end;) {
        const std::size_t first = next;
        for (next++; next < size() && spans_[next].starts_function == 0;) {
            next++;
        }
        visit({std::max(spans_[first].start, range.start),
               std::min(spans_[next - 1].end(), range.end)},
              first);
    }
}

RuleMap overlay(RuleMap upper, RuleMap lower) {
    if (upper.empty() || lower.empty()) {
        return upper.empty() ? std::move(lower) : std::move(upper);
    }
    // The lower map's rules keep their numbers, and the upper's follow them.
    const std::uint32_t first_upper_rule = lower.rules_.size();
    lower.rules_.insert(lower.rules_.end(), upper.rules_.begin(), upper.rules_.end());

    // The lower map can be huge, so the result is written over it. Each upper span adds itself and
    // splits at most one other, so with this head start the writing never overtakes the reading.
    std::vector<RuleMap::Packed>& spans = lower.spans_;
    std::size_t read = 2 * upper.size();
    spans.insert(spans.begin(), read, {});
    std::size_t written = 0;
    const auto fill = [&](Range gap) {
        for (bool first = true; read < spans.size() && spans[read].start < gap.end; read++) {
            const RuleMap::Packed below = spans[read];
            const Range part{std::max(below.start, gap.start), std::min(below.end(), gap.end)};
            if (part.start < part.end) {
                const bool starts = std::exchange(first, false) || below.starts_function;
                spans[written++] = {part.start, static_cast<u32>(part.size()), below.rule, starts};
            }
            if (below.end() > gap.end) {
                break;
            }
        }
    };
    std::uint64_t reached = 0;
    for (RuleMap::Packed span : upper.spans_) {
        fill({reached, span.start});
        span.rule += first_upper_rule;
        spans[written++] = span;
        reached = span.end();
    }
    fill({reached, UINT64_MAX});
    spans.resize(written);
    lower.mark_functions_after_gaps();
    return lower;
}

void diff(const Arch& arch, const RuleMap& found, const RuleMap& expected,
          const std::function<void(const Difference&)>& report) {
    DiffSide left(found);
    DiffSide right(expected);
    for (std::uint64_t address = 0; !left.at_end() || !right.at_end();) {
        std::uint64_t until = UINT64_MAX;
        const sframe_rule* one = left.rule_at(address, until);
        const sframe_rule* other = right.rule_at(address, until);
        if (one == nullptr || other == nullptr) {
            if (one != other) {
                report({{address, until}, one, other, {}});
            }
        } else if (!same_bytes(*one, *other)) {
            if (const RuleParts parts = differences(arch, *one, *other); parts.any()) {
                report({{address, until}, one, other, parts});
            }
        }
        address = until;
        left.move_to(address);
        right.move_to(address);
    }
}

}  // namespace sframe
