// SPDX-License-Identifier: GPL-2.0
// Tests traffic through switches: forwarding, pacing, fairness, credit loops and multicast.
#include "fixtures/seeded_scenario.hpp"
#include "simulator/fabric.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "fixtures/seeds.hpp"
#include "shim.hpp"
#include "workloads/rc_flow.hpp"
#include "workloads/ud_flow.hpp"

namespace softib::sim {
namespace {

constexpr uint32_t kEndless = ~0U;

class Fabric : public testing::Test {
protected:
    Link& cable(softib_port& a, softib_port& b, uint64_t rate = 0) {
        Link& link = sim.add<MemoryCable>(host, a, b);
        link.keep_active();
        link.pace(rate);
        sim.await("the link", [&] { return link.is_up(); });
        return *links.emplace_back(&link);
    }
    // Adds a chain of switches, with port 2 of each cabled to port 1 of the next.
    void add_chain(size_t length, uint64_t rate = 0) {
        for (size_t i = 0; i < length; i++) {
            switches.push_back(&sim.add<Switch>(host, 0x100 + i, 3));
            if (i) {
                cable(switches[i - 1]->port(2), switches[i]->port(1), rate);
            }
        }
    }
    void add_ring(size_t length, uint64_t rate = 0) {
        add_chain(length, rate);
        cable(switches.back()->port(2), switches.front()->port(1), rate);
    }
    uint64_t total(softib_counter counter) const {
        uint64_t sum = 0;
        for (const Switch* sw : switches) {
            sum += sw->total(counter);
        }
        return sum;
    }
    void await_idle() {
        const auto at_rest = [&] {
            return softib_engine_due(&host.engine) == SOFTIB_NEVER &&
                   std::ranges::all_of(links, &Link::is_idle);
        };
        sim.await("the fabric to come to rest", at_rest, 10 * kSecond);
    }
    void exchange_checked_data(HcaBase& a, HcaBase& b) {
        Qp& qa = sim.add<Qp>(a);
        Qp& qb = sim.add<Qp>(b);
        connect(qa, qb);
        const std::array<Flow*, 3> flows{&sim.add<RcFlow>(qa, qb, 40), &sim.add<RcFlow>(qb, qa, 40),
                                         &sim.add<UdFlow>(a, b, true)};
        sim.await("the programs", [&] { return std::ranges::all_of(flows, &Flow::is_done); });
        std::ranges::for_each(flows, &Flow::verify);
        sim.run_for(0);
    }

    Simulation sim;
    Node& host = sim.add<Node>("host");
    std::vector<Switch*> switches;
    std::vector<Link*> links;
};

TEST_F(Fabric, SwitchAndItsHcasStartByThemselvesAndNeedNoMemoryToTalk) {
    auto& sw = sim.add<Switch>(host, 0x100, 254, true);
    auto& a = sim.add<HostedHca>(host, 1);
    auto& b = sim.add<HostedHca>(host, 2);
    sim.add<MemoryCable>(host, a.port(), sw.port(254));
    sim.add<MemoryCable>(host, sw.port(7), b.port());
    sim.run_for(kMillisecond);
    EXPECT_EQ(a.port().addr.lid, 254);
    EXPECT_EQ(b.port().addr.lid, 7);
    shim::allocation_fails = [] { return true; };
    exchange_checked_data(a, b);
    EXPECT_EQ(sw.total(SOFTIB_DROP_NO_MEMORY), 0);

    set_pulled(host, sw.port(7), true);
    sim.run_for(kSecond);
    EXPECT_EQ(b.port().state, IB_PORT_DOWN);
    set_pulled(host, sw.port(7), false);
    sim.run_for(kMillisecond);
    exchange_checked_data(b, a);
}

TEST_F(Fabric, TwoSwitchesWaitForASubnetManager) {
    auto& a = sim.add<Switch>(host, 0x100, 2, true);
    auto& b = sim.add<Switch>(host, 0x200, 2, true);
    auto& c = sim.add<Switch>(sim.add<Node>("other host"), 0x050, 2, true);
    sim.add<MemoryCable>(host, a.port(1), b.port(1));
    sim.add<CarrierCable>(Link::End{host, b.port(2)}, Link::End{c.host, c.port(2)});
    sim.run_for(kSecond);
    for (const softib_port* port : {&a.port(1), &b.port(1), &b.port(2), &c.port(2)}) {
        EXPECT_EQ(port->state, IB_PORT_INIT);
    }
}

TEST_F(Fabric, SixtySwitchesPassAPayloadOnWhereItLies) {
    add_chain(60);
    auto& from = sim.add<RawPort>(host, 3);
    auto& to = sim.add<RawPort>(host, 4);
    auto& a = sim.add<HostedHca>(host, 1);
    auto& b = sim.add<HostedHca>(host, 2);
    a.port().addr.lid = 1;
    b.port().addr.lid = 2;
    cable(a.port(), switches.front()->port(1));
    cable(b.port(), switches.back()->port(2));
    cable(from, switches.front()->port(3));
    cable(to, switches.back()->port(3));
    for (Switch* sw : switches) {
        sw->route(1, 1);
        sw->route(2, 2);
        sw->route(4, sw == switches.back() ? 3 : 2);
    }
    from.send(from.datagram(4, SOFTIB_MTU));
    await_idle();
    ASSERT_EQ(to.received.size(), 1);
    EXPECT_EQ(to.received_from, from.sent_from);
    exchange_checked_data(a, b);
}

TEST_F(Fabric, ForwardingLoopsEndAndAreCounted) {
    add_ring(3);
    auto& raw_port = sim.add<RawPort>(host, 1);
    cable(raw_port, switches[0]->port(3));
    for (Switch* sw : switches) {
        sw->route(9, 2);
        softib_multicast_entry(sw->node.forwarding, SOFTIB_LID_MULTICAST)->words[0] = 0x6;
    }
    raw_port.send(raw_port.datagram(9), 5);
    Packet smp = raw_port.datagram(9);
    smp.view().vl = SOFTIB_VL15;
    raw_port.send(smp);
    // A multicast packet goes round the loop in both directions.
    raw_port.send(raw_port.datagram(SOFTIB_LID_MULTICAST));
    await_idle();
    EXPECT_EQ(total(SOFTIB_DROP_LOOP), 5 + 1 + 2);
}

TEST_F(Fabric, PacedCableKeepsItsRateThoughTimersAreLate) {
    host.longest_pass = kMillisecond;
    for (const bool in_memory : {true, false}) {
        auto& from = sim.add<RawPort>(host, 1);
        auto& to = sim.add<RawPort>(in_memory ? host : sim.add<Node>("other host"), 2);
        Link& link = in_memory
                         ? cable(from, to)
                         : sim.add<CarrierCable>(Link::End{host, from}, Link::End{to.host, to});
        link.keep_active();
        sim.await("the link", [&] { return link.is_up(); });
        from.send(from.datagram(2, 1024), kEndless);
        for (const uint64_t rate : {uint64_t{SOFTIB_MIN_RATE}, kGigabit / 1000, kGigabit / 10}) {
            const Time span = 1000 * 1024 * 8 * kSecond / rate;
            link.pace(rate);
            sim.run_for(span / 10);
            const uint64_t before = to.counters[SOFTIB_RX_BYTES];
            sim.run_for(span);
            EXPECT_NEAR(to.counters[SOFTIB_RX_BYTES] - before, 1000 * 1024, 20 * 1024) << rate;
        }
        EXPECT_EQ(from.counters[SOFTIB_CREDIT_STALLS], 0);
        link.pace(SOFTIB_MIN_RATE);
    }
}

TEST_F(Fabric, EightSendersShareAnEgressPortWithoutLossAndAnotherLaneGoesPast) {
    constexpr uint32_t kPackets = 300;
    auto& sw = sim.add<Switch>(host, 0x100, 10);
    std::vector<RawPort*> raw_ports;
    for (uint8_t lid = 1; lid <= 10; lid++) {
        cable(*raw_ports.emplace_back(&sim.add<RawPort>(host, lid)), sw.port(lid), kGigabit);
        sw.route(lid, lid);
    }
    const std::span senders(raw_ports.data(), 8);
    RawPort& receiver = *raw_ports[8];
    RawPort& bystander = *raw_ports[9];
    for (RawPort* sender : senders) {
        sender->send(sender->datagram(receiver.addr.lid, SOFTIB_MTU), kPackets);
    }
    sim.run_for(5 * kMillisecond);
    receiver.packets_from.clear();
    sim.run_for(20 * kMillisecond);
    for (RawPort* sender : senders) {
        // 606 packets fit into that time.
        EXPECT_NEAR(receiver.packets_from[sender->addr.lid], 76, 7) << sender->addr.lid;
        EXPECT_GT(sender->counters[SOFTIB_TX_WAIT], 15'000);
    }

    // Send on VL 1 from a sender whose VL 0 is congested. Draining the queue of VL 0 takes 1.8 ms,
    // and one arbitration turn of it 0.13 ms.
    for (RawPort* to : {&bystander, &receiver}) {
        senders[0]->send(senders[0]->datagram(to->addr.lid, 64, 1));
        const auto arrived = [&] { return !to->received.empty() && to->received.back().view().vl; };
        sim.await("a packet on VL 1", arrived, 200 * kMicrosecond);
    }

    await_idle();
    std::map<uint16_t, uint32_t> next;
    for (Packet& packet : receiver.received) {
        const softib_packet& fields = packet.view();
        ASSERT_TRUE(fields.vl == 1 || fields.psn == next[fields.slid]++);
    }
    EXPECT_EQ(receiver.received.size(), 8 * kPackets + 1);
}

TEST_F(Fabric, SendersShareAnEgressPortEquallyWhateverTheirBuffers) {
    auto& sw = sim.add<Switch>(host, 0x100, 3);
    auto& local = sim.add<RawPort>(host, 1);
    auto& remote = sim.add<RawPort>(sim.add<Node>("other host"), 2);
    auto& receiver = sim.add<RawPort>(host, 3);
    cable(local, sw.port(1));
    cable(receiver, sw.port(3), kGigabit);
    sim.add<CarrierCable>(Link::End{remote.host, remote}, Link::End{host, sw.port(2)})
        .keep_active();
    sw.route(3, 3);
    sim.run_for(kMillisecond);
    for (RawPort* sender : {&local, &remote}) {
        sender->send(sender->datagram(3, SOFTIB_MTU), kEndless);
    }
    sim.run_for(10 * kMillisecond);
    receiver.packets_from.clear();
    sim.run_for(40 * kMillisecond);
    EXPECT_GT(receiver.packets_from[1], 500);
    EXPECT_NEAR(receiver.packets_from[2], receiver.packets_from[1], 2);
}

// A ring of switches with paced cables. Each endnode sends three quarters of the way round on one
// VL, which makes a credit loop.
class CreditLoop : public Fabric {
protected:
    static constexpr uint32_t kPackets = 400;

    CreditLoop() {
        add_ring(4, kGigabit);
        for (uint16_t lid = 1; lid <= 4; lid++) {
            cable(*raw_ports.emplace_back(&sim.add<RawPort>(host, lid)),
                  switches[lid - 1]->port(3));
            for (Switch* sw : switches) {
                sw->route(lid, sw == switches[lid - 1] ? 3 : 2);
            }
        }
        for (RawPort* raw_port : raw_ports) {
            raw_port->send(raw_port->datagram((raw_port->addr.lid + 2) % 4 + 1, SOFTIB_MTU),
                           kPackets);
        }
    }

    uint64_t delivered() const {
        uint64_t sum = 0;
        for (const RawPort* raw_port : raw_ports) {
            sum += raw_port->received.size();
        }
        return sum;
    }
    void expect_cleared_by(softib_counter reason) {
        await_idle();
        EXPECT_GT(total(reason), 0);
        EXPECT_GT(delivered(), kPackets);
        EXPECT_EQ(delivered() + total(reason), 4 * kPackets);
    }

    std::vector<RawPort*> raw_ports;
};

TEST_F(CreditLoop, DeadlocksWithoutLifetimesAndLeavesTheHostAndOtherLanesAlone) {
    sim.run_for(kSecond);
    const uint64_t stuck_at = delivered();
    EXPECT_LT(stuck_at, 4 * kPackets);
    EXPECT_EQ(softib_engine_due(&host.engine), SOFTIB_NEVER);
    for (Switch* sw : switches) {
        EXPECT_FALSE(sw->port(2).lanes.credited & BIT(0));
    }
    raw_ports[0]->send(raw_ports[0]->datagram(4, SOFTIB_MTU, 1), 20);
    sim.run_for(kSecond);
    EXPECT_EQ(delivered(), stuck_at + 20);
}

TEST_F(CreditLoop, IsClearedByTheHeadOfQueueLifetime) {
    for (Switch* sw : switches) {
        sw->managed[2].hoq_lifetime = 10;
    }
    expect_cleared_by(SOFTIB_DROP_HOQ_LIFETIME);
}

TEST_F(CreditLoop, IsClearedByTheSwitchLifetime) {
    for (Switch* sw : switches) {
        sw->node.forwarding->lifetime = 10;
    }
    expect_cleared_by(SOFTIB_DROP_SWITCH_LIFETIME);
}

// A random tree of switches and HCAs, joined by in-memory cables or by cables that lose frames.
class Tree {
public:
    Tree(uint64_t seed, bool pulls) : sim_(seed), pulls_(pulls) {
        tree_nodes_.push_back({&sim_.add<Switch>(add_host(), 0x100, kPorts)});
        for (auto left = random_.between(0, 5); left; left--) {
            add_switch();
        }
        for (auto left = random_.between(2, 5); left; left--) {
            add_hca();
        }
        const auto up = [&] { return std::ranges::all_of(links_, &Link::is_up); };
        sim_.await("the links", up, 10 * kSecond);
        for (auto left = random_.between(2, 5); left; left--) {
            add_flows();
        }
    }

    void run() {
        for (auto left = pulls_ ? random_.between(1, 3) : 0; left; left--) {
            pull_a_cable();
        }
        const auto done = [&] { return std::ranges::all_of(flows_, &Flow::is_done); };
        const auto at_rest = [&] { return std::ranges::all_of(links_, &Link::is_idle); };
        sim_.await("the programs to finish", done, 300 * kSecond);
        sim_.run_for(kSecond);
        sim_.await("the credits to come back", at_rest, 30 * kSecond);
        std::ranges::for_each(flows_, &Flow::verify);
        if (!pulls_ && total(SOFTIB_RC_RETRANSMITS) != total(SOFTIB_RC_RNR_NAKS_RX)) {
            sim_.fail("RC resent more than the probes that drew an RNR NAK");
        }
        // Start more traffic, so that packets are still queued at teardown.
        add_flows();
        sim_.run_for(random_.between(0, 300 * kMicrosecond));
    }

    uint64_t total(softib_counter counter) const {
        uint64_t sum = 0;
        for (const Link* link : links_) {
            sum += link->a.port.counters[counter] + link->b.port.counters[counter];
        }
        return sum;
    }

private:
    static constexpr uint8_t kPorts = 11;

    // A switch in the tree. Its port 1 leads to its parent.
    struct TreeNode {
        Switch* sw;
        const TreeNode* parent = nullptr;
        uint8_t port_at_parent = 0;
        uint8_t last_port = 1;
    };

    template <typename Items>
    auto& any_of(Items& items) {
        return items[random_.between(0, items.size() - 1)];
    }

    Node& add_host() {
        Node& host = sim_.add<Node>("host " + std::to_string(links_.size()));
        host.longest_pass = random_.one_of({2, 20, 200}) * kMicrosecond;
        return host;
    }

    Node& host_near(const TreeNode& tree_node) {
        return random_.chance(0.6) ? tree_node.sw->host : add_host();
    }

    uint8_t attach(Link::End end, TreeNode& tree_node) {
        const Link::End above{tree_node.sw->host, tree_node.sw->port(++tree_node.last_port)};
        const auto rate = [&] { return random_.one_of({0.0, 0.01, 0.05}); };
        if (&end.host == &above.host) {
            links_.push_back(&sim_.add<MemoryCable>(end.host, end.port, above.port));
        } else {
            links_.push_back(&sim_.add<CarrierCable>(
                end, above, FaultRates{.drop = rate(), .duplicate = rate(), .reorder = rate()}));
        }
        links_.back()->keep_active();
        links_.back()->pace(random_.one_of<uint64_t>({0, 0, kGigabit / 20, kGigabit}));
        return tree_node.last_port;
    }

    void add_switch() {
        TreeNode& parent = any_of(tree_nodes_);
        auto& sw = sim_.add<Switch>(host_near(parent), 0x100 + tree_nodes_.size(), kPorts);
        // Random SL-to-VL maps make packets change VLs on their way.
        for (uint8_t in = 1; in <= kPorts; in++) {
            softib_sl_map(sw.node.forwarding, in, 1)->vls[0] = random_.one_of({0x01, 0x10, 0x33});
        }
        tree_nodes_.push_back({&sw, &parent, attach({sw.host, sw.port(1)}, parent)});
    }

    void add_hca() {
        TreeNode& leaf = any_of(tree_nodes_);
        const uint16_t lid = hcas_.size() + 1;
        HcaBase& hca = *hcas_.emplace_back(&sim_.add<HostedHca>(host_near(leaf), lid));
        hca.port().addr.lid = lid;
        for (const TreeNode& tree_node : tree_nodes_) {
            tree_node.sw->route(lid, 1);
        }
        uint8_t number = attach({hca.host, hca.port()}, leaf);
        for (const TreeNode* tree_node = &leaf; tree_node; tree_node = tree_node->parent) {
            tree_node->sw->route(lid, std::exchange(number, tree_node->port_at_parent));
        }
    }

    void add_flows() {
        HcaBase& mr_a = *any_of(hcas_);
        HcaBase& mr_b = *hcas_[&mr_a == hcas_[0] ? 1 : 0];
        Qp& a = sim_.add<Qp>(mr_a);
        Qp& b = sim_.add<Qp>(mr_b);
        connect(a, b,
                {.mtu = static_cast<ib_mtu>(random_.between(IB_MTU_256, IB_MTU_4096)),
                 .sl = random_.one_of<uint8_t>({0, 0, 1, 15}),
                 .global = random_.chance(0.25),
                 .timeout = 18});
        flows_.push_back(&sim_.add<RcFlow>(a, b, random_.one_of({10, 80})));
        flows_.push_back(&sim_.add<RcFlow>(b, a, random_.between(1, 30)));
        if (random_.chance(0.3)) {
            flows_.push_back(&sim_.add<UdFlow>(mr_a, mr_b, !pulls_));
        }
    }

    void pull_a_cable() {
        const Link& link = *any_of(links_);
        const Link::End& end = random_.chance(0.5) ? link.a : link.b;
        for (const bool pulled : {true, false}) {
            sim_.run_for(
                random_.between(0, random_.one_of({300 * kMicrosecond, 5 * kMillisecond})));
            set_pulled(end.host, end.port, pulled);
        }
    }

    Simulation sim_;
    Random& random_ = sim_.random;
    bool pulls_;
    std::deque<TreeNode> tree_nodes_;
    std::vector<HcaBase*> hcas_;
    std::vector<Link*> links_;
    std::vector<Flow*> flows_;
};

TEST(Seeded, TreesOfSwitchesLoseNothing) {
    run_scenario<Tree>(20, false, {SOFTIB_CABLE_RESENDS, SOFTIB_CREDIT_STALLS, SOFTIB_TX_WAIT});
}

TEST(Seeded, RcOutlastsPulledCablesInTrees) {
    run_scenario<Tree>(20, true, {SOFTIB_DROP_TX, SOFTIB_RC_TIMEOUTS, SOFTIB_LINK_DOWNED});
}

// Three HCAs on a switch that sends one multicast LID to all of them.
class Multicast : public testing::Test {
protected:
    static constexpr uint16_t kLid = 0xc001;
    static constexpr uint32_t kLength = 300;
    using Counts = std::vector<int>;

    struct Member {
        Qp& qp;
        MemoryRegion& memory;
    };

    Multicast() {
        for (uint16_t lid = 1; lid <= 3; lid++) {
            HcaBase& hca = *hcas.emplace_back(&sim.add<HostedHca>(host, lid));
            hca.port().addr.lid = lid;
            sim.add<MemoryCable>(host, hca.port(), sw.port(lid)).keep_active();
        }
        softib_multicast_entry(sw.node.forwarding, kLid)->words[0] = 0b1110;
        sim.run_for(kMillisecond);
    }
    void TearDown() override {
        for (const auto& [qp, number, lid] : attachments) {
            detach(*qp, number, lid);
        }
        for (const HcaBase* hca : hcas) {
            EXPECT_EQ(hca->core.mcgs.count, 0);
        }
    }

    static softib_gid gid(uint64_t number) { return {htobe64(0xff12ULL << 48), htobe64(number)}; }
    int attach(Qp& qp, uint64_t number = 1, uint16_t lid = kLid) {
        auto* group = static_cast<softib_mcg*>(kcalloc(1, sizeof(softib_mcg), GFP_KERNEL));
        group->gid = gid(number);
        group->lid = lid;
        attachments.emplace_back(&qp, number, lid);
        return softib_mcg_attach(&qp.hca->mcgs, group, &qp);
    }
    static int detach(Qp& qp, uint64_t number = 1, uint16_t lid = kLid) {
        const softib_gid address = gid(number);
        return softib_mcg_detach(&qp.hca->mcgs, &address, lid, &qp);
    }
    Qp& add(int hca) {
        Qp& qp = sim.add<Qp>(*hcas[hca], QpOptions{.type = IB_QPT_UD, .cq_entries = 16});
        members.push_back({qp, sim.add<MemoryRegion>(*hcas[hca], 1000)});
        qp.start_datagrams();
        return qp;
    }

    // The first member sends. Returns how many copies each has got.
    Counts send(uint64_t number = 1, bool global = true, uint32_t qpn = SOFTIB_QPN_MULTICAST) {
        for (const Member& member : members) {
            while (softib_rq_posted(&member.qp.rq) < 2) {
                member.qp.post_receive(0, {member.memory.sge(500, 500)});
            }
        }
        const auto& [sender, source] = members.front();
        softib_path path = sender.node.path_to(sender.node, 0, global);
        path.dlid = kLid;
        path.dgid = gid(number);
        source.write(0, sim.random.bytes(kLength));
        sender.post({.local = {source.sge(0, kLength)},
                     .ud = {{sim.add<Ah>(sender.node, path).number, qpn, Qp::kQkey, 0, 0}}});
        EXPECT_EQ(sender.send_cq.await().status, IB_WC_SUCCESS);
        sim.run_for(kMillisecond);

        Counts counts;
        for (const Member& member : members) {
            counts.push_back(0);
            while (const auto cqe = member.qp.recv_cq.poll()) {
                counts.back() += cqe->status == IB_WC_SUCCESS && cqe->src_qp == sender.number &&
                                 cqe->slid == 1 && cqe->wc_flags == IB_WC_GRH &&
                                 memcmp(member.memory.read(524, 16).data(), &path.dgid, 16) == 0 &&
                                 member.memory.read(540, kLength) == source.read(0, kLength);
            }
        }
        return counts;
    }

    Simulation sim;
    Node& host = sim.add<Node>("host");
    Switch& sw = sim.add<Switch>(host, 0x100, 3);
    std::vector<HcaBase*> hcas;
    std::vector<Member> members;
    std::vector<std::tuple<Qp*, uint64_t, uint16_t>> attachments;
};

TEST_F(Multicast, EachAttachedQpGetsOneCopyNearAndFar) {
    for (const int hca : {0, 0, 1, 1, 2}) {
        ASSERT_EQ(attach(add(hca)), 0);
    }
    add(1);
    EXPECT_EQ(send(), (Counts{1, 1, 1, 1, 1, 0}));
    EXPECT_EQ(hcas[0]->port().counters[SOFTIB_TX_MULTICAST], 1);

    members[0].qp.ignores_own_multicast = true;
    members[2].qp.attr.qkey++;
    ASSERT_EQ(detach(members[4].qp), 0);
    EXPECT_EQ(send(), (Counts{0, 1, 0, 1, 0, 0}));
    EXPECT_EQ(hcas[2]->port().counters[SOFTIB_DROP_NO_GROUP], 1);
}

TEST_F(Multicast, GroupIsAGidAndALidAndItsPacketsNeedAGrhAndTheMulticastQpn) {
    add(0);
    attach(add(1));
    attach(add(1), 1 + SOFTIB_MCG_BUCKETS);
    attach(add(1), 1, kLid + 1);
    EXPECT_EQ(send(), (Counts{0, 1, 0, 0}));
    EXPECT_EQ(send(1 + SOFTIB_MCG_BUCKETS), (Counts{0, 0, 1, 0}));
    EXPECT_EQ(send(1, false), Counts(4));
    EXPECT_EQ(send(1, true, members[1].qp.number), Counts(4));
}

TEST_F(Multicast, QpAttachedTwiceGetsOneCopyUntilItIsDetachedTwice) {
    add(0);
    Qp& qp = add(1);
    attach(qp);
    attach(qp);
    for (int i = 0; i < 2; i++) {
        EXPECT_EQ(send(), (Counts{0, 1}));
        EXPECT_EQ(detach(qp), 0);
    }
    EXPECT_EQ(send(), Counts(2));
    EXPECT_EQ(detach(qp), -EINVAL);
}

TEST_F(Multicast, MemberThatFailsCostsTheOthersNothing) {
    add(0);
    for (const int hca : {0, 0, 1, 1}) {
        attach(add(hca));
    }
    const softib_sge bad_key{0, 4096, 0};
    members[1].qp.post_receive(0, {bad_key});
    members[3].qp.post_receive(0, {bad_key});
    EXPECT_EQ(send(), (Counts{0, 0, 1, 0, 1}));
    EXPECT_EQ(members[1].qp.state, IB_QPS_ERR);
}

TEST_F(Multicast, GroupsAndTheirMembersAreUsableUpToTheirLimits) {
    Qp& sender = add(0);
    for (int i = 0; i < SOFTIB_MAX_GROUP_QPS; i++) {
        ASSERT_EQ(attach(add(1)), 0);
    }
    EXPECT_EQ(attach(add(1)), -ENOMEM);
    EXPECT_EQ(std::ranges::count(send(), 1), SOFTIB_MAX_GROUP_QPS);
    EXPECT_EQ(detach(members[1].qp), 0);
    EXPECT_EQ(attach(members.back().qp), 0);

    for (int number = 1; number <= SOFTIB_MAX_GROUPS; number++) {
        ASSERT_EQ(attach(sender, number), 0);
    }
    EXPECT_EQ(attach(sender, 0), -ENOMEM);
    EXPECT_EQ(attach(add(0), SOFTIB_MAX_GROUPS), 0);
    EXPECT_EQ(std::ranges::count(send(SOFTIB_MAX_GROUPS), 1), 2);
    EXPECT_EQ(detach(sender, 7), 0);
    EXPECT_EQ(attach(sender, 0), 0);
}

}  // namespace
}  // namespace softib::sim
