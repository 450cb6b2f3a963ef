// SPDX-License-Identifier: GPL-2.0
// Matches a word against the names, descriptions and GUIDs of nodes, and finds the nearest.
#include "cli/aliases.hpp"

#include <algorithm>

#include "cli/values.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

std::vector<size_t> indexes_where(const std::vector<Aliases>& nodes, const auto& fits) {
    std::vector<size_t> found;
    for (size_t i = 0; i < nodes.size(); i++) {
        if (fits(nodes[i])) {
            found.push_back(i);
        }
    }
    return found;
}

std::vector<size_t> exact_matches(const std::vector<Aliases>& nodes, std::string_view word) {
    auto found = indexes_where(nodes, [&](const Aliases& node) { return node.name == word; });
    for (size_t kind = 0; found.empty() && !nodes.empty() && kind < nodes[0].texts.size(); kind++) {
        found = indexes_where(nodes, [&](const Aliases& node) {
            return kind < node.texts.size() && node.texts[kind] == word;
        });
    }
    if (const auto guid = parse_guid(word); guid && found.empty()) {
        found = indexes_where(
            nodes, [&](const Aliases& node) { return std::ranges::count(node.guids, *guid) != 0; });
    }
    return found;
}

// A text that contains the word, as a description contains a host's name, is nearer than one that
// differs from it in a single byte.
size_t distance(std::string_view word, std::string_view text) {
    constexpr size_t edit = 2 * max_description_bytes;
    return text.find(word) != std::string_view::npos ? std::min(text.size() - word.size(), edit - 1)
                                                     : edit * edit_distance(word, text);
}

std::string nearest(const std::vector<Aliases>& nodes, std::string_view word) {
    const auto guid = word.starts_with("0x") ? parse_guid(word) : std::nullopt;
    const std::string wanted = guid ? guid_text(*guid) : std::string(word);
    size_t least = SIZE_MAX;
    std::string best;
    for (const Aliases& node : nodes) {
        const auto consider = [&](std::string_view text) {
            if (const size_t far = distance(wanted, text); far < least) {
                least = far;
                best =
                    text == node.name ? node.name : fmt::format("{} ({})", quote(text), node.name);
            }
        };
        consider(node.name);
        std::ranges::for_each(node.texts, consider);
        for (size_t i = 0; guid && i < node.guids.size(); i++) {
            consider(guid_text(node.guids[i]));
        }
    }
    return best;
}

}  // namespace

size_t find_by_alias(const std::vector<Aliases>& nodes, std::string_view word,
                     std::string_view noun) {
    const std::vector<size_t> found = exact_matches(nodes, word);
    if (found.empty()) {
        throw Error("no {} has the name, description or GUID {}{}", noun, quote(word),
                    nodes.empty() ? "" : "; the nearest is " + nearest(nodes, word));
    }
    if (found.size() > 1) {
        throw Error("{} fits {}, such as {} and {}; use a name or a GUID", quote(word),
                    counted(found.size(), noun), nodes[found[0]].name, nodes[found[1]].name);
    }
    return found[0];
}

}  // namespace softib
