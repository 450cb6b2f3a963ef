// SPDX-License-Identifier: GPL-2.0
// Ranks the vertices of a drawing, picks the cables to highlight, and merges idle HCAs and parallel
// cables.
#include "draw/layout.hpp"

#include <algorithm>
#include <set>

namespace softib {
namespace {

constexpr size_t max_highlights = 12;

}  // namespace

uint64_t load_of(const CableStatus& status) {
    return std::max(status.forward_rate, status.backward_rate);
}

int severity_of(const CableStatus& status) {
    if (status.state == PortState::Down || status.new_errors != 0 || status.faulty) {
        return 3;
    }
    if (status.state != PortState::Active || status.stalled != 0) {
        return 2;
    }
    return status.errors != 0 ? 1 : 0;
}

void Bundle::add(const Edge& other) {
    count++;
    if (cable.status && other.status) {
        CableStatus& sum = *cable.status;
        sum.state = std::min(sum.state, other.status->state);
        sum.faulty |= other.status->faulty;
        sum.forward_rate = std::max(sum.forward_rate, other.status->forward_rate);
        sum.backward_rate = std::max(sum.backward_rate, other.status->backward_rate);
        sum.stalled = std::max(sum.stalled, other.status->stalled);
        sum.errors += other.status->errors;
        sum.new_errors += other.status->new_errors;
    }
}

Layout::Layout(const Drawing& drawing, bool in_full)
    : drawing_(drawing),
      in_full_(in_full || drawing.cables.size() <= max_cables_in_full),
      neighbors_(drawing.vertices.size()),
      representative_(drawing.vertices.size()),
      members_(drawing.vertices.size(), 1) {
    for (const Edge& cable : drawing.cables) {
        neighbors_[cable.a.node].push_back(cable.b.node);
        neighbors_[cable.b.node].push_back(cable.a.node);
        top_load_ = std::max(top_load_, load_of(cable.status.value_or(CableStatus())));
    }
    measure_heights();
    choose_highlights();
    fold_hcas();
}

// A vertex's height is its distance in hops from the nearest HCA. The graph counts as a tree if no
// cable joins two switches of the same height.
void Layout::measure_heights() {
    heights_.assign(neighbors_.size(), SIZE_MAX);
    std::vector<size_t> queue;
    for (size_t i = 0; i < heights_.size(); i++) {
        if (is_hca(i)) {
            heights_[i] = 0;
            queue.push_back(i);
        }
    }
    for (size_t next = 0; next < queue.size(); next++) {
        for (const size_t neighbor : neighbors_[queue[next]]) {
            if (heights_[neighbor] == SIZE_MAX) {
                heights_[neighbor] = heights_[queue[next]] + 1;
                queue.push_back(neighbor);
            }
        }
    }
    is_tree_ = std::ranges::none_of(drawing_.cables, [&](const Edge& cable) {
        return heights_[cable.a.node] == heights_[cable.b.node] && !is_hca(cable.a.node);
    });
}

void Layout::choose_highlights() {
    std::set<std::tuple<int, uint64_t, uint64_t, size_t>, std::greater<>> ranking;
    for (size_t i = 0; i < drawing_.cables.size(); i++) {
        const CableStatus status = drawing_.cables[i].status.value_or(CableStatus());
        // Old errors matter less than present load.
        const int severity = severity_of(status);
        if (severity != 0 || load_of(status) > top_load_ / 100) {
            ranking.emplace(severity > 1 ? severity : 0, load_of(status), status.errors, i);
        }
    }
    for (const auto& [severity, load, errors, cable] : ranking) {
        if (highlights_.size() < max_highlights) {
            highlights_.push_back(cable);
        }
    }
}

// Merges the HCAs that have the same neighbours and no highlighted cable into the first of them.
void Layout::fold_hcas() {
    std::set<size_t> kept;
    for (const size_t cable : highlights_) {
        kept.insert({drawing_.cables[cable].a.node, drawing_.cables[cable].b.node});
    }
    std::map<std::set<size_t>, size_t> first_on;
    for (size_t i = 0; i < representative_.size(); i++) {
        representative_[i] = i;
        if (!in_full_ && is_hca(i) && !kept.contains(i)) {
            const std::set<size_t> switches(neighbors_[i].begin(), neighbors_[i].end());
            representative_[i] = first_on.emplace(switches, i).first->second;
            members_[representative_[i]] += representative_[i] == i ? 0 : 1;
        }
    }
}

std::vector<Bundle> Layout::bundles() const {
    std::vector<Bundle> all;
    all.reserve(drawing_.cables.size());
    std::vector<Bundle> separate;
    std::map<std::pair<size_t, size_t>, size_t> between;
    for (size_t i = 0; i < drawing_.cables.size(); i++) {
        Edge cable = drawing_.cables[i];
        if (std::pair(heights_[cable.a.node], cable.b.node) <
            std::pair(heights_[cable.b.node], cable.a.node)) {
            std::swap(cable.a, cable.b);
            if (cable.status) {
                std::swap(cable.status->forward_rate, cable.status->backward_rate);
            }
        }
        cable.a.node = representative_[cable.a.node];
        cable.b.node = representative_[cable.b.node];
        if (in_full_ || std::ranges::count(highlights_, i) != 0) {
            separate.push_back({.cable = cable});
        } else if (const auto [entry, is_new] =
                       between.emplace(std::pair(cable.a.node, cable.b.node), all.size());
                   is_new) {
            all.push_back({.cable = cable});
        } else {
            all[entry->second].add(cable);
        }
    }
    all.insert(all.end(), separate.begin(), separate.end());
    return all;
}

}  // namespace softib
