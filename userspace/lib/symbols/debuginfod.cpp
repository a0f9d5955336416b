// SPDX-License-Identifier: GPL-2.0-or-later
// The library is loaded only when it is wanted: with libcurl's thirty others, it would slow the
// start of every parser.
#include "symbols/debuginfod.hpp"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <algorithm>
#include <cstdlib>

namespace sframe::symbols {
namespace {

// Empty unless the path is one by build id.
std::string build_id_in(std::string_view path) {
    constexpr std::string_view folder = "/usr/lib/debug/.build-id/";
    constexpr std::string_view suffix = ".debug";
    if (!path.starts_with(folder) || !path.ends_with(suffix)) {
        return {};
    }
    std::string id(path.substr(folder.size(), path.size() - folder.size() - suffix.size()));
    std::erase(id, '/');
    return id.find_first_not_of("0123456789abcdef") == std::string::npos ? id : "";
}

}  // namespace

Root debuginfod_root() {
    const char* servers = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || std::string_view(servers).find_first_not_of(' ') == std::string_view::npos) {
        return {};
    }
    void* library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
    if (!library) {
        throw std::runtime_error(std::string("DEBUGINFOD_URLS is not used: ") + dlerror());
    }
    auto* begin = reinterpret_cast<decltype(&debuginfod_begin)>(dlsym(library, "debuginfod_begin"));
    auto* end = reinterpret_cast<decltype(&debuginfod_end)>(dlsym(library, "debuginfod_end"));
    auto* find = reinterpret_cast<decltype(&debuginfod_find_debuginfo)>(
        dlsym(library, "debuginfod_find_debuginfo"));
    const std::shared_ptr<debuginfod_client> client(begin(), end);
    return [client, find](const std::string& path) -> std::optional<File> {
        const std::string id = build_id_in(path);
        Fd file(id.empty() ? -1 : find(client.get(), as_bytes(id).data(), 0, nullptr));
        return file ? std::optional(File::from_fd(std::move(file), path)) : std::nullopt;
    };
}

}  // namespace sframe::symbols
