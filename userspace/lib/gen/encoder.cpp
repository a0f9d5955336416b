// SPDX-License-Identifier: GPL-2.0-or-later
#include "gen/encoder.hpp"

#include <endian.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "base/huge_pages.hpp"

namespace sframe::gen {
namespace {

constexpr std::size_t max_function_rows = UINT16_MAX;
constexpr std::size_t max_row_bytes = 1 + (1 + SFRAME_FRE_COUNT_MASK) * sizeof(std::uint32_t);
constexpr std::size_t typical_row_bytes = 6;
constexpr unsigned index_register_shift = 2;
constexpr std::uint8_t stub_size = 16;
constexpr unsigned extension_flags =
    SFRAME_RULE_INDEXED | SFRAME_RULE_AFTER_CLONE | SFRAME_RULE_JUMPS;

// Whether the RA is where a call leaves it, which a row need not say.
bool has_default_ra(const sframe_abi& abi, const sframe_rule& rule) {
    if (abi.fixed_ra == 0) {
        return rule.ra.how == SFRAME_SAME;
    }
    return is_in_frame(rule.ra) && rule.ra.offset == abi.fixed_ra;
}

// Where the RA has a word in a default row, FP can have one only after it.
bool has_plain_ra(const sframe_abi& abi, const sframe_rule& rule) {
    if (abi.fixed_ra != 0) {
        return has_default_ra(abi, rule);
    }
    return is_in_frame(rule.ra) || (rule.ra.how == SFRAME_SAME && rule.fp.how == SFRAME_SAME);
}

// SFrame cannot say that the caller's FP is lost. With the return address in its place, a later
// rule that needs it leads into code, and the walk ends there.
sframe_rule as_encoded(const sframe_abi& abi, sframe_rule rule) {
    if ((rule.flags & rule_fp_undefined) != 0 && rule.fp.how == SFRAME_SAME) {
        rule.fp = rule.ra.how != SFRAME_SAME ? rule.ra : sframe_place{0, abi.ra, SFRAME_VALUE};
    }
    return rule;
}

// The simplest type of function that can hold the rule. Each can hold all that a lower one can.
std::uint8_t function_type(const sframe_abi& abi, const sframe_rule& rule) {
    if (rule.kind == SFRAME_RULE_OUTERMOST) {
        return SFRAME_FDE_DEFAULT;
    }
    if (rule.cfa_addend != 0 || sframe_rule_switches_stack(&rule) ||
        (rule.flags & extension_flags) != 0) {
        return SFRAME_FDE_EXTENDED;
    }
    const bool plain_cfa =
        rule.cfa.how == SFRAME_VALUE && (rule.cfa.base == abi.sp || rule.cfa.base == abi.fp);
    const bool plain_fp = rule.fp.how == SFRAME_SAME || rule.fp.base == SFRAME_BASE_CFA;
    return plain_cfa && plain_fp && has_plain_ra(abi, rule) ? SFRAME_FDE_DEFAULT
                                                            : SFRAME_FDE_FLEXIBLE;
}

// "CFA + offset" would need a control word of zero, which means that there is no rule.
bool is_cfa_value(const sframe_place& place) {
    return place.how == SFRAME_VALUE && place.base == SFRAME_BASE_CFA;
}

unsigned unsigned_width_code(std::uint32_t value) {
    return value <= UINT8_MAX ? 0 : value <= UINT16_MAX ? 1 : 2;
}

unsigned signed_width_code(std::int32_t value) {
    return std::in_range<s8>(value) ? 0 : std::in_range<s16>(value) ? 1 : 2;
}

// Returns where the next byte goes.
std::uint8_t* write_number(std::uint8_t* out, std::uint32_t value, unsigned width_code) {
    for (unsigned byte = 0; byte < 1U << width_code; byte++) {
        *out++ = value >> (byte * CHAR_BIT);
    }
    return out;
}

template <typename Record>
void append_record(std::vector<std::uint8_t>& out, const Record& record) {
    const std::size_t end = out.size();
    out.resize(end + sizeof(record));
    std::memcpy(out.data() + end, &record, sizeof(record));
}

// A row's data words. They all get the width of the widest.
class Words {
public:
    Words(const sframe_abi& abi, const sframe_rule& rule, std::uint8_t type) : abi_(abi) {
        if (rule.kind == SFRAME_RULE_OUTERMOST) {
            return;
        }
        flags_ = (rule.flags & SFRAME_RULE_RA_SIGNED) != 0 ? SFRAME_FRE_RA_SIGNED : 0;
        if (type == SFRAME_FDE_DEFAULT) {
            add_default(rule);
        } else {
            add_flexible(rule, type == SFRAME_FDE_EXTENDED);
        }
    }

    std::uint8_t* write(std::uint8_t* out) const {
        *out++ = flags_ | count_ << SFRAME_FRE_COUNT_SHIFT | width_code_ << SFRAME_FRE_WIDTH_SHIFT;
        for (const std::uint32_t word : std::span(words_).first(count_)) {
            out = write_number(out, word, width_code_);
        }
        return out;
    }

private:
    void add_unsigned(std::uint32_t value) {
        words_[count_++] = value;
        width_code_ = std::max(width_code_, unsigned_width_code(value));
    }

    void add_signed(std::int32_t value) {
        words_[count_++] = value;
        width_code_ = std::max(width_code_, signed_width_code(value));
    }

    void add_default(const sframe_rule& rule) {
        flags_ |= rule.cfa.base == abi_.sp ? SFRAME_FRE_BASE_SP : 0;
        add_signed(rule.cfa.offset);
        if (abi_.fixed_ra == 0 && rule.ra.how != SFRAME_SAME) {
            add_signed(rule.ra.offset);
        }
        if (rule.fp.how != SFRAME_SAME) {
            add_signed(rule.fp.offset);
        }
    }

    void add_place(const sframe_place& place) {
        if (place.how == SFRAME_SAME) {
            return add_unsigned(0);
        }
        std::uint32_t control = place.how == SFRAME_DEREF ? SFRAME_FLEX_DEREF : 0;
        if (place.base != SFRAME_BASE_CFA) {
            control |= SFRAME_FLEX_REGISTER | place.base << SFRAME_FLEX_REG_SHIFT;
        }
        add_unsigned(control);
        add_signed(place.offset);
    }

    void add_extension(std::uint32_t tag, std::int32_t value) {
        add_unsigned(tag);
        add_signed(value);
    }

    void add_flexible(const sframe_rule& rule, bool extended) {
        const bool with_fp = extended || rule.fp.how != SFRAME_SAME;
        add_place(rule.cfa);
        if (with_fp || !has_default_ra(abi_, rule)) {
            add_place(has_default_ra(abi_, rule) ? sframe_place{} : rule.ra);
        }
        if (with_fp) {
            add_place(rule.fp);
        }
        if (rule.cfa_addend != 0) {
            add_extension(SFRAME_EXT_CFA_ADDEND, rule.cfa_addend);
        }
        if ((rule.flags & SFRAME_RULE_INDEXED) != 0) {
            add_extension(SFRAME_EXT_CFA_INDEX,
                          rule.index_reg << index_register_shift | rule.index_shift);
        }
        if ((rule.flags & SFRAME_RULE_JUMPS) != 0) {
            add_extension(SFRAME_EXT_JUMPS, 0);
        }
        if ((rule.flags & SFRAME_RULE_AFTER_CLONE) != 0) {
            add_extension(SFRAME_EXT_AFTER_CLONE, 0);
        }
        const sframe_switch& stack_switch = rule.stack_switch;
        for (const std::int16_t hop : std::span(stack_switch.hops).first(stack_switch.num_hops)) {
            add_extension(SFRAME_EXT_CFA_HOP, hop);
        }
        if (stack_switch.last_step != SFRAME_LAST_NONE) {
            add_extension(SFRAME_EXT_CFA_DEPTH + (stack_switch.last_step - SFRAME_LAST_DEPTH),
                          stack_switch.operand);
        }
    }

    const sframe_abi& abi_;
    std::array<std::uint32_t, SFRAME_FRE_COUNT_MASK> words_;
    unsigned count_ = 0;
    unsigned width_code_ = 0;
    unsigned flags_ = 0;
};

// What the encoder works out once for each distinct rule.
struct Prepared {
    bool encodable = false;
    bool signal = false;
    bool key_b = false;
    bool has_saves = false;
    std::uint8_t type = SFRAME_FDE_DEFAULT;
    // As a row of a default function, less its start. Nearly all rows are such.
    std::uint8_t default_size = 0;
    std::array<std::uint8_t, 1 + 3 * sizeof(std::int32_t)> default_bytes{};
};

// See SFRAME_FDE_SAVES_SHIFT.
struct SavesRecord {
    explicit SavesRecord(const sframe_saves* saves) {
        if (saves == nullptr) {
            return;
        }
        std::ranges::copy(saves->slots, write_number(bytes.data(), saves->top, 1));
        for (size = bytes.size(); size > sizeof(saves->top) && bytes[size - 1] == 0;) {
            size--;
        }
        code = size - 1;
        size = size > sizeof(saves->top) ? size : 0;
    }

    std::array<std::uint8_t, sizeof(sframe_saves)> bytes{};
    std::size_t size = 0;
    unsigned code = 0;
};

// What a function's entry says besides its addresses. Version 3 puts the attributes with the rows.
struct Entry {
    std::uint32_t data_offset;
    sframe_attr_v3 attributes;
};

// Spans are named by their indexes in the map, as [first, last).
class Encoder {
public:
    Encoder(const Arch& arch, Dialect dialect, const RuleMap& rules,
            std::span<const CheckedFunction> checked)
        : arch_(arch),
          rules_(rules),
          is_version2_(dialect == Dialect::version2),
          is_extended_(dialect == Dialect::extended),
          checked_(checked) {
        for (const sframe_rule& given : rules.rules()) {
            const sframe_rule rule = as_encoded(arch.abi, given);
            Prepared& prepared = prepared_.emplace_back();
            prepared.encodable = can_encode(arch, dialect, rule);
            prepared.signal = (rule.flags & SFRAME_RULE_SIGNAL) != 0;
            prepared.key_b = (rule.flags & rule_signed_with_key_b) != 0;
            prepared.has_saves = is_extended_ && (rule.flags & SFRAME_RULE_CHECKED) != 0;
            prepared.type = function_type(arch.abi, rule);
            std::uint8_t* bytes = prepared.default_bytes.data();
            prepared.default_size = Words(arch.abi, rule, SFRAME_FDE_DEFAULT).write(bytes) - bytes;
        }
        result_.functions.reserve(rules.count_functions());
        reserve_to_fill(data_, rules.size() * typical_row_bytes);
        entries_.reserve(rules.count_functions());
    }

    Encoded run(std::uint64_t address) && {
        for (std::size_t first = 0, last = 0; first < rules_.size(); first = last) {
            last = first + 1;
            if (prepared(first).encodable) {
                while (last < rules_.size() && can_continue(first, last)) {
                    last++;
                }
                add_spans(first, last);
            }
        }
        write_section(address);
        return std::move(result_);
    }

private:
    const Prepared& prepared(std::size_t index) const {
        return prepared_[rules_[index].rule_number];
    }

    bool can_continue(std::size_t first, std::size_t next) const {
        const Span span = rules_[next];
        return !span.starts_function && prepared(next).encodable &&
               prepared(next).signal == prepared(first).signal &&
               prepared(next).has_saves == prepared(first).has_saves &&
               (!prepared(next).has_saves ||
                std::memcmp(&span.rule.saves, &rules_[first].rule.saves, sizeof(sframe_saves)) ==
                    0) &&
               span.end - rules_[first].start <= UINT32_MAX;
    }

    // Null if the function has not been checked. It must be asked in order of address.
    const sframe_saves* saves_of(std::size_t first, std::uint64_t end) {
        const Span span = rules_[first];
        while (!checked_.empty() && checked_.front().end <= span.start) {
            checked_ = checked_.subspan(1);
        }
        if (prepared(first).has_saves) {
            return &span.rule.saves;
        }
        const bool is_checked =
            is_extended_ && !checked_.empty() && checked_.front().contains({span.start, end});
        return is_checked ? &checked_.front().saves : nullptr;
    }

    // A PLT ends in stubs that each have the same two rules. Returns the first span of those, or
    // `last`. Readers disagree on whether a stub's phase counts from the function or from address
    // zero, so only a run that starts on a multiple of the stub size will do.
    std::size_t find_stubs(std::size_t first, std::size_t last) const {
        const auto is_stub = [&](std::size_t index) {
            return rules_[index].start % stub_size == 0 &&
                   rules_[index + 1].end - rules_[index].start == stub_size &&
                   rules_[index].size() == rules_[last - 2].size() &&
                   same_rule(arch_, rules_[index].rule, rules_[last - 2].rule) &&
                   same_rule(arch_, rules_[index + 1].rule, rules_[last - 1].rule);
        };
        std::size_t stubs = last;
        while (stubs - first >= 2 && is_stub(stubs - 2)) {
            stubs -= 2;
        }
        return last - stubs > 2 ? stubs : last;
    }

    void add_spans(std::size_t first, std::size_t last) {
        const std::size_t stubs = find_stubs(first, last);
        for (std::size_t count = 0; first < stubs; first += count) {
            count = std::min(stubs - first, max_function_rows);
            add_function(first, first + count, rules_[first + count - 1].end, 0);
        }
        if (stubs < last) {
            add_function(stubs, stubs + 2, rules_[last - 1].end, stub_size);
        }
    }

    void add_function(std::size_t first, std::size_t last, std::uint64_t end, std::uint8_t period) {
        std::uint8_t type = SFRAME_FDE_DEFAULT;
        bool key_b = false;
        for (std::size_t index = first; index < last; index++) {
            type = std::max(type, prepared(index).type);
            key_b |= prepared(index).key_b;
        }
        const std::uint64_t start = rules_[first].start;
        const unsigned start_width_code = unsigned_width_code(rules_[last - 1].start - start);
        const std::uint8_t info = start_width_code | (period != 0 ? SFRAME_FDE_PCMASK : 0) |
                                  (prepared(first).signal ? SFRAME_FDE_SIGNAL : 0) |
                                  (key_b ? SFRAME_FDE_KEY_B : 0);

        result_.functions.push_back({start, end});
        result_.rows += last - first;
        const SavesRecord saves(saves_of(first, end));
        const sframe_attr_v3 attributes{
            htole16(last - first), info,
            static_cast<u8>(type | saves.code << SFRAME_FDE_SAVES_SHIFT), period};
        entries_.push_back({static_cast<std::uint32_t>(data_.size()), attributes});
        if (!is_version2_) {
            append_record(data_, attributes);
            data_.insert(data_.end(), saves.bytes.begin(), saves.bytes.begin() + saves.size);
        }
        rows_.resize(std::max(rows_.size(), (last - first) * max_row_bytes));
        std::uint8_t* out = rows_.data();
        for (std::size_t index = first; index < last; index++) {
            out = write_number(out, rules_[index].start - start, start_width_code);
            if (type == SFRAME_FDE_DEFAULT) {
                const Prepared& row = prepared(index);
                std::memcpy(out, row.default_bytes.data(), row.default_bytes.size());
                out += row.default_size;
            } else {
                out = Words(arch_.abi, as_encoded(arch_.abi, rules_[index].rule), type).write(out);
            }
        }
        data_.insert(data_.end(), rows_.data(), out);
    }

    void add_entry(std::int64_t distance, std::uint32_t size, const Entry& entry) {
        if (!is_version2_) {
            append_record(result_.section,
                          sframe_fde_v3{static_cast<s64>(htole64(distance)), htole32(size),
                                        htole32(entry.data_offset)});
            return;
        }
        if (!std::in_range<s32>(distance)) {
            throw std::length_error("version 2 cannot describe code over 2 GiB from its table");
        }
        const sframe_attr_v3& attributes = entry.attributes;
        const sframe_fde_v1 common{static_cast<s32>(htole32(distance)), htole32(size),
                                   htole32(entry.data_offset),
                                   htole32(le16toh(attributes.num_fres)), attributes.info};
        append_record(result_.section, sframe_fde_v2{common, attributes.rep_size, 0});
    }

    void write_section(std::uint64_t address) {
        const std::vector<Range>& functions = result_.functions;
        const std::size_t index_bytes =
            functions.size() * (is_version2_ ? sizeof(sframe_fde_v2) : sizeof(sframe_fde_v3));
        const std::size_t bytes = sizeof(sframe_header) + index_bytes + data_.size();
        if (bytes > UINT32_MAX) {
            throw std::length_error("the table would be larger than 4 GiB");
        }

        sframe_header header{};
        header.magic = htole16(SFRAME_MAGIC);
        header.version = is_version2_ ? SFRAME_V2 : SFRAME_V3;
        header.flags = SFRAME_F_SORTED | SFRAME_F_START_PCREL;
        header.abi = arch_.abi.id;
        header.fixed_ra = arch_.abi.fixed_ra;
        header.num_fdes = htole32(functions.size());
        header.num_fres = htole32(result_.rows);
        header.fre_len = htole32(data_.size());
        header.fre_off = htole32(index_bytes);

        std::vector<std::uint8_t>& section = result_.section;
        reserve_to_fill(section, bytes);
        append_record(section, header);
        for (std::size_t index = 0; index < functions.size(); index++) {
            const std::uint64_t distance = functions[index].start - (address + section.size());
            add_entry(static_cast<std::int64_t>(distance), functions[index].size(),
                      entries_[index]);
        }
        section.insert(section.end(), data_.begin(), data_.end());
    }

    const Arch& arch_;
    const RuleMap& rules_;
    const bool is_version2_;
    const bool is_extended_;
    std::span<const CheckedFunction> checked_;  // those not yet passed
    std::vector<Prepared> prepared_;
    Encoded result_;
    std::vector<std::uint8_t> rows_;  // room for one function's
    std::vector<std::uint8_t> data_;
    std::vector<Entry> entries_;  // one for each function
};

}  // namespace

bool can_encode(const Arch& arch, Dialect dialect, const sframe_rule& given) {
    const sframe_rule rule = as_encoded(arch.abi, given);
    // glibc gives up the whole stack at a row with no offsets. Where there is no row, it recognises
    // the outermost frame itself.
    if (dialect == Dialect::version2 &&
        (rule.kind == SFRAME_RULE_OUTERMOST || (rule.flags & SFRAME_RULE_SIGNAL) != 0 ||
         function_type(arch.abi, rule) != SFRAME_FDE_DEFAULT)) {
        return false;
    }
    if (rule.kind != SFRAME_RULE_STEP) {
        return rule.kind == SFRAME_RULE_OUTERMOST;
    }
    if (rule.cfa.how == SFRAME_SAME || rule.cfa.base == SFRAME_BASE_CFA ||
        (rule.ra.how == SFRAME_SAME && arch.abi.fixed_ra != 0) || is_cfa_value(rule.ra) ||
        is_cfa_value(rule.fp)) {
        return false;
    }
    // A row has no room for these together, and no source gives them so.
    if (sframe_rule_switches_stack(&rule) && (rule.flags & extension_flags) != 0) {
        return false;
    }
    return dialect == Dialect::extended || function_type(arch.abi, rule) != SFRAME_FDE_EXTENDED;
}

Encoded encode(const Arch& arch, Dialect dialect, const RuleMap& rules, std::uint64_t address,
               std::span<const CheckedFunction> checked) {
    if (arch.abi.big_endian) {
        throw std::invalid_argument("tables for " + std::string(arch.name) + " cannot be written");
    }
    return Encoder(arch, dialect, rules, checked).run(address);
}

}  // namespace sframe::gen
