// SPDX-License-Identifier: GPL-2.0
// The problems that doctor has found, and how they are printed.
#pragma once

#include <map>
#include <tuple>
#include <unordered_set>
#include <vector>

#include "cli/json.hpp"

namespace softib {

struct Problem {
    std::string kind;                 // a word that Documentation/guide/troubleshooting.md explains
    std::vector<std::string> places;  // devices or ports; none for the installation
    std::string text;
    std::string command;  // a command that fixes the problem, or else shows more about it
};

class Findings {
public:
    // If an earlier problem differs only in its places, the places are added to that one.
    void add(Problem problem);

    const std::vector<Problem>& problems() const { return problems_; }

    // A long list of places is cut short, unless it is wanted `in_full`.
    std::string text(bool in_full) const;
    Json json() const;

private:
    struct Entry {
        size_t index;                                 // in `problems_`
        std::unordered_set<std::string> places = {};  // filled in when a second problem is merged
    };

    std::vector<Problem> problems_;
    std::map<std::tuple<std::string, std::string, std::string>, Entry> entries_;
};

}  // namespace softib
