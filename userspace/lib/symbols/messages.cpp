// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/messages.hpp"

#include <algorithm>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace sframe::symbols {
namespace {

using protozero::pbf_reader;
using protozero::pbf_writer;

// Both ends are the same program, so the fields come in a fixed order and none is left out.
constexpr protozero::pbf_tag_type value_field = 1;
constexpr protozero::pbf_tag_type item_field = 2;

pbf_reader& next_value(pbf_reader& message, protozero::pbf_wire_type type) {
    if (!message.next() || message.wire_type() != type) {
        throw std::runtime_error("the parser's reply is malformed");
    }
    return message;
}

std::uint64_t next_number(pbf_reader& message) {
    return next_value(message, protozero::pbf_wire_type::varint).get_uint64();
}

protozero::data_view next_bytes(pbf_reader& message) {
    return next_value(message, protozero::pbf_wire_type::length_delimited).get_view();
}

void add_place(pbf_writer& message, std::uint64_t offset, const Place& place) {
    pbf_writer fields(message, item_field);
    fields.add_uint64(value_field, offset);
    fields.add_bool(value_field, place.has_rule);
    fields.add_bool(value_field, place.is_signal_trampoline);
    fields.add_bool(value_field, place.precedes_planted_return);
    for (const Frame& frame : place.frames) {
        fields.add_bytes(value_field, frame.function);
        fields.add_bytes(value_field, frame.source.file);
        fields.add_bytes(value_field, frame.source.directory);
        fields.add_int32(value_field, frame.source.line);
        fields.add_bool(value_field, frame.is_unnamed);
    }
}

Place next_place(pbf_reader& fields) {
    Place place;
    place.has_rule = next_number(fields) != 0;
    place.is_signal_trampoline = next_number(fields) != 0;
    place.precedes_planted_return = next_number(fields) != 0;
    while (fields && place.frames.size() < max_frames_at_one_place) {
        Frame frame{.function = next_bytes(fields).to_string(), .inlined = !place.frames.empty()};
        frame.source.file = next_bytes(fields).to_string();
        frame.source.directory = next_bytes(fields).to_string();
        frame.source.line = static_cast<int>(next_number(fields));
        frame.is_unnamed = next_number(fields) != 0;
        place.frames.push_back(std::move(frame));
    }
    return place;
}

}  // namespace

std::string encode(const Question& question) {
    std::string bytes;
    pbf_writer message(bytes);
    message.add_bytes(value_field, question.path);
    message.add_bool(value_field, question.is_jit_map);
    for (const std::uint64_t offset : question.offsets) {
        message.add_uint64(item_field, offset);
    }
    return bytes;
}

Question decode_question(std::string_view message) {
    pbf_reader fields(message.data(), message.size());
    Question question;
    question.path = next_bytes(fields).to_string();
    question.is_jit_map = next_number(fields) != 0;
    while (fields) {
        question.offsets.push_back(next_number(fields));
    }
    return question;
}

std::string encode(const Names& names) {
    std::string bytes;
    pbf_writer message(bytes);
    message.add_bytes(value_field, names.build_id);
    for (const auto& [offset, place] : names.places) {
        add_place(message, offset, place);
    }
    return bytes;
}

Names decode_names(std::string_view message, const Question& question) {
    pbf_reader fields(message.data(), message.size());
    Names names;
    names.build_id = next_bytes(fields).to_string();
    while (fields && names.places.size() < question.offsets.size()) {
        pbf_reader place(next_bytes(fields));
        const std::uint64_t offset = next_number(place);
        names.places[offset] = next_place(place);
    }
    if (!std::ranges::all_of(question.offsets,
                             [&](std::uint64_t offset) { return names.places.contains(offset); })) {
        throw std::runtime_error("the parser's reply is cut short");
    }
    return names;
}

}  // namespace sframe::symbols
