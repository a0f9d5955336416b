// SPDX-License-Identifier: GPL-2.0-or-later
// One pass over an ar, cpio, tar or zip file, through libarchive.
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <optional>

#include "lint/package/limits.hpp"
#include "lint/package/xz.hpp"

namespace sframe::lint {

// Its calls throw FileError.
class PackageReader {
public:
    PackageReader(File file, PackageLimits& limits, unsigned threads);
    PackageReader(const PackageReader&) = delete;
    PackageReader& operator=(const PackageReader&) = delete;
    ~PackageReader();

    // Null after the last member. Its size has been counted against the limits.
    archive_entry* next();
    // The next bytes of that member, valid until the next call. Empty at its end.
    Bytes read(std::size_t at_most);

    int format() const { return archive_format(archive_.get()) & ARCHIVE_FORMAT_BASE_MASK; }
    // A tar file that is cut between two members shows it in no other way.
    bool lacks_end_mark() const;

private:
    static la_ssize_t read_block(archive* reader, void* self, const void** block);
    static la_int64_t seek(archive* reader, void* self, la_int64_t offset, int whence);
    static la_int64_t skip(archive* reader, void* self, la_int64_t bytes);
    void open();
    [[noreturn]] void fail();

    File file_;
    PackageLimits& limits_;
    const unsigned threads_;
    std::optional<XzStream> xz_;
    std::uint64_t position_ = 0;
    std::uint64_t left_in_member_ = 0;
    std::uint64_t announced_end_ = 0;  // of the current member, in the uncompressed stream
    bool is_open_ = false;
    std::exception_ptr callback_error_;
    std::vector<std::uint8_t> input_;
    std::vector<std::uint8_t> output_;
    std::unique_ptr<archive, decltype(&archive_read_free)> archive_;
    locale_t old_locale_;
};

}  // namespace sframe::lint
