// SPDX-License-Identifier: GPL-2.0
// Tests how the module's replies about a listening switch are shown, and read into a snapshot.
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

    void add_status(uint8_t number, const std::function<void(Request&)>& fill) {
        module.add_reply(SOFTIB_CMD_STATUS_GET, "hub")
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

}  // namespace
}  // namespace softib
