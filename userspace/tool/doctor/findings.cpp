// SPDX-License-Identifier: GPL-2.0
// Merges doctor's problems, and formats them as text and as JSON.
#include "doctor/findings.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "util/text.hpp"

namespace softib {
namespace {

std::string list_places(const std::vector<std::string>& places, bool in_full) {
    constexpr size_t max = 8;
    const size_t shown = in_full ? places.size() : std::min(places.size(), max);
    const std::string list =
        places.empty() ? "this host" : join(std::span(places).first(shown), ", ");
    return shown == places.size() ? list
                                  : fmt::format("{} and {} more", list, places.size() - shown);
}

}  // namespace

void Findings::add(Problem problem) {
    const auto [entry, is_new] = entries_.emplace(
        std::tuple(problem.kind, problem.text, problem.command), Entry{problems_.size()});
    if (is_new) {
        problems_.push_back(std::move(problem));
        return;
    }
    std::vector<std::string>& places = problems_[entry->second.index].places;
    std::unordered_set<std::string>& known = entry->second.places;
    if (known.empty()) {
        known.insert(places.begin(), places.end());
    }
    for (std::string& place : problem.places) {
        if (known.insert(place).second) {
            places.push_back(std::move(place));
        }
    }
}

std::string Findings::text(bool in_full) const {
    std::string text;
    for (const Problem& problem : problems_) {
        text += fmt::format("{}: {}\n    {}\n    Run: {}\n", problem.kind,
                            escape_controls(list_places(problem.places, in_full)),
                            escape_controls(problem.text), escape_controls(problem.command));
    }
    return text;
}

Json Findings::json() const {
    Json list = Json::array();
    for (const Problem& problem : problems_) {
        Json places = Json::array();
        for (const std::string& place : problem.places) {
            places.append(Json(place));
        }
        Json json;
        json.set("problem", problem.kind);
        json.set("places", std::move(places));
        json.set("text", problem.text);
        json.set("command", problem.command);
        list.append(std::move(json));
    }
    return list;
}

}  // namespace softib
