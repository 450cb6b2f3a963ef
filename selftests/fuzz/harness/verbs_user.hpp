// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "completion_tracker.hpp"
#include "memory_regions.hpp"

namespace softib::fuzz {

// A user of one HCA, whose QPs are of any type and in any state. It calls the verbs as they allow.
class VerbsUser : public sim::SimObject {
public:
    // Each QP is connected to @remote_qp, or to one of its own.
    VerbsUser(sim::Simulation& sim, Input& input, sim::HcaBase& hca, const sim::Qp& remote_qp);
    ~VerbsUser() override;

    void act();
    // Fails every QP, and the world unless all that was posted then completes.
    void verify();

    sim::Qp& any_qp() { return *input_.any_of(queues_).qp; }
    // It may write anything there, and expects nothing more of its completions.
    std::span<uint8_t> expose_ring();
    uint32_t srq_number() const { return xrc_srq_.number; }

    static constexpr uint16_t kGroupLid = SOFTIB_LID_MULTICAST;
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
    sim::Cq& xrc_cq_;
    sim::Srq& srq_;
    sim::Srq& xrc_srq_;
    std::vector<Queues> queues_;
    std::vector<uint32_t> addresses_;
};

// Fails the world unless a WRITE on a new connection between the two arrives.
void check_write_works(sim::Simulation& sim, sim::HcaBase& from, sim::HcaBase& to);

}  // namespace softib::fuzz
