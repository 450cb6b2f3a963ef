// SPDX-License-Identifier: GPL-2.0
// A verbs consumer whose actions a fuzzer's input chooses.
#pragma once

#include "completion_tracker.hpp"
#include "memory_regions.hpp"

namespace softib::fuzz {

// Uses QPs of every type and state on one HCA, and makes only calls that the verbs allow.
class VerbsUser : public sim::SimObject {
public:
    // Each QP is connected to @remote_qp, or to one of its own.
    VerbsUser(sim::Simulation& sim, Input& input, sim::HcaBase& hca, const sim::Qp& remote_qp);
    ~VerbsUser() override;

    void act();
    // Moves every QP to Error, and fails the simulation unless all posted requests then complete.
    void verify();

    sim::Qp& any_qp() { return *input_.any_of(queues_).qp; }
    // Returns the bytes of a ring for the caller to corrupt. Completions are not checked
    // afterwards.
    std::span<uint8_t> expose_ring();
    uint32_t srq_number() const { return xrc_srq_.number; }

    uint16_t group_lid() const { return hca_.port().is_roce ? 0 : SOFTIB_LID_MULTICAST; }
    const softib_gid group{htobe64(0xff12ULL << 48), htobe64(1)};
    MemoryRegions regions;

private:
    struct Queues {
        sim::Qp* qp;
        CompletionTracker sends = {};
        CompletionTracker receives = {};
    };

    void add_qp();
    void add_address(softib_path path);
    void restart(Queues& queues);
    void change_state(Queues& queues);
    void tune(sim::Qp& qp);
    std::vector<softib_sge> draw_list();
    sim::SendWr draw_request();
    void post_request(Queues& queues);
    void change_tags();
    void post_receive(Queues& queues);
    void poll(Queues& queues);
    void inspect(const sim::Qp& qp);

    sim::Simulation& sim_;
    Input& input_;
    sim::HcaBase& hca_;
    const sim::Qp& remote_qp_;
    uint8_t framing_ = SOFTIB_FRAMING_IB;
    bool trusts_rings_ = true;
    softib_xrcd domain_{};
    sim::Cq& srq_cq_;
    sim::Srq& srq_;
    sim::Srq& xrc_srq_;
    sim::Srq& tag_srq_;
    std::vector<Queues> queues_;
    std::vector<uint32_t> addresses_;
};

// Fails the simulation unless an RDMA WRITE succeeds on a new connection from @from to @to.
void check_write_works(sim::Simulation& sim, sim::HcaBase& from, sim::HcaBase& to);

}  // namespace softib::fuzz
