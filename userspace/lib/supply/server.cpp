// SPDX-License-Identifier: GPL-2.0-or-later
// The daemon's loop. Opening, reading or closing a requested file can block for ever, so this
// thread does none of that. It starts workers, which take requests until there are none, and
// it stops counting a worker that has spent too long on one file.
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>

#include "supply/answer.hpp"

namespace sframe::supply {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr unsigned min_busy_workers = 2;
constexpr unsigned max_busy_workers = 4;
constexpr std::size_t max_workers = 64;  // with those that are stuck
constexpr milliseconds stuck_after(1000);
constexpr int forever = -1;

Fd make_event() {
    Fd event(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (!event) {
        throw std::system_error(errno, std::generic_category(), "cannot make an eventfd");
    }
    return event;
}

bool is_signalled(int event) {
    pollfd fd{event, POLLIN, 0};
    return poll(&fd, 1, 0) > 0;
}

// These numbers are valid in each worker's own table of descriptors.
struct Descriptors {
    int device;
    int news;  // a worker has an outcome, or has finished
    int stop;
};

// A child starts with a copy of its thread's descriptors, and closing one waits for its file
// system. With a table for each worker, no child ever holds another worker's stuck file.
void keep_only(const Descriptors& descriptors) {
    if (unshare(CLONE_FILES) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot unshare descriptors");
    }
    int kept[] = {descriptors.device, descriptors.news, descriptors.stop};
    std::ranges::sort(kept);
    int first = STDERR_FILENO + 1;
    for (const int fd : kept) {
        if (first < fd) {
            close_range(first, fd - 1, 0);
        }
        first = std::max(first, fd + 1);
    }
    closefrom(first);
}

// Shared with its thread, which may outlive the server.
class Worker {
public:
    static std::shared_ptr<Worker> start(const Descriptors& descriptors) {
        auto worker = std::make_shared<Worker>();
        std::future<void> ready = worker->ready_.get_future();
        std::thread([worker, descriptors] { worker->run(descriptors); }).detach();
        ready.get();
        return worker;
    }

    bool has_finished() const { return finished_; }
    Clock::time_point stuck_at() const { return busy_since_.load() + stuck_after; }

    std::vector<Outcome> take_outcomes() {
        const std::lock_guard lock(mutex_);
        return std::exchange(outcomes_, {});
    }

private:
    void run(const Descriptors& descriptors) {
        // A handler that ran here would not find the process's descriptors.
        sigset_t all_signals;
        sigfillset(&all_signals);
        pthread_sigmask(SIG_BLOCK, &all_signals, nullptr);
        try {
            keep_only(descriptors);
        } catch (const std::system_error&) {
            return ready_.set_exception(std::current_exception());
        }
        ready_.set_value();
        drain(Device(Fd(descriptors.device)), descriptors);
        finished_ = true;
        eventfd_write(descriptors.news, 1);
    }

    void drain(const Device& device, const Descriptors& descriptors) {
        while (!is_signalled(descriptors.stop)) {
            busy_since_ = Clock::now();
            try {
                const std::optional<Request> request = device.next_request();
                if (!request) {
                    return;
                }
                const auto file = device.file(request->header.file_id);
                post(answer(device, *request, file ? path_of(*file) : unknown_path,
                            {.cancel_fd = descriptors.stop}),
                     descriptors);
            } catch (const std::exception& error) {
                post({unknown_path, Result::failed, error.what()}, descriptors);
            }
            // One that was written off has been replaced.
            if (Clock::now() >= stuck_at()) {
                return;
            }
        }
    }

    void post(Outcome outcome, const Descriptors& descriptors) {
        const std::lock_guard lock(mutex_);
        outcomes_.push_back(std::move(outcome));
        eventfd_write(descriptors.news, 1);
    }

    static constexpr const char* unknown_path = "(unknown file)";

    std::promise<void> ready_;
    std::atomic<Clock::time_point> busy_since_ = Clock::now();
    std::atomic<bool> finished_ = false;
    std::mutex mutex_;
    std::vector<Outcome> outcomes_;
};

class Server {
public:
    Server(const Device& device, const Reporter& report) : device_(device), report_(report) {}

    void run(const std::stop_token& stop) {
        const std::stop_callback on_stop(stop, [&] { eventfd_write(stop_.get(), 1); });
        while (!stop.stop_requested()) {
            const bool has_room = busy_workers() < slots_ && workers_.size() < max_workers &&
                                  Clock::now() >= retry_at_;
            pollfd fds[] = {
                {has_room ? device_.fd() : -1, POLLIN, 0},
                {news_.get(), POLLIN, 0},
                {stop_.get(), POLLIN, 0},
            };
            poll(fds, std::size(fds), has_room ? forever : time_to_next_change());
            collect(report_);
            if (fds[0].revents != 0) {
                start_worker();
            }
        }
        // Workers hold the device open, so let those that can finish do so.
        while (busy_workers() != 0) {
            pollfd news{news_.get(), POLLIN, 0};
            poll(&news, 1, time_to_next_change());
            collect([](const Outcome&) {});
        }
    }

private:
    std::size_t busy_workers() const {
        const Clock::time_point now = Clock::now();
        return std::ranges::count_if(workers_,
                                     [&](const auto& worker) { return now < worker->stuck_at(); });
    }

    // Until a busy worker would count as stuck, or a failed start may be tried again.
    int time_to_next_change() const {
        const Clock::time_point now = Clock::now();
        Clock::time_point next = now + stuck_after;
        for (const auto& worker : workers_) {
            if (const Clock::time_point stuck_at = worker->stuck_at(); stuck_at > now) {
                next = std::min(next, stuck_at);
            }
        }
        return std::chrono::ceil<milliseconds>(next - now).count();
    }

    void start_worker() {
        try {
            workers_.push_back(Worker::start({device_.fd(), news_.get(), stop_.get()}));
        } catch (const std::system_error& error) {
            report_({"cannot start a worker", Result::failed, error.what()});
            retry_at_ = Clock::now() + stuck_after;
        }
    }

    void collect(const Reporter& report) {
        eventfd_t ignored = 0;
        eventfd_read(news_.get(), &ignored);
        workers_.remove_if([&](const auto& worker) {
            const bool finished = worker->has_finished();
            std::ranges::for_each(worker->take_outcomes(), report);
            return finished;
        });
    }

    const Device& device_;
    const Reporter& report_;
    const Fd news_ = make_event();
    const Fd stop_ = make_event();
    const std::size_t slots_ =
        std::clamp(std::thread::hardware_concurrency(), min_busy_workers, max_busy_workers);
    std::list<std::shared_ptr<Worker>> workers_;
    Clock::time_point retry_at_;
};

}  // namespace

void serve(const Device& device, const std::stop_token& stop, const Reporter& report) {
    Server(device, report).run(stop);
}

}  // namespace sframe::supply
