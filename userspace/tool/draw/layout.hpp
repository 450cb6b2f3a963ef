// SPDX-License-Identifier: GPL-2.0
// What a picture shows of a drawing: which way is up, what stands out, and what is folded away.
#pragma once

#include "draw/drawing.hpp"

namespace softib {

constexpr size_t most_cables_in_full = 40;

uint64_t load_of(const Condition& condition);
// From 0, for nothing amiss, to 3.
int trouble_of(const Condition& condition);

// Cables that are drawn as one line. It has the worst and the most of each.
struct Bundle {
    Stroke cable;
    size_t count = 1;
    bool alone = false;

    void add(const Stroke& other);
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

    bool is_hca(size_t box) const { return drawing_.boxes[box].kind == Box::Hca; }
    bool is_drawn(size_t box) const { return stand_in_[box] == box; }
    // How many boxes it stands for.
    size_t members(size_t box) const { return members_[box]; }

    // Each leads downwards, which makes dot rank them. What matters most is drawn last, on top.
    std::vector<Bundle> bundles() const;

private:
    void measure_heights();
    void choose_highlights();
    void fold_hcas();

    const Drawing& drawing_;
    bool in_full_;
    std::vector<std::vector<size_t>> neighbors_;
    std::vector<size_t> stand_in_;  // the box that is drawn for each
    std::vector<size_t> members_;
    std::vector<size_t> heights_;
    std::vector<size_t> highlights_;
    uint64_t top_load_ = 0;
    bool is_tree_ = true;
};

}  // namespace softib
