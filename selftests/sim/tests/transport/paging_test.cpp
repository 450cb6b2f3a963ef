// SPDX-License-Identifier: GPL-2.0
// Tests on-demand paging: what a QP and its peer see of short, long and failed page faults.
#include <zlib.h>

#include "fixtures/connected_pair.hpp"
#include "simulator/fault_injection.hpp"
#include "simulator/roce_hca.hpp"

namespace softib::sim {
namespace {

using Mapping = PageTable::Mapping;
constexpr uint32_t kPage = MemoryRegion::kPage;

// One way to make a part of a QP access memory. The part is the requester's or the responder's.
struct Access {
    const char* name;
    uint8_t opcode;
    softib_qp_part part;
    int failure;

    bool is_local() const { return part == SOFTIB_TX_REQUESTS || part == SOFTIB_RX_RESPONSES; }
    bool writes() const { return part == SOFTIB_RX_REQUESTS || part == SOFTIB_RX_RESPONSES; }
};

void PrintTo(const Access& access, std::ostream* out) {
    *out << access.name;
}

constexpr Access kAccesses[] = {
    {"SourceOfWrite", SOFTIB_WR_RDMA_WRITE, SOFTIB_TX_REQUESTS, IB_WC_LOC_PROT_ERR},
    {"SourceOfRead", SOFTIB_WR_RDMA_READ, SOFTIB_TX_RESPONSES, IB_WC_REM_ACCESS_ERR},
    {"TargetOfWrite", SOFTIB_WR_RDMA_WRITE, SOFTIB_RX_REQUESTS, IB_WC_REM_ACCESS_ERR},
    {"TargetOfSend", SOFTIB_WR_SEND, SOFTIB_RX_REQUESTS, IB_WC_REM_OP_ERR},
    {"TargetOfAtomic", SOFTIB_WR_FETCH_ADD, SOFTIB_RX_REQUESTS, IB_WC_REM_ACCESS_ERR},
    {"TargetOfRead", SOFTIB_WR_RDMA_READ, SOFTIB_RX_RESPONSES, IB_WC_LOC_PROT_ERR},
    {"ResultOfAtomic", SOFTIB_WR_FETCH_ADD, SOFTIB_RX_RESPONSES, IB_WC_LOC_PROT_ERR},
};

class Paging : public ConnectedPair {
protected:
    uint64_t total(softib_counter counter) const {
        return a.end.count(counter) + b.end.count(counter);
    }
};

class PagingOfPart : public Paging, public testing::WithParamInterface<Access> {
protected:
    void start(Time latency, Qp& requester, Qp& responder) {
        hca.pager.latency = latency;
        SendWr send = request(access.opcode, is_atomic ? 8 : kSize);
        send.atomic = {5, 0};
        responder.post_receive(0, {mr_b.sge(0, kSize)});
        requester.post(send);
    }
    void start(Time latency) { start(latency, qa, qb); }

    void expect_success() {
        EXPECT_EQ(qa.send_cq.await().status, IB_WC_SUCCESS);
        if (is_atomic) {
            EXPECT_EQ(mr_a.word(0), word);
            EXPECT_EQ(mr_b.word(0), word + 5);
        } else {
            EXPECT_TRUE(mrs_match(kSize));
        }
        expect_nothing_kept();
    }

    void expect_nothing_kept() {
        settle();
        EXPECT_EQ(hca.pager.faults_in_use(), 0);
        EXPECT_EQ(hca.core.held_bytes, 0);
        EXPECT_EQ(qp.parked, 0);
    }

    const Access& access = GetParam();
    const bool is_atomic = access.opcode == SOFTIB_WR_FETCH_ADD;
    const uint64_t word = mr_b.word(0);
    Hca& hca = access.is_local() ? a : b;
    Qp& qp = access.is_local() ? qa : qb;
    MemoryRegion& memory = access.is_local() ? mr_a : mr_b;
    PageTable& table = memory.page_on_demand();
};

INSTANTIATE_TEST_SUITE_P(, PagingOfPart, testing::ValuesIn(kAccesses),
                         testing::PrintToStringParamName());

TEST_P(PagingOfPart, ShortFaultCostsNoRetry) {
    connect(qa, qb, {.retries = 0, .rnr_retries = 0});
    start(10 * kMillisecond);
    EXPECT_EQ(statuses(qa.send_cq), Statuses{});
    EXPECT_EQ(qp.parked, BIT(access.part));
    EXPECT_EQ(softib_qp_wait_reason(&qp), SOFTIB_WAIT_PAGE_FAULT);
    expect_success();
    EXPECT_EQ(total(SOFTIB_PAGE_FAULTS), 1);
    EXPECT_EQ(total(SOFTIB_RC_RETRANSMITS) + total(SOFTIB_RC_RNR_NAKS_TX), 0);
}

TEST_P(PagingOfPart, LongFaultCausesNoTimeout) {
    connect(qa, qb, {.retries = 0});
    start(3 * kSecond);
    expect_success();
    EXPECT_EQ(total(SOFTIB_RC_TIMEOUTS), 0);
    EXPECT_EQ(total(SOFTIB_RC_RNR_NAKS_RX) > 0, access.part == SOFTIB_RX_REQUESTS);
    EXPECT_EQ(total(SOFTIB_DROP_PAGE_FAULT) > 0, access.writes());
}

TEST_P(PagingOfPart, InvalidatedPagesFaultAgainAtTheirNewPlace) {
    start(kMillisecond);
    expect_success();
    table.invalidate_all();
    mr_b.set_word(0, word);
    mr_a.set_word(0, ~word);
    start(kMillisecond);
    expect_success();
    EXPECT_EQ(total(SOFTIB_PAGE_FAULTS), 2);
}

TEST_P(PagingOfPart, FaultIsStartedAgainWhenThereWasNoMemoryForIt) {
    hca.pager.allocation_failure = 1;
    start(kMillisecond);
    sim.run_for(5 * kMillisecond);
    EXPECT_EQ(statuses(qa.send_cq), Statuses{});
    hca.pager.allocation_failure = 0;
    expect_success();
}

TEST_P(PagingOfPart, HoleFailsAsABadKeyDoes) {
    for (const Time latency : {kMillisecond, 300 * kMillisecond}) {
        connect(qa, qb);
        table.remap(is_atomic ? 0 : 3, Mapping::kHole);
        start(latency);
        EXPECT_EQ(qa.send_cq.await().status, access.failure);
        EXPECT_EQ(qp.error.kind, SOFTIB_CAUSE_KEY_UNMAPPED);
        expect_nothing_kept();
    }
    EXPECT_EQ(total(SOFTIB_PAGE_FAULTS_FAILED), 2);
}

TEST_P(PagingOfPart, ReadOnlyPageIsNotWritten) {
    const Bytes before = memory.all();
    table.remap(0, Mapping::kReadOnly);
    ASSERT_TRUE(table.populate(memory.region.first_offset, kSize, false));
    start(kMillisecond);
    EXPECT_EQ(qa.send_cq.await().status, access.writes() ? access.failure : IB_WC_SUCCESS);
    EXPECT_TRUE(memory.all() == before);
}

TEST_P(PagingOfPart, DeregistrationDuringAFaultFailsTheRequest) {
    start(10 * kMillisecond);
    settle();
    memory.deregister();
    EXPECT_EQ(qa.send_cq.await().status, access.failure);
    expect_nothing_kept();
}

TEST_P(PagingOfPart, EndlessFaultStopsNoOtherQpAndEndsWithResetOrError) {
    Qp& other = sim.add<Qp>(a);
    connect(other, sim.add<Qp>(b));
    const SendWr write{.opcode = SOFTIB_WR_RDMA_WRITE,
                       .local = {sim.add<MemoryRegion>(a, kSize).sge(0, kSize)},
                       .remote = sim.add<MemoryRegion>(b, kSize).sge(0, kSize)};
    for (const ib_qp_state state : {IB_QPS_RESET, IB_QPS_ERR}) {
        connect(qa, qb);
        start(kNever);
        other.post(write);
        EXPECT_EQ(other.send_cq.await(10 * kMillisecond).status, IB_WC_SUCCESS);
        sim.run_for(5 * kMillisecond);
        EXPECT_EQ(hca.pager.faults_in_use(), 1);
        qa.enter(state);
        qb.enter(state);
        expect_nothing_kept();
    }
    EXPECT_EQ(statuses(qa.send_cq), Statuses{IB_WC_WR_FLUSH_ERR});
    EXPECT_EQ(statuses(qb.recv_cq), Statuses{IB_WC_WR_FLUSH_ERR});
}

TEST_P(PagingOfPart, DestroyedQpAbandonsItsFault) {
    {
        Qp requester(sim, a);
        Qp responder(sim, b);
        connect(requester, responder);
        start(10 * kMillisecond, requester, responder);
        settle();
        EXPECT_EQ(hca.pager.faults_in_use(), 1);
    }
    expect_nothing_kept();
    sim.run_for(kSecond);
}

TEST_P(PagingOfPart, InjectedFaultsHitEachPacketOnceAndTakeTheirDelay) {
    const uint64_t packets = is_atomic ? 1 : kSize / 1024;
    const Time began = sim.now();
    table.populate(memory.region.first_offset, kSize, true);
    ASSERT_EQ(set_fault(hca, hca.port(), {.kind = SOFTIB_FAULT_PAGE_FAULT}), "");
    ASSERT_EQ(
        set_fault(hca, hca.port(), {.kind = SOFTIB_FAULT_PAGE_DELAY, .time = 5 * kMillisecond}),
        "");
    connect(qa, qb, {.retries = 0, .rnr_retries = 0});
    start(0);
    expect_success();
    EXPECT_EQ(total(SOFTIB_PAGE_FAULTS), packets);
    EXPECT_GE(sim.now() - began, packets * 5 * kMillisecond);
}

TEST_F(Paging, LongFaultExhaustsAFiniteRnrRetryCount) {
    mr_b.page_on_demand().pager.latency = kNever;
    connect(qa, qb, {.rnr_retries = 2});
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, 3000)), IB_WC_RNR_RETRY_EXC_ERR);
    EXPECT_EQ(total(SOFTIB_RC_RNR_NAKS_RX), 3);
}

// Such an ACK is sent when the cable is otherwise idle, and a late frame may have announced more.
TEST_F(Paging, AckAfterAFaultIsNotHeldBackByALateDuplicateFrame) {
    PageTable& table = mr_b.page_on_demand();
    b.pager.latency = 2 * kMillisecond;
    ethernet.faults = {.duplicate = 1, .reorder = 0.3, .lateness = 100 * kMicrosecond};
    for (int round = 0; round < 200; round++) {
        table.invalidate_all();
        qa.post(request(SOFTIB_WR_RDMA_WRITE, 8000));
        ASSERT_EQ(qa.send_cq.await().status, IB_WC_SUCCESS);
    }
    EXPECT_EQ(total(SOFTIB_RC_TIMEOUTS), 0);
}

TEST_F(Paging, NoMoreThanAMebibyteIsHeld) {
    constexpr uint32_t kLength = 3 << 20;
    auto& local = sim.add<MemoryRegion>(a, kLength);
    auto& remote = sim.add<MemoryRegion>(b, kLength);
    connect(qa, qb, {.mtu = IB_MTU_4096});
    for (const uint8_t opcode : {SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ}) {
        const bool is_write = opcode == SOFTIB_WR_RDMA_WRITE;
        Hca& hca = is_write ? b : a;
        long most = 0;
        (is_write ? remote : local).page_on_demand().pager.latency = 60 * kMillisecond;
        local.set_word(kLength - 8, opcode);
        qa.post(
            {.opcode = opcode, .local = {local.sge(0, kLength)}, .remote = remote.sge(0, kLength)});
        sim.await(
            "the overflow",
            [&] {
                most = std::max(most, hca.core.held_bytes);
                return hca.end.count(SOFTIB_DROP_PAGE_FAULT) != 0;
            },
            30 * kMillisecond);
        EXPECT_GT(most, 1'000'000);
        EXPECT_LE(most, 1 << 20);
        EXPECT_EQ(qa.send_cq.await().status, IB_WC_SUCCESS);
        EXPECT_TRUE(local.all() == remote.all());
    }
    EXPECT_EQ(total(SOFTIB_RC_TIMEOUTS), 0);
}

TEST_F(Paging, UcLosesNothingInAShortFaultAndRecoversFromALongOne) {
    Qp& sender = sim.add<Qp>(a, QpOptions{.type = IB_QPT_UC});
    Qp& receiver = sim.add<Qp>(b, QpOptions{.type = IB_QPT_UC});
    const auto send_eight = [&] {
        for (uint32_t offset = 0; offset < kSize; offset += kSize / 8) {
            receiver.post_receive(offset, {mr_b.sge(offset, kSize / 8)});
            sender.post(request(SOFTIB_WR_SEND, kSize / 8, offset));
        }
        sim.run_for(5 * kSecond);
    };
    connect(sender, receiver);
    mr_a.page_on_demand().pager.minimal_share = 1;
    mr_b.page_on_demand().pager.minimal_share = 1;
    b.pager.latency = 100 * kMillisecond;
    send_eight();
    EXPECT_EQ(statuses(receiver.recv_cq), Statuses(8, IB_WC_SUCCESS));
    EXPECT_TRUE(mrs_match(kSize));

    mr_b.page_on_demand().invalidate_all();
    b.pager.latency = 4 * kSecond;
    send_eight();
    EXPECT_EQ(statuses(receiver.recv_cq), Statuses{});
    EXPECT_EQ(total(SOFTIB_DROP_PAGE_FAULT), kSize / 1024);
    b.pager.latency = kMillisecond;
    send_eight();
    EXPECT_EQ(statuses(receiver.recv_cq), Statuses(8, IB_WC_SUCCESS));
}

TEST_F(Paging, MulticastDatagramsReachAnSrqWithTheirGrh) {
    constexpr uint32_t kLength = 1000;
    const softib_gid gid{htobe64(0xff12ULL << 48), htobe64(1)};
    Srq& srq = sim.add<Srq>(b);
    Qp& sender = sim.add<Qp>(a, QpOptions{.type = IB_QPT_UD});
    Qp& receiver = sim.add<Qp>(b, QpOptions{.type = IB_QPT_UD, .srq = &srq});
    softib_path path = a.path_to(b, 0, true);
    path.dlid = SOFTIB_LID_MULTICAST;
    path.dgid = gid;
    const Ah& ah = sim.add<Ah>(a, path);
    auto* group = static_cast<softib_mcg*>(kzalloc(sizeof(softib_mcg), GFP_KERNEL));
    group->gid = gid;
    group->lid = path.dlid;
    ASSERT_EQ(softib_mcg_attach(&b.core.mcgs, group, &receiver), 0);
    sender.start_datagrams();
    receiver.start_datagrams();
    mr_a.page_on_demand();
    mr_b.page_on_demand().pager.latency = 50 * kMillisecond;
    // The GRH and the payload of a datagram are in different pages.
    for (uint32_t i = 0; i < 4; i++) {
        srq.post(i, {mr_b.sge(4 * i * kPage, sizeof(softib_grh)),
                     mr_b.sge((4 * i + 2) * kPage, kLength)});
        SendWr send = request(SOFTIB_WR_SEND, kLength, (4 * i + 2) * kPage);
        send.ud = {{ah.number, SOFTIB_QPN_MULTICAST, Qp::kQkey, 0, 0}};
        sender.post(send);
    }
    for (uint32_t i = 0; i < 4; i++) {
        const softib_cqe cqe = receiver.recv_cq.await();
        EXPECT_EQ(cqe.status, IB_WC_SUCCESS);
        EXPECT_EQ(cqe.wr_id, i);
        EXPECT_TRUE(mrs_match(kLength, (4 * i + 2) * kPage));
        EXPECT_EQ(mr_b.word(4 * i * kPage + offsetof(softib_grh, dgid)), gid.prefix);
    }
    EXPECT_EQ(b.end.count(SOFTIB_PAGE_FAULTS), 8);
    softib_mcg_detach(&b.core.mcgs, &gid, path.dlid, &receiver);
}

TEST_F(Paging, WindowFaultsInThePagesOfItsRegion) {
    auto& window = sim.add<BindableKey>(b, SOFTIB_MW_TYPE_2);
    mr_b.page_on_demand();
    qb.post(window.bind_or_reg(mr_b.sge(9000, 20'000), SOFTIB_ACCESS_REMOTE | IB_ZERO_BASED));
    ASSERT_EQ(qb.send_cq.await().status, IB_WC_SUCCESS);
    SendWr send = request(SOFTIB_WR_RDMA_WRITE, 20'000, 9000);
    send.remote = {0, 0, window.latest};
    EXPECT_EQ(post_and_wait(send), IB_WC_SUCCESS);
    EXPECT_TRUE(mrs_match(20'000, 9000));
    EXPECT_EQ(total(SOFTIB_PAGE_FAULTS), 1);
}

TEST_F(Paging, VerifyCoversEachByteOnceDespiteFaults) {
    constexpr uint32_t kLength = (2 << SOFTIB_VERIFY_SHIFT) + 5000;
    auto& memory = sim.add<MemoryRegion>(b, kLength);
    const Bytes bytes = memory.all();
    const uint32_t digest = crc32(0, bytes.data(), bytes.size());
    const SendWr send{
        .opcode = SOFTIB_WR_VERIFY, .remote = memory.sge(0, kLength), .immediate = digest};
    memory.page_on_demand().pager.minimal_share = 0.9;
    ASSERT_EQ(set_fault(b, b.port(), {.kind = SOFTIB_FAULT_PAGE_FAULT}), "");
    qa.post(send);
    const softib_cqe cqe = qa.send_cq.await();
    EXPECT_EQ(cqe.status, IB_WC_SUCCESS);
    EXPECT_EQ(cqe.digest, digest);
    memory.page_on_demand().remap(memory.page_count() - 1, Mapping::kHole);
    EXPECT_EQ(post_and_wait(send), IB_WC_REM_ACCESS_ERR);
}

class PagingOnRoce : public testing::Test {
protected:
    static constexpr uint32_t kSize = 16 * kPage;

    PagingOnRoce() {
        connect(qa, qb, {.retries = 1});
        b.pager.latency = 2 * kSecond;
    }

    void read(uint32_t offset, uint32_t length) {
        qa.post({.opcode = SOFTIB_WR_RDMA_READ,
                 .local = {mr_a.sge(offset, length)},
                 .remote = mr_b.sge(offset, length)});
    }

    Simulation sim;
    Network& network = sim.add<Network>();
    RoceHca& a = sim.add<RoceHca>(network, 1);
    RoceHca& b = sim.add<RoceHca>(network, 2);
    MemoryRegion& mr_a = sim.add<MemoryRegion>(a, kSize);
    MemoryRegion& mr_b = sim.add<MemoryRegion>(b, kSize);
    PageTable& table = mr_b.page_on_demand();
    Qp& qa = sim.add<Qp>(a);
    Qp& qb = sim.add<Qp>(b);
};

TEST_F(PagingOnRoce, LongFaultOfAReadGivesRnrNaks) {
    // The second READ faults in the middle of its response, and after a round trip is known.
    for (const size_t page : {0, 5}) {
        const uint64_t before = a.count(SOFTIB_RC_RNR_NAKS_RX);
        table.invalidate(page);
        mr_b.set_word(kSize - 8, page);
        read(0, kSize);
        EXPECT_EQ(qa.send_cq.await().status, IB_WC_SUCCESS);
        EXPECT_TRUE(mr_a.all() == mr_b.all());
        EXPECT_GT(a.count(SOFTIB_RC_RNR_NAKS_RX), before);
    }
    EXPECT_EQ(a.count(SOFTIB_RC_TIMEOUTS), 0);
}

// The RNR NAKs for the first READ make the requester repeat the second, which has no response yet.
TEST_F(PagingOnRoce, RepeatedReadOfAHoleIsRefused) {
    table.remap(8, Mapping::kHole);
    read(0, 100);
    read(8 * kPage, 100);
    EXPECT_EQ(qa.send_cq.await().status, IB_WC_SUCCESS);
    EXPECT_EQ(qa.send_cq.await(20 * kSecond).status, IB_WC_REM_ACCESS_ERR);
}

TEST_F(PagingOnRoce, StaleDuplicateOfAReadMayFindAHole) {
    std::optional<Packet> request;
    network.filter = [&](const softib_packet& packet) {
        if (!request) {
            request.emplace(packet);
        }
        return true;
    };
    b.pager.latency = kMillisecond;
    read(0, 100);
    EXPECT_EQ(qa.send_cq.await().status, IB_WC_SUCCESS);
    table.remap(0, Mapping::kHole);
    network.carry(request.value().view());
    sim.run_for(kSecond);
    EXPECT_EQ(b.count(SOFTIB_PAGE_FAULTS_FAILED), 1);
    EXPECT_EQ(qb.state, IB_QPS_RTS);
}

}  // namespace
}  // namespace softib::sim
