// SPDX-License-Identifier: GPL-2.0
// Tests which incoming packets a QP accepts, which it drops, and which may move it to Error.
#include <utility>

#include "fixtures/connected_pair.hpp"

namespace softib::sim {
namespace {

class PacketValidation : public ConnectedPair {
protected:
    // The WRITE that @qa would send next, as it would leave its port.
    softib_packet next_write() {
        b.end.filter = [this](const softib_packet& packet) {
            seen.emplace_back(packet);
            return false;
        };
        Qp& twin = sim.add<Qp>(a);
        twin.connect_to(qb, {.global = qa.path.global, .timeout = 0});
        twin.post(request(SOFTIB_WR_RDMA_WRITE, 4));
        settle();
        b.end.filter = nullptr;
        return seen.back().view();
    }

    void expect_drop(Hca& hca, softib_counter reason, const softib_packet& packet, size_t size) {
        const uint64_t before = hca.end.count(reason);
        hca.end.inject({packet, Bytes(size)});
        settle();
        EXPECT_EQ(hca.end.count(reason), before + 1);
    }

    SendWr datagram(const Qp& to, uint32_t length) {
        SendWr send = request(SOFTIB_WR_SEND, length);
        send.ud = {{sim.add<Ah>(a, a.path_to(b)).number, to.number, Qp::kQkey, 0, 0}};
        return send;
    }
};

TEST_F(PacketValidation, PathWithAGrhTakesPacketsFromItsPeerAlone) {
    connect(qa, qb, {.global = true});
    b.port().addr.alias_guids[0] = 77;
    const Bytes before = mr_b.all();
    const std::vector<std::function<void(softib_packet&)>> changes{
        [](auto& packet) { packet.slid = 9; }, [](auto& packet) { packet.global = false; },
        [](auto& packet) { packet.grh.sgid.guid ^= htobe64(8); },
        [](auto& packet) { packet.grh.sgid.prefix = htobe64(0xfec0ULL << 48); },
        [](auto& packet) { packet.grh.dgid.guid = htobe64(77); }};
    for (const auto& change : changes) {
        SCOPED_TRACE(&change - changes.data());
        softib_packet packet = next_write();
        change(packet);
        expect_drop(b, SOFTIB_DROP_ADDRESS, packet, 4);
    }
    EXPECT_TRUE(mr_b.all() == before);
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, 100)), IB_WC_SUCCESS);
    EXPECT_TRUE(mrs_match(100));
}

TEST_F(PacketValidation, PathWithoutAGrhTakesNoPacketThatHasOne) {
    softib_packet packet = next_write();
    packet.global = true;
    packet.grh.dgid = a.path_to(b).dgid;
    expect_drop(b, SOFTIB_DROP_ADDRESS, packet, 4);
}

// The parameter selects whether receives are posted to the QP or to an SRQ.
class LongMessage : public PacketValidation, public testing::WithParamInterface<bool> {
protected:
    Qp& add_receiver(ib_qp_type type) {
        srq = GetParam() ? &sim.add<Srq>(b) : nullptr;
        return sim.add<Qp>(b, QpOptions{.type = type, .srq = srq});
    }

    void post_two_receives(Qp& to, uint32_t length) {
        for (const uint64_t id : {1, 2}) {
            if (srq != nullptr) {
                srq->post(id, {mr_b.sge(0, length)});
            } else {
                to.post_receive(id, {mr_b.sge(0, length)});
            }
        }
    }

    void expect_only_the_first_receive(Qp& to, uint32_t length) {
        const softib_cqe cqe = to.recv_cq.await();
        EXPECT_EQ(cqe.status, IB_WC_SUCCESS);
        EXPECT_EQ(cqe.wr_id, 1);
        EXPECT_EQ(cqe.byte_len, length);
        EXPECT_EQ(statuses(to.recv_cq), Statuses{});
        EXPECT_EQ(to.state, IB_QPS_RTS);
    }

    Srq* srq = nullptr;
};

TEST_P(LongMessage, CostsAUdQpNothing) {
    Qp& from = sim.add<Qp>(a, QpOptions{.type = IB_QPT_UD});
    Qp& to = add_receiver(IB_QPT_UD);
    from.start_datagrams();
    to.start_datagrams();
    post_two_receives(to, sizeof(softib_grh) + 100);
    from.post(datagram(to, 101));
    from.post(datagram(to, 10));
    expect_only_the_first_receive(to, sizeof(softib_grh) + 10);
    EXPECT_EQ(b.end.count(SOFTIB_DROP_LENGTH), 1);
}

TEST_P(LongMessage, CostsAUcQpNothing) {
    Qp& from = sim.add<Qp>(a, QpOptions{.type = IB_QPT_UC});
    Qp& to = add_receiver(IB_QPT_UC);
    connect(from, to);
    post_two_receives(to, 3000);
    from.post(request(SOFTIB_WR_SEND, 3001));
    from.post(request(SOFTIB_WR_SEND, 10));
    expect_only_the_first_receive(to, 10);
    EXPECT_EQ(b.end.count(SOFTIB_DROP_UC_MESSAGE), 1);
}

INSTANTIATE_TEST_SUITE_P(PacketValidation, LongMessage, testing::Bool());

TEST_F(PacketValidation, Qp1TakesNeitherThePermissiveSlidNorImmediateData) {
    Qp& gsi = sim.add<Qp>(b, QpOptions{.type = IB_QPT_GSI});
    gsi.start_datagrams();
    gsi.post_receive(0, {mr_b.sge(0, 512)});
    softib_packet mad = next_write();
    mad.opcode = int{SOFTIB_UD} | int{SOFTIB_SEND_ONLY_IMM};
    mad.dest_qpn = SOFTIB_QPN_GSI;
    mad.deth.qkey = htobe32(Qp::kQkey);
    expect_drop(b, SOFTIB_DROP_OPCODE, mad, SOFTIB_MAD_LEN);
    mad.opcode = int{SOFTIB_UD} | int{SOFTIB_SEND_ONLY};
    mad.slid = SOFTIB_LID_PERMISSIVE;
    expect_drop(b, SOFTIB_DROP_ADDRESS, mad, SOFTIB_MAD_LEN);
    EXPECT_EQ(statuses(gsi.recv_cq), Statuses{});
}

TEST_F(PacketValidation, ResponseWithAReservedSyndromeIsDropped) {
    for (const auto& [opcode, syndrome] : {std::pair<uint8_t, uint8_t>{SOFTIB_WR_RDMA_WRITE, 0x40},
                                           {SOFTIB_WR_RDMA_WRITE, 0x7f},
                                           {SOFTIB_WR_RDMA_READ, SOFTIB_NAK_ACCESS}}) {
        a.end.filter = [once = true, syndrome = syndrome](softib_packet& packet) mutable {
            if (std::exchange(once, false)) {
                packet.aeth = softib_aeth(syndrome, 0);
            }
            return true;
        };
        EXPECT_EQ(post_and_wait(request(opcode, 100)), IB_WC_SUCCESS);
    }
    EXPECT_EQ(a.end.count(SOFTIB_DROP_HEADER), 3);
}

TEST_F(PacketValidation, ResponderRoundsItsReadDepthUpAsItsPeerMay) {
    for (const auto& [granted, used] : {std::pair<uint8_t, uint8_t>{3, 4}, {65, 128}}) {
        Qp& reader = sim.add<Qp>(a, QpOptions{.entries = 256});
        reader.connect_to(qb, {.reads = used});
        qb.connect_to(reader, {.reads = granted});
        // The responder sends nothing until all the READs have arrived.
        softib_lanes_withhold(&b.port().lanes, BIT(0));
        for (int i = 0; i < 2 * used; i++) {
            reader.post(request(SOFTIB_WR_RDMA_READ, 8, 8 * i));
        }
        settle();
        EXPECT_EQ(qb.responder.res_count, used);
        softib_lanes_withhold(&b.port().lanes, 0);
        b.wake();
        EXPECT_EQ(statuses(reader.send_cq), Statuses(2 * used, IB_WC_SUCCESS));
        EXPECT_TRUE(mrs_match(16 * used));
    }
}

TEST_F(PacketValidation, ReadDepthGrowsWhileResponsesArePending) {
    for (int i = 0; i < 15; i++) {
        ASSERT_EQ(post_and_wait(request(SOFTIB_WR_FETCH_ADD, 8)), IB_WC_SUCCESS);
    }
    softib_lanes_withhold(&b.port().lanes, BIT(0));
    mr_b.set_word(0, 5);
    record(b, seen);
    SendWr add = request(SOFTIB_WR_FETCH_ADD, 8);
    add.atomic.compare_add = 1;
    qa.post(add);
    qa.post(request(SOFTIB_WR_RDMA_READ, 5000, 8));
    settle();
    ib_qp_attr attributes{};
    attributes.max_dest_rd_atomic = 128;
    ASSERT_EQ(qb.modify(attributes, IB_QP_MAX_DEST_RD_ATOMIC), 0);
    softib_lanes_withhold(&b.port().lanes, 0);
    EXPECT_EQ(statuses(qa.send_cq), Statuses(2, IB_WC_SUCCESS));
    EXPECT_TRUE(mrs_match(5000, 8));

    const Packet repeated = seen.front();
    record(a, seen);
    b.end.inject(repeated);
    settle();
    EXPECT_EQ(be64toh(seen.back().view().atomic_ack_eth.original), 5);
    EXPECT_EQ(mr_b.word(0), 6);
}

}  // namespace
}  // namespace softib::sim
