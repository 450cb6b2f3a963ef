// SPDX-License-Identifier: GPL-2.0
// Tests which SMPs an HCA's agent answers, and which it passes to the consumer of QP0.
#include "fixtures/mad.hpp"
#include "simulator/fabric.hpp"

namespace softib::sim {
namespace {

class HcaSmp : public testing::Test {
protected:
    static constexpr uint16_t kManager = 1;
    static constexpr uint16_t kHca = 2;

    HcaSmp() {
        sim.add<MemoryCable>(host, manager, hca.port());
        qp0.start_datagrams();
        for (uint64_t offset = 0; offset < slots.region.length; offset += 512) {
            qp0.post_receive(offset, {slots.sge(offset, 512)});
        }
        sim.run_for(kMillisecond);
    }

    void post(uint16_t dlid, const Mad& mad) {
        softib_packet fields{};
        softib_smp_prepare(&fields, nullptr);
        fields.dlid = dlid;
        fields.slid = dlid == kPermissive ? kPermissive : manager.addr.lid;
        fields.sl = 5;
        manager.send({fields, {mad.bytes.begin(), mad.bytes.end()}});
    }
    std::vector<Mad> answers() {
        sim.run_for(kMillisecond);
        std::vector<Mad> mads;
        for (Packet& packet : manager.received) {
            mads.emplace_back(packet.view());
        }
        return mads;
    }
    size_t left_to_qp0() {
        sim.run_for(kMillisecond);
        size_t count = 0;
        while (qp0.recv_cq.poll()) {
            count++;
        }
        return count;
    }

    Simulation sim;
    Node& host = sim.add<Node>("host");
    RawPort& manager = sim.add<RawPort>(host, kManager);
    ManagedHca& hca = sim.add<ManagedHca>(host, kHca);
    MemoryRegion& slots = sim.add<MemoryRegion>(hca, 32 * 512);
    Qp& qp0 = sim.add<Qp>(hca, QpOptions{.type = IB_QPT_SMI});
};

TEST_F(HcaSmp, AnswersAtTheEndOfADirectedRoute) {
    Mad request = directed(smp_get(IB_ATTR_NODE_INFO), {1, 7, 9});
    request.set_header(IB_DRSMP_HOPPTR_F, 3);
    post(kPermissive, request);
    Mad answer = answers().at(0);
    answer.expect({{IB_NODE_TYPE_F, IB_NODE_CA}});
    EXPECT_EQ(answer.header(IB_DRSMP_DIRECTION_F), 1);
    EXPECT_EQ(answer.header(IB_DRSMP_HOPPTR_F), 3);
    EXPECT_EQ(answer.bytes[kReturnPath + 3], 1);
    EXPECT_EQ(manager.received[0].view().dlid, kPermissive);
    EXPECT_EQ(manager.received[0].view().slid, kPermissive);
    EXPECT_EQ(left_to_qp0(), 0);
}

TEST_F(HcaSmp, TakesASetThatCameByLid) {
    post(kHca,
         smp_set(IB_ATTR_PORT_INFO).set({{IB_PORT_LID_F, kHca}, {IB_PORT_STATE_F, IB_PORT_ARMED}}));
    answers().at(0).expect({{IB_PORT_STATE_F, IB_PORT_ARMED}});
    EXPECT_EQ(hca.port().state, IB_PORT_ARMED);
    EXPECT_EQ(manager.received[0].view().dlid, kManager);
    EXPECT_EQ(manager.received[0].view().slid, kHca);
    EXPECT_EQ(manager.received[0].view().sl, 5);
    EXPECT_EQ(left_to_qp0(), 0);
}

TEST_F(HcaSmp, WrongMKeyIsDroppedSilently) {
    hca.managed.mkey.key = 1;
    post(kHca, smp_set(IB_ATTR_PORT_INFO));
    EXPECT_EQ(answers().size(), 0);
    EXPECT_EQ(left_to_qp0(), 0);
    EXPECT_EQ(hca.port().counters[SOFTIB_MKEY_VIOLATIONS], 1);
}

TEST_F(HcaSmp, LeavesAllElseToQp0) {
    const Mad query = smp_get(IB_ATTR_NODE_INFO);
    post(kHca, smp_get(IB_ATTR_SMINFO));
    post(kHca, Mad(IB_SMI_CLASS, IB_MAD_METHOD_TRAP, NOTICE));
    post(kHca, counters(IB_MAD_METHOD_GET, IB_GSI_PORT_COUNTERS));
    post(kPermissive, directed(query, {1, 1}));
    post(kPermissive, directed(query, {1}, kPermissive, kHca));
    for (const uint32_t hops : {0, SOFTIB_MAX_HOPS + 1}) {
        Mad mad = directed(query, {});
        mad.set_header(IB_DRSMP_HOPCNT_F, hops);
        mad.set_header(IB_DRSMP_HOPPTR_F, hops);
        post(kPermissive, mad);
    }
    Mad returning = directed(query, {1});
    returning.set_header(IB_DRSMP_DIRECTION_F, 1);
    post(kPermissive, returning);
    manager.addr.lid = kHca;
    post(kHca, query);
    EXPECT_EQ(left_to_qp0(), 9);
    EXPECT_EQ(answers().size(), 0);
}

TEST_F(HcaSmp, LosesNothingOfABurst) {
    constexpr uint32_t kBurst = 3 * SOFTIB_SMP_RESPONSES;
    for (uint32_t modifier = 0; modifier < kBurst; modifier++) {
        post(kHca, smp_get(IB_ATTR_NODE_INFO, modifier));
    }
    std::vector<Mad> mads = answers();
    ASSERT_GE(mads.size(), SOFTIB_SMP_RESPONSES);
    EXPECT_EQ(mads.size() + left_to_qp0(), kBurst);
    for (size_t i = 1; i < mads.size(); i++) {
        EXPECT_GT(mads[i].header(IB_MAD_ATTRMOD_F), mads[i - 1].header(IB_MAD_ATTRMOD_F));
    }
}

}  // namespace
}  // namespace softib::sim
