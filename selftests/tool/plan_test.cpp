// SPDX-License-Identifier: GPL-2.0
// Tests what the tool computes before it sends a request: values, node names and the choice of
// devices.
#include <gtest/gtest.h>

#include "cli/values.hpp"
#include "topology/generate.hpp"
#include "topology/plan.hpp"
#include "topology/read.hpp"
#include "util/error.hpp"

namespace softib {
namespace {

using Names = std::vector<std::string>;
using Indexes = std::set<size_t>;

Topology read(std::string_view text) {
    return read_topology(text, "file", [](std::string_view warning) { ADD_FAILURE() << warning; });
}

TEST(Values, RatesAreThoseOfTc) {
    const std::pair<std::string, uint64_t> cases[] = {
        {"100mbit", 100'000'000}, {"2.5Gbit", 2'500'000'000},  {"1kbps", 8000}, {"1mibit", 1 << 20},
        {"8001", 8001},           {"1tbit", 1'000'000'000'000}};
    for (const auto& [text, bits] : cases) {
        EXPECT_EQ(to_bit_rate(text), bits) << text;
        EXPECT_EQ(to_bit_rate(bit_rate_text(bits)), bits) << text;
    }
    EXPECT_EQ(to_bit_rate("off"), 0);
    EXPECT_EQ(bit_rate_text(2'500'000'000), "2500mbit");
    for (const char* text : {"", "mbit", "0", "7999", "-1gbit", "nan", "inf", "1e30", "10g"}) {
        EXPECT_THROW(to_bit_rate(text), UsageError) << text;
    }
}

TEST(Values, GuidsAreReadAsOtherToolsPrintThem) {
    for (const char* text : {"0x0002c90300a1b2c0", "0002C90300A1B2C0", "0002:c903:00a1:b2c0"}) {
        EXPECT_EQ(to_guid(text), 0x0002c90300a1b2c0) << text;
    }
    for (const char* text : {"", "0x", "0x0", "-1", "1:2:3:4", "0x10002c90300a1b2c0"}) {
        EXPECT_THROW(to_guid(text), UsageError) << text;
    }
}

TEST(Values, AddressesSurviveTheRoundTrip) {
    EXPECT_EQ(to_address("192.0.2.1"), std::string("\xc0\x00\x02\x01", 4));
    EXPECT_EQ(address_text(to_address("192.0.2.1")), "192.0.2.1");
    EXPECT_EQ(address_text(to_address("2001:DB8:0::1")), "2001:db8::1");
}

TEST(Plan, FabricIsNamedAfterItsFile) {
    EXPECT_EQ(fabric_name_for("cluster.topo"), "cluster.topo");
    EXPECT_EQ(fabric_name_for("/a/b/-my 100%\n.topo"), "_my_100__.topo");
    EXPECT_EQ(fabric_name_for(std::string(99, 'a')), std::string(63, 'a'));
    EXPECT_EQ(fabric_name_for("-"), "fabric");
}

TEST(Plan, KeepsUsableNamesAndNumbersTheRest) {
    const Topology topology = read(R"(
        Switch 2 "S-0002c90300000001"
        Switch 2 "a-switch-may-have-a-long-name"
        Ca 1 "H-0002c90300000010"
        Ca 1 "two words"
        Ca 1 "twenty-characters-20"
        Ca 1 "nineteen-characters"
        Ca 1 "mlx5_0"
        Ca 1 "-j"
        Ca 1 "hca1")");
    EXPECT_EQ(name_nodes(topology, {"sw0", "hca3", "mlx5_0"}),
              (Names{"sw1", "a-switch-may-have-a-long-name", "hca0", "hca2", "hca4",
                     "nineteen-characters", "hca5", "hca6", "hca1"}));
}

TEST(Plan, DevicesAreTheFirst32HcasThatCanBe) {
    Topology topology = generate(Grid{.sizes = {1}, .wraps = false, .hcas_per_switch = 40}, {});
    topology.nodes.at(1).ports = SOFTIB_MAX_DEVICE_PORTS + 1;
    const Indexes devices = choose_devices(topology, name_nodes(topology, {}), std::nullopt);
    ASSERT_EQ(devices.size(), 32);
    EXPECT_EQ(*devices.begin(), 2);
    EXPECT_EQ(*devices.rbegin(), 33);
}

TEST(Plan, ANewerLibibumadAllowsMoreDevices) {
    Topology topology = generate(FatTree{.hcas = 200}, {});
    const auto devices_with = [&](std::string_view library) {
        return choose_devices(topology, name_nodes(topology, {}), std::nullopt,
                              umad_limits_of(library))
            .size();
    };
    EXPECT_EQ(devices_with("libibumad.so.3"), 32);
    EXPECT_EQ(devices_with("libibumad.so.3.4.60.0"), 32);
    EXPECT_EQ(devices_with("libibumad.so.3.4.61.0"), 64);
    EXPECT_EQ(devices_with("libibumad.so.3.4.64.0"), 128);
    for (Node& node : topology.nodes) {
        node.ports = 4;
    }
    EXPECT_EQ(devices_with("libibumad.so.3.2.44.0"), 32);
    EXPECT_EQ(devices_with("libibumad.so.3.4.65.0"), 48);
}

TEST(Plan, HostsAreNamedByTheirDescriptions) {
    using Hosts = std::vector<ComputeNode>;
    const Topology topology = read(R"(
        Switch 2 "top" # "gpu1 is not here"
        Ca 1 "H-0002c90300000010" # "gpu1.example.org mlx5_0"
        Ca 1 "H-0002c90300000020" # "MT4123 ConnectX6 Mellanox Technologies"
        Ca 1 "H-0002c90300000030" # "gpu1 mlx5_1"
        Ca 1 "H-0002c90300000040" # "MT4123 ConnectX6 Mellanox Technologies"
        Ca 1 "H-0002c90300000050" # "../etc HCA-1"
        Ca 1 "H-0002c90300000060" # "localhost.localdomain HCA-1")");
    const auto choose = [&](std::string_view list) {
        return choose_compute_nodes(topology, name_nodes(topology, {}), list);
    };
    EXPECT_EQ(
        choose("all"),
        (Hosts{{"gpu1", {1, 3}}, {"hca1", {2}}, {"hca3", {4}}, {"hca4", {5}}, {"hca5", {6}}}));
    EXPECT_EQ(choose("0x0002c90300000040,gpu1 mlx5_1,gpu1"),
              (Hosts{{"hca3", {4}}, {"gpu1", {1, 3}}}));
    EXPECT_THROW(choose("top"), Error);
}

TEST(Plan, RefusesMoreNodesThanTheLimit) {
    const Topology topology = generate(FatTree{.hcas = max_compute_nodes + 1}, {});
    EXPECT_THROW(choose_compute_nodes(topology, name_nodes(topology, {}), "all"), Error);
}

TEST(Plan, DevicesAreChosenByNameIdDescriptionOrGuid) {
    const Topology topology = read(R"(
        Switch 2 "top"
        Ca 1 "H-0002c90300000010" # "twin"
        Ca 1 "H-0002c90300000020" # "twin"
        Ca 1 "H-0002c90300000030" # "gpu7 mlx5_0"
        Ca 1 "H-0002c90300000040" # "hca0")");
    const auto choose = [&](const char* list) {
        return choose_devices(topology, name_nodes(topology, {}), list);
    };
    EXPECT_EQ(choose("hca0,hca0"), Indexes{1});
    EXPECT_EQ(choose("gpu7 mlx5_0,H-0002c90300000020"), (Indexes{2, 3}));
    EXPECT_EQ(choose("0x0002c90300000010,0002:c903:0000:0041"), (Indexes{1, 4}));
    for (const char* list : {"twin", "top", "hca4", "hca0,", ""}) {
        EXPECT_THROW(choose(list), Error) << list;
    }
}

}  // namespace
}  // namespace softib
