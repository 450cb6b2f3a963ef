// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The provider's queue pair (QP).
#pragma once

#include "abi/libibverbs_private.hpp"
#include "rings/wq.hpp"
#include "verbs/cq.hpp"
#include "verbs/domains.hpp"

namespace softib {

// The CQ that gets the receive completions of a tag matching SRQ. Null for any other SRQ, or none.
ibv_cq* tag_cq_of(ibv_srq* srq);

struct Qp : abi::Qp {
    static Qp& from(ibv_qp* qp) { return *static_cast<Qp*>(reinterpret_cast<abi::Qp*>(qp)); }

    void purge_completions() const {
        if (ibv_cq* tag_cq = tag_cq_of(qp.srq)) {
            Cq::from(tag_cq).queue.purge(qp.qp_num);
        } else if (qp.recv_cq) {
            Cq::from(qp.recv_cq).queue.purge(qp.qp_num);
        }
        if (qp.send_cq != qp.recv_cq) {
            Cq::from(qp.send_cq).queue.purge(qp.qp_num);
        }
    }

    void note_lazy_post() { Cq::from(qp.send_cq).lazy_doorbells.note_post(lazy_doorbell); }

    // A queue that the QP's type lacks is never mapped, so posting to it fails.
    SendQueue sq;
    WorkQueue<RecvWqeWriter> rq;
    LazyDoorbell lazy_doorbell{.qp = this};
    Ref<Pd> parent_domain;

    // libibverbs writes ibv_qp::state under no lock, so the provider keeps its own.
    Mutex state_mutex;
    ibv_qp_state known_state = IBV_QPS_RESET;
};

// Installs the functions of ibv_wr_*(). Returns EOPNOTSUPP unless the device supports all of
// `operations`, a mask of IBV_QP_EX_WITH_*, on this type of QP.
int init_wr_ops(Qp& self, std::uint64_t operations);

// Tells the module that the SQ has new WQEs. Fails if the device has been removed.
int ring_send_doorbell(const ibv_qp* qp);

// Copies between ibv_qp_cap and the two kernel structures that have the same field names.
template <class To, class From>
void copy_qp_cap(To& to, const From& from) {
    to.max_send_wr = from.max_send_wr;
    to.max_recv_wr = from.max_recv_wr;
    to.max_send_sge = from.max_send_sge;
    to.max_recv_sge = from.max_recv_sge;
    to.max_inline_data = from.max_inline_data;
}

}  // namespace softib
