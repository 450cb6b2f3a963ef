// SPDX-License-Identifier: GPL-2.0
// A seeded UD workload.
#pragma once

#include "flow.hpp"

namespace softib::sim {

// Sends random datagrams, and checks that each one received matches one that was sent. If the path
// is @lossless, all must arrive exactly once and in order.
class UdFlow : public Flow {
public:
    UdFlow(Simulation& sim, HcaBase& from, HcaBase& to, bool lossless);

    bool is_done() const override;
    void verify() override;

private:
    void send(uint32_t index);
    bool is_sound(const softib_cqe& cqe) const;

    Simulation& sim_;
    bool lossless_;
    Qp& sender_;
    Qp& receiver_;
    MemoryRegion& source_;
    MemoryRegion& slots_;
    Ah& ah_;
    std::vector<Bytes> sent_;
};

}  // namespace softib::sim
