// SPDX-License-Identifier: GPL-2.0
// Tests shared receive queues (SRQs) and XRC.
#include <algorithm>
#include <set>
#include <utility>

#include "fixtures/connected_pair.hpp"
#include "fixtures/seeded_scenario.hpp"

namespace softib::sim {
namespace {

constexpr uint32_t kMtu = 1024;

// Numbered messages from several QPs into one SRQ, whose size and limit keep changing.
class SharedSrqScenario {
public:
    static constexpr uint32_t kMessages = 40;
    static constexpr uint32_t kSlot = 5 * 256;
    static constexpr uint32_t kSlots = 16;

    SharedSrqScenario(uint64_t seed, ib_qp_type type)
        : sim_(seed), is_reliable_(type == IB_QPT_RC) {
        await_link(sim_, a_.end, b_.end);
        const auto rate = [&] { return random_.one_of({0.0, 0.03}); };
        a_.end.packet_faults = b_.end.packet_faults = {
            .drop = rate(), .duplicate = rate(), .reorder = rate(), .lateness = 50 * kMicrosecond};
        for (auto left = random_.between(2, 5); left; left--) {
            QpPair& stream = streams_.emplace_back(
                QpPair{sim_.add<Qp>(a_, QpOptions{.type = type}),
                       sim_.add<Qp>(b_, QpOptions{.type = type, .srq = &srq_})});
            connect(stream.from, stream.to, {.mtu = IB_MTU_256, .psn = 0xffffe0, .rnr_timer = 1});
        }
    }

    void run() {
        const auto is_sent = [](const QpPair& stream) {
            return stream.from.send_cq.producer == kMessages;
        };
        while (!std::ranges::all_of(streams_, is_sent) && sim_.now() < 100 * kSecond) {
            post(streams_[random_.between(0, streams_.size() - 1)]);
            refill();
            sim_.run_for(random_.one_of({5, 20, 1000}) * kMicrosecond);
            poll();
        }
        sim_.run_for(kSecond);
        poll();
        for (QpPair& stream : streams_) {
            require(is_sent(stream) && stream.from.state == IB_QPS_RTS, "a sender has failed");
            require(stream.received == kMessages || (!is_reliable_ && stream.received > 0),
                    "messages are missing");
            stream.to.enter(IB_QPS_ERR);
            // UC may be left with the receive of a message that never ended.
            while (const auto cqe = stream.to.recv_cq.poll()) {
                require(!is_reliable_ && posted_.erase(cqe->wr_id) == 1, "a wrong flush");
            }
        }
        require(posted_.size() == softib_srq_posted(&srq_), "the SRQ has lost a receive");
        sim_.run_for(0);
    }

    uint64_t total(softib_counter counter) const {
        return a_.end.count(counter) + b_.end.count(counter);
    }

private:
    struct QpPair {
        Qp& from;
        Qp& to;
        std::vector<softib_sge> sent = {};
        uint32_t received = 0;
    };

    void require(bool condition, const char* what) {
        if (!condition) {
            sim_.fail(what);
        }
    }

    void post(QpPair& stream) {
        for (auto left = random_.between(0, 3); left && stream.sent.size() < kMessages; left--) {
            const uint32_t number = stream.sent.size();
            stream.sent.push_back(
                source_.sge(random_.between(0, kSlot), random_.between(0, kSlot)));
            stream.from.post({.opcode = SOFTIB_WR_SEND_WITH_IMM,
                              .local = {stream.sent.back()},
                              .immediate = number});
        }
    }

    void refill() {
        if (random_.chance(0.2)) {
            const uint32_t entries = 1U << random_.between(0, 4);
            const bool fits = softib_srq_posted(&srq_) <= entries;
            require(srq_.resize(entries) == fits, "the SRQ has misjudged its new size");
        }
        for (uint32_t slot = 0; slot < kSlots && Qp::has_room(srq_.ring); slot++) {
            if (random_.chance(0.3) && posted_.insert(slot).second) {
                srq_.post(slot, {slots_.sge(slot * kSlot, kSlot)});
            }
        }
    }

    void poll() {
        for (QpPair& stream : streams_) {
            while (const auto cqe = stream.to.recv_cq.poll()) {
                require(cqe->status == IB_WC_SUCCESS && posted_.erase(cqe->wr_id) == 1,
                        "a receive has failed, or was not posted");
                require(!is_reliable_ || cqe->imm_data == stream.received, "out of order");
                const softib_sge sent = stream.sent.at(cqe->imm_data);
                require(slots_.read(cqe->wr_id * kSlot, cqe->byte_len) ==
                            source_.read(sent.addr - source_.region.iova, sent.length),
                        "a message is not whole");
                stream.received++;
            }
        }
    }

    Simulation sim_;
    Random& random_ = sim_.random;
    bool is_reliable_;
    EthernetSegment& ethernet_ = sim_.add<EthernetSegment>();
    Hca& a_ = sim_.add<Hca>(ethernet_, 1);
    Hca& b_ = sim_.add<Hca>(ethernet_, 2);
    MemoryRegion& source_ = sim_.add<MemoryRegion>(a_, 2 * kSlot);
    MemoryRegion& slots_ = sim_.add<MemoryRegion>(b_, kSlots* kSlot);
    Srq& srq_ = sim_.add<Srq>(b_, SrqOptions{.entries = 8, .first_index = ~0U - 20});
    std::vector<QpPair> streams_;
    std::set<uint64_t> posted_;
};

TEST(Seeded, RcQpsShareAnSrq) {
    run_scenario<SharedSrqScenario>(20, IB_QPT_RC, {SOFTIB_RC_RNR_NAKS_RX, SOFTIB_RC_DUPLICATES});
}

TEST(Seeded, UcDeliversOnlyWholeMessagesAndLosesNoReceive) {
    run_scenario<SharedSrqScenario>(
        40, IB_QPT_UC, {SOFTIB_DROP_SEQUENCE, SOFTIB_DROP_UC_MESSAGE, SOFTIB_DROP_NO_RECEIVE});
}

class SharedQueue : public ConnectedPair {
protected:
    SharedQueue() { connect(qa, shared); }

    void fill(uint64_t first, uint64_t end) {
        for (uint64_t id = first; id < end; id++) {
            srq.post(id, {mr_b.sge(0, 4 * kMtu)});
        }
    }
    uint64_t next_receive() {
        EXPECT_EQ(post_and_wait({}), IB_WC_SUCCESS);
        return shared.recv_cq.await().wr_id;
    }

    Srq& srq = sim.add<Srq>(b, SrqOptions{.entries = 8, .first_index = ~0U - 2});
    Qp& shared = sim.add<Qp>(b, QpOptions{.srq = &srq});
};

TEST_F(SharedQueue, LimitIsReportedOnceWhenFewerRemain) {
    fill(0, 6);
    srq.limit = 4;
    for (const int events : {0, 0, 1, 1}) {
        next_receive();
        EXPECT_EQ(srq.limit_events, events);
    }
    EXPECT_EQ(srq.limit, 0);
    srq.limit = 5;
    next_receive();
    EXPECT_EQ(srq.limit_events, 2);
}

TEST_F(SharedQueue, ErrorFlushesOnlyTheTakenReceiveAndThenReportsLastWqeReachedOnce) {
    fill(0, 3);
    b.end.filter = [](const softib_packet& packet) { return packet.opcode == SOFTIB_SEND_FIRST; };
    qa.post(request(SOFTIB_WR_SEND, 3 * kMtu));
    settle();
    for (int i = 0; i < 2; i++) {
        shared.enter(IB_QPS_ERR);
        b.ring(shared.task);
        EXPECT_EQ(statuses(shared.recv_cq), Statuses(1 - i, IB_WC_WR_FLUSH_ERR));
        EXPECT_EQ(shared.events, Events{IB_EVENT_QP_LAST_WQE_REACHED});
    }
    b.end.filter = nullptr;
    connect(qa, shared);
    EXPECT_EQ(next_receive(), 1);
}

TEST_F(SharedQueue, EveryWayIntoErrorReportsLastWqeReachedOnce) {
    const auto expect = [&](Qp& qp, const Events& events) {
        settle();
        qp.enter(IB_QPS_ERR);
        EXPECT_EQ(std::exchange(qp.events, {}), events);
        connect(qa, shared);
    };
    srq.post(0);
    qa.post(request(SOFTIB_WR_SEND, 1));
    expect(shared, {IB_EVENT_QP_LAST_WQE_REACHED});
    qa.post(request(SOFTIB_WR_RDMA_WRITE, 1)).rdma.rkey ^= 1;
    expect(shared, {IB_EVENT_QP_ACCESS_ERR, IB_EVENT_QP_LAST_WQE_REACHED});
    shared.post({.opcode = 0xff});
    expect(shared, {IB_EVENT_QP_LAST_WQE_REACHED});

    auto& small_cq_qp = sim.add<Qp>(b, QpOptions{.cq_entries = 1, .srq = &srq});
    connect(qa, small_cq_qp);
    fill(0, 2);
    qa.post({});
    qa.post({});
    expect(small_cq_qp, {IB_EVENT_QP_FATAL, IB_EVENT_QP_LAST_WQE_REACHED});
}

TEST_F(SharedQueue, ResizeKeepsWhatIsQueuedAcrossTheWrapOfItsIndices) {
    fill(0, 8);
    EXPECT_EQ(next_receive(), 0);
    EXPECT_FALSE(srq.resize(4));
    EXPECT_TRUE(srq.resize(16));
    fill(8, 17);
    for (uint64_t id = 1; id < 17; id++) {
        EXPECT_EQ(srq.resize(4), id >= 13);
        EXPECT_EQ(next_receive(), id);
    }
}

TEST_F(SharedQueue, BuffersLieInTheSrqsDomainAndDatagramsMayFillThem) {
    const softib_pd other{};
    auto& buffer = sim.add<MemoryRegion>(b, 100);
    srq.pd = buffer.region.pd = &other;
    auto& from = sim.add<Qp>(a, QpOptions{.type = IB_QPT_UD});
    auto& to = sim.add<Qp>(b, QpOptions{.type = IB_QPT_UD, .srq = &srq});
    from.start_datagrams();
    to.start_datagrams();
    srq.post(0, {buffer.sge(0, 100)});
    fill(1, 2);
    from.post({.local = {mr_a.sge(0, 60)},
               .ud = {{sim.add<Ah>(a, a.path_to(b)).number, to.number, Qp::kQkey, 0, 0}}});
    EXPECT_EQ(statuses(to.recv_cq), Statuses{IB_WC_SUCCESS});
    EXPECT_EQ(buffer.read(40, 60), mr_a.read(0, 60));
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_SEND, 8)), IB_WC_REM_OP_ERR);
}

TEST_F(SharedQueue, SlowReceiverWithTheShortestRnrTimerSeesSteadyProgressAndFewRetries) {
    constexpr int kSenders = 4;
    constexpr int kEach = 40;
    constexpr int kMessages = kSenders * kEach;
    std::vector<Qp*> senders;
    for (int i = 0; i < kSenders; i++) {
        senders.push_back(&sim.add<Qp>(a));
        connect(*senders.back(), sim.add<Qp>(b, QpOptions{.srq = &srq}), {.rnr_timer = 1});
        for (int j = 0; j < kEach; j++) {
            senders.back()->post(request(SOFTIB_WR_SEND, 4 * kMtu));
        }
    }
    for (int id = 0; id < kMessages; id++) {
        sim.run_for(kMillisecond);
        for (const Qp* sender : senders) {
            ASSERT_TRUE(id < kMessages / 2 || sender->send_cq.producer >= kEach / 8) << "starved";
        }
        fill(id, id + 1);
        sim.await(
            "a sender to come back", [&] { return softib_srq_posted(&srq) == 0; },
            2500 * kMicrosecond);
    }
    for (Qp* sender : senders) {
        EXPECT_EQ(statuses(sender->send_cq), Statuses(kEach, IB_WC_SUCCESS));
    }
    // The timer alone would allow each sender a hundred tries for each message.
    EXPECT_LT(a.end.count(SOFTIB_RC_RNR_NAKS_RX), 4 * kMessages);
    EXPECT_LT(a.end.count(SOFTIB_RC_RETRANSMITS), 12 * kMessages);
    EXPECT_EQ(a.end.count(SOFTIB_RC_TIMEOUTS), 0);
}

class Xrc : public ConnectedPair {
protected:
    Xrc() {
        second.pd = theirs.region.pd = &second_pd;
        restart();
    }

    // Reconnects both QPs. An XRC target QP only needs to reach RTR.
    void restart() {
        initiator.connect_to(target, {});
        target.listen_to(initiator, {});
        target.events.clear();
    }
    static SendWr to(uint32_t srq_number, SendWr send) {
        send.srq_number = srq_number;
        return send;
    }
    int result(const SendWr& send) {
        initiator.post(send);
        const int status = initiator.send_cq.await().status;
        if (status) {
            restart();
        }
        return status;
    }

    softib_xrcd domain{};
    softib_pd second_pd{};
    Qp& initiator = sim.add<Qp>(a, QpOptions{.type = IB_QPT_XRC_INI});
    Qp& target = sim.add<Qp>(b, QpOptions{.type = IB_QPT_XRC_TGT, .xrcd = &domain});
    Cq& first_cq = sim.add<Cq>(b);
    Cq& second_cq = sim.add<Cq>(b);
    Srq& first = sim.add<Srq>(b, SrqOptions{.xrcd = &domain, .cq = &first_cq});
    Srq& second = sim.add<Srq>(b, SrqOptions{.xrcd = &domain, .cq = &second_cq});
    MemoryRegion& theirs = sim.add<MemoryRegion>(b, kSize);
};

TEST_F(Xrc, NumberPicksTheQueueTheCqAndTheDomainOfKeys) {
    first.post(1, {mr_b.sge(0, 3 * kMtu)});
    second.post(2, {theirs.sge(0, 3 * kMtu)});
    EXPECT_EQ(result(to(second.number, request(SOFTIB_WR_SEND, 3 * kMtu))), IB_WC_SUCCESS);
    const softib_cqe cqe = second_cq.await();
    EXPECT_EQ(cqe.wr_id, 2);
    EXPECT_EQ(cqe.qp_num, target.number);
    EXPECT_TRUE(theirs.read(0, 3 * kMtu) == mr_a.read(0, 3 * kMtu));
    EXPECT_EQ(statuses(first_cq), Statuses{});

    for (const uint8_t opcode : {SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ, SOFTIB_WR_FETCH_ADD,
                                 SOFTIB_WR_FLUSH, SOFTIB_WR_ATOMIC_WRITE}) {
        SendWr send = request(opcode, 8);
        send.local.resize(opcode < SOFTIB_WR_FLUSH ? 1 : 0);
        EXPECT_EQ(result(to(first.number, send)), IB_WC_SUCCESS);
        EXPECT_EQ(result(to(second.number, send)), IB_WC_REM_ACCESS_ERR);
    }
}

TEST_F(Xrc, NumberOutsideTheDomainIsAnInvalidRequest) {
    const softib_xrcd other{};
    auto& foreign = sim.add<Srq>(b, SrqOptions{.xrcd = &other, .cq = &first_cq});
    auto& basic = sim.add<Srq>(b);
    foreign.post(0);
    basic.post(0);
    for (const uint32_t number : {0U, foreign.number, basic.number, basic.number + 1}) {
        for (const uint8_t opcode : {SOFTIB_WR_SEND, SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ}) {
            EXPECT_EQ(result(to(number, {.opcode = opcode})), IB_WC_REM_INV_REQ_ERR);
        }
    }
    EXPECT_EQ(softib_srq_posted(&foreign) + softib_srq_posted(&basic), 2);
    EXPECT_EQ(result(to(1 << 24 | first.number, {})), IB_WC_LOC_QP_OP_ERR);
}

TEST_F(Xrc, NumberThatChangesInMidMessageFlushesTheReceiveToItsOwnCq) {
    first.post(0, {mr_b.sge(0, kSize)});
    second.post(0, {theirs.sge(0, kSize)});
    b.end.filter = [this](softib_packet& packet) {
        packet.xrceth.srqn = htobe32(packet.psn ? second.number : first.number);
        return true;
    };
    EXPECT_EQ(result(request(SOFTIB_WR_SEND, 2 * kMtu)), IB_WC_REM_INV_REQ_ERR);
    EXPECT_EQ(statuses(first_cq), Statuses{IB_WC_WR_FLUSH_ERR});
    EXPECT_EQ(statuses(second_cq), Statuses{});
}

TEST_F(Xrc, SrqMayBeDestroyedInMidMessage) {
    for (const uint8_t opcode : {SOFTIB_WR_SEND, SOFTIB_WR_RDMA_WRITE}) {
        auto& short_lived = sim.add<Srq>(b, SrqOptions{.xrcd = &domain, .cq = &first_cq});
        short_lived.post(0, {mr_b.sge(0, kSize)});
        b.end.filter = [&short_lived](const softib_packet& packet) {
            if (packet.psn == 1) {
                short_lived.destroy();
            }
            return true;
        };
        const Bytes rest = mr_b.read(kMtu, kMtu);
        EXPECT_EQ(result(to(short_lived.number, request(opcode, 2 * kMtu))), IB_WC_REM_INV_REQ_ERR);
        EXPECT_TRUE(mr_b.read(kMtu, kMtu) == rest);
        EXPECT_EQ(statuses(first_cq), Statuses{});
    }
}

TEST_F(Xrc, PendingReadKeepsToItsOwnSrqAndFailsIfThatGoes) {
    constexpr uint32_t kLong = 2 << 20;
    auto& local = sim.add<MemoryRegion>(a, kLong, kAllAccess, 1);
    auto& remote = sim.add<MemoryRegion>(b, kLong, kAllAccess, 1);
    for (const bool goes : {false, true}) {
        a.end.block(BIT(0));
        initiator.post(to(first.number, {.opcode = SOFTIB_WR_RDMA_READ,
                                         .local = {local.sge(0, kLong)},
                                         .remote = remote.sge(0, kLong)}));
        initiator.post(to(second.number, {.opcode = SOFTIB_WR_RDMA_WRITE}));
        settle();
        ASSERT_EQ(target.responder.res_count, 1);
        if (goes) {
            first.destroy();
        }
        a.end.block(0);
        EXPECT_EQ(initiator.send_cq.await().status, goes ? IB_WC_REM_ACCESS_ERR : IB_WC_SUCCESS);
        EXPECT_EQ(initiator.send_cq.await().status, goes ? IB_WC_WR_FLUSH_ERR : IB_WC_SUCCESS);
    }
}

TEST_F(Xrc, EachHalfDropsWhatIsMeantForTheOther) {
    auto& twin = sim.add<Qp>(b, QpOptions{.type = IB_QPT_XRC_INI});
    connect(initiator, twin, {.retries = 0});
    EXPECT_EQ(result(to(first.number, {})), IB_WC_RETRY_EXC_ERR);
    EXPECT_EQ(b.end.count(SOFTIB_DROP_OPCODE), 1);

    target.connect_to(initiator, {});
    b.end.filter = [](softib_packet& packet) {
        packet.opcode = int{SOFTIB_XRC} | int{SOFTIB_ACKNOWLEDGE};
        packet.traits = softib_opcode_traits[packet.opcode];
        return true;
    };
    initiator.post({});
    settle();
    EXPECT_EQ(b.end.count(SOFTIB_DROP_OPCODE), 2);
}

}  // namespace
}  // namespace softib::sim
