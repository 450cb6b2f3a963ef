// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "flow.hpp"

namespace softib::sim {

// Seeded datagrams. Each that arrives is one that was sent. If the way is @lossless, all arrive,
// once and in order.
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
