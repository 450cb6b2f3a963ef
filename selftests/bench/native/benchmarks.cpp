// SPDX-License-Identifier: GPL-2.0
// Benchmarks the protocol code in user space, and plain copies and CRCs as its upper bounds.
#include <benchmark/benchmark.h>

#include <cstring>

#include "hca_pair.hpp"

namespace softib::bench {
namespace {

using benchmark::ClobberMemory;
using benchmark::DoNotOptimize;
using benchmark::State;

constexpr u32 kBatch = 32;

// Hides the length from the compiler, so that memcpy() is a real call as in the module.
void copy(u8* to, const u8* from, size_t length) {
    DoNotOptimize(length);
    std::memcpy(to, from, length);
    ClobberMemory();
}

void count_bytes(State& state, size_t each) {
    state.SetBytesProcessed(static_cast<int64_t>(state.iterations() * each));
}

void one_copy(State& state, size_t working_set) {
    Buffer from(working_set, 1);
    Buffer to(working_set, 2);
    for ([[maybe_unused]] auto _ : state) {
        copy(to.next(), from.next(), kMessage);
    }
    count_bytes(state, kMessage);
}

void crc(State& state, decltype(softib_crc32)* function) {
    Buffer packet(kHot, 1);
    for ([[maybe_unused]] auto _ : state) {
        DoNotOptimize(function(0, packet.next(), SOFTIB_MTU));
    }
    count_bytes(state, SOFTIB_MTU);
}

void two_copies_two_crcs(State& state, size_t working_set) {
    Buffer from(working_set, 1);
    Buffer to(working_set, 2);
    Buffer frames(kHot, 3);
    for ([[maybe_unused]] auto _ : state) {
        u8* frame = frames.next();
        copy(frame, from.next(), kMessage);
        DoNotOptimize(softib_crc32(0, frame, kMessage));
        DoNotOptimize(softib_crc32(0, frame, kMessage));
        copy(to.next(), frame, kMessage);
    }
    count_bytes(state, kMessage);
}

// Writes an empty RDMA WRITE packet from LRH to ICRC, and returns its length.
u32 write_packet(std::span<u8> bytes) {
    softib_packet packet{};
    packet.opcode = u8{SOFTIB_RC} | SOFTIB_WRITE_ONLY;
    softib_packet_finalize(&packet);
    softib_packet_write(&packet, bytes.data());
    return packet.length;
}

void build_headers(State& state) {
    std::array<u8, SOFTIB_MAX_OVERHEAD> bytes{};
    for ([[maybe_unused]] auto _ : state) {
        DoNotOptimize(write_packet(bytes));
    }
}

void parse_headers(State& state) {
    std::array<u8, SOFTIB_MAX_OVERHEAD> bytes{};
    const u32 length = write_packet(bytes);
    softib_packet packet{};
    for ([[maybe_unused]] auto _ : state) {
        kvec span{bytes.data(), length};
        if (softib_parse_ib(&packet, &span, 1) != SOFTIB_PACKET_VALID) {
            state.SkipWithError("the packet was refused");
        }
    }
}

void arbitrate(State& state) {
    softib_arbiter arbiter;
    softib_arbiter_init(&arbiter);
    for ([[maybe_unused]] auto _ : state) {
        DoNotOptimize(softib_arbiter_pick(&arbiter, 0b101));
        softib_arbiter_charge(&arbiter, SOFTIB_MAX_PACKET);
    }
}

// Measures one WQE passing through the send ring and the CQ, without any packet.
void pass_rings(State& state) {
    softib_engine engine{};
    softib_engine_init(&engine);
    const auto host = std::make_unique<Host>(engine, 1, kHot);
    for ([[maybe_unused]] auto _ : state) {
        host->post_write(*host, 0);
        softib_sq_peek(&host->qp);
        softib_sq_start(&host->qp.sq);
        softib_sq_complete(&host->qp, IB_WC_SUCCESS);
        host->take_completions();
    }
}

void transfer(State& state, Medium medium, u32 length, size_t working_set) {
    const auto pair = std::make_unique<HcaPair>(medium, working_set);
    while (state.KeepRunningBatch(kBatch)) {
        pair->write(kBatch, length);
    }
    if (!pair->has_copied(length)) {
        state.SkipWithError("the data has not arrived");
    }
    count_bytes(state, length);
    state.counters["packets"] = static_cast<double>(pair->packets());
}

BENCHMARK_CAPTURE(one_copy, hot, kHot);
BENCHMARK_CAPTURE(one_copy, cold, kCold);
BENCHMARK_CAPTURE(two_copies_two_crcs, hot, kHot);
BENCHMARK_CAPTURE(two_copies_two_crcs, cold, kCold);
BENCHMARK_CAPTURE(crc, zlib, softib_crc32);
BENCHMARK_CAPTURE(crc, folded, softib_crc32_fold);
BENCHMARK(build_headers);
BENCHMARK(parse_headers);
BENCHMARK(arbitrate);
BENCHMARK(pass_rings);
BENCHMARK_CAPTURE(transfer, memory_hot, Medium::kMemory, kMessage, kHot);
BENCHMARK_CAPTURE(transfer, memory_cold, Medium::kMemory, kMessage, kCold);
BENCHMARK_CAPTURE(transfer, memory_small, Medium::kMemory, 64, kHot);
BENCHMARK_CAPTURE(transfer, wire_hot, Medium::kWire, kMessage, kHot);
BENCHMARK_CAPTURE(transfer, wire_cold, Medium::kWire, kMessage, kCold);
BENCHMARK_CAPTURE(transfer, wire_small, Medium::kWire, 64, kHot);

}  // namespace
}  // namespace softib::bench
