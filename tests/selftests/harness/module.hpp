// SPDX-License-Identifier: GPL-2.0-or-later
// Loading the module and asking it questions, through the raw ABI.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include <sframe/uapi.h>

#include "base/fd.hpp"

namespace selftest {

// The file is $SFRAME_MODULE. There is no default, so that no test loads it by accident.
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
// Waits until no address space waits to be read, and no request to be answered.
void settle_module();
// As when a daemon starts.
void read_all_processes_again();

// Each test starts with the module loaded, but not necessarily anew.
class ModuleTest : public testing::Test {
protected:
    void SetUp() override;
};

}  // namespace selftest
