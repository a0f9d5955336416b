// SPDX-License-Identifier: GPL-2.0-or-later
// Loading the module and asking it questions, through the raw ABI.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <sframe/uapi.h>

#include "base/fd.hpp"

namespace selftest {

inline constexpr std::array<unsigned long, 11> calls_with_an_argument{
    SFRAME_IOC_VERSION,      SFRAME_IOC_STATUS,     SFRAME_IOC_FILE_INFO, SFRAME_IOC_NEXT_NEWS,
    SFRAME_IOC_OPEN_PENDING, SFRAME_IOC_OPEN_AT,    SFRAME_IOC_ANSWER,    SFRAME_IOC_DROP,
    SFRAME_IOC_NEXT_SAMPLED, SFRAME_IOC_NEXT_DOUBT, SFRAME_IOC_SET_REGION};

// The file is $SFRAME_MODULE. There is no default, so that no test loads it by accident.
void insert_module(const std::string& parameters = "");
// The same, and it returns only when the running processes have been read.
void load_module(const std::string& parameters = "");
void unload_module();
void reload_module(const std::string& parameters = "");
void set_parameter(const std::string& name, std::uint64_t value);

sframe::Fd open_device();
sframe_status module_status();
std::vector<sframe_file_info> module_files(std::uint64_t first_id = 0);
// The newest entry with this path.
std::optional<sframe_file_info> module_file(const std::string& path);
bool has_table(const std::string& path);
// For the file that a process maps at `address`, or that it has a listed copy of. Else empty.
sframe::Fd stand_in_at(const void* address, pid_t pid = getpid());
// Waits until nothing waits to be read, and no file for the daemon.
void settle_module();
void read_all_processes_again();

// Each test starts with the module loaded, but not necessarily anew.
class ModuleTest : public testing::Test {
protected:
    void SetUp() override;
};

}  // namespace selftest
