// SPDX-License-Identifier: GPL-2.0
// Decides how a drawing is shown: the direction of its edges, which cables are highlighted, and
// which vertices and edges are merged.
#pragma once

#include "draw/drawing.hpp"

namespace softib {

constexpr size_t max_cables_in_full = 40;

uint64_t load_of(const CableStatus& status);
// 0 if there is no problem; 1 for old errors; 2 if stalled or not yet Active; 3 if down, with new
// errors, or with an injected fault.
int severity_of(const CableStatus& status);

// Cables that are drawn as one edge. Its status has their worst state, their highest rates and the
// sum of their errors.
struct Bundle {
    Edge cable;
    size_t count = 1;

    void add(const Edge& other);
};

// Keeps a reference to the drawing, and identifies vertices and cables by their indexes in it.
class Layout {
public:
    Layout(const Drawing& drawing, bool in_full);

    bool in_full() const { return in_full_; }
    bool is_tree() const { return is_tree_; }
    uint64_t top_load() const { return top_load_; }
    // The cables that are never bundled, by falling severity and then load.
    const std::vector<size_t>& highlights() const { return highlights_; }

    bool is_hca(size_t vertex) const { return drawing_.vertices[vertex].kind == Vertex::Hca; }
    bool is_drawn(size_t vertex) const { return representative_[vertex] == vertex; }
    // The number of vertices that are merged into this one, including itself.
    size_t members(size_t vertex) const { return members_[vertex]; }

    // Each edge points towards the HCAs, from which dot derives the ranks. Highlighted cables come
    // last, so that they are drawn on top.
    std::vector<Bundle> bundles() const;

private:
    void measure_heights();
    void choose_highlights();
    void fold_hcas();

    const Drawing& drawing_;
    bool in_full_;
    std::vector<std::vector<size_t>> neighbors_;
    std::vector<size_t> representative_;  // for each vertex, the one drawn in its place
    std::vector<size_t> members_;
    std::vector<size_t> heights_;
    std::vector<size_t> highlights_;
    uint64_t top_load_ = 0;
    bool is_tree_ = true;
};

}  // namespace softib
