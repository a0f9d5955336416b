// SPDX-License-Identifier: GPL-2.0-or-later
// The field numbers are those of pprof's profile.proto. An id is an index plus one.
#include "profile/pprof.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>

#include <protozero/pbf_builder.hpp>

#include "base/bytes.hpp"
#include "base/escape.hpp"

namespace sframe::profile {
namespace {

using protozero::pbf_builder;
using Tag = protozero::pbf_tag_type;

enum class Top : Tag {
    sample_type = 1,
    sample,
    mapping,
    location,
    function,
    string_table,
    time_nanos = 9,
    duration_nanos,
    period_type,
    period,
};
enum class TypeField : Tag { type = 1, unit };
enum class SampleField : Tag { location_id = 1, value, label };
enum class LabelField : Tag { key = 1, text, number };
enum class MappingField : Tag {
    id = 1,
    memory_start,
    memory_limit,
    file_offset,
    filename,
    build_id,
    has_functions,
    has_filenames,
    has_line_numbers,
    has_inline_frames,
};
enum class LocationField : Tag { id = 1, mapping_id, address, line };
enum class LineField : Tag { function_id = 1, line };
enum class FunctionField : Tag { id = 1, name, filename = 4 };

std::string gzipped(std::string_view plain) {
    constexpr int with_gzip_header = 16;
    z_stream stream{};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + with_gzip_header,
                     MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        throw std::bad_alloc();
    }
    std::string packed(deflateBound(&stream, plain.size()), '\0');
    stream.next_in = as_bytes(plain).data();
    stream.avail_in = plain.size();
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = packed.size();
    const bool is_whole = deflate(&stream, Z_FINISH) == Z_STREAM_END;
    deflateEnd(&stream);
    if (!is_whole || stream.total_in != plain.size()) {
        throw std::runtime_error("the profile is too large for pprof; lower --max-stacks");
    }
    packed.resize(stream.total_out);
    return packed;
}

// Docker, containerd, CRI-O and Podman all put its 64 hex digits in the name of its cgroup.
std::string_view container_of(std::string_view cgroup) {
    constexpr std::size_t id_digits = 64;
    std::string_view id;
    while (!cgroup.empty()) {
        const std::string_view digits =
            cgroup.substr(0, cgroup.find_first_not_of("0123456789abcdef"));
        id = digits.size() == id_digits ? digits : id;
        cgroup.remove_prefix(std::min(digits.size() + 1, cgroup.size()));
    }
    return id;
}

// For each image, whether a reader that has the whole file should find its missing names. Only a
// build id keeps that reader from taking another file for it.
std::vector<bool> left_to_reader(const Profile& profile) {
    std::vector<bool> left(profile.images.size());
    for (const Location& location : profile.locations) {
        if (location.image && location.frames.front().is_unnamed) {
            left[*location.image] = !profile.images[*location.image].build_id.empty();
        }
    }
    return left;
}

class PprofWriter {
public:
    PprofWriter() { text(""); }

    void add_type(Top field, std::string_view type, std::string_view unit) {
        pbf_builder<TypeField> message(top_, field);
        message.add_int64(TypeField::type, text(type));
        message.add_int64(TypeField::unit, text(unit));
    }

    void add_timing(const Timing& timing) {
        const std::chrono::nanoseconds start = timing.start.time_since_epoch();
        top_.add_int64(Top::time_nanos, start.count());
        top_.add_int64(Top::duration_nanos, timing.duration.count());
        top_.add_int64(Top::period, std::max<std::int64_t>(timing.sample_period.count(), 1));
    }

    void add_sample(const Sample& sample, std::uint64_t nanoseconds, std::string_view host) {
        pbf_builder<SampleField> message(top_, Top::sample);
        std::vector<std::uint64_t> ids(sample.locations.begin(), sample.locations.end());
        for (std::uint64_t& id : ids) {
            id++;
        }
        message.add_packed_uint64(SampleField::location_id, ids.begin(), ids.end());
        const std::array values{sample.count, nanoseconds};
        message.add_packed_uint64(SampleField::value, values.begin(), values.end());
        add_label(message, "pid", LabelField::number, sample.pid);
        const std::pair<std::string_view, std::string_view> labels[] = {
            {"process", sample.process}, {"thread", sample.thread},
            {"verdict", sample.verdict}, {"host", host},
            {"cgroup", sample.cgroup},   {"container", container_of(sample.cgroup)}};
        for (const auto& [key, value] : labels) {
            if (!value.empty()) {
                add_label(message, key, LabelField::text, text(value));
            }
        }
    }

    void add_image(std::size_t index, const Image& image, bool is_left) {
        pbf_builder<MappingField> message(top_, Top::mapping);
        message.add_uint64(MappingField::id, index + 1);
        message.add_uint64(MappingField::memory_start, image.start);
        message.add_uint64(MappingField::memory_limit, image.end);
        message.add_uint64(MappingField::file_offset, image.offset);
        message.add_int64(MappingField::filename, text(image.path));
        message.add_int64(MappingField::build_id, text(image.build_id));
        // pprof looks for the file only if it has none of these.
        for (const auto field : {MappingField::has_functions, MappingField::has_filenames,
                                 MappingField::has_line_numbers, MappingField::has_inline_frames}) {
            message.add_bool(field, !is_left);
        }
    }

    void add_location(std::size_t index, const Location& location, bool is_left) {
        pbf_builder<LocationField> message(top_, Top::location);
        message.add_uint64(LocationField::id, index + 1);
        message.add_uint64(LocationField::mapping_id, location.image ? *location.image + 1 : 0);
        message.add_uint64(LocationField::address, location.address);
        if (is_left && location.frames.front().is_unnamed) {
            return;
        }
        for (auto frame = location.frames.rbegin(); frame != location.frames.rend(); ++frame) {
            pbf_builder<LineField> line(message, LocationField::line);
            line.add_uint64(LineField::function_id, function_id(*frame));
            line.add_int64(LineField::line, frame->source.line);
        }
    }

    std::string finish() {
        for (const auto& [texts, id] : functions_) {
            pbf_builder<FunctionField> message(top_, Top::function);
            message.add_uint64(FunctionField::id, id);
            message.add_int64(FunctionField::name, texts.first);
            message.add_int64(FunctionField::filename, texts.second);
        }
        for (const std::string* entry : table_) {
            // Protobuf's strings are UTF-8, and pprof prints them as they are.
            top_.add_string(Top::string_table, printable(*entry));
        }
        return gzipped(bytes_);
    }

private:
    std::int64_t text(std::string_view wanted) {
        const auto [entry, is_new] = texts_.try_emplace(std::string(wanted), table_.size());
        if (is_new) {
            table_.push_back(&entry->first);
        }
        return entry->second;
    }

    std::uint64_t function_id(const symbols::Frame& frame) {
        const SourceLine& source = frame.source;
        const std::int64_t name = text(frame.function);
        const std::int64_t file =
            text(source.directory.empty() ? source.file : source.directory + '/' + source.file);
        return functions_.try_emplace({name, file}, functions_.size() + 1).first->second;
    }

    void add_label(pbf_builder<SampleField>& sample, std::string_view key, LabelField field,
                   std::int64_t value) {
        pbf_builder<LabelField> message(sample, SampleField::label);
        message.add_int64(LabelField::key, text(key));
        message.add_int64(field, value);
    }

    std::string bytes_;
    pbf_builder<Top> top_{bytes_};
    std::map<std::string, std::int64_t> texts_;
    std::vector<const std::string*> table_;
    std::map<std::pair<std::int64_t, std::int64_t>, std::uint64_t> functions_;
};

}  // namespace

std::string pprof_report(const Profile& profile, const Timing& timing, std::string_view host) {
    const std::vector<bool> left = left_to_reader(profile);
    const std::uint64_t period = timing.sample_period.count();
    PprofWriter writer;
    writer.add_type(Top::sample_type, period != 0 ? "samples" : "waits", "count");
    for (const Top field : {Top::sample_type, Top::period_type}) {
        writer.add_type(field, period != 0 ? "cpu" : "offcpu", "nanoseconds");
    }
    writer.add_timing(timing);
    for (const Sample& sample : profile.samples) {
        writer.add_sample(sample, sample.count * period + sample.blocked_nanoseconds, host);
    }
    // pprof takes the first mapping for the program.
    for (const bool is_program : {true, false}) {
        for (std::size_t index = 0; index < profile.images.size(); index++) {
            if (profile.images[index].is_program == is_program) {
                writer.add_image(index, profile.images[index], left[index]);
            }
        }
    }
    for (std::size_t index = 0; index < profile.locations.size(); index++) {
        const Location& location = profile.locations[index];
        writer.add_location(index, location, location.image && left[*location.image]);
    }
    return writer.finish();
}

}  // namespace sframe::profile
