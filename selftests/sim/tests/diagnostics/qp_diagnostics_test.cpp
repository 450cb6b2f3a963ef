// SPDX-License-Identifier: GPL-2.0
// Tests the diagnostics shown to users: why a QP waits, why it failed, and a port's packet monitor.
#include <sstream>

#include "fixtures/connected_pair.hpp"

namespace softib::sim {
namespace {

class QpWaitReason : public ConnectedPair {
protected:
    softib_wait after(const SendWr& send) {
        qa.post(send);
        settle();
        return softib_qp_wait_reason(&qa);
    }
    void silence_peer() {
        a.end.filter = [](const softib_packet&) { return false; };
    }

    const SendWr write = request(SOFTIB_WR_RDMA_WRITE, 8);
    const SendWr read = request(SOFTIB_WR_RDMA_READ, 8);
};

TEST_F(QpWaitReason, ForNothingAndThenForAnAck) {
    EXPECT_EQ(after(write), SOFTIB_WAIT_NOTHING);
    silence_peer();
    EXPECT_EQ(after(write), SOFTIB_WAIT_ACK);
}

TEST_F(QpWaitReason, ForLinkCredit) {
    connect(qa, qb, {.mtu = IB_MTU_4096, .timeout = 0});
    b.end.block(1);
    for (int i = 0; i < 40; i++) {
        qa.post(request(SOFTIB_WR_RDMA_WRITE, kSize));
    }
    sim.run_for(100 * kMillisecond);
    EXPECT_EQ(softib_qp_wait_reason(&qa), SOFTIB_WAIT_LINK_CREDIT);
}

TEST_F(QpWaitReason, ForEndToEndCredit) {
    post_receive(8);
    EXPECT_EQ(after(request(SOFTIB_WR_SEND, 8)), SOFTIB_WAIT_NOTHING);
    silence_peer();
    EXPECT_EQ(after(write), SOFTIB_WAIT_ACK);
    EXPECT_EQ(after(request(SOFTIB_WR_SEND, 8)), SOFTIB_WAIT_END_TO_END_CREDIT);
}

TEST_F(QpWaitReason, ForAnRnrTimer) {
    connect(qa, qb, {.rnr_timer = 0});
    EXPECT_EQ(after(request(SOFTIB_WR_SEND, 8)), SOFTIB_WAIT_RNR_TIMER);
    EXPECT_EQ(qb.rq.misses, 1);
}

TEST_F(QpWaitReason, ForAReadSlot) {
    connect(qa, qb, {.reads = 1});
    silence_peer();
    EXPECT_EQ(after(read), SOFTIB_WAIT_ACK);
    EXPECT_EQ(after(read), SOFTIB_WAIT_READ_SLOT);
}

TEST_F(QpWaitReason, ForAFence) {
    SendWr fenced = write;
    fenced.flags |= SOFTIB_SEND_FENCE;
    silence_peer();
    qa.post(read);
    EXPECT_EQ(after(fenced), SOFTIB_WAIT_FENCE);
}

TEST_F(QpWaitReason, ForItsStateItsRateOrAWeight) {
    qa.enter(IB_QPS_SQD);
    EXPECT_EQ(after(write), SOFTIB_WAIT_STATE);
    connect(qa, qb);
    softib_qp_set_ceiling(&qa, SOFTIB_MIN_RATE);
    EXPECT_EQ(after(request(SOFTIB_WR_RDMA_WRITE, kSize)), SOFTIB_WAIT_RATE);
    softib_qp_set_ceiling(&qa, 0);
    connect(qa, qb);
    const std::array<softib_arbiter_entry, SOFTIB_ARBITER_ENTRIES> none{};
    softib_arbiter_load(&a.port().qos.arbiter.low, none.data());
    EXPECT_EQ(after(write), SOFTIB_WAIT_LANE_WEIGHT);
    qa.enter(IB_QPS_RESET);
    EXPECT_EQ(a.port().tx.waiting_lanes, 0);
}

class QpErrorCause : public ConnectedPair {
protected:
    static std::string error_text(const softib_qp& qp) {
        const softib_qp_summary failure = softib_qp_summarize(&qp);
        char text[SOFTIB_CAUSE_TEXT] = "";
        if (failure.err.kind) {
            softib_qp_error_describe(&failure.err, text);
        }
        return softib_cause_names[failure.err.kind] + std::string(": ") + text;
    }
    static std::string hex(uint64_t value) {
        std::ostringstream text;
        text << "0x" << std::hex << value;
        return text.str();
    }
    // Posts @send, which must fail, and returns the names of both QPs' error causes.
    std::string cause_names(const SendWr& send, const Connection& connection = {}) {
        connect(qa, qb, connection);
        if (receive) {
            qb.post_receive(9, {*receive});
        }
        EXPECT_NE(post_and_wait(send), IB_WC_SUCCESS);
        return softib_cause_names[softib_qp_summarize(&qa).err.kind] + std::string(" ") +
               softib_cause_names[softib_qp_summarize(&qb).err.kind];
    }
    SendWr write_to(softib_sge remote) const {
        return {.opcode = SOFTIB_WR_RDMA_WRITE, .local = {mr_a.sge(0, 8)}, .remote = remote};
    }

    std::optional<softib_sge> receive;
};

TEST_F(QpErrorCause, RangeIsNamedOnBothSides) {
    const softib_sge beyond = mr_b.sge(kSize - 4, 8);
    const std::string access_text =
        "named 8 bytes at " + hex(beyond.addr) + " with rkey " + hex(beyond.lkey) + ", but ";
    cause_names(write_to(beyond));
    EXPECT_EQ(error_text(qa), "remote_access: The request with wr_id 0 " + access_text +
                                  "the peer refused the key, the range or the right.");
    EXPECT_EQ(error_text(qb), "key_range: The peer's request " + access_text +
                                  "that key's range is 65536 bytes at " + hex(mr_b.region.iova) +
                                  ".");
    connect(qa, qb);
    EXPECT_EQ(error_text(qa), "none: ");
}

TEST_F(QpErrorCause, EachKeyError) {
    MemoryRegion& other = sim.add<MemoryRegion>(b, 8, IB_ACCESS_REMOTE_READ);
    EXPECT_EQ(cause_names(write_to(other.sge(0, 8))), "remote_access key_right");
    EXPECT_TRUE(error_text(qb).ends_with("lacks the right IBV_ACCESS_REMOTE_WRITE."));
    other.region.pd = &a.pd;
    EXPECT_EQ(cause_names(write_to(other.sge(0, 8))), "remote_access key_domain");
    EXPECT_EQ(cause_names(write_to({0, 8, mr_b.region.key ^ 1})), "remote_access key_unknown");
    const BindableKey& window = sim.add<BindableKey>(b, SOFTIB_MW_TYPE_1);
    EXPECT_EQ(cause_names(write_to({0, 8, window.key})), "remote_access key_vacant");
}

TEST_F(QpErrorCause, LocalKeyIsNamedThoughEarlierRequestsCompleteFirst) {
    qa.post(request(SOFTIB_WR_RDMA_WRITE, 8));
    qa.post({.id = 7, .local = {{64, 8, 0x1234}}});
    EXPECT_EQ(statuses(qa.send_cq), (Statuses{IB_WC_SUCCESS, IB_WC_LOC_PROT_ERR}));
    EXPECT_EQ(error_text(qa),
              "key_unknown: The request with wr_id 7 named 8 bytes at 0x40 with lkey 0x1234, but "
              "no region or window has that key.");
}

TEST_F(QpErrorCause, WhatTheResponderFindsInvalid) {
    EXPECT_EQ(cause_names(write_to(mr_b.sge(0, 8)), {.access = 0}), "remote_invalid qp_right");
    EXPECT_EQ(cause_names(request(SOFTIB_WR_FETCH_ADD, 8, 4)), "remote_invalid misaligned");
    receive = mr_b.sge(0, 4);
    EXPECT_EQ(cause_names(request(SOFTIB_WR_SEND, 8)), "remote_invalid receive_short");
    EXPECT_TRUE(error_text(qb).ends_with("wr_id 9 has room for 4 bytes, and 8 or more arrived."));
    EXPECT_EQ(cause_names({.opcode = SOFTIB_WR_SEND_WITH_INV}), "remote_access invalidate");
    receive = mr_b.sge(kSize, 8);
    EXPECT_EQ(cause_names(request(SOFTIB_WR_SEND, 8)), "remote_operation key_range");
}

TEST_F(QpErrorCause, WhatTheRequesterFindsByItself) {
    EXPECT_EQ(cause_names({.opcode = 200}), "malformed none");
    EXPECT_EQ(cause_names(request(SOFTIB_WR_FETCH_ADD, 4)), "length none");
    EXPECT_EQ(cause_names({.opcode = SOFTIB_WR_LOCAL_INV}), "binding none");
    EXPECT_EQ(cause_names({}, {.rnr_retries = 0}), "rnr_retries none");
    b.end.filter = [](const softib_packet&) { return false; };
    EXPECT_EQ(cause_names({}), "retries none");
    qb.enter(IB_QPS_ERR);
    EXPECT_EQ(error_text(qb), "modified: The QP was moved to Error by its owner.");
}

TEST_F(QpErrorCause, OutlastsItsQp) {
    for (const ib_qp_state state : {IB_QPS_RTS, IB_QPS_ERR}) {
        Qp brief(sim, a);
        connect(brief, qb);
        brief.enter(state);
        brief.post({.opcode = 200});
        settle();
    }
    ASSERT_EQ(a.core.failed_qp_count, 1);
    EXPECT_EQ(a.core.failed_qps[0].err.kind, SOFTIB_CAUSE_MALFORMED);
    EXPECT_EQ(a.core.failed_qps[0].dest_qpn, qb.number);
}

TEST(QpErrorText, EveryKindHasAWholeSentence) {
    for (uint8_t kind = 1; kind < SOFTIB_CAUSES; kind++) {
        softib_qp_error cause;
        memset(&cause, 0xff, sizeof(cause));
        cause.kind = kind;
        cause.source = SOFTIB_ERR_IN_SEND_WQE;
        char text[SOFTIB_CAUSE_TEXT];
        softib_qp_error_describe(&cause, text);
        EXPECT_TRUE(std::string(text).ends_with('.')) << text;
        EXPECT_EQ(strstr(text, "(null)"), nullptr) << softib_cause_names[kind];
    }
}

struct Recorder : softib_monitor {
    explicit Recorder(softib_port& port) : softib_monitor{}, watched(port) {
        packet = [](const softib_port* at, softib_direction way, const softib_packet* passing) {
            static_cast<Recorder*>(at->monitor)
                ->bytes.at(way)
                .push_back(Packet(*passing).serialize());
        };
        credit = [](const softib_port* at, softib_direction way, u8, u32, u32 fccl) {
            static_cast<Recorder*>(at->monitor)->limits.at(way).push_back(fccl);
        };
        port.monitor = this;
    }
    ~Recorder() { watched.monitor = nullptr; }

    softib_port& watched;
    std::array<std::vector<Bytes>, 3> bytes;
    std::array<std::vector<uint32_t>, 2> limits;
};

using Monitor = ConnectedPair;

TEST_F(Monitor, BothEndsOfACableSeeTheSame) {
    const Recorder near(a.port());
    const Recorder far(b.port());
    EXPECT_EQ(post_and_wait(request(SOFTIB_WR_RDMA_WRITE, kSize)), IB_WC_SUCCESS);
    EXPECT_EQ(near.bytes[SOFTIB_SENT].size(), kSize / 1024);
    EXPECT_EQ(near.bytes[SOFTIB_SENT], far.bytes[SOFTIB_RECEIVED]);
    EXPECT_EQ(far.bytes[SOFTIB_SENT], near.bytes[SOFTIB_RECEIVED]);
    EXPECT_FALSE(far.limits[SOFTIB_SENT].empty());
    EXPECT_EQ(far.limits[SOFTIB_SENT], near.limits[SOFTIB_RECEIVED]);
}

}  // namespace
}  // namespace softib::sim
