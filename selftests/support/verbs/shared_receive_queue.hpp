// SPDX-License-Identifier: GPL-2.0
// Shared receive queues, basic and XRC.
#pragma once

#include <fcntl.h>
#include <infiniband/verbs.h>

#include "support/verbs/device.hpp"

namespace softib::test {

// ibv_close_xrcd is static, and so cannot be part of a type that files share.
inline int close_xrc_domain(ibv_xrcd* domain) {
    return ibv_close_xrcd(domain);
}

using SrqHandle = Owned<ibv_srq, ibv_destroy_srq>;
using XrcDomain = Owned<ibv_xrcd, close_xrc_domain>;

// The domain that belongs to @file, or with -1 a new one. Null on failure.
inline ibv_xrcd* open_xrc_domain(int file, int flags = O_CREAT) {
    ibv_xrcd_init_attr wanted{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, file, flags};
    return ibv_open_xrcd(device().context(), &wanted);
}

class SharedReceiveQueue {
public:
    explicit SharedReceiveQueue(uint32_t depth, uint32_t sges = 4,
                                ibv_pd* domain = device().domain()) {
        ibv_srq_init_attr wanted{nullptr, {depth, sges, 0}};
        srq_.reset(checked(ibv_create_srq(domain, &wanted), "ibv_create_srq"));
    }

    // For XRC, in the domain of @file.
    SharedReceiveQueue(uint32_t depth, uint32_t sges, ibv_pd* domain, int file, ibv_cq* completions)
        : xrc_domain_(checked(open_xrc_domain(file), "ibv_open_xrcd")) {
        ibv_srq_init_attr_ex wanted{};
        wanted.attr = {depth, sges, 0};
        wanted.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD |
                           IBV_SRQ_INIT_ATTR_CQ;
        wanted.srq_type = IBV_SRQT_XRC;
        wanted.pd = domain;
        wanted.xrcd = xrc_domain();
        wanted.cq = completions;
        srq_.reset(checked(ibv_create_srq_ex(device().context(), &wanted), "ibv_create_srq_ex"));
        check(ibv_get_srq_num(get(), &number_), "ibv_get_srq_num");
    }

    ibv_srq* get() const { return srq_.get(); }
    ibv_xrcd* xrc_domain() const { return xrc_domain_.get(); }
    uint32_t number() const { return number_; }

    ibv_srq_attr query() const {
        ibv_srq_attr current{};
        check(ibv_query_srq(get(), &current), "ibv_query_srq");
        return current;
    }

    int try_resize(uint32_t depth) const { return try_modify({depth, 0, 0}, IBV_SRQ_MAX_WR); }
    int try_set_limit(uint32_t limit) const { return try_modify({0, 0, limit}, IBV_SRQ_LIMIT); }
    int try_modify(ibv_srq_attr wanted, int mask) const {
        return ibv_modify_srq(get(), &wanted, mask);
    }

private:
    XrcDomain xrc_domain_;
    SrqHandle srq_;
    uint32_t number_ = 0;
};

}  // namespace softib::test
