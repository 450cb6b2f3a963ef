// SPDX-License-Identifier: GPL-2.0
// A model of a bulk TCP flow with CUBIC and SACK, to compete with a cable at a bottleneck.
#pragma once

#include "simulator/bottleneck.hpp"

namespace softib::sim {

class TcpFlow : public SimObject {
public:
    static constexpr size_t kPacket = 1500;
    static constexpr size_t kPayload = 1448;

    // @most_queued limits its packets in the bottleneck, as TCP small queues do on the same host.
    TcpFlow(Simulation& sim, Bottleneck& bottleneck, Time round_trip, size_t most_queued = 1 << 20);

    uint64_t delivered = 0;  // bytes of payload

private:
    void send();
    void acknowledge(Time sent_at);
    void reduce();

    Simulation& sim_;
    Bottleneck& bottleneck_;
    Time round_trip_;
    size_t most_queued_;
    double cwnd_ = 10;
    double ssthresh_ = 1e9;
    double w_max_ = 0;
    double k_ = 0;
    Time reduced_at_ = 0;
    int in_flight_ = 0;
};

}  // namespace softib::sim
