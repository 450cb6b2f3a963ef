// SPDX-License-Identifier: GPL-2.0
// Tests the choice of the subnet of `softib up`.
#include "up/subnet.hpp"

#include <gtest/gtest.h>

#include "util/error.hpp"

namespace softib {
namespace {

constexpr std::string_view routes =
    "default via 10.1.0.1 dev eth0 \n"
    "128.0.0.0/1 via 10.8.0.1 dev tun0 \n"
    "10.1.0.0/20 dev eth0 proto kernel scope link src 10.1.0.4 \n"
    "198.19.254.0/23 dev eth1 \n"
    "local 198.19.253.9 dev eth2 table local proto kernel scope host src 198.19.253.9 \n";

TEST(IpSubnet, NumbersItsHostsAcrossBytes) {
    const IpSubnet subnet = to_ip_subnet("172.20.0.0/16");
    EXPECT_EQ(subnet.text(), "172.20.0.0/16");
    EXPECT_EQ(subnet.address(0), "172.20.0.1");
    EXPECT_EQ(subnet.address(256), "172.20.1.1");
}

TEST(IpSubnet, RefusesWhatIsNoSubnetOfHosts) {
    for (const char* text : {"", "10.0.0.0", "10.0.0.0/", "10.0.0/24", "10.0.0.0/31", "10.0.0.0/7",
                             "10.0.0.0/24/1", "10.0.0.0/4294967320", "10.0.0.1/24", "fd00::/64",
                             "0.0.0.0/8", "127.1.0.0/16", "224.0.0.0/24"}) {
        EXPECT_THROW(to_ip_subnet(text), UsageError) << text;
    }
}

TEST(IpSubnet, TheDefaultAvoidsRoutesAndAddresses) {
    EXPECT_EQ(choose_ip_subnet({}, 2, "").text(), "198.19.255.0/24");
    EXPECT_EQ(choose_ip_subnet({}, 2, routes).text(), "198.19.252.0/24");
    EXPECT_THROW(choose_ip_subnet({}, 2, "198.18.0.0/15 dev tun0\n"), Error);
}

TEST(IpSubnet, AGivenOneMustBeFreeAndLargeEnough) {
    const auto choose = [](const char* text, size_t devices) {
        return choose_ip_subnet(to_ip_subnet(text), devices, routes).text();
    };
    EXPECT_EQ(choose("10.1.16.0/30", 2), "10.1.16.0/30");
    EXPECT_THROW(choose("10.1.16.0/30", 3), Error);
    EXPECT_THROW(choose("10.1.15.0/24", 2), Error);
    EXPECT_THROW(choose("10.0.0.0/8", 2), Error);
}

}  // namespace
}  // namespace softib
