// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/package/reader.hpp"

#include <algorithm>

namespace sframe::lint {
namespace {

// Small, since the limits are checked between blocks, and bzip2 can grow one a million times.
constexpr std::size_t input_block = 8 << 10;
constexpr std::size_t output_block = 256 << 10;

// libarchive converts names to the thread's character set, and loses those that do not fit.
locale_t utf8_locale() {
    static const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return locale;
}

}  // namespace

PackageReader::PackageReader(File file, PackageLimits& limits, unsigned threads)
    : file_(std::move(file)),
      limits_(limits),
      threads_(threads),
      input_(input_block),
      output_(output_block),
      archive_(archive_read_new(), archive_read_free),
      old_locale_(uselocale(utf8_locale())) {}

PackageReader::~PackageReader() {
    uselocale(old_locale_);
}

void PackageReader::open() {
    archive* reader = archive_.get();
    if (!reader) {
        throw std::bad_alloc();
    }
    // Not every filter, since some of the others run a program.
    for (const auto support :
         {archive_read_support_format_ar, archive_read_support_format_cpio,
          archive_read_support_format_tar, archive_read_support_format_zip_seekable,
          archive_read_support_filter_bzip2, archive_read_support_filter_compress,
          archive_read_support_filter_gzip, archive_read_support_filter_lz4,
          archive_read_support_filter_lzip, archive_read_support_filter_lzma,
          archive_read_support_filter_rpm, archive_read_support_filter_xz,
          archive_read_support_filter_zstd}) {
        support(reader);
    }
    archive_read_set_callback_data(reader, this);
    archive_read_set_read_callback(reader, read_block);
    if (file_.starts_with(XzStream::magic)) {
        xz_.emplace(file_, threads_);
    } else {
        archive_read_set_seek_callback(reader, seek);
        archive_read_set_skip_callback(reader, skip);
    }
    if (archive_read_open1(reader) != ARCHIVE_OK) {
        fail();
    }
    // The file itself is one, and an rpm file's header and compression are two more.
    constexpr int max_filters = 3;
    if (archive_filter_count(reader) > max_filters) {
        throw PastLimit("is compressed more than twice over");
    }
    is_open_ = true;
}

archive_entry* PackageReader::next() {
    if (!is_open_) {
        open();
    }
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) {
        return nullptr;
    }
    // A warning is about a name's encoding, except that in cpio it means that bytes were skipped.
    if (status != ARCHIVE_OK && (status != ARCHIVE_WARN || format() == ARCHIVE_FORMAT_CPIO ||
                                 !archive_entry_pathname(entry))) {
        fail();
    }
    left_in_member_ = archive_entry_size(entry);
    limits_.add_bytes(left_in_member_);
    const std::uint64_t start = archive_filter_bytes(archive_.get(), 0);
    if (format() != ARCHIVE_FORMAT_ZIP) {
        limits_.add_bytes(start - std::min(start, announced_end_));
    }
    announced_end_ = start + left_in_member_;
    return entry;
}

Bytes PackageReader::read(std::size_t at_most) {
    const la_ssize_t got =
        archive_read_data(archive_.get(), output_.data(), std::min(at_most, output_.size()));
    if (got < 0) {
        fail();
    }
    if (static_cast<std::uint64_t>(got) > left_in_member_) {
        throw FileError(file_.name(), "is damaged: a member is larger than its header says");
    }
    left_in_member_ -= got;
    return Bytes(output_).first(got);
}

bool PackageReader::lacks_end_mark() const {
    archive* reader = archive_.get();
    return format() == ARCHIVE_FORMAT_TAR && !xz_ && archive_filter_count(reader) == 1 &&
           archive_read_header_position(reader) == archive_filter_bytes(reader, 0);
}

la_ssize_t PackageReader::read_block(archive* reader, void* self, const void** block) {
    auto& owner = *static_cast<PackageReader*>(self);
    try {
        // libarchive would search any amount of padding for a cpio header.
        if (owner.is_open_ && owner.format() == ARCHIVE_FORMAT_CPIO) {
            const std::uint64_t seen = archive_filter_bytes(reader, 0);
            owner.limits_.add_bytes(seen - std::min(seen, owner.announced_end_));
            owner.announced_end_ = std::max(seen, owner.announced_end_);
        }
        *block = owner.input_.data();
        if (owner.xz_) {
            return static_cast<la_ssize_t>(owner.xz_->read(owner.input_));
        }
        const std::size_t size = std::min(owner.file_.size() - owner.position_, input_block);
        owner.file_.copy(owner.position_, std::span(owner.input_).first(size));
        owner.position_ += size;
        return static_cast<la_ssize_t>(size);
    } catch (...) {
        owner.callback_error_ = std::current_exception();
        return ARCHIVE_FATAL;
    }
}

la_int64_t PackageReader::seek(archive*, void* self, la_int64_t offset, int whence) {
    auto& owner = *static_cast<PackageReader*>(self);
    const std::uint64_t base = whence == SEEK_SET   ? 0
                               : whence == SEEK_CUR ? owner.position_
                                                    : owner.file_.size();
    if (base + offset > owner.file_.size()) {
        return ARCHIVE_FATAL;
    }
    owner.position_ = base + offset;
    return static_cast<la_int64_t>(owner.position_);
}

// It stops at the end, so that libarchive notices a file that is cut short.
la_int64_t PackageReader::skip(archive*, void* self, la_int64_t bytes) {
    auto& owner = *static_cast<PackageReader*>(self);
    const auto step = std::min<std::uint64_t>(bytes, owner.file_.size() - owner.position_);
    owner.position_ += step;
    return static_cast<la_int64_t>(step);
}

void PackageReader::fail() {
    if (callback_error_) {
        std::rethrow_exception(callback_error_);
    }
    if (archive_errno(archive_.get()) == ENOMEM) {
        throw std::bad_alloc();
    }
    const char* reason = archive_error_string(archive_.get());
    throw FileError(file_.name(), fmt::format("is cut short, damaged or of an unknown kind ({})",
                                              reason ? reason : "a header is missing"));
}

}  // namespace sframe::lint
