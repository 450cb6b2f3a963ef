// SPDX-License-Identifier: GPL-2.0
// Computes the nodes and cables of each shape of `softib fabric generate`.
#include "topology/generate.hpp"

#include <algorithm>
#include <span>

#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

// Keeps the largest generated file within the reader's limit.
constexpr size_t max_prefix_bytes = 16;

using Switches = std::vector<size_t>;

class Builder {
public:
    explicit Builder(const Style& style) : style_(style) {
        if (style.prefix.size() > max_prefix_bytes ||
            blank_controls(style.prefix) != style.prefix) {
            throw UsageError("a prefix is at most {} bytes of printable text", max_prefix_bytes);
        }
    }

    size_t add(NodeType type, const std::string& name, unsigned ports) {
        total_ports_ += ports;
        if (topology_.nodes.size() == max_nodes) {
            throw UsageError("the fabric would pass the limit of {} nodes", max_nodes);
        }
        if (total_ports_ > max_total_ports) {
            throw UsageError("the fabric would pass the limit of {} ports in all", max_total_ports);
        }
        Node node{.type = type,
                  .name = style_.prefix + name,
                  .description = style_.prefix + name,
                  .ports = ports};
        node.lids.resize(node.end_ports());
        topology_.nodes.push_back(std::move(node));
        return topology_.nodes.size() - 1;
    }

    Switches add_switches(std::string_view role, size_t count, unsigned ports) {
        Switches added;
        for (size_t i = 0; i < count; i++) {
            added.push_back(add(NodeType::Switch, fmt::format("{}{}", role, i), ports));
        }
        return added;
    }

    // Adds `count` HCAs, cabled to the lowest ports of the switch.
    void add_hcas(size_t to_switch, unsigned count) {
        for (unsigned port = 1; port <= count; port++) {
            connect({to_switch, port}, {add(NodeType::Hca, fmt::format("hca{}", hcas_++), 1), 1});
        }
    }

    void connect(PortId a, PortId b) {
        topology_.cables.push_back({a, b, style_.rate});
        if (style_.rate.speed == Speed::Fdr10) {
            use_fdr10_ids(topology_.nodes[a.node]);
            use_fdr10_ids(topology_.nodes[b.node]);
        }
    }

    Topology finish() {
        assign_missing_guids(topology_);
        return std::move(topology_);
    }

private:
    const Style& style_;
    Topology topology_;
    size_t total_ports_ = 0;
    size_t hcas_ = 0;
};

unsigned divide_up(unsigned a, unsigned b) {
    return (a + b - 1) / b;
}

// The fewest parent switches that take all uplinks of `children` in equal bundles, as opensm's
// ftree routing requires. There are at least two, so that the fabric survives the loss of one.
unsigned parents_needed(unsigned children, unsigned uplinks, unsigned parent_ports) {
    unsigned parents = 2;
    while (uplinks % parents != 0 || uplinks / parents * children > parent_ports) {
        parents++;
    }
    return parents;
}

// Joins the upper half of each child's ports to the lowest ports of every parent.
void join_levels(Builder& builder, std::span<const size_t> children,
                 std::span<const size_t> parents, unsigned half) {
    const unsigned bundle = half / parents.size();
    for (unsigned child = 0; child < children.size(); child++) {
        for (unsigned uplink = 0; uplink < half; uplink++) {
            builder.connect({children[child], half + uplink + 1},
                            {parents[uplink / bundle], child * bundle + uplink % bundle + 1});
        }
    }
}

Switches add_two_levels(Builder& builder, const FatTree& tree) {
    const unsigned half = tree.radix / 2;
    const unsigned leaf_count = std::max(2U, divide_up(tree.hcas, half));
    Switches leaves = builder.add_switches("leaf", leaf_count, tree.radix);
    const unsigned spine_count = parents_needed(leaf_count, half, tree.radix);
    join_levels(builder, leaves, builder.add_switches("spine", spine_count, tree.radix), half);
    return leaves;
}

// Pods of leaves and spines. The nth spines of all pods form a plane, which has its own cores.
Switches add_three_levels(Builder& builder, const FatTree& tree) {
    const unsigned half = tree.radix / 2;
    const size_t pods = std::max(2U, divide_up(tree.hcas, half * half));
    const size_t pod_leaves = divide_up(divide_up(tree.hcas, half), pods);
    const size_t planes = parents_needed(pod_leaves, half, half);
    const size_t plane_cores = parents_needed(pods, half, tree.radix);

    Switches leaves = builder.add_switches("leaf", pods * pod_leaves, tree.radix);
    const Switches spines = builder.add_switches("spine", pods * planes, tree.radix);
    const Switches cores = builder.add_switches("core", planes * plane_cores, tree.radix);
    for (size_t pod = 0; pod < pods; pod++) {
        join_levels(builder, std::span(leaves).subspan(pod * pod_leaves, pod_leaves),
                    std::span(spines).subspan(pod * planes, planes), half);
    }
    for (size_t plane = 0; plane < planes; plane++) {
        Switches members;
        for (size_t pod = 0; pod < pods; pod++) {
            members.push_back(spines[pod * planes + plane]);
        }
        join_levels(builder, members, std::span(cores).subspan(plane * plane_cores, plane_cores),
                    half);
    }
    return leaves;
}

unsigned checked_levels(const FatTree& tree) {
    if (tree.radix < 4 || tree.radix > max_node_ports || tree.radix % 2 != 0) {
        throw UsageError("the radix must be even and from 4 to {}, not {}", max_node_ports,
                         tree.radix);
    }
    if (tree.hcas < 2) {
        throw UsageError("a fat tree needs at least 2 HCAs");
    }
    const unsigned two_level_capacity = tree.radix * tree.radix / 2;
    const unsigned levels = tree.levels.value_or(tree.hcas <= two_level_capacity ? 2 : 3);
    if (levels != 2 && levels != 3) {
        throw UsageError("a fat tree has 2 or 3 levels, not {}", levels);
    }
    const unsigned capacity = two_level_capacity * (levels == 2 ? 1 : tree.radix / 2);
    if (tree.hcas > capacity) {
        throw UsageError("{} levels of {}-port switches hold at most {} HCAs, not {}", levels,
                         tree.radix, capacity, tree.hcas);
    }
    return levels;
}

size_t checked_switch_count(const Grid& grid) {
    if (grid.hcas_per_switch + 2 * grid.sizes.size() > max_node_ports) {
        throw UsageError("a switch would pass the limit of {} ports", max_node_ports);
    }
    size_t count = 1;
    for (const unsigned size : grid.sizes) {
        if (size < (grid.wraps ? 2 : 1)) {
            throw UsageError("{}", grid.wraps ? "each ring needs at least 2 switches"
                                              : "a chain needs at least 1 switch");
        }
        count = std::min(count * size, max_nodes + 1);
    }
    return count;
}

}  // namespace

Topology generate(const FatTree& tree, const Style& style) {
    Builder builder(style);
    const Switches leaves =
        checked_levels(tree) == 2 ? add_two_levels(builder, tree) : add_three_levels(builder, tree);
    // Spread the HCAs evenly, because opensm's ftree routing would treat a leaf without HCAs as a
    // switch of a higher level.
    for (size_t i = 0; i < leaves.size(); i++) {
        builder.add_hcas(leaves[i],
                         tree.hcas / leaves.size() + (i < tree.hcas % leaves.size() ? 1 : 0));
    }
    return builder.finish();
}

Topology generate(const Grid& grid, const Style& style) {
    Builder builder(style);
    const size_t count = checked_switch_count(grid);
    const Switches switches =
        builder.add_switches("switch", count, grid.hcas_per_switch + 2 * grid.sizes.size());
    for (size_t i = 0; i < count; i++) {
        builder.add_hcas(switches[i], grid.hcas_per_switch);
        unsigned port = grid.hcas_per_switch + 1;
        size_t stride = 1;
        for (const unsigned size : grid.sizes) {
            const bool last = i / stride % size == size - 1;
            if (!last || grid.wraps) {
                const size_t next = last ? i - (size - 1) * stride : i + stride;
                builder.connect({switches[i], port}, {switches[next], port + 1});
            }
            port += 2;
            stride *= size;
        }
    }
    return builder.finish();
}

}  // namespace softib
