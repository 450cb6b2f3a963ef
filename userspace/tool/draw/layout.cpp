// SPDX-License-Identifier: GPL-2.0
#include "draw/layout.hpp"

#include <algorithm>
#include <set>

namespace softib {
namespace {

constexpr size_t most_highlights = 12;

}  // namespace

uint64_t load_of(const Condition& condition) {
    return std::max(condition.forward_rate, condition.backward_rate);
}

int trouble_of(const Condition& condition) {
    if (condition.state == PortState::Down || condition.new_errors != 0 || condition.faulty) {
        return 3;
    }
    if (condition.state != PortState::Active || condition.stalled != 0) {
        return 2;
    }
    return condition.errors != 0 ? 1 : 0;
}

void Bundle::add(const Stroke& other) {
    count++;
    if (cable.condition && other.condition) {
        Condition& sum = *cable.condition;
        sum.state = std::min(sum.state, other.condition->state);
        sum.faulty |= other.condition->faulty;
        sum.forward_rate = std::max(sum.forward_rate, other.condition->forward_rate);
        sum.backward_rate = std::max(sum.backward_rate, other.condition->backward_rate);
        sum.stalled = std::max(sum.stalled, other.condition->stalled);
        sum.errors += other.condition->errors;
        sum.new_errors += other.condition->new_errors;
    }
}

Layout::Layout(const Drawing& drawing, bool in_full)
    : drawing_(drawing),
      in_full_(in_full || drawing.cables.size() <= most_cables_in_full),
      neighbors_(drawing.boxes.size()),
      stand_in_(drawing.boxes.size()),
      members_(drawing.boxes.size(), 1) {
    for (const Stroke& cable : drawing.cables) {
        neighbors_[cable.a.node].push_back(cable.b.node);
        neighbors_[cable.b.node].push_back(cable.a.node);
        top_load_ = std::max(top_load_, load_of(cable.condition.value_or(Condition())));
    }
    measure_heights();
    choose_highlights();
    fold_hcas();
}

// The hops from the nearest HCA. In a tree no cable joins two switches of one height.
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
    is_tree_ = std::ranges::none_of(drawing_.cables, [&](const Stroke& cable) {
        return heights_[cable.a.node] == heights_[cable.b.node] && !is_hca(cable.a.node);
    });
}

void Layout::choose_highlights() {
    std::set<std::tuple<int, uint64_t, uint64_t, size_t>, std::greater<>> ranking;
    for (size_t i = 0; i < drawing_.cables.size(); i++) {
        const Condition condition = drawing_.cables[i].condition.value_or(Condition());
        // Old errors matter less than present load.
        const int trouble = trouble_of(condition);
        if (trouble != 0 || load_of(condition) > top_load_ / 100) {
            ranking.emplace(trouble > 1 ? trouble : 0, load_of(condition), condition.errors, i);
        }
    }
    for (const auto& [trouble, load, errors, cable] : ranking) {
        if (highlights_.size() < most_highlights) {
            highlights_.push_back(cable);
        }
    }
}

// The first quiet HCA of a switch stands in for the others.
void Layout::fold_hcas() {
    std::set<size_t> kept;
    for (const size_t cable : highlights_) {
        kept.insert({drawing_.cables[cable].a.node, drawing_.cables[cable].b.node});
    }
    std::map<std::set<size_t>, size_t> first_on;
    for (size_t i = 0; i < stand_in_.size(); i++) {
        stand_in_[i] = i;
        if (!in_full_ && is_hca(i) && !kept.contains(i)) {
            const std::set<size_t> switches(neighbors_[i].begin(), neighbors_[i].end());
            stand_in_[i] = first_on.emplace(switches, i).first->second;
            members_[stand_in_[i]] += stand_in_[i] == i ? 0 : 1;
        }
    }
}

std::vector<Bundle> Layout::bundles() const {
    std::vector<Bundle> all;
    std::map<std::pair<size_t, size_t>, size_t> between;
    for (size_t i = 0; i < drawing_.cables.size(); i++) {
        Stroke cable = drawing_.cables[i];
        if (std::pair(heights_[cable.a.node], cable.b.node) <
            std::pair(heights_[cable.b.node], cable.a.node)) {
            std::swap(cable.a, cable.b);
            if (cable.condition) {
                std::swap(cable.condition->forward_rate, cable.condition->backward_rate);
            }
        }
        cable.a.node = stand_in_[cable.a.node];
        cable.b.node = stand_in_[cable.b.node];
        if (in_full_ || std::ranges::count(highlights_, i) != 0) {
            all.push_back({.cable = cable, .alone = true});
        } else if (const auto [entry, is_new] =
                       between.emplace(std::pair(cable.a.node, cable.b.node), all.size());
                   is_new) {
            all.push_back({.cable = cable});
        } else {
            all[entry->second].add(cable);
        }
    }
    std::stable_partition(all.begin(), all.end(), [](const Bundle& one) { return !one.alone; });
    return all;
}

}  // namespace softib
