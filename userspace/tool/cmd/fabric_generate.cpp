// SPDX-License-Identifier: GPL-2.0
// `softib fabric generate`
#include <algorithm>

#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "topology/generate.hpp"
#include "topology/write.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

Style style_of(const Arguments& arguments) {
    Style style{.prefix = arguments.find("prefix").value_or("")};
    if (const auto width = arguments.find("width")) {
        style.rate.width = to_width(*width);
    }
    if (const auto speed = arguments.find("speed")) {
        style.rate.speed = to_speed(*speed);
    }
    return style;
}

std::vector<unsigned> parse_sizes(const std::string& text) {
    std::vector<unsigned> sizes;
    for (const std::string_view part : split(text, "xX")) {
        const auto size = parse_number(part);
        if (!size) {
            throw UsageError("SIZES must be like 4x4 or 3x3x3, not {}", quote(text));
        }
        sizes.push_back(std::min<uint64_t>(*size, max_nodes + 1));
    }
    return sizes;
}

void print(const Topology& topology, const Arguments& arguments) {
    fmt::print("{}", arguments.json ? to_json(topology).dump() + "\n" : to_text(topology));
}

void generate_fat_tree(const Arguments& arguments) {
    FatTree tree{.hcas = arguments.number("HCAS")};
    tree.radix = arguments.number("radix", tree.radix);
    if (arguments.find("levels")) {
        tree.levels = arguments.number("levels");
    }
    print(generate(tree, style_of(arguments)), arguments);
}

void generate_grid(Grid grid, const Arguments& arguments) {
    grid.hcas_per_switch = arguments.number("hcas", grid.hcas_per_switch);
    print(generate(grid, style_of(arguments)), arguments);
}

void generate_torus(const Arguments& arguments) {
    generate_grid({.sizes = parse_sizes(arguments.text("SIZES")), .wraps = true}, arguments);
}

void generate_ring(const Arguments& arguments) {
    generate_grid({.sizes = {arguments.number("SWITCHES")}, .wraps = true}, arguments);
}

void generate_chain(const Arguments& arguments) {
    generate_grid({.sizes = {arguments.number("SWITCHES")}, .wraps = false}, arguments);
}

std::vector<Keyword> with_style(std::vector<Keyword> keywords) {
    keywords.push_back({"width", "WIDTH", width_names() + " (default 4x)"});
    keywords.push_back({"speed", "SPEED", speed_names() + " (default EDR)"});
    keywords.push_back({"prefix", "TEXT", "Starts each description, and changes the GUIDs"});
    return keywords;
}

}  // namespace

std::vector<Command> fabric_shapes() {
    const auto grid_keywords = with_style({{"hcas", "N", "HCAs on each switch (default 1)"}});
    const Operand switches{"SWITCHES", "Number of switches"};
    return {
        {.name = "fat-tree",
         .summary = "A non-blocking fat tree",
         .operands = {{"HCAS", "Number of HCAs"}},
         .keywords = with_style({{"radix", "PORTS", "Ports of each switch (default 36)"},
                                 {"levels", "N", "2 or 3 (default: the fewest that suffice)"}}),
         .run = generate_fat_tree},
        {.name = "torus",
         .summary = "A grid of switches that wraps around",
         .operands = {{"SIZES", "Switches along each dimension, as in 4x4 or 3x3x3"}},
         .keywords = grid_keywords,
         .run = generate_torus},
        {.name = "ring",
         .summary = "A circle of switches",
         .operands = {switches},
         .keywords = grid_keywords,
         .run = generate_ring},
        {.name = "chain",
         .summary = "A line of switches",
         .operands = {switches},
         .keywords = grid_keywords,
         .run = generate_chain},
    };
}

}  // namespace softib
