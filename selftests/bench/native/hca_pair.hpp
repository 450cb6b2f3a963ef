// SPDX-License-Identifier: GPL-2.0
// Two HCAs with one RC connection, for benchmarks. The simulator is not used, so that only the
// module's code is measured.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <span>
#include <utility>

#include "simulator/protocol.hpp"

namespace softib::bench {

constexpr size_t kPage = 4096;
constexpr size_t kMessage = 64 << 10;
// Working sets: one that stays in a core's own cache, and one that no cache holds.
constexpr size_t kHot = kMessage;
constexpr size_t kCold = 128 << 20;

// A buffer that is used one message at a time, cyclically.
class Buffer {
public:
    Buffer(size_t size, u8 seed);

    std::span<u8> bytes() { return {pages_.front().bytes.data(), pages_.size() * kPage}; }
    size_t next_offset() { return std::exchange(offset_, (offset_ + kMessage) & mask_); }
    u8* next() { return &bytes()[next_offset()]; }

private:
    struct alignas(kPage) Page {
        std::array<u8, kPage> bytes;
    };

    std::vector<Page> pages_;
    size_t mask_;
    size_t offset_ = 0;
};

// A carrier that passes frames to its peer without copying them.
class MemoryCarrier : public softib_carrier {
public:
    MemoryCarrier();
    void join(MemoryCarrier& peer, softib_task& receiver);

private:
    struct Frame : softib_frame {
        MemoryCarrier* owner = nullptr;
        int users = 0;
        std::array<u8, 1500> bytes{};
    };

    softib_frame* allocate(u32 size);
    void pass_on(softib_frame* frame);
    softib_frame* take();

    MemoryCarrier* peer_ = nullptr;
    softib_task* receiver_ = nullptr;
    std::deque<Frame> frames_;
    std::vector<Frame*> unused_;
    std::deque<Frame*> arrived_;
};

class Ring {
public:
    Ring(softib_ring& ring, u32 entries, u32 stride);

private:
    sim::Bytes storage_;
};

class Host {
public:
    Host(softib_engine& engine, u64 guid, size_t working_set);
    Host(const Host&) = delete;
    ~Host();

    void connect_to(const Host& peer);
    void post_write(const Host& peer, u32 length);
    // Polls the CQ empty, and returns the number of completions.
    u32 take_completions();

    softib_hca_port port{};
    softib_cq cq{};
    softib_qp qp{};
    Buffer memory;

private:
    softib_hca hca_{};
    softib_pd pd_{};
    softib_mr region_{};
    std::vector<void*> pages_;
    std::array<Ring, 3> rings_;
};

enum class Medium { kMemory, kWire };

class HcaPair {
public:
    HcaPair(Medium medium, size_t working_set);
    HcaPair(const HcaPair&) = delete;
    ~HcaPair();

    // Posts @count WRITEs, and returns when they have completed.
    void write(u32 count, u32 length);
    bool has_copied(u32 length);
    u64 packets() const { return from_.port.port.counters[SOFTIB_TX_PACKETS]; }

private:
    void step();

    Medium medium_;
    u64 now_ = 1;
    softib_engine engine_{};
    Host from_;
    Host to_;
    std::array<softib_mem_cable, 2> memory_cable_{};
    std::array<MemoryCarrier, 2> carriers_;
    std::array<softib_cable, 2> cables_{};
};

}  // namespace softib::bench
