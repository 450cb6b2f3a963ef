// SPDX-License-Identifier: GPL-2.0
// Reads a topology in a test, and checks the warnings or returns the error.
#pragma once

#include <gtest/gtest.h>

#include "topology/read.hpp"
#include "util/error.hpp"

namespace softib {

using Warnings = std::vector<std::string>;

inline Topology read(const std::string& text, const Warnings& expected = {}) {
    Warnings warnings;
    Topology topology = read_topology(text, "f", [&](auto line) { warnings.emplace_back(line); });
    EXPECT_EQ(warnings, expected) << text;
    return topology;
}

inline std::string error_of(const std::string& text) {
    try {
        read_topology(text, "f", [](auto) {});
    } catch (const Error& error) {
        return error.what();
    }
    return "accepted";
}

}  // namespace softib
