// SPDX-License-Identifier: GPL-2.0
#include "ethernet.hpp"

#include <algorithm>
#include <utility>

namespace softib::sim {
namespace {

constexpr size_t kShortestEthernetPayload = 46;
// What a fresh frame holds, so that a field left unwritten shows.
constexpr uint8_t kPoison = 0xa5;

softib_station numbered_station(size_t number) {
    return {{2, 0, 0, 0, static_cast<u8>(number >> 8), static_cast<u8>(number)}};
}

Tap& tap_of(softib_carrier* carrier) {
    return *static_cast<Tap*>(carrier);
}

}  // namespace

void Segment::carry(Tap& from, const Bytes& frame, const softib_station* to) {
    // A byte takes a nanosecond.
    from.wire_free_ = std::max(from.wire_free_, world.now()) + frame.size();
    if (world.random.chance(faults.delay)) {
        from.wire_free_ += world.random.between(0, faults.lateness);
    }
    if (filter && !filter(from, frame)) {
        return;
    }
    for (Tap* tap : taps_) {
        if (tap == &from || (to && memcmp(to, &tap->station, sizeof(*to)) != 0)) {
            continue;
        }
        deliver(from, *tap, frame);
        if (world.random.chance(faults.duplicate)) {
            deliver(from, *tap, frame);
        }
    }
}

void Segment::deliver(Tap& from, Tap& to, Bytes frame) {
    if (world.random.chance(faults.drop)) {
        dropped++;
        return;
    }
    Time arrival = from.wire_free_ + latency;
    if (world.random.chance(faults.reorder)) {
        arrival += world.random.between(0, faults.lateness);
    }
    frame.resize(std::max(frame.size(), kShortestEthernetPayload));
    if (world.random.chance(faults.corrupt)) {
        damage(frame);
    }
    world.at(arrival, [this, &from, &to, frame = std::move(frame)]() mutable {
        if (is_for(to, from, frame)) {
            to.arrive(frame, from.station);
        }
    });
}

// Of the taps of one station, a frame goes to that of its channel, or else to the first.
bool Segment::is_for(const Tap& tap, const Tap& from, Bytes& frame) const {
    const softib_frame view{frame.data(), static_cast<u32>(frame.size()), {}, nullptr};
    const uint32_t channel = softib_frame_channel(&view);
    const Tap* chosen = nullptr;
    for (const Tap* other : taps_) {
        if (other != &from && memcmp(&other->station, &tap.station, sizeof(tap.station)) == 0 &&
            (!chosen || other->channel == channel)) {
            chosen = other;
        }
    }
    return channel == SOFTIB_EVERY_CHANNEL || chosen == &tap;
}

// As damage that Ethernet's own checksum has missed. Headers get more than their share.
void Segment::damage(Bytes& frame) {
    Random& random = world.random;
    const size_t reach = random.chance(0.5) ? std::min<size_t>(frame.size(), 80) : frame.size();
    const size_t offset = random.between(0, reach - 1);
    if (random.chance(0.2)) {
        frame.resize(offset);
    } else {
        frame[offset] ^= random.between(1, 255);
    }
}

struct Tap::Frame : softib_frame {
    Bytes room;
    Bytes kept;  // what send_kept() saw
};

const softib_carrier_ops Tap::kOps = {
    .mtu = [](softib_carrier* carrier) { return tap_of(carrier).mtu_; },
    .alloc = [](softib_carrier* carrier, u32 size) -> softib_frame* {
        Tap& tap = tap_of(carrier);
        return tap.owner_.world.random.chance(tap.allocation_failure) ? nullptr
                                                                      : tap.allocate(size);
    },
    .free = [](softib_carrier* carrier, softib_frame* frame) { tap_of(carrier).release(frame); },
    .send =
        [](softib_carrier* carrier, softib_frame* frame, const softib_station* to) {
            tap_of(carrier).send(frame, to);
            tap_of(carrier).release(frame);
        },
    .send_kept =
        [](softib_carrier* carrier, softib_frame* frame, const softib_station* to) {
            tap_of(carrier).send(frame, to);
            static_cast<Frame*>(frame)->kept = static_cast<Frame*>(frame)->room;
        },
    .reclaim = [](softib_carrier* carrier,
                  softib_frame* frame) { return tap_of(carrier).reclaim(frame); },
    .receive = [](softib_carrier* carrier) { return tap_of(carrier).receive(); },
    .take_losses =
        [](softib_carrier* carrier, softib_loss cause) {
            return cause == SOFTIB_LOSS_BACKLOG ? std::exchange(tap_of(carrier).overruns_, 0) : 0;
        },
};

Tap::Tap(Segment& segment, Node& owner, softib_task& receiver, const Tap* beside)
    : softib_carrier{&kOps, SOFTIB_EVERY_CHANNEL},
      station(beside ? beside->station : numbered_station(segment.taps_.size())),
      segment_(segment),
      owner_(owner),
      receiver_(receiver) {
    segment.taps_.push_back(this);
}

void Tap::set_mtu(uint32_t mtu) {
    mtu_ = mtu;
    owner_.ring(receiver_);
}

void Tap::arrive(const Bytes& frame, softib_station source) {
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

Tap::Frame* Tap::allocate(uint32_t size) {
    auto* frame = new Frame{{}, Bytes(size, kPoison), {}};
    frame->data = frame->room.data();
    in_use_++;
    return frame;
}

void Tap::check_unchanged(const Frame& frame) {
    if (!frame.kept.empty() && frame.kept != frame.room) {
        owner_.world.fail(owner_.name + " wrote to a frame that it had sent");
    }
}

void Tap::release(softib_frame* frame) {
    const std::unique_ptr<Frame> owned(static_cast<Frame*>(frame));
    check_unchanged(*owned);
    in_use_--;
}

// Now and then a frame is still in a queue below.
bool Tap::reclaim(softib_frame* plain) {
    auto& frame = *static_cast<Frame*>(plain);
    if (owner_.world.random.chance(0.1)) {
        return false;
    }
    check_unchanged(frame);
    frame.kept.clear();
    std::ranges::fill(frame.room, kPoison);
    return true;
}

void Tap::send(softib_frame* frame, const softib_station* to) {
    const Bytes bytes(frame->data, frame->data + frame->len);
    owner_.world.record(softib_frame_header(frame)->check);
    if (!muted && bytes.size() <= mtu_) {
        segment_.carry(*this, bytes, to);
    }
}

softib_frame* Tap::receive() {
    if (backlog_.empty()) {
        return nullptr;
    }
    Frame* frame = allocate(0);
    frame->room = std::move(backlog_.front().first);
    frame->source = backlog_.front().second;
    frame->data = frame->room.data();
    frame->len = frame->room.size();
    backlog_.pop_front();
    return frame;
}

}  // namespace softib::sim
