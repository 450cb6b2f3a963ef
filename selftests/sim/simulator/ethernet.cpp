// SPDX-License-Identifier: GPL-2.0
// Delivers frames between simulated NICs, with loss, duplication, delay and corruption.
#include "ethernet.hpp"

#include <algorithm>
#include <utility>

namespace softib::sim {
namespace {

constexpr size_t kShortestEthernetPayload = 46;
// Fills each new frame, so that a field left unwritten is noticed.
constexpr uint8_t kPoison = 0xa5;

softib_carrier_addr numbered_mac(size_t number) {
    return {{2, 0, 0, 0, static_cast<u8>(number >> 8), static_cast<u8>(number)}};
}

Nic& nic_of(softib_carrier* carrier) {
    return *static_cast<Nic*>(carrier);
}

}  // namespace

void EthernetSegment::carry(Nic& from, const Bytes& frame, const softib_carrier_addr* to) {
    // Without a bottleneck, a byte takes a nanosecond.
    const std::optional<Time> leaves_at =
        from.bottleneck ? from.bottleneck->enqueue(&from, frame.size())
                        : std::max(from.tx_free_at_, sim.now()) + frame.size();
    if (!leaves_at) {
        return;
    }
    from.tx_free_at_ = *leaves_at;
    if (sim.random.chance(faults.delay)) {
        from.tx_free_at_ += sim.random.between(0, faults.lateness);
    }
    if ((filter && !filter(from, frame)) || frame.size() > path_mtu) {
        return;
    }
    for (Nic* nic : nics_) {
        if (nic == &from || (to && memcmp(to, &nic->mac, sizeof(*to)) != 0) ||
            (connects && !connects(from, *nic))) {
            continue;
        }
        deliver(from, *nic, frame);
        if (sim.random.chance(faults.duplicate)) {
            deliver(from, *nic, frame);
        }
    }
}

void EthernetSegment::deliver(Nic& from, Nic& to, Bytes frame) {
    if (sim.random.chance(faults.drop)) {
        dropped++;
        return;
    }
    Time arrival = from.tx_free_at_ + latency;
    if (sim.random.chance(faults.reorder)) {
        arrival += sim.random.between(0, faults.lateness);
    }
    frame.resize(std::max(frame.size(), kShortestEthernetPayload));
    if (sim.random.chance(faults.corrupt)) {
        damage(frame);
    }
    sim.at(arrival, [this, &from, &to, source = from.mac, frame = std::move(frame)]() mutable {
        if (is_for(to, from, frame)) {
            to.arrive(frame, source);
        }
    });
}

// Among NICs that share a MAC address, a frame goes to the one of its channel, or to the first.
bool EthernetSegment::is_for(const Nic& nic, const Nic& from, Bytes& frame) const {
    const softib_frame view{frame.data(), static_cast<u32>(frame.size()), {}};
    const uint32_t channel = softib_frame_channel(&view);
    const Nic* chosen = nullptr;
    for (const Nic* other : nics_) {
        if (other != &from && memcmp(&other->mac, &nic.mac, sizeof(nic.mac)) == 0 &&
            (!chosen || other->channel == channel)) {
            chosen = other;
        }
    }
    return channel == SOFTIB_EVERY_CHANNEL || chosen == &nic;
}

// Truncates the frame or changes a byte, as if the FCS had missed it. Half of the damage is
// confined to the headers.
void EthernetSegment::damage(Bytes& frame) {
    Random& random = sim.random;
    const size_t reach = random.chance(0.5) ? std::min<size_t>(frame.size(), 80) : frame.size();
    const size_t offset = random.between(0, reach - 1);
    if (random.chance(0.2)) {
        frame.resize(offset);
    } else {
        frame[offset] ^= random.between(1, 255);
    }
}

struct Nic::Frame : softib_frame {
    Bytes storage;
    Bytes kept;  // the contents when send_kept() was called
};

const softib_carrier_ops Nic::kOps = {
    .mtu = [](softib_carrier* carrier) { return nic_of(carrier).mtu_; },
    .alloc = [](softib_carrier* carrier, u32 size) -> softib_frame* {
        Nic& nic = nic_of(carrier);
        return nic.owner_.sim.random.chance(nic.allocation_failure) ? nullptr : nic.allocate(size);
    },
    .free = [](softib_carrier* carrier, softib_frame* frame) { nic_of(carrier).release(frame); },
    .send =
        [](softib_carrier* carrier, softib_frame* frame, const softib_carrier_addr* to) {
            nic_of(carrier).send(frame, to);
            nic_of(carrier).release(frame);
        },
    .send_kept =
        [](softib_carrier* carrier, softib_frame* frame, const softib_carrier_addr* to) {
            nic_of(carrier).send(frame, to);
            static_cast<Frame*>(frame)->kept = static_cast<Frame*>(frame)->storage;
        },
    .flush = nullptr,
    .reclaim = [](softib_carrier* carrier,
                  softib_frame* frame) { return nic_of(carrier).reclaim(frame); },
    .receive = [](softib_carrier* carrier) { return nic_of(carrier).receive(); },
    .take_losses =
        [](softib_carrier* carrier, softib_loss cause) {
            return cause == SOFTIB_LOSS_BACKLOG ? std::exchange(nic_of(carrier).overruns_, 0) : 0;
        },
    .tx_queue = [](softib_carrier* carrier) { return nic_of(carrier).tx_queue(); },
};

Nic::Nic(EthernetSegment& ethernet, Node& owner, softib_task& receiver, const Nic* shared_nic)
    : softib_carrier{&kOps, SOFTIB_EVERY_CHANNEL, 0},
      mac(shared_nic ? shared_nic->mac : numbered_mac(ethernet.nics_.size())),
      ethernet_(ethernet),
      owner_(owner),
      receiver_(receiver) {
    ethernet.nics_.push_back(this);
}

void Nic::set_mtu(uint32_t mtu) {
    mtu_ = mtu;
    owner_.ring(receiver_);
}

void Nic::change_address(bool tells_cable) {
    mac.bytes[1]++;
    address_changes += tells_cable;
    owner_.ring(receiver_);
}

softib_tx_queue Nic::tx_queue() {
    if (!bottleneck_is_local) {
        return {};
    }
    return {static_cast<u32>(bottleneck->backlog(this) / mtu_),
            static_cast<u32>(bottleneck->backlog() / mtu_)};
}

void Nic::arrive(const Bytes& frame, softib_carrier_addr source) {
    if (!mtu_ || frame.size() > mtu_) {
        return;
    }
    if (backlog_.size() < backlog_limit) {
        backlog_.emplace_back(frame, source);
    } else {
        overruns_++;
    }
    owner_.ring(receiver_);
}

Nic::Frame* Nic::allocate(uint32_t size) {
    auto* frame = new Frame{{}, Bytes(size, kPoison), {}};
    frame->data = frame->storage.data();
    in_use_++;
    return frame;
}

void Nic::check_unchanged(const Frame& frame) {
    if (!frame.kept.empty() && frame.kept != frame.storage) {
        owner_.sim.fail(owner_.name + " wrote to a frame that it had sent");
    }
}

void Nic::release(softib_frame* frame) {
    const std::unique_ptr<Frame> owned(static_cast<Frame*>(frame));
    check_unchanged(*owned);
    in_use_--;
}

// Fails at random, as when a lower layer's queue still references the frame.
bool Nic::reclaim(softib_frame* plain) {
    auto& frame = *static_cast<Frame*>(plain);
    if (owner_.sim.random.chance(0.1)) {
        return false;
    }
    check_unchanged(frame);
    frame.kept.clear();
    std::ranges::fill(frame.storage, kPoison);
    return true;
}

void Nic::send(softib_frame* frame, const softib_carrier_addr* to) {
    const Bytes bytes(frame->data, frame->data + frame->len);
    owner_.sim.record(softib_frame_header(frame)->check);
    if (!muted && bytes.size() <= mtu_) {
        ethernet_.carry(*this, bytes, to);
    }
}

softib_frame* Nic::receive() {
    if (backlog_.empty()) {
        return nullptr;
    }
    Frame* frame = allocate(0);
    frame->storage = std::move(backlog_.front().first);
    frame->source = backlog_.front().second;
    frame->data = frame->storage.data();
    frame->len = frame->storage.size();
    backlog_.pop_front();
    return frame;
}

}  // namespace softib::sim
