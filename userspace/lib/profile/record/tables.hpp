// SPDX-License-Identifier: GPL-2.0-or-later
// Sees that the module has tables while a recording runs.
#pragma once

#include <functional>
#include <thread>

#include "profile/record/interrupts.hpp"
#include "supply/device.hpp"

namespace sframe::record {

// It may be called on any thread.
using Notify = std::function<void(std::string_view)>;

// For the program and its libraries, at once.
void supply_for_program(const Device& device, const std::string& path, const Notify& notify);

// For all that is mapped from now on, whenever no other daemon does that.
std::jthread serve_tables(const Notify& notify);

// While the result is open, what this thread starts waits for its tables, as under perf.
Fd let_children_wait_for_tables();

// For `sframectl serve & sframectl status --wait`. False after an interrupt, or so long.
bool wait_for_starting_daemon(const Device& device, const Interrupts& interrupts,
                              std::chrono::duration<double> patience);

// Until the module and its daemon have nothing pending. False after an interrupt, or so long.
bool wait_for_tables(const Device& device, const Interrupts& interrupts,
                     std::chrono::duration<double> patience);

}  // namespace sframe::record
