// SPDX-License-Identifier: GPL-2.0-or-later
// The daemon's loop. Only its children read files, so nothing here waits for a file system.
#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <list>
#include <system_error>

#include "supply/parser.hpp"

namespace sframe::supply {
namespace {

using namespace std::chrono_literals;

constexpr auto first_delay = 250ms;  // it doubles with each failure
constexpr unsigned max_failures = 9;
constexpr std::size_t max_retries = 256;
// Processes are short for all files alike, and a loan lasts only a few seconds.
constexpr auto max_pause = 500ms;
constexpr std::size_t max_dying = 64;
constexpr int max_dying_for_a_user = 8;
constexpr auto time_to_die = 2s;
constexpr int forever = -1;
constexpr const char* unknown_path = "(unknown file)";

Fd make_event() {
    Fd event(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!event) {
        throw std::system_error(errno, std::generic_category(), "cannot make an eventfd");
    }
    return event;
}

int milliseconds_until(Clock::time_point time) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(time - Clock::now());
    return std::max<int>(left.count(), 0);
}

GeneratedTable stall() {
    throw ChildError(SFRAME_ERR_STALLED, "reading it took too long");
}

class Server {
public:
    Server(const Device& device, const Reporter& report) : device_(device), report_(report) {}
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;

    // Requests stay open, so that the module asks the next daemon again. A parser holds the
    // module, so those that can exit are waited for.
    ~Server() {
        for (Parser& parser : parsers_) {
            dismiss(parser);
        }
        parsers_.clear();
        const Clock::time_point deadline = Clock::now() + time_to_die;
        while (!dying_.empty() && Clock::now() < deadline) {
            bury(wait_for({}, milliseconds_until(deadline)));
        }
        for (const Dying& dying : dying_) {
            dying.child->abandon();
        }
    }

    void run(const std::stop_token& stop) {
        const std::stop_callback on_stop(stop, [&] { eventfd_write(stop_.get(), 1); });
        while (!stop.stop_requested()) {
            check_progress();
            start_one();
            if (parsers_.empty()) {
                malloc_trim(0);
            }
            const int device = wants_request() ? device_.fd() : -1;
            const std::vector<int> ready = wait_for({stop_.get(), device}, time_out());
            collect(ready);
            bury(ready);
        }
    }

private:
    using Parsers = std::list<Parser>;

    // Killed, and maybe still in a read.
    struct Dying {
        std::unique_ptr<Child> child;
        uid_t user;
    };

    // Returns those of the descriptors, and of the children's, that are ready.
    std::vector<int> wait_for(std::vector<int> descriptors, int time_out) const {
        for (const Parser& parser : parsers_) {
            descriptors.push_back(parser.child->fd());
        }
        for (const Dying& dying : dying_) {
            descriptors.push_back(dying.child->fd());
        }
        std::vector<pollfd> polled;
        polled.reserve(descriptors.size());
        for (const int fd : descriptors) {
            polled.push_back({fd, POLLIN, 0});
        }
        poll(polled.data(), polled.size(), time_out);
        std::vector<int> ready;
        for (const pollfd& one : polled) {
            if (one.revents != 0) {
                ready.push_back(one.fd);
            }
        }
        return ready;
    }

    int time_out() const {
        const bool is_idle = parsers_.empty() && retries_.empty() && !next_ && !is_paused();
        return is_idle ? forever : Progress::interval.count();
    }

    bool is_paused() const { return Clock::now() < paused_until_; }

    Parsers::iterator stuck_parser() {
        if (dying_.size() >= max_dying) {
            return parsers_.end();
        }
        return std::ranges::find_if(
            parsers_, [](const Parser& parser) { return parser.progress.is_stuck(); });
    }

    // The module knows which file is most urgent, so none is taken before there is a place for it.
    bool wants_request() {
        return !next_ && !is_paused() &&
               (parsers_.size() < resources_.parsers || stuck_parser() != parsers_.end());
    }

    bool has_room_for(const Job& job) const {
        std::uint64_t memory = job.memory;
        for (const Parser& parser : parsers_) {
            memory += parser.job.memory;
        }
        return parsers_.size() < resources_.parsers && memory <= resources_.memory;
    }

    void take_request() {
        try {
            std::optional<Request> request = device_.next_request();
            if (!request) {
                return;
            }
            // The request keeps its file known.
            const sframe_file_info file = device_.file(request->header.file_id).value();
            const std::uint64_t memory = resources_.memory_for(*request);
            Job job{std::move(*request), path_of(file), file.uid, memory, 0, {}};
            if (needs_parser(job.request)) {
                next_ = std::move(job);
            } else {
                finish(std::move(job), {});
            }
        } catch (const DeviceError& error) {
            report_({unknown_path, Result::failed, error.what()});
            pause();
        }
    }

    // New files go before those that have failed, and only they displace a stuck parser.
    void start_one() {
        if (wants_request()) {
            take_request();
        }
        if (is_paused()) {
            return;
        }
        if (next_) {
            while (!has_room_for(*next_) && stuck_parser() != parsers_.end()) {
                give_up(stuck_parser());
            }
            if (has_room_for(*next_)) {
                start(*std::exchange(next_, std::nullopt));
            }
            return;
        }
        const auto due = std::ranges::find_if(retries_, [&](const Job& job) {
            return job.retry_at <= Clock::now() && has_room_for(job);
        });
        if (due != retries_.end()) {
            Job job = std::move(*due);
            retries_.erase(due);
            start(std::move(job));
        }
    }

    void pause() {
        paused_until_ = Clock::now() + pause_;
        pause_ = std::min<Clock::duration>(2 * pause_, max_pause);
    }

    void start(Job job) {
        if (job.user != 0 &&
            std::ranges::count(dying_, job.user, &Dying::user) >= max_dying_for_a_user) {
            return finish(std::move(job), stall);
        }
        std::unique_ptr<Child> child;
        try {
            child = start_generating(input_for(job.request), job.memory);
        } catch (const ChildError& error) {
            const bool is_news = pause_ == first_delay;
            pause();
            const Answer result = answer(
                device_, job.request, job.path, [&]() -> GeneratedTable { throw error; }, true);
            if (is_news || !result.is_open) {
                report_(result.outcome);
            }
            if (result.is_open) {
                next_ = std::move(job);
            }
            return;
        }
        pause_ = first_delay;
        parsers_.push_back({std::move(job), std::move(child), {}});
    }

    void finish(Job job, const Generator& generate) {
        const bool can_retry = job.failures < max_failures && retries_.size() < max_retries;
        Answer result = answer(device_, job.request, job.path, generate, can_retry);
        if (result.is_open) {
            result.outcome.detail += "; it will be tried again";
            job.retry_at = Clock::now() + first_delay * (1 << job.failures++);
            retries_.push_back(std::move(job));
        }
        report_(result.outcome);
    }

    void conclude(Parser parser) {
        GeneratedTable table;
        try {
            table = table_from(parser.child->output());
        } catch (const ChildError& error) {
            if (error.code() == SFRAME_ERR_PARSER_MEMORY && parser.job.memory < resources_.memory) {
                parser.job.memory = resources_.memory;
                retries_.push_back(std::move(parser.job));
            } else {
                finish(std::move(parser.job), [&]() -> GeneratedTable { throw error; });
            }
            return;
        }
        finish(std::move(parser.job), [&] { return std::move(table); });
    }

    static bool has_exited(Child& child, const std::vector<int>& ready) {
        return std::ranges::count(ready, child.fd()) != 0 && child.read_some();
    }

    void collect(const std::vector<int>& ready) {
        for (auto parser = parsers_.begin(); parser != parsers_.end();) {
            if (has_exited(*parser->child, ready)) {
                conclude(std::move(*parser));
                parser = parsers_.erase(parser);
            } else {
                ++parser;
            }
        }
    }

    void dismiss(Parser& parser) {
        parser.child->kill();
        dying_.push_back({std::move(parser.child), parser.job.user});
    }

    void bury(const std::vector<int>& ready) {
        dying_.remove_if([&](const Dying& dying) { return has_exited(*dying.child, ready); });
    }

    Parsers::iterator give_up(Parsers::iterator parser) {
        dismiss(*parser);
        finish(std::move(parser->job), stall);
        return parsers_.erase(parser);
    }

    void check_progress() {
        for (auto parser = parsers_.begin(); parser != parsers_.end();) {
            parser->progress.check(*parser->child, parser->job.request);
            const bool must_end = parser->progress.is_overdue() && dying_.size() < max_dying;
            parser = must_end ? give_up(parser) : std::next(parser);
        }
    }

    const Device& device_;
    const Reporter& report_;
    const Resources resources_ = Resources::of_this_machine();
    const Fd stop_ = make_event();
    std::optional<Job> next_;  // waits for room
    Parsers parsers_;
    std::list<Job> retries_;
    std::list<Dying> dying_;
    Clock::time_point paused_until_;
    Clock::duration pause_ = first_delay;
};

}  // namespace

void serve(const Device& device, const std::stop_token& stop, const Reporter& report) {
    Server(device, report).run(stop);
}

}  // namespace sframe::supply
