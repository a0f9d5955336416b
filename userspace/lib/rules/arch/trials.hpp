// SPDX-License-Identifier: GPL-2.0-or-later
// The frame at each node of some code, which is a block or an instruction. Frames are found by
// trials: each starts from a guess, follows the code from there, and can be undone.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <vector>

namespace sframe {

using Node = std::uint32_t;
using FrameId = std::uint32_t;

template <typename Frame>
class Trials {
public:
    struct Mark {
        std::size_t changes;
        std::size_t frames;
    };

    explicit Trials(std::size_t nodes)
        : frames_{Frame::at_entry()}, states_(nodes), visits_(nodes), queued_(nodes) {}

    // These are valid until another frame is kept.
    const Frame* at(Node node) const {
        return states_[node].frame == none ? nullptr : &frames_[states_[node].frame];
    }
    const Frame& operator[](FrameId id) const { return frames_[id]; }

    std::size_t count_frames() const { return frames_.size(); }

    // Most nodes leave the frame as it was, and so share it.
    FrameId keep_after(Node node, const Frame& frame) {
        return frame == *at(node) ? states_[node].frame : keep(frame);
    }

    FrameId keep(const Frame& frame) {
        if (frame == frames_.front()) {
            return 0;
        }
        frames_.push_back(frame);
        return frames_.size() - 1;
    }

    Mark begin_trial() {
        trial_++;
        changes_.clear();
        return mark();
    }

    Mark mark() const { return {changes_.size(), frames_.size()}; }

    void undo(Mark to) {
        for (; changes_.size() > to.changes; changes_.pop_back()) {
            states_[changes_.back().first] = changes_.back().second;
        }
        frames_.resize(to.frames);
    }

    // Trials count from 1.
    std::uint32_t trial() const { return trial_; }
    std::uint32_t trial_that_solved(Node node) const { return states_[node].trial; }
    bool is_older(Node node) const { return trial_that_solved(node) != trial_; }

    // These two queue the node, if its frame changes.
    void solve(Node node, FrameId frame) { change(node, {frame, trial_}); }

    // `common` is what its frame and the one that arrives both hold.
    void narrow(Node node, const Frame& common, FrameId arriving) {
        if (common != *at(node)) {
            change(node,
                   {common == frames_[arriving] ? arriving : keep(common), states_[node].trial});
        }
    }

    // Takes the lowest node from the queue.
    std::optional<Node> next() {
        if (work_.empty()) {
            return std::nullopt;
        }
        const Node node = work_.top();
        work_.pop();
        queued_[node] = false;
        return node;
    }

    // False once a node has been visited too often in one pass. That keeps the work linear.
    bool visit(Node node) {
        const bool allowed = visits_[node] < max_visits;
        visits_[node] += allowed ? 1 : 0;
        return allowed;
    }

    void start_pass() { std::ranges::fill(visits_, 0); }

private:
    static constexpr FrameId none = UINT32_MAX;
    static constexpr std::uint8_t max_visits = 100;

    struct State {
        FrameId frame = none;
        std::uint32_t trial = 0;
    };

    void change(Node node, State state) {
        changes_.emplace_back(node, states_[node]);
        states_[node] = state;
        if (!queued_[node]) {
            queued_[node] = true;
            work_.push(node);
        }
    }

    std::vector<Frame> frames_;
    std::vector<State> states_;
    std::vector<std::uint8_t> visits_;
    std::uint32_t trial_ = 0;
    std::vector<std::pair<Node, State>> changes_;  // of this trial, with what each node had
    std::priority_queue<Node, std::vector<Node>, std::greater<>> work_;
    std::vector<bool> queued_;
};

// What is found for code that has no rules, by block.
template <typename Frame>
struct Solution : Trials<Frame> {
    explicit Solution(std::size_t blocks) : Trials<Frame>(blocks), starts_function(blocks) {}

    std::vector<bool> starts_function;
};

// The cases of a switch have the frame of a computed jump. This keeps the latest few, latest first.
template <typename Dispatch>
void remember_dispatch(std::vector<Dispatch>& dispatches, const Dispatch& dispatch) {
    constexpr std::size_t max_dispatches = 4;
    std::erase(dispatches, dispatch);
    dispatches.insert(dispatches.begin(), dispatch);
    dispatches.resize(std::min(dispatches.size(), max_dispatches));
}

}  // namespace sframe
