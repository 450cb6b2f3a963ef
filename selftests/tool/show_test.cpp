// SPDX-License-Identifier: GPL-2.0
// Tests how the module's replies about a listening switch are shown, and read into a snapshot.
#include <linux/genetlink.h>

#include <gmock/gmock.h>

#include "cli/values.hpp"
#include "fake_module.hpp"
#include "watch/snapshot.hpp"

namespace softib {
namespace {

using testing::HasSubstr;

class Show : public testing::Test {
protected:
    Request& add_switch(std::string_view name) {
        return module.add_reply(SOFTIB_CMD_NODE_GET, name)
            .put_number<uint8_t>(SOFTIB_A_TYPE, SOFTIB_NODE_SWITCH)
            .put_number<uint64_t>(SOFTIB_A_GUID, 1)
            .put_number<uint64_t>(SOFTIB_A_SYSTEM_GUID, 1)
            .put_number<uint8_t>(SOFTIB_A_PORT_COUNT, 2)
            .put_string(SOFTIB_A_DESCRIPTION, "");
    }

    Request& add_offered_port(uint8_t number, PortState state) {
        return module.add_reply(SOFTIB_CMD_PORT_GET, "hub")
            .put_number<uint8_t>(SOFTIB_A_PORT, number)
            .put_number<uint64_t>(SOFTIB_A_GUID, 1)
            .put_number<uint8_t>(SOFTIB_A_STATE, static_cast<uint8_t>(state))
            .put_number<uint8_t>(SOFTIB_A_PHYS_STATE, state == PortState::Down ? 2 : 5)
            .put_number<uint8_t>(SOFTIB_A_WIDTH, 4)
            .put_number<uint8_t>(SOFTIB_A_SPEED, SOFTIB_SPEED_QDR)
            .put_number<uint8_t>(SOFTIB_A_MEDIUM, SOFTIB_MEDIUM_UDP)
            .put_number<uint16_t>(SOFTIB_A_LOCAL_UDP_PORT, 9)
            .put_number<uint16_t>(SOFTIB_A_MTU, 9000)
            .put_flag(SOFTIB_A_KEYED)
            .put_flag(SOFTIB_A_OFFERED);
    }

    Request& add_status(uint8_t number, const std::function<void(Request&)>& fill) {
        return module.add_reply(SOFTIB_CMD_STATUS_GET, "hub")
            .put_number<uint8_t>(SOFTIB_A_PORT, number)
            .put_nested(SOFTIB_A_STATUS, fill);
    }

    void SetUp() override {
        add_switch("hub").put_number<uint16_t>(SOFTIB_A_LOCAL_UDP_PORT, 9);
        add_switch("auto0").put_string(SOFTIB_A_NETDEV, "eth0").put_flag(SOFTIB_A_ELECTED);
        const std::string address = to_address("192.0.2.1");
        add_offered_port(1, PortState::Active)
            .put_bytes(SOFTIB_A_ADDRESS, address.data(), address.size())
            .put_number<uint16_t>(SOFTIB_A_PATH_MTU, 1472)
            .put_number<uint32_t>(SOFTIB_A_RTT, 250)
            .put_number<uint32_t>(SOFTIB_A_CWND, 10);
        add_offered_port(2, PortState::Down);
    }

    FakeModule module;
};

TEST_F(Show, ListsListenersAndElectedSwitches) {
    EXPECT_EQ(run_tool("switch show"),
              "hub: guid 0x0000000000000001 ports 2 local-udp-port 9 description \"\"\n"
              "auto0: guid 0x0000000000000001 ports 2 netdev eth0 elected description \"\"\n");
    EXPECT_THAT(run_tool("-j switch show"), HasSubstr(R"("local_udp_port":9,"elected":false,)"));
}

TEST_F(Show, ListsACablesPath) {
    EXPECT_EQ(run_tool("cable show"),
              "hub/1: address 192.0.2.1 local-udp-port 9 mtu 9000 path-mtu 1472 rtt-us 250 cwnd 10 "
              "keyed offered state ACTIVE phys-state LinkUp width 4x speed QDR\n"
              "hub/2: local-udp-port 9 mtu 9000 "
              "keyed offered state DOWN phys-state Polling width 4x speed QDR\n");
    EXPECT_THAT(run_tool("-j port show"),
                HasSubstr(R"("path_mtu":1472,"rtt_us":250,"cwnd":10,"keyed":true,"offered":true)"));
}

TEST_F(Show, SnapshotHasTheHints) {
    add_status(1, [](Request& status) { status.put_flag(SOFTIB_STATUS_A_HINT); });
    add_status(2, [](Request& status) {
        status.put_number<uint32_t>(SOFTIB_STATUS_A_HINT, SOFTIB_HINT_VERSION)
            .put_number<uint64_t>(SOFTIB_STATUS_A_HINT_VALUE, 2)
            .put_string(SOFTIB_STATUS_A_MASTER, "br0");
    });
    Module connection;
    const Snapshot now = take_snapshot(connection);
    EXPECT_TRUE(now.nodes.at(1).elected);
    EXPECT_EQ(now.at({0, 1}).hint, SOFTIB_HINT_NONE);
    const LivePort& open = now.at({0, 2});
    EXPECT_EQ(open.hint, SOFTIB_HINT_VERSION);
    EXPECT_EQ(open.hint_value, 2);
    EXPECT_EQ(open.master, "br0");
    const LiveCable cable = open.cable.value_or(LiveCable());
    EXPECT_TRUE(cable.keyed);
    EXPECT_EQ(cable.mtu, 9000);
    EXPECT_EQ(cable.carrier(), "udp:9");
    EXPECT_TRUE(now.is_unused({0, 2}));
}

TEST_F(Show, BaselineHasEachPortsCounters) {
    for (const uint8_t number : {1, 2}) {
        add_status(number, [](Request&) {})
            .put_number<uint8_t>(SOFTIB_A_STATE, number)
            .put_nested(SOFTIB_A_COUNTERS, [&](Request& counters) {
                counters.put_string(SOFTIB_A_COUNTER_NAME, "of_a_later_module")
                    .put_number<uint64_t>(SOFTIB_A_COUNTER_VALUE, number);
            });
    }
    Module connection;
    const auto ports = take_baseline(connection).nodes.at("hub");
    ASSERT_EQ(ports.size(), 2);
    EXPECT_FALSE(ports[0].is_up);
    EXPECT_TRUE(ports[1].is_up);
    EXPECT_EQ(ports[1].counters, Counters({{"of_a_later_module", 2}}));
}

TEST_F(Show, PortWithoutSlMapsHasThoseOfThePortBefore) {
    const auto add_port = [&](const char* node, uint8_t number) -> Request& {
        return module.add_reply(SOFTIB_CMD_FORWARDING_GET, node)
            .put_number<uint8_t>(SOFTIB_A_PORT, number);
    };
    add_port("hub", 1).put_bytes(SOFTIB_A_SL_MAPS, "\1\2", 2);
    add_port("hub", 2);
    add_port("auto0", 1).put_bytes(SOFTIB_A_SL_MAPS, "\1\2", 2);
    add_port("auto0", 2).put_bytes(SOFTIB_A_SL_MAPS, "\1\3", 2);
    Module connection;
    Snapshot now = take_snapshot(connection);
    read_forwarding(connection, now);
    for (const PortId port_id : now.port_ids()) {
        ASSERT_EQ(now.at(port_id).sl2vl.size(), 2);
        EXPECT_EQ(now.at(port_id).sl2vl[1], now.name(port_id) == "auto0/2" ? 3 : 2);
    }
}

TEST(Reply, FindsTheFirstAttributeOfAnyType) {
    Request request = new_request(SOFTIB_CMD_NODE_GET);
    request.put_nested(1, [](Request& nest) {
        for (const uint8_t value : {1, 2}) {
            nest.put_number<uint8_t>(127, value).put_number<uint8_t>(128, value);
        }
    });
    const auto* start = reinterpret_cast<const char*>(request.header());
    const std::string_view all(start, request.header()->nlmsg_len);
    const std::string_view nest = Reply(all.substr(NLMSG_HDRLEN + GENL_HDRLEN)).bytes(1);
    EXPECT_EQ(Reply(nest).number(127), 1);
    EXPECT_EQ(Reply(nest).number(128), 1);
    EXPECT_FALSE(Reply(nest).has(126));
    EXPECT_FALSE(Reply(nest).has(129));
    EXPECT_FALSE(Reply(nest.substr(0, 4)).has(127));
}

}  // namespace
}  // namespace softib
