// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/checks/kernel.hpp"

#include <algorithm>
#include <exception>
#include <new>

namespace sframe::lint {
namespace {

// Brings in the parts of the file that the core asks for. No exception may cross the core's C.
struct FileReader : sframe_reader {
    explicit FileReader(const File& reader) : sframe_reader{}, file(reader) {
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

// Debug information can make a file many times larger than all that the kernel reads.
void read_what_the_core_needs(const File& file, std::uint32_t abi) {
    FileReader reader(file);
    sframe_layout layout{};
    sframe_refusal refusal{};
    const sframe_segment& segment = layout.sframe;
    if (sframe_read_layout(&reader, abi, &layout, &refusal) &&
        file.contains(segment.offset, segment.size)) {
        file.read(segment.offset, std::min<std::uint64_t>(segment.size, SFRAME_DEFAULT_FILE_BYTES));
    }
    if (reader.error) {
        std::rethrow_exception(reader.error);
    }
}

}  // namespace

Verdict load_as_kernel(const File& file, std::uint32_t abi) {
    read_what_the_core_needs(file, abi);
    Verdict verdict = load_table(file.bytes_read_so_far(), abi);
    if (!verdict.table && verdict.refusal.error == SFRAME_ERR_NO_MEMORY) {
        throw std::bad_alloc();
    }
    return verdict;
}

KernelVerdict summarize(const Verdict& verdict) {
    KernelVerdict summary;
    if (const sframe_table* table = verdict.table.get()) {
        summary.table_bytes = table->bytes;
        summary.functions = table->functions;
        summary.bad_functions = table->bad_functions;
        summary.rows = table->section_rows;
    } else {
        summary.refusal = verdict.refusal;
    }
    return summary;
}

}  // namespace sframe::lint
