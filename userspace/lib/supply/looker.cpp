// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/looker.hpp"

#include <poll.h>

#include <thread>

#include "supply/event.hpp"
#include "supply/look.hpp"

namespace sframe::supply {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds look_interval = 1s;
constexpr auto time_to_stop = 2s;

bool is_set_within(const Fd& event, std::chrono::milliseconds time) {
    pollfd polled{event.get(), POLLIN, 0};
    return poll(&polled, 1, time.count()) > 0;
}

// If memory is short, or a file unreadable, the next sample brings the process back.
template <typename Job>
void try_to(Job job) {
    try {
        job();
    } catch (const DeviceError&) {
        return;
    }
}

void look_until(const Device& device, const Fd& stop) {
    Looks looks(device);
    do {
        pollfd polled[] = {{stop.get(), POLLIN, 0}, {device.fd(), POLLPRI, 0}};
        poll(polled, std::size(polled), -1);
        for (const auto& sampled : device.take_sampled()) {
            if (is_set_within(stop, 0ms)) {
                return;
            }
            try_to([&] { looks.look_at(sampled.first, sampled.second); });
        }
        try_to([&] { looks.end_round(); });
    } while (!is_set_within(stop, look_interval));
}

}  // namespace

// It has a descriptor of its own, so that a stuck thread does not keep the daemon attached.
Looker::Looker() : stop_(std::make_shared<Fd>(make_event())) {
    std::packaged_task<void()> task([device = Device::open(), stop = stop_]() mutable {
        look_until(Device(std::move(device)), *stop);
    });
    ended_ = task.get_future();
    std::thread(std::move(task)).detach();
}

Looker::~Looker() {
    eventfd_write(stop_->get(), 1);
    ended_.wait_for(time_to_stop);
}

}  // namespace sframe::supply
