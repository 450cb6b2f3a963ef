// SPDX-License-Identifier: GPL-2.0
// A carrier that passes frames to its peer without copying them. The peer may have its own thread.
#pragma once

#include <array>
#include <atomic>
#include <deque>

#include "simulator/protocol.hpp"

namespace softib::bench {

class alignas(128) MemoryCarrier : public softib_carrier {
public:
    MemoryCarrier();
    void join(MemoryCarrier& peer, softib_task& receiver);

private:
    struct alignas(64) Frame {
        softib_frame frame{};
        MemoryCarrier* owner = nullptr;
        std::atomic<int> users = 0;
        llist_node node{};  // in the owner's freed frames, or in the peer's arrived ones
        alignas(64) std::array<u8, 1500> bytes{};
    };

    static Frame& frame_of(softib_frame* frame) { return *reinterpret_cast<Frame*>(frame); }
    static softib_frame* pop(llist_node*& list);
    softib_frame* allocate();
    void pass_on(softib_frame* frame);
    softib_frame* take();

    MemoryCarrier* peer_ = nullptr;
    std::deque<Frame> frames_;
    llist_node* unused_ = nullptr;
    llist_node* taken_ = nullptr;
    // The peer uses these three.
    alignas(128) softib_task* receiver_ = nullptr;
    llist_head freed_{};
    llist_head arrived_{};
};

}  // namespace softib::bench
