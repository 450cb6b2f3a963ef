// SPDX-License-Identifier: GPL-2.0
// Tests what the "#softib" lines of a topology file may say, and the requests that they make.
#include "topology/directives.hpp"

#include <gmock/gmock.h>

#include "fake_module.hpp"
#include "topology_reading.hpp"

namespace softib {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// The first line of `for_switch` is line 3.
Topology topology_with(const std::string& for_switch, const std::string& for_hca = "") {
    return read("#softib format 2\nSwitch 2 \"s\"\n" + for_switch + "\nHca 1 \"a\"\n" + for_hca);
}

TEST(Directives, NameNodesAndChooseDevices) {
    Topology topology =
        topology_with("#softib name 'top'", "#softib device on\n#softib [1] guid 0x77");
    const Directives directives = read_directives(topology, "f");
    EXPECT_EQ(topology.nodes.at(0).name, "top");
    EXPECT_THAT(topology.nodes.at(1).port_guids, ElementsAre(0x77));
    EXPECT_THAT(directives.devices, ElementsAre(1));
    EXPECT_TRUE(directives.commands.empty());
}

TEST(Directives, MayHaveNoBreakSpacesAndTypographicQuotes) {
    Topology topology = topology_with("#softib name\u00a0\u2018top\u2019");
    read_directives(topology, "f");
    EXPECT_EQ(topology.nodes.at(0).name, "top");
}

TEST(Directives, ActOnTheNodeUnderItsNewName) {
    FakeModule module;
    Topology topology = topology_with("#softib [2] cable pull", "#softib strict set on");
    const Directives directives = read_directives(topology, "f");
    EXPECT_TRUE(module.changes.empty());

    run_directives(directives, {"sw7", "hca7"});
    ASSERT_EQ(module.changes.size(), 2);
    EXPECT_EQ(module.changes[0].attributes().text(SOFTIB_A_NODE), "sw7");
    EXPECT_EQ(module.changes[0].attributes().number(SOFTIB_A_PORT), 2);
    EXPECT_EQ(module.changes[0].attributes().number(SOFTIB_A_PULLED), 1);
    EXPECT_EQ(module.changes[1].attributes().text(SOFTIB_A_NODE), "hca7");
}

TEST(Directives, AreRefusedWithTheirLine) {
    const std::pair<std::string, std::string> cases[] = {
        {"device on", "only an HCA can be a device"},
        {"[1] guid 0x77", "only the port of an HCA or a router"},
        {"name a/b", "is not a name"},
        {"[3] cable pull", "the port must be from 1 to 2"},
        {"[1] cable add udp 192.0.2.1", "\"add\" is not one of: set, pull"},
        {"[1] fault set ber 2", "ber must be a ratio"},
        {"switch delete", "\"delete\" is not one of: set"},
        {"fabric down", "\"fabric\" is not one of"},
        {"name 'open", "never closed"}};
    for (const auto& [directive, cause] : cases) {
        Topology topology = topology_with("#softib " + directive);
        EXPECT_THAT([&] { read_directives(topology, "f"); },
                    testing::ThrowsMessage<Error>(
                        testing::AllOf(StartsWith("f: line 3: "), HasSubstr(cause))));
    }
}

}  // namespace
}  // namespace softib
