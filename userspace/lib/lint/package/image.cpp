// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/package/image.hpp"

#include <set>

#include <nlohmann/json.hpp>

namespace sframe::lint {
namespace {

using nlohmann::json;

// Registries accept no larger manifest.
constexpr std::uint64_t max_manifest_bytes = 4 << 20;

// Not an object or an array if the member is missing, too large or not JSON.
json read_json(const Tree& package, const std::string& name) {
    const auto found = package.find(name);
    if (found == package.end() || !found->second->bytes ||
        found->second->bytes->range.size() > max_manifest_bytes) {
        return {};
    }
    return json::parse(as_text(found->second->bytes->open(name).bytes()), nullptr, false);
}

std::string blob_of(const json& descriptor) {
    std::string digest = descriptor.at("digest");
    std::ranges::replace(digest, ':', '/');
    return "blobs/" + digest;
}

std::string name_of(const json& descriptor, const std::string& outer_name) {
    const std::string tag = descriptor.value(
        json::json_pointer("/annotations/org.opencontainers.image.ref.name"), outer_name);
    const std::string machine = descriptor.value(json::json_pointer("/platform/architecture"), "");
    return tag.empty() || machine.empty() ? tag + machine : tag + ' ' + machine;
}

class OciLayout {
public:
    explicit OciLayout(const Tree& package) : package_(package) {}

    void add_index(const json& index, const std::string& name, unsigned depth) {
        if (depth == PackageLimits::max_nesting) {
            throw PastLimit(fmt::format("has image indexes more than {} deep", depth));
        }
        for (const json& descriptor : index.at("manifests")) {
            // An index also lists the platforms that were not pulled.
            const std::string blob = blob_of(descriptor);
            if (!package_.contains(blob) || !seen_.insert(blob).second) {
                continue;
            }
            const json manifest = read_json(package_, blob);
            if (manifest.contains("manifests")) {
                add_index(manifest, name_of(descriptor, name), depth + 1);
            } else {
                add_manifest(manifest, name_of(descriptor, name));
            }
        }
    }

    std::vector<Image> images;

private:
    // Attestations and signatures are stored as images too, but their layers are not tar files.
    void add_manifest(const json& manifest, const std::string& name) {
        Image image{name.substr(0, NAME_MAX), {}};
        for (const json& layer : manifest.at("layers")) {
            if (layer.value("mediaType", "tar").find("tar") != std::string::npos) {
                image.layers.push_back(blob_of(layer));
            }
        }
        if (!image.layers.empty()) {
            images.push_back(std::move(image));
        }
    }

    const Tree& package_;
    std::set<std::string> seen_;
};

std::vector<Image> list_oci_images(const Tree& package) {
    OciLayout layout(package);
    layout.add_index(read_json(package, "index.json"), "", 0);
    if (layout.images.empty()) {
        throw FileError("", "is cut short or incomplete: it has no image that its index lists");
    }
    return std::move(layout.images);
}

// Other things have a manifest.json too.
std::vector<Image> list_docker_images(const Tree& package) {
    const json manifest = read_json(package, "manifest.json");
    std::vector<Image> images;
    if (manifest.is_array() && !manifest.empty() && manifest.front().contains("Layers")) {
        for (const json& entry : manifest) {
            Image& image = images.emplace_back();
            image.name = entry.value(json::json_pointer("/RepoTags/0"), "");
            for (const json& layer : entry.at("Layers")) {
                image.layers.push_back(path_in_tree(layer.get<std::string>()));
            }
        }
    }
    return images;
}

void erase_below(Tree& tree, const std::string& folder) {
    auto entry = tree.lower_bound(folder);
    while (entry != tree.end() && entry->first.starts_with(folder)) {
        entry = tree.erase(entry);
    }
}

// A layer deletes a lower one's file with a "whiteout", a member whose name has this before it.
void put_on_top(Tree& tree, Tree layer) {
    constexpr std::string_view whiteout = ".wh.";
    constexpr std::string_view whiteout_of_all = ".wh..wh..opq";
    std::erase_if(layer, [&](const Tree::value_type& entry) {
        const std::string folder = entry.first.substr(0, entry.first.rfind('/') + 1);
        const std::string name = entry.first.substr(folder.size());
        const bool is_whiteout = name.starts_with(whiteout);
        const std::string hidden = folder + name.substr(is_whiteout ? whiteout.size() : 0);
        if (name == whiteout_of_all) {
            erase_below(tree, folder);
        } else if (is_whiteout || entry.second->kind != Content::Kind::folder) {
            erase_below(tree, hidden + '/');
        }
        tree.erase(hidden);
        return is_whiteout;
    });
    tree.merge(layer);
}

}  // namespace

std::vector<Image> list_images(const Tree& package) try {
    return package.contains("oci-layout") ? list_oci_images(package) : list_docker_images(package);
} catch (const json::exception& error) {
    throw FileError("", fmt::format("has a damaged image manifest ({})", error.what()));
}

Tree read_image(Unpacker& unpacker, const Tree& package, const Image& image) {
    Tree tree;
    for (const std::string& layer : image.layers) {
        put_on_top(tree, unpacker.read_part(package, layer));
    }
    return tree;
}

}  // namespace sframe::lint
