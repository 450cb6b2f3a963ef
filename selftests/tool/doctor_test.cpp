// SPDX-License-Identifier: GPL-2.0
// Tests doctor's checks on constructed snapshots. selftests/kselftest/tool/doctor.sh causes the
// same problems with the module.
#include <cerrno>

#include "doctor/checks.hpp"
#include "snapshots.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

using testing::HasSubstr;
using testing::Not;

const LiveCable on_eth0{.medium = SOFTIB_MEDIUM_ETHERNET, .netdev = "eth0"};
const LiveCable listening{.medium = SOFTIB_MEDIUM_UDP, .local_udp_port = 9, .keyed = true};
const LiveCable over_udp{.medium = SOFTIB_MEDIUM_UDP,
                         .address = "192.0.2.1",
                         .udp_port = 9,
                         .local_udp_port = SOFTIB_UDP_PORT};

class Doctor : public testing::Test {
protected:
    Findings examine() const {
        Findings findings;
        check_installation(host, findings);
        check_fabric(host, to_baseline(before.value_or(now)), later(now), findings);
        return findings;
    }

    void expect_sound() const { EXPECT_EQ(examine().text(true), ""); }

    // Expects exactly one problem, whose first line is `title` and whose text contains `part`.
    void expect_only(const std::string& title, const std::string& part) const {
        const Findings findings = examine();
        const std::string text = findings.text(true);
        EXPECT_EQ(findings.problems().size(), 1) << text;
        EXPECT_EQ(text.substr(0, text.find('\n')), title);
        EXPECT_THAT(text, HasSubstr(part));
    }

    LivePort& port(std::string_view name) { return port_named(now, name); }

    QpStatus& connect(const std::string& from, const std::string& to, unsigned sl = 0) {
        QpStatus& qp = now.qps.emplace_back();
        qp.device = from;
        qp.port = 1;
        qp.qpn = now.qps.size() + 1;
        qp.pkey = 0xffff;
        qp.dlid = port(to + "/1").lid;
        qp.sl = sl;
        return qp;
    }

    // An HCA that is alone on eth0.
    LiveCable& add_wire() {
        now.nodes = {{.name = "ib0", .device = true, .ports = {{}}}};
        return now.nodes[0].ports[0].cable.emplace(on_eth0);
    }

    // A switch, sw0, whose ports 1 and 2 lead to other hosts, and whose port 3 is open.
    void add_hub(LiveCable cable) {
        cable.offered = true;
        now = one_switch(3);
        now.nodes.resize(1);
        now.nodes[0].name = "sw0";
        now.nodes[0].ports.resize(3);
        port("sw0/3") = {.cable = cable};
        cable.peer_port = 1;
        for (const char* name : {"sw0/1", "sw0/2"}) {
            cable.peer_guid++;
            port(name).cable = cable;
        }
    }

    void hint(std::string_view name, softib_hint kind, uint64_t value = 0) {
        port(name).hint = kind;
        port(name).hint_value = value;
    }

    void make_ring() { now = managed(generate(Grid{.sizes = {5}, .wraps = true}, {})); }

    // Maps the packets that leave by this switch port to that VL.
    void remap(const std::string& exit, unsigned sl, uint8_t vl) {
        const PortId end = port_id_named(now, exit);
        for (LivePort& entry : now.nodes[end.node].ports) {
            if (entry.is_up()) {
                set_sl2vl(entry, end.port * service_levels + sl, vl);
            }
        }
    }

    Host host{.module = {.kernel = "6.12", .file = "/lib/softib.ko", .loaded = true},
              .provider = {.driver_directory = "/etc/libibverbs.d",
                           .registered = true,
                           .file = "/lib/libsoftib-rdmav57.so",
                           .present = true}};
    Snapshot now = one_switch(3);
    std::optional<Snapshot> before;
};

TEST_F(Doctor, FindsNothingOnSoundFabrics) {
    expect_sound();
    now = managed(generate(FatTree{.hcas = 16, .radix = 4}, {}));
    connect("hca0", "hca15", 3);
    expect_sound();
    now = managed(generate(Grid{.sizes = {9}, .wraps = false}, {}));
    expect_sound();
    now = {};
    expect_sound();
}

TEST_F(Doctor, ChecksTheModule) {
    host.module.too_old = true;
    expect_only("module_mismatch: this host", "Run: make && make install && rmmod softib");
    host.module.differs = true;
    expect_only("module_mismatch: this host", "is not /lib/softib.ko");
    host.module.loaded = false;
    expect_only("module_not_loaded: this host", "Run: modprobe softib");
    host.module.file = "";
    expect_only("module_missing: this host", "for Linux 6.12");
}

TEST_F(Doctor, ChecksTheProvider) {
    host.provider.registered = false;
    expect_only("provider_not_registered: this host", ">/etc/libibverbs.d/softib.driver");
    host.provider.load_error = "version not found";
    expect_only("provider_mismatch: this host", "version not found");
    host.provider.present = false;
    expect_only("provider_missing: this host", "no /lib/libsoftib-rdmav57.so");
    host.provider.other_file = "/lib/libsoftib-rdmav34.so";
    expect_only("provider_mismatch: this host", "which looks for /lib/libsoftib-rdmav57.so");
    host.provider.devices = {{.name = "ib0", .file = "uverbs0", .listed = true}};
    expect_sound();
    host.provider = {.library_error = "no such file"};
    expect_only("provider_missing: this host", "libibverbs1");
}

TEST_F(Doctor, SaysWhyADeviceDoesNotOpen) {
    DeviceInfo& device = host.provider.devices.emplace_back(DeviceInfo{"ib0"});
    expect_only("device_unusable: ib0", "modprobe ib_uverbs");
    device = {.name = "ib0", .file = "uverbs0", .file_error = ENOENT};
    expect_only("device_unusable: ib0", "is missing");
    device.file_error = EACCES;
    expect_only("device_unusable: ib0", "chmod");
    device.file_error = 0;
    expect_only("provider_mismatch: ib0", "does not take this device.\n");
    device.listed = true;
    device.open_error = EAGAIN;
    expect_only("device_unusable: ib0", "cgroup");
    device.open_error = ELIBBAD;
    expect_only("provider_mismatch: ib0", "does not serve this release");
    device.open_error = EPROTO;
    host.provider.error_text = "this provider speaks ring ABI 1";
    expect_only("provider_mismatch: ib0", "different ABIs. this provider speaks ring ABI 1");
}

TEST_F(Doctor, SaysWhyANetworkCableHasNoPeer) {
    LiveCable& cable = add_wire();
    expect_only("no_peer: ib0/1", "fabric number 0 is heard on eth0");
    port("ib0/1").hint = SOFTIB_HINT_CROWDED;
    expect_only("no_switch: ib0/1", "Run: softib port set PORT peer any\n");
    cable.pinned_guid = 0x42;
    expect_only("no_peer: ib0/1", "softib port set ib0/1 peer any");
    host.netdevs_down = {"eth0"};
    expect_only("no_peer: ib0/1", "ip link set eth0 up");
    cable = {.medium = SOFTIB_MEDIUM_UDP, .address = "192.0.2.1", .udp_port = 9};
    port("ib0/1").hint = SOFTIB_HINT_NONE;
    expect_only("no_peer: ib0/1", "192.0.2.1, UDP port 9");
    cable.keyed = true;
    cable.fabric_number = 7;
    expect_only("no_peer: ib0/1",
                "Run: softib switch add SWITCH listen port 9 key FILE fabric 7\n");
    port("ib0/1").cable.reset();
    expect_only("no_peer: ib0/1", "softib cable add ib0 to");
}

TEST_F(Doctor, ExplainsEachHintInPlaceOfNoPeer) {
    LiveCable& cable = add_wire();
    port("ib0/1").guid = 0x77;
    hint("ib0/1", SOFTIB_HINT_SAME_GUID);
    expect_only("duplicate_guid: ib0/1", "0x0000000000000077");
    expect_only("duplicate_guid: ib0/1", "Run: softib hca set ib0 guid GUID\n");
    hint("ib0/1", SOFTIB_HINT_SAME_MAC, 0x025400ab0c0d);
    expect_only("duplicate_mac: ib0/1", "MAC address of eth0, 02:54:00:ab:0c:0d.");
    hint("ib0/1", SOFTIB_HINT_VERSION, 2);
    before = now;
    port("ib0/1").counters = {{"drop_frame_version", 3}};
    expect_only("version_mismatch: ib0/1", "A host on eth0 speaks version 2 ");
    before.reset();
    port("ib0/1").hint = 99;
    expect_only("no_peer: ib0/1", "is heard on eth0");

    hint("ib0/1", SOFTIB_HINT_SWITCH_FULL, 0x42);
    cable.fabric_number = 7;
    expect_only("switch_full: ib0/1", "add SWITCH ports 254 netdev NETDEV fabric 7\n");
    cable.pinned_guid = 0x42;
    expect_only("switch_full: ib0/1", "switch 0x0000000000000042 on eth0");
    cable.pinned_guid = 0x43;
    expect_only("no_peer: ib0/1", "peer any");
    cable = over_udp;
    expect_only("switch_full: ib0/1", "add SWITCH ports 254 listen port 9 key FILE\n");
}

TEST_F(Doctor, NamesTheMasterOfANetdev) {
    LiveCable& cable = add_wire();
    port("ib0/1").master = "br0";
    expect_only("wrong_netdev: ib0/1", "eth0 is a port of br0");
    expect_only("wrong_netdev: ib0/1",
                "Run: softib hca delete ib0 && rdma link add ib0 type softib netdev br0\n");
    cable.fabric_number = 7;
    expect_only("wrong_netdev: ib0/1", "netdev br0 && softib port set ib0 fabric 7\n");
    now.nodes[0].device = false;
    expect_only("wrong_netdev: ib0/1", "&& softib cable add ib0/1 netdev br0 fabric 7\n");

    add_hub(on_eth0);
    port("sw0/3").master = "br0";
    expect_only("wrong_netdev: sw0/3", "&& softib switch add sw0 ports 3 netdev br0\n");
    now.nodes[0].elected = true;
    expect_only("wrong_netdev: sw0/3", "Run: softib switch delete sw0\n");
}

TEST_F(Doctor, ReportsASplitOnceForANodeWhosePortsAreActive) {
    add_hub(on_eth0);
    expect_sound();
    hint("sw0/1", SOFTIB_HINT_SPLIT, 0x42);
    expect_only("split_fabric: sw0", "0x0000000000000042 is in another subnet on eth0");
    hint("sw0/2", SOFTIB_HINT_SPLIT, 0x43);
    hint("sw0/3", SOFTIB_HINT_SPLIT, 0x42);
    expect_only("split_fabric: sw0", "Run: softib switch delete sw0\n");
    now.nodes[0].elected = true;
    expect_only("split_fabric: sw0", "Run: softib port set PORT peer any\n");
}

TEST_F(Doctor, TellsAnHcaHowToEndASplit) {
    LiveCable& cable = port("hca0/1").cable.emplace(on_eth0);
    hint("hca0/1", SOFTIB_HINT_SPLIT, 0x42);
    expect_only("split_fabric: hca0", "Run: softib switch delete SWITCH\n");
    cable.peer = port_id_named(now, "switch0/1");
    expect_only("split_fabric: hca0", "Run: softib switch delete switch0\n");
    cable.pinned_guid = 0x43;
    expect_only("split_fabric: hca0", "Run: softib port set hca0/1 peer any\n");
}

TEST_F(Doctor, ExplainsAWrongKeyAtEitherEnd) {
    LiveCable& cable = add_wire() = over_udp;
    hint("ib0/1", SOFTIB_HINT_KEY);
    expect_only("key_mismatch: ib0/1", "at 192.0.2.1 has a key, and this cable has none");
    cable.keyed = true;
    cable.mtu = 1300;
    expect_only("key_mismatch: ib0/1", "has another key, or none");
    expect_only("key_mismatch: ib0/1", "cable add ib0/1 udp 192.0.2.1 port 9 mtu 1300 key FILE\n");

    add_hub(listening);
    expect_sound();
    before = now;
    port("sw0/3").counters = {{"drop_frame_key", 3}};
    expect_only("rising_errors: sw0/3", "a wrong key");
    hint("sw0/3", SOFTIB_HINT_KEY);
    expect_only("key_mismatch: sw0/3", "A host that sends to UDP port 9 has a wrong key");
    expect_only("key_mismatch: sw0/3", "udp THIS_HOST port 9 key FILE\n");
}

TEST_F(Doctor, TellsPeersOfOneGuidFromParallelCables) {
    add_hub(on_eth0);
    LiveCable& cable = port("sw0/2").cable.emplace(over_udp);
    cable.peer_guid = 1;
    cable.peer_port = 2;
    expect_sound();
    cable.peer_port = 1;
    expect_only("duplicate_guid: sw0/1, sw0/2", "one GUID, 0x0000000000000001");
}

TEST_F(Doctor, IgnoresUnusedPorts) {
    now.nodes[port_id_named(now, "hca0/1").node].ports.emplace_back();
    expect_sound();
    add_wire();
    now.nodes[0].type = NodeType::Switch;
    expect_only("no_peer: ib0/1", "eth0");
    now.nodes[0].netdev = "eth0";
    expect_sound();
}

TEST_F(Doctor, ReportsADeadCableOnce) {
    take_down(now, "hca1/1");
    port("switch0/2").disabled = true;
    expect_only("no_peer: switch0/2", "ibportstate 1 2 enable");
    for (LivePort* end : {&port("switch0/2"), &port("hca1/1")}) {
        end->disabled = false;
        end->cable = {.peer = end->peer(), .pulled = true};
    }
    expect_only("no_peer: switch0/2", "softib cable plug switch0/2");
}

TEST_F(Doctor, RequiresAnSmOnlyWhereOneIsNeeded) {
    port("hca1/1").unmanaged = true;
    expect_sound();
    host.ipoib = {{"hca1/1", "ib0"}};
    expect_only("no_manager: hca1/1", "IPoIB interface ib0");
    port("hca1/1").unmanaged = false;
    port("hca1/1").sm_lid = 99;
    expect_sound();
    port("hca1/1").sm_lid = port("hca2/1").lid;
    expect_only("no_manager: hca1/1", "opensm --daemon --guid 0x0000000000000101");
    port("hca2/1").is_sm = true;
    expect_sound();
    port("hca0/1").state = PortState::Init;
    expect_only("no_manager: hca0/1", "the subnet manager on hca2/1");
}

TEST_F(Doctor, ChecksOnlyLanesInUse) {
    for (const char* name : {"hca0/1", "switch0/2", "switch0/3"}) {
        set_lane(port(name), 3, &Lane::weighted, false);
    }
    expect_sound();
    connect("hca0", "hca1", 3);
    expect_only("no_weight: switch0/2, hca0/1", "Add 3:64");
    now.qps[0].gone = true;
    set_lane(port("switch0/3"), 3, &Lane::waiting, true);
    expect_only("no_weight: switch0/3", "VL 3");
    set_lane(port("switch0/3"), 3, &Lane::waiting, false);
    set_lane(port("hca0/1"), 3, &Lane::waiting, true);
    expect_sound();
    now.qps[0].wait = SOFTIB_WAIT_LANE_WEIGHT;
    expect_only("no_weight: hca0/1", "VL 3");
    now.qps.clear();
    remap("switch0/2", 0, 3);
    expect_only("no_weight: switch0/2", "VL 3");
}

TEST_F(Doctor, FindsAnSlWithoutALane) {
    remap("switch0/2", 5, 15);
    connect("hca0", "hca2", 5);
    expect_sound();
    connect("hca0", "hca1", 5);
    expect_only("no_lane: switch0/2", "SL 5");
    now.qps.clear();
    set_sl2vl(port("hca2/1"), 0, 15);
    expect_only("no_lane: hca2/1", "SL 0");
}

TEST_F(Doctor, RequiresAFullMemberInEachPartition) {
    port("hca0/1").pkeys = port("hca1/1").pkeys = {0x7fff, 0x0001, 0};
    expect_only("partition_mismatch: hca0/1, hca1/1", "0x0001 has only limited members");
    port("hca2/1").pkeys.push_back(0x8001);
    expect_sound();

    // The full member may be on another host.
    port("hca2/1").pkeys.pop_back();
    port("switch0/3").cable = {.medium = SOFTIB_MEDIUM_UDP, .peer_guid = 9};
    port("hca2/1").cable = {.medium = SOFTIB_MEDIUM_UDP, .peer_guid = 8};
    expect_sound();
}

TEST_F(Doctor, ComparesThePkeysOfConnections) {
    port("hca0/1").pkeys = port("hca1/1").pkeys = {0x7fff, 0x8001};
    connect("hca0", "hca2").pkey = 0x7fff;
    expect_sound();
    connect("hca0", "hca1").pkey = 0x7fff;
    expect_only("partition_mismatch: hca0/1", "P_Key 0x7fff to hca1/1");
    now.qps[1].pkey = 0x8001;
    connect("hca2", "hca0").dest_qpn = now.qps[0].qpn;
    now.qps[0].dest_qpn = now.qps[2].qpn;
    expect_sound();
    now.qps[0].pkey = 0x8001;
    port("hca2/1").pkeys.push_back(0x8001);
    EXPECT_THAT(examine().text(true), HasSubstr("P_Key 0x8001, but its peer on hca2/1 has 0xffff"));
}

TEST_F(Doctor, NamesThePortsOfACreditLoopInOrder) {
    make_ring();
    const Findings findings = examine();
    ASSERT_EQ(findings.problems().size(), 1);
    const Problem& loop = findings.problems()[0];
    EXPECT_EQ(loop.kind, "credit_loop");
    ASSERT_EQ(loop.places.size(), 5);
    for (size_t i = 0; i < 5; i++) {
        EXPECT_EQ(port(loop.places[i]).peer().value_or(PortId{}).node,
                  port_id_named(now, loop.places[(i + 1) % 5]).node);
    }
}

TEST_F(Doctor, TreatsEachLaneAsASeparateChannel) {
    make_ring();
    // Whatever crosses one cable of the ring goes on in VL 1: a dateline.
    const auto turn = [&](const char* entry, unsigned exit) {
        set_sl2vl(port(entry), exit * service_levels, 1);
    };
    turn("switch0/3", 2);
    expect_only("credit_loop: switch1/3, switch0/3, switch4/3, switch3/3, switch2/3", "On VL 0,");
    turn("switch4/2", 3);
    expect_sound();

    // Another SL loops only once QPs go all the way round on it.
    for (int i = 0; i < 5; i++) {
        expect_sound();
        connect(fmt::format("hca{}", i), fmt::format("hca{}", (i + 2) % 5), 4);
    }
    EXPECT_THAT(examine().text(true), HasSubstr("On VL 4,"));
}

// lash leaves the tables of a ring as minhop does, and has the SA give some paths SL 1.
TEST_F(Doctor, SaysWhenACreditLoopAssumesSl0) {
    make_ring();
    for (int i = 0; i < 5; i++) {
        connect(fmt::format("hca{}", i), fmt::format("hca{}", (i + 2) % 5), i == 0 ? 1 : 0);
    }
    EXPECT_THAT(examine().text(true), HasSubstr("cannot tell whether the SA gives out other SLs"));
    now.qps[0].sl = 0;
    EXPECT_THAT(examine().text(true), HasSubstr("QPs that are connected now"));
    EXPECT_THAT(examine().text(true), Not(HasSubstr("cannot tell")));
}

// The ports of a switch that have the same SL-to-VL tables share the result of a turn, but a packet
// never leaves by the port at which it arrived.
TEST_F(Doctor, FindsACreditLoopBesideARouteThatTurnsBack) {
    make_ring();
    const std::string expected = examine().text(true);
    for (LiveNode& node : now.nodes) {
        if (node.is_switch()) {
            node.lft.push_back(node.name == "switch0" ? 2 : 3);
            node.lft.push_back(1);
        }
    }
    EXPECT_EQ(examine().text(true), expected);
}

TEST_F(Doctor, FindsTheOwnerOfEachLidOfAPort) {
    port("hca1/1").lid = 16;
    port("hca1/1").lmc = 2;
    const Subnet subnet = find_subnets(now).at(0);
    for (unsigned lid = 15; lid <= 20; lid++) {
        EXPECT_EQ(subnet.owner_of(lid) == port_id_named(now, "hca1/1"), lid >= 16 && lid < 20);
    }
}

TEST_F(Doctor, ListsRisingCountersByName) {
    before = now;
    port("hca0/1").counters = {{"drop_no_route", 1}, {"drop_loop", 2}};
    expect_only("rising_errors: hca0/1", "drop_loop by 2, drop_no_route by 1");
}

TEST(Findings, MergesPlacesOnceAndInOrder) {
    Findings findings;
    for (const char* place : {"b", "a", "b", "c", "a"}) {
        findings.add({"kind", {place}, "text", "command"});
    }
    ASSERT_EQ(findings.problems().size(), 1);
    EXPECT_THAT(findings.problems()[0].places, testing::ElementsAre("b", "a", "c"));
}

TEST_F(Doctor, IgnoresRoutesToSwitches) {
    make_ring();
    for (LiveNode& node : now.nodes) {
        for (const LiveNode& target : now.nodes) {
            if (node.is_switch() && !target.is_switch()) {
                node.lft[target.lid] = 255;
            }
        }
    }
    expect_sound();
}

TEST_F(Doctor, SurvivesARouteThatNeverArrives) {
    make_ring();
    for (LiveNode& node : now.nodes) {
        if (node.is_switch()) {
            node.lft.assign(node.lft.size(), 2);
        }
    }
    connect("hca0", "hca1");
    EXPECT_THAT(examine().text(true), HasSubstr("credit_loop"));
}

TEST_F(Doctor, ReportsOnlyErrorsThatRise) {
    Counters& counters = port("hca0/1").counters;
    counters = {{"drop_icrc", 5}, {"drop_mtu", 1}};
    before = now;
    counters["tx_frames"] = 1000;
    counters["cable_resends"] = 3;
    counters["drop_frame_stranger"] = 9;
    expect_sound();
    counters["cable_resends"] = 100;
    counters["drop_icrc"] = 7;
    expect_only("rising_errors: hca0/1", "cable_resends by 100, drop_icrc by 2 in 1.0 s");
    counters = {{"drop_icrc", 5}, {"drop_mtu", 2}};
    expect_only("rising_errors: hca0/1", "Run: softib port show hca0/1");
    counters = {{"drop_icrc", 5}, {"drop_mtu", 1}, {"drop_pkey", 1}, {"pkey_violations", 1}};
    expect_only("partition_mismatch: hca0/1", "drop_pkey by 1 in");
}

TEST_F(Doctor, ReportsOnlyMissesThatRise) {
    QpStatus& qp = connect("hca0", "hca1");
    qp.recv_misses = UINT32_MAX;
    qp.recv_depth = 4;
    qp.pid = 77;
    before = now;
    expect_sound();
    qp.recv_misses = 2;
    expect_only("shallow_receive_queue: hca0/1",
                "QP 2 of process 77 had no receive posted 3 times");
}

TEST_F(Doctor, ExplainsAMemoryCableThatStaysDown) {
    now.nodes = {{.name = "ib0", .device = true, .ports = {{.cable = LiveCable{}}}}};
    expect_only("no_peer: ib0/1", "in the network namespace that has the fabric");
    hint("ib0/1", SOFTIB_HINT_NO_RATE);
    expect_only("no_common_rate: ib0/1", "Run: ibportstate LID PORT width 255");
}

TEST_F(Doctor, ReportsBitErrors) {
    before = now;
    port("hca0/1").counters = {{"symbol_errors", 3}, {"fec_corrected", 3000}};
    expect_only("rising_errors: hca0/1", "Rising: symbol_errors by 3 in");
}

TEST_F(Doctor, QuotesNamesInCommands) {
    port("hca0/1").faulty = true;
    now.nodes[port_id_named(now, "hca0/1").node].name = "a';$(b){}";
    expect_only("fault_set: a';$(b){}/1", R"(Run: softib fault clear 'a'"'"';$(b){}')");
}

TEST(Findings, JoinsPlacesAndCutsLongLists) {
    Findings findings;
    for (int i = 0; i < 22; i++) {
        findings.add({"kind", {std::to_string(i / 2)}, "text", "command"});
    }
    EXPECT_EQ(findings.text(false),
              "kind: 0, 1, 2, 3, 4, 5, 6, 7 and 3 more\n    text\n    Run: command\n");
    EXPECT_THAT(findings.text(true), HasSubstr("9, 10\n"));
    EXPECT_THAT(findings.json().dump(), HasSubstr(R"("10"],"text":"text","command":"command"}])"));
}

TEST(Findings, KeepHostileTextAsText) {
    Findings findings;
    findings.add({"kind", {hostile_text}, hostile_text, hostile_text});
    EXPECT_EQ(split(findings.text(true), "\n\033\a\xff").size(), 4);
    EXPECT_THAT(findings.json().dump(), HasSubstr(R"(\u001b[2J\u0007\n\ufffd)"));
    EXPECT_THAT(findings.json().dump(), Not(HasSubstr("\xff")));
}

}  // namespace
}  // namespace softib
