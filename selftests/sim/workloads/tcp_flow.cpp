// SPDX-License-Identifier: GPL-2.0
// Sends the packets of the TCP model, and follows RFC 9438 on each ACK and loss.
#include "tcp_flow.hpp"

#include <algorithm>
#include <cmath>

namespace softib::sim {
namespace {

constexpr double kBeta = 0.7;
constexpr double kScale = 0.4;
constexpr double kRenoAlpha = 3 * (1 - kBeta) / (1 + kBeta);

}  // namespace

TcpFlow::TcpFlow(Simulation& sim, Bottleneck& bottleneck, Time round_trip, size_t most_queued)
    : sim_(sim), bottleneck_(bottleneck), round_trip_(round_trip), most_queued_(most_queued) {
    send();
}

// As with Linux's delayed ACKs and smallest GSO batches, packets leave at least in pairs. A loss is
// noticed when the frames that filled the queue have been acknowledged.
void TcpFlow::send() {
    if (in_flight_ + 2 > static_cast<int>(cwnd_)) {
        return;
    }
    while (in_flight_ < static_cast<int>(cwnd_) &&
           bottleneck_.backlog(this) < most_queued_ * kPacket) {
        const Time sent_at = sim_.now();
        // The jitter keeps the flows from locking into one order at the full queue.
        const Time back = round_trip_ + sim_.random.between(0, 200 * kMicrosecond);
        in_flight_++;
        if (const auto leaves_at = bottleneck_.enqueue(this, kPacket)) {
            sim_.at(*leaves_at + back, [this, sent_at] { acknowledge(sent_at); });
            continue;
        }
        const double queued = static_cast<double>(bottleneck_.backlog() + kPacket);
        const auto drained = static_cast<Time>(queued / bottleneck_.capacity(1));
        sim_.at(sent_at + drained + back, [this, sent_at] {
            in_flight_--;
            if (sent_at > reduced_at_) {
                reduce();
            }
            send();
        });
    }
}

void TcpFlow::reduce() {
    w_max_ = cwnd_ < w_max_ ? cwnd_ * (1 + kBeta) / 2 : cwnd_;
    cwnd_ = ssthresh_ = std::max(cwnd_ * kBeta, 2.0);
    k_ = std::cbrt(std::max(w_max_ - cwnd_, 0.0) / kScale);
    reduced_at_ = sim_.now();
}

void TcpFlow::acknowledge(Time sent_at) {
    const bool is_limited = in_flight_-- + 2 > static_cast<int>(cwnd_);
    delivered += kPayload;
    if (is_limited && cwnd_ < ssthresh_) {
        cwnd_++;
    } else if (is_limited && sent_at > reduced_at_) {
        const double t = static_cast<double>(2 * sim_.now() - sent_at - reduced_at_) / kSecond;
        const double target = w_max_ + kScale * std::pow(t - k_, 3);
        cwnd_ += std::max(std::min(target - cwnd_, cwnd_ / 2), kRenoAlpha) / cwnd_;
    }
    send();
}

}  // namespace softib::sim
