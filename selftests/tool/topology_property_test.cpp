// SPDX-License-Identifier: GPL-2.0
// Property tests, with fixed seeds, of the topology reader, writer and generator.
#include <algorithm>
#include <map>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include "topology/generate.hpp"
#include "topology/read.hpp"
#include "topology/write.hpp"
#include "topology_checks.hpp"
#include "topology_rows.hpp"
#include "util/error.hpp"

namespace softib {
namespace {

using Random = std::mt19937_64;

Topology read(const std::string& text) {
    return read_topology(text, "f", [](auto warning) { ADD_FAILURE() << warning; });
}

Node random_node(Random& random) {
    constexpr std::array pieces{"\"",  "#",     "\\",     " ",      "x",   "\xc3\xa9",
                                "[1]", "\"[2]", " 1xSDR", " lid 3", "w=4", "{}"};
    Node node{.type = static_cast<NodeType>(random() % 3)};
    node.ports = 1 + random() % (random() % 16 ? 6 : max_node_ports);
    node.guid = random();
    node.system_guid = random();
    node.port_guids.resize(node.is_switch() ? 1 : node.ports);
    std::ranges::generate(node.port_guids, std::ref(random));
    node.vendor_id = random() % 0x1000000;
    node.device_id = random();
    node.enhanced_port0 = node.is_switch() && random() % 2;
    for (size_t count = random() % 10; count > 0; count--) {
        node.description += pieces.at(random() % pieces.size());
    }
    return node;
}

template <typename Enum>
std::optional<Enum> random_part(Random& random, Enum last) {
    const auto value = static_cast<Enum>(random() % (static_cast<unsigned>(last) + 2));
    return value > last ? std::nullopt : std::optional(value);
}

Topology random_topology(Random& random) {
    Topology topology;
    std::vector<PortId> free;
    for (size_t index = 0, count = 1 + random() % 8; index < count; index++) {
        topology.nodes.push_back(random_node(random));
        for (unsigned port = 1; port <= topology.nodes[index].ports; port++) {
            free.push_back({index, port});
        }
    }
    std::shuffle(free.begin(), free.end(), random);
    for (size_t i = 0; i + 1 < free.size() && random() % 12; i += 2) {
        topology.cables.push_back(
            {free[i],
             free[i + 1],
             {random_part(random, Width::X12), random_part(random, Speed::Xdr)}});
    }
    unsigned block = 0;
    for (Node& node : topology.nodes) {
        node.lids.resize(node.port_guids.size());
        for (PortLid& lid : node.lids) {
            if (random() % 4 != 0) {
                lid = {static_cast<uint16_t>(16 * ++block), static_cast<uint8_t>(random() % 5)};
            }
        }
        node.directives.resize(random() % 3, {.text = "a \"directive\" # [1]"});
    }
    return topology;
}

void set_random_rates(Topology& topology, Random& random) {
    for (Cable& cable : topology.cables) {
        cable.rate = {random_part(random, Width::X12).value_or(Width::X4),
                      random_part(random, Speed::Xdr).value_or(Speed::Edr)};
        if (cable.rate.speed == Speed::Fdr10) {
            use_fdr10_ids(topology.nodes[cable.a.node]);
            use_fdr10_ids(topology.nodes[cable.b.node]);
        }
    }
}

// A random topology that has only what iblinkinfo and `ibnetdiscover -p` show or imply.
Topology random_listable_topology(Random& random, bool routers) {
    Topology topology;
    std::vector<PortId> switch_ports;
    uint16_t lid = 0;
    const size_t switches = 1 + random() % 4;
    for (size_t index = 0; index < switches || switch_ports.size() > 6; index++) {
        Node node{.description = "n" + random_node(random).description + "n"};
        node.type = routers && random() % 4 == 0 ? NodeType::Router : NodeType::Hca;
        node.type = index < switches ? NodeType::Switch : node.type;
        node.ports = node.is_switch() ? 2 + random() % 12 : 1 + random() % 2;
        node.system_guid = node.guid = random() << 4;
        for (unsigned port = 1; port <= node.ports; port++) {
            if (node.is_switch()) {
                switch_ports.push_back({index, port});
                std::swap(switch_ports.back(), switch_ports[random() % switch_ports.size()]);
            } else {
                topology.cables.push_back({switch_ports.back(), {index, port}, {}});
                switch_ports.pop_back();
            }
            if (!node.is_switch() || port == 1) {
                node.port_guids.push_back(node.guid + (node.is_switch() ? 0 : port));
                node.lids.push_back({++lid, 0});
            }
        }
        topology.nodes.push_back(node);
    }
    for (size_t i = 0; i + 1 < switch_ports.size(); i += 3) {
        topology.cables.push_back({switch_ports[i], switch_ports[i + 1], {}});
    }
    set_random_rates(topology, random);
    return topology;
}

// For each node, the number of cables to each neighbour.
std::vector<std::map<size_t, unsigned>> neighbours(const Topology& topology) {
    std::vector<std::map<size_t, unsigned>> result(topology.nodes.size());
    for (const Cable& cable : topology.cables) {
        result[cable.a.node][cable.b.node]++;
        result[cable.b.node][cable.a.node]++;
    }
    return result;
}

// Each node's distance in hops from the nearest node in `queue`, or -1 if there is no path.
std::vector<int> distances(const Topology& topology, std::vector<size_t> queue) {
    const auto adjacent = neighbours(topology);
    std::vector<int> distance(adjacent.size(), -1);
    for (const size_t node : queue) {
        distance[node] = 0;
    }
    for (size_t i = 0; i < queue.size(); i++) {
        for (const auto& [next, cables] : adjacent[queue[i]]) {
            if (distance[next] < 0) {
                distance[next] = distance[queue[i]] + 1;
                queue.push_back(next);
            }
        }
    }
    return distance;
}

// opensm's ftree routing requires all switches of a level to have equal bundles of cables to other
// switches.
void expect_fat_tree(const Topology& topology, unsigned levels, unsigned radix) {
    std::vector<size_t> hcas;
    for (size_t node = 0; node < topology.nodes.size(); node++) {
        if (!topology.nodes[node].is_switch()) {
            hcas.push_back(node);
        }
    }
    const std::vector<int> level = distances(topology, hcas);
    EXPECT_EQ(std::ranges::max(level), levels);
    EXPECT_EQ(std::ranges::min(distances(topology, {0})), 0);

    const auto adjacent = neighbours(topology);
    std::map<int, std::set<std::multiset<std::pair<int, unsigned>>>> shapes;
    for (size_t node = 0; node < hcas.front(); node++) {
        std::multiset<std::pair<int, unsigned>> bundles;
        unsigned uplinks = 0;
        for (const auto& [next, cables] : adjacent[node]) {
            EXPECT_EQ(std::abs(level[next] - level[node]), 1);
            uplinks += level[next] > level[node] ? cables : 0;
            if (level[next] > 0) {
                bundles.emplace(level[next], cables);
            }
        }
        EXPECT_EQ(uplinks, level[node] == static_cast<int>(levels) ? 0 : radix / 2);
        shapes[level[node]].insert(bundles);
        EXPECT_EQ(shapes[level[node]].size(), 1);
    }
}

TEST(Property, WhatIsWrittenReadsBackTheSame) {
    for (unsigned seed = 0; seed < 200; seed++) {
        Random random(seed);
        const Topology topology = random_topology(random);
        ASSERT_EQ(canonical(read(to_text(topology))), canonical(topology)) << "seed " << seed;
    }
}

TEST(Property, RowsReadBackTheSame) {
    for (unsigned seed = 0; seed < 150; seed++) {
        Random random(seed);
        const Layout layout = layouts.at(seed % layouts.size());
        const Topology topology = random_listable_topology(random, layout != Layout::Lines);
        const std::string text = to_rows(topology, layout);
        ASSERT_EQ(canonical(read(text)), canonical(topology)) << "seed " << seed << "\n" << text;
    }
}

// Damages each of 500 files from `write`, and returns how many of them are then refused.
unsigned count_refused(const std::function<std::string(Random&)>& write) {
    constexpr std::string_view bytes = "\"#[]()=+ \n\r019x?\xc2\xff':";
    unsigned refused = 0;
    for (unsigned seed = 0; seed < 500; seed++) {
        SCOPED_TRACE(seed);
        Random random(seed);
        std::string text = write(random);
        for (size_t edits = 1 + random() % 3; edits > 0; edits--) {
            const size_t at = random() % text.size();
            const size_t removed = random() % 4;
            text.replace(at, removed, 1, bytes[random() % bytes.size()]);
        }
        try {
            EXPECT_TRUE(is_sound(read_topology(text, "f", [](auto) {})));
        } catch (const Error& error) {
            EXPECT_TRUE(std::string_view(error.what()).starts_with("f: "));
            refused++;
        }
    }
    return refused;
}

TEST(Property, ADamagedFileIsRefusedOrSound) {
    const unsigned refused =
        count_refused([](Random& random) { return to_text(random_topology(random)); });
    EXPECT_GT(refused, 100);
    EXPECT_LT(refused, 450);
}

TEST(Property, DamagedRowsAreRefusedOrSound) {
    const unsigned refused = count_refused([](Random& random) {
        const Layout layout = layouts.at(random() % layouts.size());
        return to_rows(random_listable_topology(random, true), layout);
    });
    EXPECT_GT(refused, 100);
    EXPECT_LT(refused, 480);
}

TEST(Property, FatTreesAreRegularAndNonBlocking) {
    for (unsigned seed = 0; seed < 60; seed++) {
        SCOPED_TRACE(seed);
        Random random(seed);
        const unsigned half = 2 + random() % 5;
        const unsigned levels = 2 + random() % 2;
        const unsigned capacity = 2 * half * half * (levels == 3 ? half : 1);
        const unsigned hcas = seed % 8 ? 2 + random() % (capacity - 1) : capacity;
        const Topology tree = generate(FatTree{hcas, 2 * half, levels}, {});
        EXPECT_EQ(tree.count(NodeType::Hca), hcas);
        EXPECT_TRUE(is_sound(tree));
        expect_fat_tree(tree, levels, 2 * half);
        EXPECT_THROW(generate(FatTree{capacity + 1, 2 * half, levels}, {}), UsageError);
    }
}

TEST(Property, GridsHaveTheirDistances) {
    for (unsigned seed = 0; seed < 40; seed++) {
        SCOPED_TRACE(seed);
        Random random(seed);
        Grid grid{std::vector<unsigned>(1 + random() % 3), random() % 2 == 0};
        grid.hcas_per_switch = random() % 3;
        std::ranges::generate(grid.sizes, [&] { return 2 + random() % 4; });
        const Topology topology = generate(grid, {});
        const size_t switches = topology.count(NodeType::Switch);
        EXPECT_EQ(topology.count(NodeType::Hca), switches * grid.hcas_per_switch);
        EXPECT_EQ(canonical(read(to_text(topology))), canonical(topology));

        const std::vector<int> distance = distances(topology, {0});
        for (size_t node = 0; node < switches; node++) {
            size_t expected = 0;
            size_t rest = node;
            for (const unsigned size : grid.sizes) {
                expected += grid.wraps ? std::min(rest % size, size - rest % size) : rest % size;
                rest /= size;
            }
            EXPECT_EQ(distance[node], expected);
        }
    }
}

}  // namespace
}  // namespace softib
