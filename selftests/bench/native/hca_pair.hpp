// SPDX-License-Identifier: GPL-2.0
// Two HCAs with RC connections, for benchmarks. The simulator is not used, so that only the
// module's code is measured.
#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <memory>
#include <span>
#include <stop_token>
#include <utility>

#include "memory_carrier.hpp"

namespace softib::bench {

constexpr size_t kPage = 4096;
constexpr size_t kMessage = 64 << 10;
constexpr u32 kBatch = 32;
// Working sets: one that stays in a core's own cache, and one that no cache holds.
constexpr size_t kHot = kMessage;
constexpr size_t kCold = 128 << 20;

struct alignas(kPage) Page {
    std::array<u8, kPage> bytes;
};

// A buffer that is used one message at a time, cyclically.
class Buffer {
public:
    Buffer(size_t size, u8 seed);

    std::span<u8> bytes() { return {pages_.front().bytes.data(), pages_.size() * kPage}; }
    size_t next_offset() { return std::exchange(offset_, (offset_ + kMessage) & mask_); }
    size_t last_offset() const { return (offset_ - kMessage) & mask_; }
    u8* next() { return &bytes()[next_offset()]; }

private:
    std::vector<Page> pages_;
    size_t mask_;
    size_t offset_ = 0;
};

class Ring {
public:
    Ring(softib_ring& ring, u32 entries, u32 stride);

private:
    std::vector<Page> storage_;
};

class alignas(kPage) Host {
public:
    Host(softib_engine& engine, u64 guid);
    Host(const Host&) = delete;
    ~Host() { softib_hca_destroy(&hca); }

    softib_hca hca{};
    softib_hca_port port{};
    softib_pd pd{};
};

// An RC QP with its own CQ and memory. No two share a cache line.
class alignas(kPage) Endpoint {
public:
    Endpoint(Host& host, size_t working_set, u8 seed);
    Endpoint(const Endpoint&) = delete;
    ~Endpoint() { softib_qp_destroy(&qp); }

    void connect_to(const Endpoint& peer);
    void post_write(const Endpoint& peer, u32 length);
    // Polls the CQ empty, and returns the number of completions.
    u32 take_completions();

    softib_cq cq{};
    softib_qp qp{};
    Buffer memory;

private:
    softib_mr region_{};
    std::vector<void*> pages_;
    std::array<Ring, 3> rings_;
};

// An engine that only one thread runs at a time, so it needs no lock.
struct alignas(kPage) Engine : softib_engine {
    Engine() : softib_engine{} { softib_engine_init(this); }
};

enum class Medium { kMemory, kWire };

// With two threads in memory, each has a connection and runs its shard. A cable is not sharded, so
// on a wire each runs one end of a single connection.
class HcaPair {
public:
    HcaPair(Medium medium, size_t working_set, u32 threads);
    HcaPair(const HcaPair&) = delete;
    ~HcaPair();

    // Posts a batch of WRITEs on a connection, and returns when they have completed.
    void write(size_t connection, u32 length);
    // Returns when no more than @left WRITEs of a connection are outstanding.
    void complete(size_t connection, u32 left);
    // Recalls the first connection from its shard, and places it again.
    void recall_and_place();
    // Does the work of the second thread until it is stopped. Returns how many WRITEs it posted.
    u64 run_second_thread(const std::stop_token& stop, u32 length);
    bool has_copied(u32 length);
    u64 packets();

private:
    struct Flow {
        Flow(HcaPair& pair, size_t working_set);

        Endpoint from;
        Endpoint to;
        u32 outstanding = 0;
    };

    bool has_engine_for_each_end() const { return from_.hca.engine != to_.hca.engine; }
    void add_shards(u32 count);
    void plug();
    void step(softib_engine& engine);

    Medium medium_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    std::array<Engine, 2> engines_;
    softib_shards shards_{};
    std::deque<std::pair<Engine, softib_shard>> shard_engines_;
    Host from_;
    Host to_;
    std::deque<Flow> flows_;
    std::array<softib_mem_cable, 2> memory_cable_{};
    std::array<MemoryCarrier, 2> carriers_;
    std::array<softib_cable, 2> cables_{};
};

}  // namespace softib::bench
