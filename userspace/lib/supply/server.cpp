// SPDX-License-Identifier: GPL-2.0-or-later
// The daemon's loop. Only its children read files, so nothing here waits for a file system.
#include <malloc.h>
#include <poll.h>

#include <algorithm>
#include <list>
#include <system_error>

#include "jit/steppers.hpp"
#include "supply/event.hpp"
#include "supply/looker.hpp"
#include "supply/parser.hpp"

namespace sframe::supply {
namespace {

using namespace std::chrono_literals;

// After a parser could not be started, none is tried for so long.
constexpr auto pause_time = 500ms;
// Programs can make news faster than it is read, and must not keep the daemon from its parsers.
constexpr int max_news_at_once = 256;
// Asking the module about each waiting file takes at most one part in this many of the time.
constexpr int refresh_share = 20;
constexpr std::size_t max_dying = 64;
constexpr int max_dying_for_a_user = 8;
constexpr auto time_to_die = 2s;
constexpr int forever = -1;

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

    // A parser holds the module, so those that can exit are waited for.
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
            read_news();
            refresh_backlog();
            check_progress();
            const bool has_more_to_start = start_one();
            scan_if_due();
            if (parsers_.empty() && !backlog_.has_waiting()) {
                malloc_trim(0);
            }
            const short events = scans_.is_requested() ? POLLIN : POLLIN | POLLRDBAND;
            const std::vector<pollfd> polled =
                wait_for({{device_.fd(), events, 0}, {stop_.get(), POLLIN, 0}},
                         has_more_to_start ? 0 : time_out());
            if ((polled.front().revents & POLLRDBAND) != 0) {
                scans_.request();
            }
            collect(polled);
            bury(polled);
        }
    }

private:
    using Parsers = std::list<Parser>;

    // Killed, and maybe still in a read.
    struct Dying {
        std::unique_ptr<Child> child;
        uid_t user;
    };

    // Waits for these descriptors and for the children's, and returns them all.
    std::vector<pollfd> wait_for(std::vector<pollfd> polled, int time_out) const {
        for (const Parser& parser : parsers_) {
            polled.push_back({parser.child->fd(), POLLIN, 0});
        }
        for (const Dying& dying : dying_) {
            polled.push_back({dying.child->fd(), POLLIN, 0});
        }
        poll(polled.data(), polled.size(), time_out);
        return polled;
    }

    int time_out() const {
        if (!parsers_.empty() || backlog_.has_waiting()) {
            return Progress::interval.count();
        }
        return scans_.is_requested() ? milliseconds_until(scans_.due_at()) : forever;
    }

    void read_news() {
        for (int count = 0; count < max_news_at_once; count++) {
            const std::optional<sframe_file_info> file = device_.next_news();
            if (!file) {
                return;
            }
            backlog_.add_news(*file, Clock::now());
        }
    }

    void refresh_backlog() {
        const Clock::time_point start = Clock::now();
        if (start < refresh_at_) {
            return;
        }
        for (const std::uint64_t id : backlog_.waiting()) {
            if (const std::optional<sframe_file_info> file = device_.file(id)) {
                backlog_.refresh(*file);
            } else {
                backlog_.remove(id);
            }
        }
        refresh_at_ = start + refresh_share * (Clock::now() - start);
    }

    void scan_if_due() {
        if (scans_.take(Clock::now())) {
            device_.scan();
        }
    }

    Parsers::iterator stuck_parser() {
        if (dying_.size() >= max_dying) {
            return parsers_.end();
        }
        return std::ranges::find_if(
            parsers_, [](const Parser& parser) { return parser.progress.is_stuck(); });
    }

    bool has_room_for(std::uint64_t memory) const {
        for (const Parser& parser : parsers_) {
            memory += parser.memory;
        }
        return parsers_.size() < resources_.parsers && memory <= resources_.memory;
    }

    // False if no file's turn has come, or there is no room for its parser.
    bool start_one() {
        const bool has_place =
            parsers_.size() < resources_.parsers || stuck_parser() != parsers_.end();
        const Backlog::Entry* entry =
            has_place && Clock::now() >= paused_until_ ? backlog_.next(Clock::now()) : nullptr;
        if (entry == nullptr) {
            return false;
        }
        const std::uint64_t memory =
            entry->needs_all_memory ? resources_.memory : resources_.memory_for(entry->size);
        // A file that has failed before may be stuck itself, so it displaces no other.
        while (entry->failures == 0 && !has_room_for(memory) && stuck_parser() != parsers_.end()) {
            give_up(stuck_parser());
        }
        if (!has_room_for(memory)) {
            return false;
        }
        start(entry->id, memory);
        return true;
    }

    std::optional<StandIn> open(std::uint64_t id) {
        try {
            std::optional<StandIn> stand_in = device_.open_pending(id);
            if (!stand_in) {
                backlog_.remove(id);
            }
            return stand_in;
        } catch (const DeviceError& error) {
            report_({"(a pending file)", Result::failed, error.what()});
            paused_until_ = Clock::now() + pause_time;
            return std::nullopt;
        }
    }

    void start(std::uint64_t id, std::uint64_t memory) {
        std::optional<StandIn> stand_in = open(id);
        if (!stand_in) {
            return;
        }
        backlog_.start(id);
        const uid_t user = stand_in->file.uid;
        if (!needs_parser(*stand_in) ||
            (user != 0 && std::ranges::count(dying_, user, &Dying::user) >= max_dying_for_a_user)) {
            return finish(*stand_in, stall);
        }
        try {
            std::unique_ptr<Child> child = start_generating(stand_in->fd.get(), memory);
            parsers_.push_back({std::move(*stand_in), memory, std::move(child), {}});
        } catch (const ChildError& error) {
            finish(*stand_in, [&]() -> GeneratedTable { throw error; });
        }
    }

    void finish(const StandIn& stand_in, const Generator& generate) {
        const std::uint64_t id = stand_in.file.id;
        Answer result = answer(device_, stand_in, generate, backlog_.at(id).users);
        if (result.error == SFRAME_ERR_OK) {
            backlog_.remove(id);
        } else if (follow_up(stand_in.file, result.error) == Backlog::Sequel::retry) {
            result.outcome.detail += "; it will be tried again";
        }
        // A lack of processes is logged when it begins, and not twice a second.
        const bool lacks_parser = result.error == SFRAME_ERR_NO_PARSER;
        if (!std::exchange(lacks_parser_, lacks_parser) || !lacks_parser) {
            report_(result.outcome);
        }
    }

    Backlog::Sequel follow_up(const sframe_file_info& file, sframe_error error) {
        if (error == SFRAME_ERR_NO_PARSER) {
            paused_until_ = Clock::now() + pause_time;
        }
        // A process that still maps the file leads to its new version, or gives a new way to it.
        if ((error == SFRAME_ERR_CHANGED || error == SFRAME_ERR_GONE) &&
            (file.flags & SFRAME_FILE_IN_USE) != 0) {
            scans_.request();
            scan_if_due();
        }
        const Backlog::Sequel sequel = backlog_.fail(file.id, error, Clock::now());
        if (sequel != Backlog::Sequel::retry) {
            device_.drop(file.id, sequel == Backlog::Sequel::never);
        }
        return sequel;
    }

    void conclude(const Parser& parser) {
        GeneratedTable table;
        try {
            table = table_from(parser.child->output());
        } catch (const ChildError& error) {
            if (error.code() == SFRAME_ERR_PARSER_MEMORY && parser.memory < resources_.memory) {
                backlog_.retry_with_all_memory(parser.stand_in.file.id);
            } else {
                finish(parser.stand_in, [&]() -> GeneratedTable { throw error; });
            }
            return;
        }
        finish(parser.stand_in, [&] { return std::move(table); });
    }

    static bool has_exited(Child& child, const std::vector<pollfd>& polled) {
        const auto own = std::ranges::find(polled, child.fd(), &pollfd::fd);
        return own != polled.end() && own->revents != 0 && child.read_some();
    }

    void collect(const std::vector<pollfd>& polled) {
        for (auto parser = parsers_.begin(); parser != parsers_.end();) {
            if (has_exited(*parser->child, polled)) {
                conclude(*parser);
                parser = parsers_.erase(parser);
            } else {
                ++parser;
            }
        }
    }

    void dismiss(Parser& parser) {
        parser.child->kill();
        dying_.push_back({std::move(parser.child), parser.stand_in.file.uid});
    }

    void bury(const std::vector<pollfd>& polled) {
        dying_.remove_if([&](const Dying& dying) { return has_exited(*dying.child, polled); });
    }

    Parsers::iterator give_up(Parsers::iterator parser) {
        dismiss(*parser);
        finish(parser->stand_in, stall);
        return parsers_.erase(parser);
    }

    void check_progress() {
        for (auto parser = parsers_.begin(); parser != parsers_.end();) {
            parser->progress.check(*parser->child, parser->stand_in);
            const bool must_end = parser->progress.is_overdue() && dying_.size() < max_dying;
            parser = must_end ? give_up(parser) : std::next(parser);
        }
    }

    const Device& device_;
    const Reporter& report_;
    const Resources resources_ = Resources::of_this_machine();
    const Fd stop_ = make_event();
    Backlog backlog_;
    ScanTimer scans_;
    Parsers parsers_;
    std::list<Dying> dying_;
    Clock::time_point refresh_at_;
    Clock::time_point paused_until_;
    bool lacks_parser_ = false;
};

bool wait_for_turn(const Device& device, const std::stop_token& stop) {
    const Fd stopped = make_event();
    const std::stop_callback on_stop(stop, [&] { eventfd_write(stopped.get(), 1); });
    do {
        pollfd polled[] = {{device.fd(), POLLOUT, 0}, {stopped.get(), POLLIN, 0}};
        poll(polled, std::size(polled), forever);
    } while (!stop.stop_requested() && !device.attach());
    return !stop.stop_requested();
}

}  // namespace

void serve(const std::stop_token& stop, const Reporter& report,
           const std::function<void(Role)>& on_role) {
    std::optional<jit::Steppers> steppers;
    const auto try_steppers = [&](auto action) {
        try {
            action();
        } catch (const std::system_error& error) {
            report({"steppers for JIT code", Result::failed, error.what()});
        }
    };
    // It is closed first, so that the next daemon can begin while the steppers still answer.
    const Device device = Device::open();
    // The verifier takes a while, and programs that wait for a table should not wait for that too.
    try_steppers([&] { steppers.emplace(); });
    if (!device.attach()) {
        on_role(Role::standing_by);
        if (!wait_for_turn(device, stop)) {
            return;
        }
    }
    if (steppers) {
        try_steppers([&] { steppers->attach(); });
    }
    const Looker looker;
    on_role(Role::serving);
    Server(device, report).run(stop);
}

}  // namespace sframe::supply
