// SPDX-License-Identifier: GPL-2.0
// The operations of the benchmark's carrier.
#include "memory_carrier.hpp"

#include <utility>

namespace softib::bench {

MemoryCarrier::MemoryCarrier() : softib_carrier{} {
    static const softib_carrier_ops kOps = {
        .mtu = [](softib_carrier*) -> u32 { return sizeof Frame::bytes; },
        .alloc = [](softib_carrier* carrier,
                    u32) { return static_cast<MemoryCarrier*>(carrier)->allocate(); },
        .free =
            [](softib_carrier*, softib_frame* plain) {
                Frame& frame = frame_of(plain);
                if (--frame.users == 0) {
                    llist_add(&frame.node, &frame.owner->freed_);
                }
            },
        .send =
            [](softib_carrier* carrier, softib_frame* frame, const softib_carrier_addr*) {
                static_cast<MemoryCarrier*>(carrier)->pass_on(frame);
            },
        // A frame that the peer still holds is not sent again, since it cannot be lost.
        .send_kept =
            [](softib_carrier* carrier, softib_frame* frame, const softib_carrier_addr*) {
                if (int alone = 1; frame_of(frame).users.compare_exchange_strong(alone, 2)) {
                    static_cast<MemoryCarrier*>(carrier)->pass_on(frame);
                }
            },
        .flush = nullptr,
        .reclaim = [](softib_carrier*, softib_frame* frame) { return frame_of(frame).users == 1; },
        .receive =
            [](softib_carrier* carrier) { return static_cast<MemoryCarrier*>(carrier)->take(); },
        .take_losses = [](softib_carrier*, softib_loss) -> u32 { return 0; },
        .tx_queue = [](softib_carrier*) { return softib_tx_queue{}; },
    };
    ops = &kOps;
}

void MemoryCarrier::join(MemoryCarrier& peer, softib_task& receiver) {
    peer_ = &peer;
    receiver_ = &receiver;
}

softib_frame* MemoryCarrier::pop(llist_node*& list) {
    auto* node = reinterpret_cast<std::byte*>(std::exchange(list, list->next));
    return reinterpret_cast<softib_frame*>(node - offsetof(Frame, node));
}

softib_frame* MemoryCarrier::allocate() {
    unused_ = unused_ ? unused_ : llist_del_all(&freed_);
    Frame& frame = unused_ ? frame_of(pop(unused_)) : frames_.emplace_back();
    frame.owner = this;
    frame.users.store(1, std::memory_order_relaxed);
    frame.frame.data = frame.bytes.data();
    return &frame.frame;
}

void MemoryCarrier::pass_on(softib_frame* frame) {
    frame->source = {{this < peer_}};
    if (llist_add(&frame_of(frame).node, &peer_->arrived_)) {
        softib_task_kick(peer_->receiver_);
    }
}

softib_frame* MemoryCarrier::take() {
    taken_ = taken_ ? taken_ : llist_reverse_order(llist_del_all(&arrived_));
    return taken_ ? pop(taken_) : nullptr;
}

}  // namespace softib::bench
