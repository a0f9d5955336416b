// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness/library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <link.h>
#include <sys/mman.h>

#include <csignal>

#include "base/output.hpp"
#include "support/process.hpp"

namespace selftest {
namespace {

char* checked_mapping(void* address) {
    check(address == MAP_FAILED ? -1 : 0, "mapping");
    return static_cast<char*>(address);
}

void capture(void* oracle) {
    static_cast<Oracle*>(oracle)->capture();
}

}  // namespace

// On x86-64 this file has frame pointers and no table, so each walk also changes method twice.
void sample_through(Hop* hop, Oracle& oracle) {
    hop(capture, &oracle);
}

Library::Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW)) {
    if (!handle_) {
        throw std::runtime_error(dlerror());
    }
}

Library::~Library() {
    dlclose(handle_);
}

Hop* Library::hop() const {
    return reinterpret_cast<Hop*>(base() + offset_of("hop"));
}

std::uint64_t Library::base() const {
    link_map* map = nullptr;
    check(dlinfo(handle_, RTLD_DI_LINKMAP, &map), "dlinfo");
    return map->l_addr;
}

std::uint64_t Library::offset_of(const char* symbol) const {
    const void* address = dlsym(handle_, symbol);
    if (!address) {
        throw std::runtime_error(dlerror());
    }
    return reinterpret_cast<std::uintptr_t>(address) - base();
}

std::string Library::difference() const {
    Oracle oracle;
    sample_through(hop(), oracle);
    return oracle.difference_in_first(hop_frames + 2);
}

std::string Library::difference_in_copy(char* copy) const {
    Oracle oracle;
    sample_through(hop(), oracle);
    Chain want = oracle.expected();
    want.resize(hop_frames + 2);
    for (int frame = 1; frame <= hop_frames; frame++) {
        want[frame] += reinterpret_cast<std::uintptr_t>(copy) - base();
    }
    sample_through(reinterpret_cast<Hop*>(copy + offset_of("hop")), oracle);
    const Chain& got = oracle.kernel();
    if (got.size() >= want.size() && std::equal(want.begin() + 1, want.end(), got.begin() + 1)) {
        return "";
    }
    return "kernel:\n" + describe(got) + "backtrace(3), moved:\n" + describe(want);
}

char* reserve_addresses(std::size_t size) {
    return checked_mapping(mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

Mapping::Mapping(const std::string& path, char* address, std::size_t size) {
    const sframe::Fd file(check(open(path.c_str(), O_RDONLY | O_CLOEXEC), path));
    const int flags = MAP_PRIVATE | (address ? MAP_FIXED : 0);
    size_ = size ? size : std::max(check(lseek(file.get(), 0, SEEK_END), path), 1L);
    address_ = checked_mapping(mmap(address, size_, PROT_READ | PROT_EXEC, flags, file.get(), 0));
}

Mapping::~Mapping() {
    munmap(address_, size_);
}

void Mapping::move_elsewhere() {
    char* target = reserve_addresses(size_);
    address_ =
        checked_mapping(mremap(address_, size_, size_, MREMAP_MAYMOVE | MREMAP_FIXED, target));
}

std::string path_of_fd(const sframe::Fd& fd) {
    return "/proc/self/fd/" + std::to_string(fd.get());
}

sframe::Fd memfd_with(const std::string& content, const char* name) {
    sframe::Fd file(check(memfd_create(name, MFD_CLOEXEC), "memfd_create"));
    sframe::write_all(file.get(), sframe::as_bytes(content), name);
    return file;
}

Chain last_sample_of(const std::string& program, const std::string& event, int output) {
    Child child([&] {
        dup2(output, STDOUT_FILENO);
        raise(SIGSTOP);
        check(execl(program.c_str(), program.c_str(), nullptr), program);
    });
    child.wait_until_stopped();
    Sampler sampler(tracepoint(event), child.pid());
    EXPECT_EQ(child.stop(SIGCONT), 0);
    return sampler.take_last();
}

}  // namespace selftest
