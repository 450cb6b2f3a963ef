// SPDX-License-Identifier: GPL-2.0
// What a picture shows of a drawing: which way is up, what stands out, and what is folded away.
#pragma once

#include "draw/drawing.hpp"

namespace softib {

constexpr size_t max_cables_in_full = 40;

uint64_t load_of(const CableStatus& status);
// From 0, for nothing amiss, to 3.
int severity_of(const CableStatus& status);

// Cables that are drawn as one line. It has the worst and the most of each.
struct Bundle {
    Edge cable;
    size_t count = 1;
    bool is_separate = false;

    void add(const Edge& other);
};

// Refers to the drawing, and names its boxes and cables by their indexes.
class Layout {
public:
    Layout(const Drawing& drawing, bool in_full);

    bool in_full() const { return in_full_; }
    bool is_tree() const { return is_tree_; }
    uint64_t top_load() const { return top_load_; }
    // The cables that keep their own line, the most notable first.
    const std::vector<size_t>& highlights() const { return highlights_; }

    bool is_hca(size_t vertex) const { return drawing_.vertices[vertex].kind == Vertex::Hca; }
    bool is_drawn(size_t vertex) const { return representative_[vertex] == vertex; }
    // How many boxes it stands for.
    size_t members(size_t vertex) const { return members_[vertex]; }

    // Each leads downwards, which makes dot rank them. What matters most is drawn last, on top.
    std::vector<Bundle> bundles() const;

private:
    void measure_heights();
    void choose_highlights();
    void fold_hcas();

    const Drawing& drawing_;
    bool in_full_;
    std::vector<std::vector<size_t>> neighbors_;
    std::vector<size_t> representative_;  // the box that is drawn for each
    std::vector<size_t> members_;
    std::vector<size_t> heights_;
    std::vector<size_t> highlights_;
    uint64_t top_load_ = 0;
    bool is_tree_ = true;
};

}  // namespace softib
