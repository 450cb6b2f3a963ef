// SPDX-License-Identifier: GPL-2.0
// Tests of the direct verbs in softibdv.h: capabilities, VERIFY and a QP's ceiling.
#include <infiniband/softibdv.h>
#include <zlib.h>

#include "support/pair/failures.hpp"
#include "support/verbs/mapping.hpp"

namespace softib::test {
namespace {

uint64_t capabilities() {
    softibdv_context attributes{};
    check(softibdv_query_device(device().context(), &attributes), "softibdv_query_device");
    return attributes.capabilities;
}

void require_verify() {
    if (device().is_roce()) {
        throw Skip("RoCE has no VERIFY");
    }
}

struct Range {
    RemoteBuffer grant;
    uint32_t length;
    uint32_t digest;
};

int try_verify(const Endpoint& link, const Range& range) {
    ibv_qp_ex* qp = ibv_qp_to_qp_ex(link.qp.get());
    ibv_wr_start(qp);
    qp->wr_flags = IBV_SEND_SIGNALED;
    check(softibdv_wr_verify(qp, range.grant.rkey, range.grant.address, range.length, range.digest),
          "softibdv_wr_verify");
    return ibv_wr_complete(qp);
}

// Posts a VERIFY of the responder's @range, and returns the requester's completion on both sides.
ibv_wc verify(const Connection& link, const Range& range) {
    const Range theirs = channel().exchange(range);
    ibv_wc completion{};
    if (is_requester()) {
        check(try_verify(link, theirs), "ibv_wr_complete");
        completion = link.sends.next();
    }
    const ibv_wc other = channel().exchange(completion);
    return is_requester() ? completion : other;
}

Range all_of(const Mapping& memory) {
    const uint32_t length = memory.bytes().size();
    return {{memory.sge(0, 0).addr, memory.region().rkey},
            length,
            static_cast<uint32_t>(crc32(0, memory.bytes().data(), length))};
}

TEST(Direct, CapabilitiesAreAsDocumented) {
    EXPECT_EQ(capabilities(),
              SOFTIBDV_CAP_QP_CEILING | (device().is_roce() ? 0 : SOFTIBDV_CAP_VERIFY));
}

PAIR_TEST(Direct, VerifyFindsOneFlippedBit) {
    require_verify();
    const size_t length = is_responder() ? scaled(64 << 20, 1 << 20) : 1;
    Connection link({.memory = 4096, .extended = true});
    const Mapping memory(length, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
    const Range range = all_of(memory);
    const CounterDelta bytes("tx_bytes");

    const ibv_wc intact = verify(link, range);
    EXPECT_EQ(intact.status, IBV_WC_SUCCESS);
    EXPECT_EQ(intact.opcode, SOFTIBDV_WC_VERIFY);
    EXPECT_EQ(intact.vendor_err, 0U);
    memory.bytes()[length / 3] ^= 4;
    const ibv_wc damaged = verify(link, range);
    EXPECT_EQ(damaged.status, IBV_WC_SUCCESS);
    EXPECT_EQ(damaged.vendor_err, SOFTIBDV_VERIFY_MISMATCH);
    if (is_responder()) {
        EXPECT_EQ(intact.imm_data, range.digest);
        EXPECT_NE(damaged.imm_data, range.digest);
        EXPECT_LT(bytes.value(), length / 100);
    }
    link.run({link.plan(IBV_WR_SEND, {100})});
}

PAIR_TEST(Direct, VerifyNeedsKeyRangeAndRight) {
    require_verify();
    const Mapping readable(4096, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
    const Mapping writable(4096, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
    std::array ranges{all_of(readable), all_of(readable), all_of(writable)};
    ranges[0].grant.rkey++;
    ranges[1].length++;
    for (const Range& range : ranges) {
        const Connection link({.memory = 4096, .extended = true});
        EXPECT_EQ(verify(link, range).status, IBV_WC_REM_ACCESS_ERR);
        expect_responder_event(link, IBV_EVENT_QP_ACCESS_ERR);
    }
}

TEST(Direct, VerifyIsForRcAlone) {
    EXPECT_EQ(try_verify(Loopback({.type = IBV_QPT_UC, .memory = 4096, .extended = true}), {}),
              EINVAL);
}

// At 8 kbit/s, the second packet is due after a second and the last after 40.
PAIR_TEST(Direct, CeilingHoldsAQpUntilItIsLifted) {
    Connection link;
    for (const uint64_t rate : {1ULL, 7999ULL, 1ULL << 50}) {
        EXPECT_EQ(softibdv_set_qp_ceiling(link.qp.get(), rate), EINVAL);
    }
    const Transfers transfers{link.plan(IBV_WR_RDMA_WRITE, {40000})};
    link.prepare_responder(transfers);
    if (is_requester()) {
        check(softibdv_set_qp_ceiling(link.qp.get(), 8000), "softibdv_set_qp_ceiling");
        link.post(transfers);
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
        EXPECT_FALSE(link.sends.poll());
        check(softibdv_set_qp_ceiling(link.qp.get(), 0), "softibdv_set_qp_ceiling");
    }
    link.complete_and_verify(transfers);
}

}  // namespace
}  // namespace softib::test
