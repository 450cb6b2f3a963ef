// SPDX-License-Identifier: GPL-2.0
// Tests RC's local ACK timeout: it must not expire for a slow responder, and must expire on time
// for an unreachable one.
#include <gtest/gtest.h>

#include "simulator/fault_injection.hpp"
#include "simulator/roce_hca.hpp"

namespace softib::sim {
namespace {

constexpr uint32_t kLength = 64 * 1024;
constexpr uint64_t kSlowRate = 10'000'000;
constexpr uint8_t kShortTimeout = 8;

enum class Path { kOwnLid, kMemory, kCable, kCableAndSwitch, kSwitchBetweenCables };

std::string name_of(const testing::TestParamInfo<Path>& path) {
    const std::array names{"OwnLid", "Memory", "Cable", "CableAndSwitch", "SwitchBetweenCables"};
    return names.at(path.index);
}

class SlowPeers : public testing::Test {
protected:
    Qp& add_connection(const Connection& connection) {
        Qp& qp = sim.add<Qp>(*near, QpOptions{.entries = 8, .cq_entries = 8});
        responders.push_back(&sim.add<Qp>(*far, QpOptions{.entries = 8, .cq_entries = 8}));
        connect(qp, *responders.back(), connection);
        return qp;
    }

    SendWr request(uint8_t opcode, uint32_t length) {
        if (mr_a == nullptr) {
            mr_a = &sim.add<MemoryRegion>(*near, kLength);
            mr_b = &sim.add<MemoryRegion>(*far, kLength);
        }
        return {.opcode = opcode, .local = {mr_a->sge(0, length)}, .remote = mr_b->sge(0, length)};
    }

    std::vector<Qp*> start_reads(int qps, int each, const Connection& connection) {
        std::vector<Qp*> readers;
        readers.reserve(qps);
        while (qps--) {
            readers.push_back(&add_connection(connection));
        }
        for (Qp* reader : readers) {
            for (int i = 0; i < each; i++) {
                reader->post(request(SOFTIB_WR_RDMA_READ, kLength));
            }
        }
        return readers;
    }

    void expect_reads(const std::vector<Qp*>& readers, int each) {
        for (Qp* reader : readers) {
            for (int i = 0; i < each; i++) {
                ASSERT_EQ(reader->send_cq.await(60 * kSecond).status, IB_WC_SUCCESS);
            }
        }
        EXPECT_TRUE(mr_a->all() == mr_b->all());
    }

    Simulation sim;
    HcaBase* near = nullptr;
    HcaBase* far = nullptr;
    MemoryRegion* mr_a = nullptr;
    MemoryRegion* mr_b = nullptr;
    std::vector<Qp*> responders;
};

class Timeouts : public SlowPeers, public testing::WithParamInterface<Path> {
protected:
    Timeouts() {
        const Path path = GetParam();
        Node& host = sim.add<Node>("near");
        Node& other = path <= Path::kMemory ? host : sim.add<Node>("far");
        near = &sim.add<HostedHca>(host, 1);
        far = path == Path::kOwnLid ? near : &sim.add<HostedHca>(other, 2);
        if (path == Path::kCable) {
            join({host, near->port()}, {other, far->port()});
            return;
        }
        auto& sw = sim.add<Switch>(
            path == Path::kSwitchBetweenCables ? sim.add<Node>("switch") : other, 0x100, 2, true);
        join({host, near->port()}, {sw.host, sw.port(1)});
        if (far != near) {
            join({other, far->port()}, {sw.host, sw.port(2)});
        }
    }

    void join(Link::End a, Link::End b) {
        if (&a.host == &b.host) {
            sim.add<MemoryCable>(a.host, a.port, b.port);
        } else {
            sim.add<CarrierCable>(a, b);
        }
        sim.await(
            "the link", [&] { return a.port.state == IB_PORT_ACTIVE; }, 3 * kSecond);
        sim.run_for(kMillisecond);
    }

    // Limits the responders' rate. Loopback has no link to pace, so there each QP gets a ceiling.
    void slow_down_responders() {
        reconfigure(far->host, [&] {
            softib_port_set_rate(&far->port(), kSlowRate);
            for (Qp* qp : responders) {
                softib_qp_set_ceiling(qp, far == near ? kSlowRate / 1000 : 0);
            }
        });
    }

    void expect_retries_to_end_in_time(Qp& qp) {
        const Time start = sim.now();
        const Time programmed = (qp.attr.retry_count + 1) * (Time{4096} << qp.attr.timeout);
        EXPECT_EQ(qp.send_cq.await().status, IB_WC_RETRY_EXC_ERR);
        EXPECT_GE(sim.now() - start, programmed);
        EXPECT_LE(sim.now() - start, 4 * programmed);
    }
};

INSTANTIATE_TEST_SUITE_P(Paths, Timeouts,
                         testing::Values(Path::kOwnLid, Path::kMemory, Path::kCable,
                                         Path::kCableAndSwitch, Path::kSwitchBetweenCables),
                         name_of);

TEST_P(Timeouts, ReadsBehindThoseOfManyQpsNeedNoRetry) {
    const auto readers = start_reads(32, 2, {.mtu = IB_MTU_4096, .timeout = 1, .retries = 0});
    slow_down_responders();
    expect_reads(readers, 2);
    EXPECT_EQ(near->port().counters[SOFTIB_RC_RETRANSMITS], 0);
}

TEST_P(Timeouts, QpThatCannotReceiveIsReportedInTheProgrammedTime) {
    for (const ib_qp_state state : {IB_QPS_RESET, IB_QPS_INIT, IB_QPS_ERR}) {
        for (const uint8_t opcode : {SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ, SOFTIB_WR_SEND}) {
            Qp& qp = add_connection({.timeout = kShortTimeout, .retries = 3});
            responders.back()->enter(IB_QPS_RESET);
            responders.back()->enter(state);
            qp.post(request(opcode, 5000));
            expect_retries_to_end_in_time(qp);
        }
    }
}

TEST_P(Timeouts, WrongQpNumberOrLidIsReportedInTheProgrammedTime) {
    for (const int mask : {IB_QP_DEST_QPN, IB_QP_AV}) {
        Qp& qp = add_connection({.timeout = kShortTimeout});
        softib_path nowhere = qp.path;
        nowhere.dlid = 99;
        ib_qp_attr attributes{};
        attributes.dest_qp_num = 0x123456;
        ASSERT_EQ(qp.modify(attributes, mask, nowhere), 0);
        qp.post(request(SOFTIB_WR_RDMA_WRITE, 100));
        expect_retries_to_end_in_time(qp);
    }
}

TEST_P(Timeouts, ManyQpsAreReportedAtOnceBesideOthersThatAreOnlyBehind) {
    const auto live = start_reads(8, 1, {.timeout = kShortTimeout, .retries = 0});
    slow_down_responders();
    std::vector<Qp*> unanswered_qps;
    for (int i = 0; i < 100; i++) {
        unanswered_qps.push_back(&add_connection({.timeout = kShortTimeout}));
        responders.back()->enter(IB_QPS_ERR);
        unanswered_qps.back()->post(request(SOFTIB_WR_RDMA_WRITE, 100));
    }
    expect_retries_to_end_in_time(*unanswered_qps.front());
    for (Qp* unanswered : std::span(unanswered_qps).subspan(1)) {
        EXPECT_EQ(unanswered->send_cq.await(kMillisecond).status, IB_WC_RETRY_EXC_ERR);
    }
    expect_reads(live, 1);
}

TEST_P(Timeouts, ReportOfOneQpsRequestSparesAnotherWhosePeerHasASimilarNumber) {
    const auto live = start_reads(1, 1, {.timeout = 1, .retries = 0});
    slow_down_responders();
    // The live READ waits for this PSN until nearly its end.
    Qp& stray = add_connection({.psn = 60});
    ib_qp_attr attributes{};
    attributes.dest_qp_num = responders.front()->number + 0x100000;
    ASSERT_EQ(stray.modify(attributes, IB_QP_DEST_QPN), 0);
    stray.post(request(SOFTIB_WR_RDMA_WRITE, 100));
    expect_reads(live, 1);
}

TEST_P(Timeouts, ResponderThatGoesWhileItIsBehindIsReportedInTime) {
    const auto readers = start_reads(32, 1, {.mtu = IB_MTU_4096, .timeout = kShortTimeout});
    slow_down_responders();
    sim.run_for(kSecond);
    responders.back()->enter(IB_QPS_RESET);
    EXPECT_EQ(readers.back()->send_cq.await(4 * 8 * (Time{4096} << kShortTimeout)).status,
              IB_WC_RETRY_EXC_ERR);
}

TEST_P(Timeouts, KeepalivesDoNotHideThatResponsesAreLost) {
    const auto readers = start_reads(8, 1, {.mtu = IB_MTU_4096, .retries = 2});
    slow_down_responders();
    ASSERT_EQ(set_fault(far->host, far->port(),
                        {.kind = SOFTIB_FAULT_LOSS, .opcode = SOFTIB_READ_RESPONSE_FIRST}),
              "");
    EXPECT_EQ(readers.back()->send_cq.await(60 * kSecond).status, IB_WC_RETRY_EXC_ERR);
}

TEST_P(Timeouts, HostThatPausesIsNotTakenForGone) {
    Qp& qp = add_connection({.timeout = 1});
    qp.post(request(SOFTIB_WR_RDMA_WRITE, kLength));
    far->host.pause(500 * kMillisecond);
    EXPECT_EQ(qp.send_cq.await().status, IB_WC_SUCCESS);
}

using RoceTimeouts = SlowPeers;

TEST_F(RoceTimeouts, ReadsBehindThoseOfManyQpsAllMakeProgress) {
    auto& network = sim.add<Network>();
    near = &sim.add<RoceHca>(network, 1);
    far = &sim.add<RoceHca>(network, 2);
    reconfigure(far->host, [&] { softib_port_set_rate(&far->port(), kSlowRate); });
    network.filter = [](const softib_packet& packet) {
        EXPECT_NE(packet.opcode, SOFTIB_ACKNOWLEDGE) << "rxe would fail its QP";
        return true;
    };
    expect_reads(start_reads(64, 2, {}), 2);
}

}  // namespace
}  // namespace softib::sim
