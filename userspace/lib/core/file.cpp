// SPDX-License-Identifier: GPL-2.0-or-later
#include "core/file.hpp"

#include <algorithm>
#include <exception>
#include <new>

namespace sframe {
namespace {

// No exception may cross the core's C, so one is kept until the core has returned.
struct FileReader : sframe_reader {
    explicit FileReader(const File& input) : sframe_reader{}, file(input) {
        size = file.size();
        read = [](sframe_reader* base, u64 offset, void* buffer, std::size_t length) {
            auto* self = static_cast<FileReader*>(base);
            try {
                std::ranges::copy(self->file.read(offset, length), static_cast<u8*>(buffer));
            } catch (const FileError&) {
                self->error = std::current_exception();
            }
            return !self->error;
        };
    }

    const File& file;
    std::exception_ptr error;
};

}  // namespace

bool read_layout(const File& file, std::uint32_t abi, sframe_layout& layout,
                 sframe_refusal& refusal) {
    FileReader reader(file);
    const bool accepted = sframe_read_layout(&reader, abi, &layout, &refusal);
    if (reader.error) {
        std::rethrow_exception(reader.error);
    }
    return accepted;
}

UnloadedPlace find_unloaded(const File& file) {
    UnloadedPlace place;
    sframe_layout layout{};
    if (sframe_refusal of_headers{}; read_layout(file, SFRAME_ANY_ABI, layout, of_headers)) {
        FileReader reader(file);
        sframe_find_unloaded(&reader, &layout.sections, &layout.code, &place.table, &place.refusal);
        if (reader.error) {
            std::rethrow_exception(reader.error);
        }
    }
    return place;
}

// Debug information can make a file many times larger than the parts that are read in here.
std::future<Verdict> begin_load_table(const File& file, std::uint32_t abi, std::launch how) {
    sframe_layout layout{};
    if (sframe_refusal refusal{}; read_layout(file, abi, layout, refusal)) {
        const sframe_segment unloaded = find_unloaded(file).table;
        const sframe_segment& table = unloaded.size != 0 ? unloaded : layout.sframe;
        if (file.contains(table.offset, table.size)) {
            file.read(table.offset, std::min<std::uint64_t>(table.size, SFRAME_DEFAULT_FILE_BYTES));
        }
    }
    return std::async(how, [bytes = file.bytes_read_so_far(), abi] {
        Verdict verdict = load_table(bytes, abi);
        if (!verdict.table && verdict.refusal.error == SFRAME_ERR_NO_MEMORY) {
            throw std::bad_alloc();
        }
        return verdict;
    });
}

Verdict load_table(const File& file, std::uint32_t abi) {
    return begin_load_table(file, abi, std::launch::deferred).get();
}

}  // namespace sframe
