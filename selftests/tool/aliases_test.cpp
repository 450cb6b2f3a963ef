// SPDX-License-Identifier: GPL-2.0
// Tests how a word finds a node: by name, description or GUID, or else with the nearest named.
#include "cli/aliases.hpp"

#include <gtest/gtest.h>

#include "cli/values.hpp"
#include "util/error.hpp"

namespace softib {
namespace {

std::string found_by(std::string_view word) {
    const std::vector<Aliases> nodes{{"sw0", {"MF0;leaf1:SX6036/U1"}, {0xa0}},
                                     {"hca0", {"gpu07 mlx5_0"}, {0x0002c90300000010, 0xb1}},
                                     {"hca1", {"hca0"}, {0xc0}},
                                     {"hca2", {"twin"}, {0xd0}},
                                     {"hca3", {"twin"}, {0xe0}},
                                     {"a0", {"other"}, {0xf0}}};
    try {
        return nodes[find_by_alias(nodes, word, "node")].name;
    } catch (const Error& error) {
        return error.what();
    }
}

TEST(Aliases, ANameComesBeforeADescriptionOrAGuid) {
    EXPECT_EQ(found_by("hca0"), "hca0");
    EXPECT_EQ(found_by("a0"), "a0");
    EXPECT_EQ(found_by("0xa0"), "sw0");
    EXPECT_EQ(found_by("gpu07 mlx5_0"), "hca0");
    EXPECT_EQ(found_by("0002:c903:0000:0010"), "hca0");
    EXPECT_EQ(found_by("0xb1"), "hca0");
}

TEST(Aliases, AWordThatFitsSeveralIsRefused) {
    EXPECT_EQ(found_by("twin"),
              "\"twin\" fits 2 nodes, such as hca2 and hca3; use a name or a GUID");
}

TEST(Aliases, AnUnknownWordIsAnsweredWithTheNearest) {
    const std::pair<const char*, const char*> cases[] = {
        {"sw00", "sw0"},
        {"gpu07", "\"gpu07 mlx5_0\" (hca0)"},
        {"leaf1", "\"MF0;leaf1:SX6036/U1\" (sw0)"},
        {"0x0002c90300000011", "\"0x0002c90300000010\" (hca0)"}};
    for (const auto& [word, nearest] : cases) {
        EXPECT_EQ(found_by(word),
                  fmt::format("no node has the name, description or GUID \"{}\"; the nearest is {}",
                              word, nearest));
    }
}

TEST(Aliases, ASlashInADescriptionStartsNoPortNumber) {
    EXPECT_EQ(to_port_name("MF0;leaf1:SX6036/U1").port, std::nullopt);
    const PortName port = to_port_name("MF0;leaf1:SX6036/U1/17");
    EXPECT_EQ(port.node, "MF0;leaf1:SX6036/U1");
    EXPECT_EQ(port.port, 17);
}

}  // namespace
}  // namespace softib
