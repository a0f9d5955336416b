// SPDX-License-Identifier: GPL-2.0-or-later
// A baseline as JSON. It can be hundreds of megabytes, so no tree of the whole is ever built.
#include <climits>
#include <fstream>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "lint/run/baseline.hpp"

namespace sframe::lint {
namespace {

using nlohmann::json;
using Entries = std::map<std::string, Baseline::Entry>;

constexpr std::uint64_t baseline_format = 1;

// Keys that it does not know are passed over.
class BaselineReader : public nlohmann::json_sax<json> {
public:
    Entries files;

    bool null() override { return scalar({}); }
    bool boolean(bool) override { return scalar({}); }
    bool number_integer(number_integer_t) override { return scalar({}); }
    bool number_unsigned(number_unsigned_t value) override { return scalar(value); }
    bool number_float(number_float_t, const string_t&) override { return scalar({}); }
    bool string(string_t& value) override { return scalar(value); }
    bool binary(binary_t&) override { return scalar({}); }
    bool start_object(std::size_t) override { return enter(false); }
    bool start_array(std::size_t) override { return enter(true); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }

    bool key(string_t& name) override {
        key_ = name;
        return true;
    }

    bool parse_error(std::size_t, const std::string&, const json::exception& error) override {
        throw UsageError(std::string(error.what()).substr(0, NAME_MAX));
    }

private:
    enum Level { outside, in_root, in_files, in_file, in_findings, in_finding };

    bool expects_object() const { return level_ % 2 == 0; }

    bool scalar(json value) {
        if (unknown_depth_ == 0 && expects_object()) {
            throw UsageError("it has a value where an object must be");
        }
        if (unknown_depth_ == 0) {
            fields_.at(level_ / 2)[key_] = std::move(value);
        }
        if (level_ == in_root && key_ == "baseline" && unknown_depth_ == 0 &&
            number("baseline") != baseline_format) {
            throw UsageError(fmt::format("its format is {}, which needs a later sframe-lint",
                                         number("baseline")));
        }
        return true;
    }

    bool enter(bool is_array) {
        if (unknown_depth_ == 0 && expects_object() && is_array) {
            throw UsageError("it has an array where an object must be");
        }
        if (unknown_depth_ == 0 && expects_object()) {
            fields_.at(++level_ / 2).clear();
        } else if (unknown_depth_ == 0 && is_array && level_ != in_finding &&
                   key_ == (level_ == in_root ? "files" : "findings")) {
            fields_.at(level_++ / 2)[key_] = json::array();
        } else {
            unknown_depth_ += scalar({});
        }
        return true;
    }

    bool leave() {
        if (unknown_depth_ != 0) {
            --unknown_depth_;
            return true;
        }
        if (level_ == in_finding) {
            const bool has_symbol = fields_.back().contains("symbol");
            findings_.push_back({text("rule"), has_symbol ? text("symbol") : "", number("count")});
        } else if (level_ == in_file) {
            add_file();
        } else if (level_ == in_root) {
            number("baseline");
            field("files", json::value_t::array, "an array");
        }
        --level_;
        return true;
    }

    void add_file() {
        field("findings", json::value_t::array, "an array");
        Baseline::Entry& entry = files[text("path")];
        if (fields_.at(level_ / 2).contains("code_bytes")) {
            entry.coverage = {number("covered_bytes"), number("code_bytes")};
            if (entry.coverage->covered_bytes > entry.coverage->code_bytes) {
                throw UsageError("covered_bytes must not be more than code_bytes");
            }
        }
        entry.findings.insert(entry.findings.end(), std::move_iterator(findings_.begin()),
                              std::move_iterator(findings_.end()));
        findings_.clear();
    }

    const json& field(const char* name, json::value_t type, std::string_view what) {
        const json& value = fields_.at(level_ / 2)[name];
        if (value.type() != type) {
            throw UsageError(fmt::format("{} must be {}", name, what));
        }
        return value;
    }

    std::uint64_t number(const char* name) {
        return field(name, json::value_t::number_unsigned, "a whole number");
    }

    std::string text(const char* name) { return field(name, json::value_t::string, "a string"); }

    unsigned level_ = outside;
    std::size_t unknown_depth_ = 0;
    std::string key_;
    std::array<std::map<std::string, json>, 3> fields_;  // of the root, a file and a finding
    std::vector<Baseline::Accepted> findings_;
};

Entries read_entries(const std::string& path) {
    std::ifstream stream(path);
    BaselineReader reader;
    json::sax_parse(stream, &reader);
    for (auto& [name, entry] : reader.files) {
        entry.sort_and_merge();
    }
    return std::move(reader.files);
}

// The items, one to a line, as a JSON library would indent them.
template <typename Items, typename Write>
void write_array(std::string& out, const Items& items, std::string_view indent, Write write) {
    out += '[';
    for (const auto& item : items) {
        out += out.back() == '[' ? "\n" : ",\n";
        out += fmt::format("{}  {{\n", indent);
        write(item);
        out += fmt::format("\n{}  }}", indent);
    }
    out += items.empty() ? "]" : fmt::format("\n{}]", indent);
}

}  // namespace

Baseline::Baseline(const File& file) try : files_(read_entries(file.name())) {
} catch (const std::bad_alloc&) {
    throw FileError(file.name(), "there is not enough memory to read this baseline");
} catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: is not a baseline that --write-baseline wrote: {}",
                                 file.name(), error.what()));
}

// Sorted, and with no addresses or messages, so that it changes only when the findings do.
std::string Baseline::text() const {
    std::string out = fmt::format("{{\n  \"baseline\": {},\n  \"files\": ", baseline_format);
    write_array(out, files_, "  ", [&](const Entries::value_type& file) {
        out += fmt::format("      \"path\": {},\n", json(file.first).dump());
        if (const auto& coverage = file.second.coverage) {
            out += fmt::format("      \"covered_bytes\": {},\n      \"code_bytes\": {},\n",
                               coverage->covered_bytes, coverage->code_bytes);
        }
        out += "      \"findings\": ";
        write_array(out, file.second.findings, "      ", [&](const Accepted& finding) {
            out += fmt::format("{0}\"rule\": {1},\n{0}\"symbol\": {2},\n{0}\"count\": {3}",
                               "          ", json(finding.rule).dump(), json(finding.symbol).dump(),
                               finding.count);
        });
    });
    out += "\n}\n";
    return out;
}

}  // namespace sframe::lint
