// SPDX-License-Identifier: GPL-2.0-or-later
// Reads .eh_frame and .debug_frame. Any bytes are safe input, and cost time and memory in
// proportion to their size.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "cfi/cursor.hpp"
#include "cfi/row.hpp"

namespace sframe::cfi {

enum class Format { eh_frame, debug_frame };

struct Input {
    const Arch& arch;
    Bytes bytes;  // must outlive the EhFrame
    std::uint64_t address = 0;
    // Set this when no section header gave the size, so that other data may follow the entries.
    bool ends_at_terminator = false;
    Format format = Format::eh_frame;
};

struct Problem {
    std::uint64_t offset = 0;  // of the entry, in the section
    std::string_view text;
};

struct Fde {
    std::uint64_t start = 0;
    std::uint64_t size = 0;    // can be 0; start + size does not wrap
    std::uint64_t offset = 0;  // in the section
    Bytes instructions;
    std::uint32_t cie = 0;
    bool signal = false;
    bool key_b = false;

    std::uint64_t end() const { return start + size; }
};

// What the instructions act on. The CFA's register and offset outlast an expression.
struct State {
    Row places;  // also what next() returns, so that no row is copied
    std::uint64_t cfa_register = UINT64_MAX;
    std::int64_t cfa_offset = 0;
    bool cfa_is_expression = false;
};

struct Cie {
    std::uint64_t offset = 0;
    std::uint64_t code_alignment = 0;
    std::int64_t data_alignment = 0;
    std::uint64_t ra_register = 0;
    std::uint8_t pointer_encoding = 0;
    bool has_augmentation_data = false;
    bool signal = false;
    bool key_b = false;
    State initial;
};

class EhFrame {
public:
    explicit EhFrame(const Input& input);

    // In order of address, then of size. They can overlap. Those that .debug_frame keeps for
    // functions that the linker discarded are left out.
    const std::vector<Fde>& fdes() const { return fdes_; }
    // Entries that could not be read, and are left out.
    const std::vector<Problem>& problems() const { return problems_; }

    const Input& input() const { return input_; }
    const Cie& cie_of(const Fde& fde) const { return cies_[fde.cie]; }

    // Reads a DW_EH_PE_* pointer from a cursor into this section, or fails the cursor.
    std::uint64_t read_pointer(Cursor& cursor, std::uint8_t encoding) const;

private:
    void note(std::uint64_t offset, std::string_view problem);
    std::string_view add_cie(Cursor body, std::uint64_t offset);
    std::string_view add_fde(Cursor body, std::uint64_t offset, std::uint64_t cie_offset);
    bool read_augmentation(Cursor& body, std::string_view letters, Cie& cie) const;

    Input input_;
    std::vector<Cie> cies_;
    std::vector<Fde> fdes_;
    std::vector<Problem> problems_;
};

// Runs an FDE's instructions. Use one reader for many FDEs, and one for each thread.
class RowReader {
public:
    explicit RowReader(const EhFrame& frame) : frame_(frame) {}

    void start(const Fde& fde);

    // Rows follow each other with no gap from the FDE's start to its end; neighbours can have
    // equal rules. Null after the last row or on an error. Valid until the next call.
    const Row* next();

    // Why the rows stopped short of the FDE's end; empty if they did not.
    std::string_view error() const { return error_; }

private:
    friend class EhFrame;

    // The state that a CIE's instructions leave, unless they are malformed.
    std::optional<State> run_cie(const Cie& cie, Bytes instructions);

    void reset(const Cie& cie, Bytes instructions);
    void execute();
    void execute_extended(std::uint8_t opcode);
    void execute_cfa(std::uint8_t opcode);
    void execute_register(std::uint8_t opcode);
    void advance(std::uint64_t delta);
    void set_location(std::uint64_t address);
    void remember_state();
    void restore_state();
    void set_rule(std::uint64_t reg, const Place& place);
    void restore_rule(std::uint64_t reg);
    Place Places::*column(std::uint64_t reg) const;
    std::int64_t scaled(std::uint64_t factor) const;
    Cursor expression();
    void fail(std::string_view why);

    const EhFrame& frame_;
    const Cie* cie_ = nullptr;
    Cursor code_;
    State state_;
    std::vector<State> remembered_;
    bool signal_ = false;
    std::uint64_t location_ = 0;
    std::uint64_t end_ = 0;
    std::string_view error_;
};

}  // namespace sframe::cfi
