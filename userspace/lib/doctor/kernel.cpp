// SPDX-License-Identifier: GPL-2.0-or-later
#include <zlib.h>

#include <array>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "doctor/doctor.hpp"

namespace sframe::doctor {
namespace {

namespace fs = std::filesystem;

using Options = std::set<std::string, std::less<>>;

constexpr const char* oldest_release = "5.10";
constexpr long default_max_stack = 127;

// Empty if the file cannot be read.
std::string first_line(const fs::path& path) {
    std::string line;
    std::getline(std::ifstream(path), line);
    return line;
}

fs::path modules_of(const Machine& machine) {
    return machine.root / "lib/modules" / machine.release;
}

std::string sysctl(const Machine& machine, std::string_view name) {
    return first_line(machine.root / "proc/sys/kernel" / name);
}

// Those that are set to "y". zlib also reads a file that is not compressed.
Options read_options(const fs::path& path) {
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
    Options options;
    std::array<char, BUFSIZ> buffer{};
    while (file && gzgets(file.get(), buffer.data(), buffer.size()) != nullptr) {
        const std::string_view line = buffer.data();
        if (const std::size_t end = line.find("=y"); end != line.npos) {
            options.emplace(line.substr(0, end));
        }
    }
    return options;
}

Options find_options(const Machine& machine) {
    for (const fs::path& path :
         {machine.root / "proc/config.gz", machine.root / "boot" / ("config-" + machine.release),
          modules_of(machine) / "config", modules_of(machine) / "build/.config"}) {
        if (Options options = read_options(path); !options.empty()) {
            return options;
        }
    }
    return {};
}

Diagnosis examine_release(const Machine& machine) {
    const std::string name = "Linux " + machine.release;
    if (!machine.has_module && strverscmp(machine.release.c_str(), oldest_release) < 0) {
        return {Health::failure, "kernel", name + " is too old",
                fmt::format("Boot Linux {} or later.", oldest_release)};
    }
    return {Health::ok, "kernel", name};
}

Diagnosis examine_options(const Machine& machine) {
    const Options options = find_options(machine);
    if (options.empty()) {
        return {Health::unknown, "options", "the configuration is in neither /boot nor /proc"};
    }
    const auto lacking = [&](std::initializer_list<std::string_view> names) {
        std::vector<std::string_view> absent(names);
        std::erase_if(absent, [&](std::string_view name) { return options.contains(name); });
        return fmt::format("{}", fmt::join(absent, ", "));
    };
    const std::string cure = "Boot a kernel that has it, as the distributions' own do.";
    if (const std::string names =
            lacking({"CONFIG_MODULES", "CONFIG_PERF_EVENTS", "CONFIG_DYNAMIC_FTRACE",
                     "CONFIG_UPROBES", "CONFIG_FSNOTIFY"});
        !names.empty()) {
        return {Health::failure, "options", "the module needs " + names, cure};
    }
    if (const std::string names =
            lacking({"CONFIG_SECCOMP_FILTER", "CONFIG_BPF_SYSCALL", "CONFIG_DEBUG_INFO_BTF"});
        !names.empty()) {
        const bool has_seccomp = options.contains("CONFIG_SECCOMP_FILTER");
        return {Health::warning, "options",
                fmt::format("{} {}",
                            has_seccomp ? "'sframectl profile' needs"
                                        : "'sframectl add', 'serve' and 'profile' need",
                            names),
                cure};
    }
    return {Health::ok, "options", "the kernel has all that is needed"};
}

Diagnosis examine_headers(const Machine& machine) {
    const std::string build = "/lib/modules/" + machine.release + "/build";
    std::error_code absent;
    if (exists(modules_of(machine) / "build/Makefile", absent)) {
        return {Health::ok, "headers", "they are in " + build};
    }
    if (machine.has_module) {
        return {Health::ok, "headers", "there are none, but the module is built already"};
    }
    return {Health::warning, "headers", "the module cannot be built here, with nothing in " + build,
            fmt::format("Install linux-headers-{0}, or on Fedora and RHEL kernel-devel-{0}.",
                        machine.release)};
}

Diagnosis examine_lockdown(const Machine& machine) {
    const std::string mode = first_line(machine.root / "sys/kernel/security/lockdown");
    if (!machine.has_module && sysctl(machine, "modules_disabled") == "1") {
        return {Health::failure, "lockdown", "kernel.modules_disabled is 1",
                "Load the module at boot, before that is set."};
    }
    if (mode.find("[confidentiality]") != mode.npos) {
        return {Health::warning, "lockdown",
                "in confidentiality mode modules must be signed, and perf and BPF are restricted",
                "Boot with lockdown=integrity."};
    }
    const bool wants_signature =
        mode.find("[integrity]") != mode.npos ||
        first_line(machine.root / "sys/module/module/parameters/sig_enforce") == "Y";
    if (wants_signature && !machine.has_module) {
        return {Health::warning, "lockdown", "the kernel loads only signed modules",
                "Sign it with an enrolled key; see Secure Boot in limits.md."};
    }
    return {Health::ok, "lockdown", "it is not in the way"};
}

bool has_loadpin_for_modules(const Machine& machine) {
    std::istringstream words(first_line(machine.root / "proc/cmdline"));
    for (std::string word; words >> word;) {
        if (word.starts_with("loadpin.exclude=") && word.find("kernel-module") != word.npos) {
            return false;
        }
    }
    return sysctl(machine, "loadpin/enforce") == "1";
}

// Of the files with one name, modprobe reads only the first. The last setting holds.
bool modprobe_refuses_unsupported(const Machine& machine) {
    std::map<fs::path, fs::path> files;
    std::error_code absent;
    for (const char* folder : {"etc", "run", "usr/local/lib", "usr/lib", "lib"}) {
        for (const fs::path& path :
             fs::directory_iterator(machine.root / folder / "modprobe.d", absent)) {
            files.emplace(path.filename(), path);
        }
    }
    bool refuses = false;
    for (const auto& [name, path] : files) {
        std::ifstream file(path);
        for (std::string line, key, value;
             name.extension() == ".conf" && std::getline(file, line);) {
            if (std::istringstream(line) >> key >> value && key == "allow_unsupported_modules") {
                refuses = value == "0" || value == "no";
            }
        }
    }
    return refuses;
}

Diagnosis examine_policy(const Machine& machine) {
    if (machine.has_module) {
        return {Health::ok, "policy", "it has let the module in"};
    }
    if (has_loadpin_for_modules(machine)) {
        return {Health::failure, "policy",
                "LoadPin takes modules only from the file system of the first one",
                "Put the module there, or boot with loadpin.exclude=kernel-module. On GKE, use "
                "Ubuntu nodes."};
    }
    if (sysctl(machine, "unsupported") == "0") {
        return {Health::failure, "policy",
                "this SUSE kernel refuses modules that SUSE does not support",
                "Run 'sysctl kernel.unsupported=1'."};
    }
    if (modprobe_refuses_unsupported(machine)) {
        return {
            Health::failure, "policy", "modprobe refuses modules that SUSE does not support",
            "Put 'allow_unsupported_modules 1' in /etc/modprobe.d/10-unsupported-modules.conf."};
    }
    return {Health::ok, "policy", "neither LoadPin nor SUSE's is in the way"};
}

Diagnosis examine_ftrace(const Machine& machine) {
    const std::string enabled = sysctl(machine, "ftrace_enabled");
    if (enabled.empty()) {
        return {Health::failure, "ftrace", "there is no kernel.ftrace_enabled",
                "Boot a kernel with CONFIG_FUNCTION_TRACER."};
    }
    if (enabled == "0") {
        return {Health::failure, "ftrace", "kernel.ftrace_enabled is 0, so no hook can be set",
                "Run 'sysctl kernel.ftrace_enabled=1'."};
    }
    return {Health::ok, "ftrace", "it is enabled"};
}

// Only one user of ftrace can replace a function. A patch has a "NAME,POSITION" folder for each.
Diagnosis examine_livepatches(const Machine& machine) {
    std::error_code absent;
    for (const fs::path& patch :
         fs::directory_iterator(machine.root / "sys/kernel/livepatch", absent)) {
        for (const fs::path& function : fs::directory_iterator(patch / "vmlinux", absent)) {
            const std::string entry = function.filename();
            const std::string name = entry.substr(0, entry.find(','));
            if (name == "perf_callchain_user" || name == "unwind_user") {
                return {Health::failure, "livepatch",
                        fmt::format("{} replaces {}, as the module must", patch.filename().string(),
                                    name),
                        "Boot a kernel that has that fix built in."};
            }
        }
    }
    return {Health::ok, "livepatch", "none is in the way"};
}

Diagnosis examine_depth(const Machine& machine) {
    const std::string limit = sysctl(machine, "perf_event_max_stack");
    if (limit.empty()) {
        return {Health::failure, "depth", "there is no kernel.perf_event_max_stack",
                "Boot a kernel with CONFIG_PERF_EVENTS."};
    }
    const std::string text = fmt::format("stacks are cut at {} frames", limit);
    if (std::strtol(limit.c_str(), nullptr, 0) < default_max_stack) {
        return {Health::warning, "depth", text,
                fmt::format("Run 'sysctl kernel.perf_event_max_stack={}'.", default_max_stack)};
    }
    return {Health::ok, "depth", text + " (kernel.perf_event_max_stack)"};
}

}  // namespace

std::string describe_machine(const Machine& machine) {
    std::string text =
        fmt::format("kernel: {}\n", first_line(machine.root / "proc/sys/kernel/version"));
    std::ifstream cpu(machine.root / "proc/cpuinfo");
    for (std::string line; std::getline(cpu, line) && !line.empty();) {
        for (const char* key : {"model name", "microcode", "flags", "Features", "CPU "}) {
            text += line.starts_with(key) ? line + '\n' : "";
        }
    }
    std::set<std::string> units;
    std::error_code absent;
    for (const fs::path& unit :
         fs::directory_iterator(machine.root / "sys/bus/event_source/devices", absent)) {
        units.insert(unit.filename());
    }
    text += fmt::format("PMUs: {}\n", fmt::join(units, " "));
    for (const char* path :
         {"sys/class/dmi/id/sys_vendor", "sys/devices/system/cpu/online", "sys/kernel/security/lsm",
          "sys/bus/event_source/devices/cpu/caps/max_precise", "proc/sys/kernel/tainted",
          "proc/sys/kernel/perf_event_paranoid", "proc/sys/kernel/perf_event_max_sample_rate"}) {
        text += fmt::format("/{}: {}\n", path, first_line(machine.root / path));
    }
    return text;
}

Diagnoses examine_kernel(const Machine& machine) {
    return {examine_release(machine),     examine_options(machine), examine_headers(machine),
            examine_lockdown(machine),    examine_policy(machine),  examine_ftrace(machine),
            examine_livepatches(machine), examine_depth(machine)};
}

}  // namespace sframe::doctor
