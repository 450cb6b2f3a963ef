// SPDX-License-Identifier: GPL-2.0
// Tests of tag matching SRQs: eager and rendezvous messages, and the operations on the list.
#include <endian.h>
#include <infiniband/tm_types.h>

#include "support/pair/pair_test.hpp"

namespace softib::test {
namespace {

constexpr uint64_t kTag = 0x0123456789abcdef;
constexpr uint32_t kAppContext = 0xc0ffee11;
constexpr uint64_t kListOpId = 1 << 20;
constexpr unsigned kMatched = IBV_WC_TM_MATCH | IBV_WC_TM_DATA_VALID;

struct Headers {
    ibv_tmh tmh;
    ibv_rvh rvh;
};

struct Completion {
    uint64_t id;
    ibv_wc_status status;
    ibv_wc_opcode opcode;
    unsigned flags;
    uint32_t length;
    ibv_wc_tm_info info;
};

template <typename T>
Bytes bytes_of(const T& headers) {
    const auto* start = reinterpret_cast<const uint8_t*>(&headers);
    return {start, start + sizeof(headers)};
}

ibv_tmh tmh(ibv_tmh_op opcode, uint64_t tag) {
    return {static_cast<uint8_t>(opcode), {}, htobe32(kAppContext), htobe64(tag)};
}

Bytes with_header(ibv_tmh_op opcode, uint64_t tag, const Bytes& payload) {
    Bytes message = bytes_of(tmh(opcode, tag));
    message.insert(message.end(), payload.begin(), payload.end());
    return message;
}

ibv_srq* try_create_srq(ibv_cq* cq, uint32_t tags, uint32_t omitted = 0) {
    ibv_srq_init_attr_ex wanted{};
    wanted.attr = {16, 1, 0};
    wanted.comp_mask = (IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_CQ |
                        IBV_SRQ_INIT_ATTR_TM) &
                       ~omitted;
    wanted.srq_type = IBV_SRQT_TM;
    wanted.pd = device().domain();
    wanted.cq = cq;
    wanted.tm_cap = {tags, 16};
    return ibv_create_srq_ex(device().context(), &wanted);
}

// A tag matching SRQ and its CQ.
class TagList {
public:
    explicit TagList(uint32_t tags = 8) {
        if (device().is_rxe()) {
            throw Skip("rxe has no tag matching");
        }
        ibv_cq_init_attr_ex wanted{};
        wanted.cqe = 64;
        wanted.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_TM_INFO;
        extended_ = checked(ibv_create_cq_ex(device().context(), &wanted), "ibv_create_cq_ex");
        cq_.reset(ibv_cq_ex_to_cq(extended_));
        srq_.reset(checked(try_create_srq(cq(), tags), "ibv_create_srq_ex"));
    }

    ibv_cq* cq() const { return cq_.get(); }
    ibv_srq* srq() const { return srq_.get(); }

    ibv_qp* try_create_qp(ibv_qp_type type = IBV_QPT_RC, uint32_t send_depth = 0,
                          ibv_pd* domain = device().domain()) const {
        ibv_qp_init_attr wanted{nullptr, cq(), cq(), srq(), {send_depth, 0, 0, 0, 0}, type, 0};
        return ibv_create_qp(domain, &wanted);
    }

    int try_post(ibv_ops_wr& wr) const {
        ibv_ops_wr* bad_wr = nullptr;
        return ibv_post_srq_ops(srq(), &wr, &bad_wr);
    }

    // Returns the handle of the new tag.
    uint32_t add(uint64_t id, std::vector<ibv_sge> sges, uint64_t tag = kTag,
                 uint64_t mask = UINT64_MAX) const {
        ibv_ops_wr wr{kListOpId, nullptr, IBV_WR_TAG_ADD, 0, {}};
        wr.tm.add = {id, sges.data(), static_cast<int>(sges.size()), tag, mask};
        check(try_post(wr), "adding a tag");
        return wr.tm.handle;
    }

    // Runs a signalled operation that reports the count of @unexpected messages.
    Completion run(ibv_ops_wr_opcode opcode, uint32_t unexpected, uint32_t handle = 0) const {
        ibv_ops_wr wr{kListOpId,
                      nullptr,
                      opcode,
                      IBV_OPS_SIGNALED | IBV_OPS_TM_SYNC,
                      {unexpected, handle, {}}};
        check(try_post(wr), "ibv_post_srq_ops");
        const Completion completion = next();
        EXPECT_EQ(completion.id, kListOpId);
        return completion;
    }

    Completion next() const {
        ibv_poll_cq_attr nothing{};
        await("a completion", [&] { return ibv_start_poll(extended_, &nothing) == 0; });
        Completion completion{extended_->wr_id,
                              extended_->status,
                              ibv_wc_read_opcode(extended_),
                              ibv_wc_read_wc_flags(extended_),
                              ibv_wc_read_byte_len(extended_),
                              {}};
        ibv_wc_read_tm_info(extended_, &completion.info);
        ibv_end_poll(extended_);
        return completion;
    }

    // Checks the next completion of a receive, and returns its length.
    uint32_t expect(uint64_t id, unsigned flags, uint64_t tag = kTag,
                    ibv_wc_opcode opcode = IBV_WC_TM_RECV) const {
        const Completion completion = next();
        EXPECT_EQ(completion.id, id);
        EXPECT_EQ(completion.status, IBV_WC_SUCCESS);
        EXPECT_EQ(completion.opcode, opcode);
        EXPECT_EQ(completion.flags & kMatched, flags);
        if ((flags & IBV_WC_TM_MATCH) != 0) {
            EXPECT_EQ(completion.info.tag, tag);
            EXPECT_EQ(completion.info.priv, kAppContext);
        }
        return completion.length;
    }

private:
    ibv_cq_ex* extended_ = nullptr;
    Owned<ibv_cq, ibv_destroy_cq> cq_;
    SrqHandle srq_;
};

// Each side has a plain QP, which sends to the other side's QP with a tag matching SRQ. Both make
// the same calls, so each receives what it has sent.
struct Exchange : Endpoint {
    explicit Exchange(size_t size = 64 << 10) : Endpoint({.memory = size}, channel().role()) {
        const QpAddress own = qp.name();
        const QpAddress their_sender = channel().exchange(own);
        qp.set_peer(channel().exchange(QpAddress{own.address, matcher->qp_num, own.psn}));
        qp.bring_to(IBV_QPS_RTS);
        ibv_qp_attr attributes = qp.attributes();
        attributes.dest_qp_num = their_sender.number;
        bring_qp_to(matcher.get(), IBV_QPS_RTS, attributes);
    }

    // Sends once the other side is ready too, and returns once both messages have arrived.
    void send(const Bytes& message) {
        const Layout layout = memory.place({static_cast<uint32_t>(message.size())});
        memory.store(layout, message);
        barrier();
        qp.post({{.sges = memory.sges(layout)}});
        expect_status(sends, 0, IBV_WC_SUCCESS);
        barrier();
    }

    // Adds a tag whose buffer is to receive @payload.
    uint32_t add(uint64_t id, const Lengths& lengths, const Bytes& payload, uint64_t tag = kTag,
                 uint64_t mask = UINT64_MAX) {
        const Layout layout = memory.place(lengths);
        memory.expect(layout, payload);
        return list.add(id, memory.sges(layout), tag, mask);
    }

    // Sends @message, and expects all of it in an untagged buffer.
    void send_unmatched(const Bytes& message, ibv_wc_opcode opcode = IBV_WC_TM_RECV) {
        constexpr uint64_t kId = 99;
        const Layout layout = memory.place({4000});
        ibv_sge sge = memory.sges(layout)[0];
        ibv_recv_wr wr{kId, nullptr, &sge, 1};
        ibv_recv_wr* bad_wr = nullptr;
        check(ibv_post_srq_recv(list.srq(), &wr, &bad_wr), "ibv_post_srq_recv");
        send(message);
        EXPECT_EQ(list.expect(kId, 0, 0, opcode), message.size());
        memory.expect(layout, message);
    }

    void finish() const {
        barrier();
        ibv_wc extra{};
        EXPECT_EQ(ibv_poll_cq(list.cq(), 1, &extra), 0) << "request " << extra.wr_id;
        verify();
    }

    TagList list;
    QpHandle matcher{checked(list.try_create_qp(), "ibv_create_qp")};
};

PAIR_TEST(TagMatching, EagerMessageGoesToTheFirstTagThatMatches) {
    Exchange link;
    link.add(1, {100}, {}, kTag + 1);
    link.add(2, {30, 100}, pattern(2, 100), kTag & ~0xffULL, ~0xffULL);
    link.add(3, {100}, pattern(3, 1));
    link.add(4, {}, {});
    for (const auto& [id, length] : {std::pair{2, 100U}, {3, 1}, {4, 0}}) {
        link.send(with_header(IBV_TMH_EAGER, kTag, pattern(id, length)));
        EXPECT_EQ(link.list.expect(id, kMatched), length);
    }
    link.finish();
}

PAIR_TEST(TagMatching, EagerMessageOfSeveralPacketsReportsItsMatchFirst) {
    Exchange link;
    const Bytes payload = pattern(1, 10001);
    link.add(1, {1, 3000, 17, 8000}, payload);
    link.send(with_header(IBV_TMH_EAGER, kTag, payload));
    link.list.expect(1, IBV_WC_TM_MATCH);
    EXPECT_EQ(link.list.expect(1, IBV_WC_TM_DATA_VALID), payload.size());
    link.finish();
}

PAIR_TEST(TagMatching, RendezvousReadsTheMessageAndSendsFin) {
    constexpr uint32_t kLength = 300'001;
    Exchange link(700 << 10);
    const Bytes payload = pattern(1, kLength);
    const Layout source = link.memory.place({kLength});
    const Layout fin = link.memory.place({100});
    link.memory.store(source, payload);
    link.qp.post_receive(2, link.memory.sges(fin));
    link.add(1, {1001, kLength}, payload);

    Headers headers{tmh(IBV_TMH_RNDV, kTag),
                    {htobe64(link.memory.address(source[0].offset)),
                     htobe32(link.memory.region().rkey), htobe32(kLength)}};
    link.send(bytes_of(headers));
    link.list.expect(1, IBV_WC_TM_MATCH);
    EXPECT_EQ(link.list.expect(1, IBV_WC_TM_DATA_VALID), kLength);

    const ibv_wc arrival = link.receives.next();
    EXPECT_EQ(arrival.status, IBV_WC_SUCCESS);
    EXPECT_EQ(arrival.byte_len, sizeof(headers));
    headers.tmh.opcode = IBV_TMH_FIN;
    link.memory.expect(fin, bytes_of(headers));
    link.finish();
}

PAIR_TEST(TagMatching, NewTagWaitsUntilUnexpectedMessagesAreReported) {
    Exchange link;
    const Bytes payload = pattern(1, 2000);
    const Bytes message = with_header(IBV_TMH_EAGER, kTag, payload);
    link.send_unmatched(with_header(IBV_TMH_NO_TAG, kTag, payload), IBV_WC_TM_NO_TAG);
    link.send_unmatched(message);
    link.add(1, {100}, pattern(2, 100));
    link.send_unmatched(message);
    EXPECT_EQ(link.list.run(IBV_WR_TAG_ADD, 1).flags, IBV_WC_TM_SYNC_REQ);

    const Completion sync = link.list.run(IBV_WR_TAG_SYNC, 2);
    EXPECT_EQ(sync.opcode, IBV_WC_TM_SYNC);
    EXPECT_EQ(sync.flags, 0U);
    link.send(with_header(IBV_TMH_EAGER, kTag, pattern(2, 100)));
    link.list.expect(1, kMatched);
    link.finish();
}

PAIR_TEST(TagMatching, DeletionFailsOnceAMessageHasTakenTheTag) {
    Exchange link;
    const uint32_t deleted = link.add(1, {100}, {});
    const uint32_t taken = link.add(2, {100}, pattern(2, 100));
    const Completion deletion = link.list.run(IBV_WR_TAG_DEL, 0, deleted);
    EXPECT_EQ(deletion.status, IBV_WC_SUCCESS);
    EXPECT_EQ(deletion.opcode, IBV_WC_TM_DEL);
    link.send(with_header(IBV_TMH_EAGER, kTag, pattern(2, 100)));
    link.list.expect(2, kMatched);
    EXPECT_EQ(link.list.run(IBV_WR_TAG_DEL, 0, taken).status, IBV_WC_TM_ERR);
    link.finish();
}

PAIR_TEST(TagMatching, FullListRefusesATag) {
    const uint32_t most = device().attributes().tm_caps.max_num_tags;
    const TagList list(most);
    uint32_t handle = 0;
    for (uint32_t id = 0; id < most; ++id) {
        handle = list.add(id, {});
    }
    ibv_ops_wr wr{kListOpId, nullptr, IBV_WR_TAG_ADD, 0, {}};
    EXPECT_EQ(list.try_post(wr), ENOMEM);
    EXPECT_EQ(list.run(IBV_WR_TAG_DEL, 0, handle).status, IBV_WC_SUCCESS);
    EXPECT_EQ(list.run(IBV_WR_TAG_ADD, 0).opcode, IBV_WC_TM_ADD);
    EXPECT_EQ(list.run(IBV_WR_TAG_DEL, 0, handle).status, IBV_WC_TM_ERR) << "a stale handle";
    EXPECT_EQ(list.try_post(wr), ENOMEM);
}

PAIR_TEST(TagMatching, CreationChecksItsAttributes) {
    const TagList list;
    const uint32_t most = device().attributes().tm_caps.max_num_tags;
    EXPECT_EQ(error_of(try_create_srq(list.cq(), most + 1)), EINVAL);
    EXPECT_EQ(error_of(try_create_srq(list.cq(), 1, IBV_SRQ_INIT_ATTR_CQ)), EINVAL);
    EXPECT_EQ(error_of(try_create_srq(list.cq(), 1, IBV_SRQ_INIT_ATTR_TM)), EINVAL);
    EXPECT_EQ(error_of(list.try_create_qp(IBV_QPT_UD)), EINVAL);
    EXPECT_EQ(error_of(list.try_create_qp(IBV_QPT_RC, 1)), EINVAL);
    EXPECT_EQ(error_of(list.try_create_qp(IBV_QPT_RC, 0, device().new_domain().get())), EINVAL);
    EXPECT_EQ(ibv_destroy_cq(list.cq()), EBUSY);
}

PAIR_TEST(TagMatching, ProgramCannotPostToTheSendQueue) {
    const Exchange link;
    ibv_send_wr wr{};
    wr.opcode = IBV_WR_SEND;
    ibv_send_wr* bad_wr = nullptr;
    EXPECT_NE(ibv_post_send(link.matcher.get(), &wr, &bad_wr), 0);
    EXPECT_EQ(bad_wr, &wr);
    link.finish();
}

}  // namespace
}  // namespace softib::test
