// SPDX-License-Identifier: GPL-2.0
// Benchmarks the protocol code in user space, and plain copies and CRCs as its upper bounds.
#include <benchmark/benchmark.h>
#include <isa-l/crc.h>
#include <libdeflate.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "hca_pair.hpp"

namespace softib::bench {
namespace {

using benchmark::ClobberMemory;
using benchmark::DoNotOptimize;
using benchmark::State;

using Crc = decltype(softib_crc32);

u32 libdeflate(u32 crc, const void* data, u32 length) {
    return libdeflate_crc32(crc, data, length);
}

u32 isal(u32 crc, const void* data, u32 length) {
    return crc32_gzip_refl(crc, static_cast<const u8*>(data), length);
}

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

void crc(State& state, Crc* function) {
    Buffer packet(kHot, 1);
    for ([[maybe_unused]] auto _ : state) {
        DoNotOptimize(function(0, packet.next(), SOFTIB_MTU));
    }
    count_bytes(state, SOFTIB_MTU);
}

void two_copies_two_crcs(State& state, size_t working_set, Crc* function) {
    Buffer from(working_set, 1);
    Buffer to(working_set, 2);
    Buffer frames(kHot, 3);
    for ([[maybe_unused]] auto _ : state) {
        u8* frame = frames.next();
        copy(frame, from.next(), kMessage);
        DoNotOptimize(function(0, frame, kMessage));
        DoNotOptimize(function(0, frame, kMessage));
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
    Engine engine;
    const auto host = std::make_unique<Host>(engine, 1);
    const auto end = std::make_unique<Endpoint>(*host, kHot, 1);
    for ([[maybe_unused]] auto _ : state) {
        end->post_write(*end, 0);
        softib_sq_peek(&end->qp);
        softib_sq_start(&end->qp.sq);
        softib_sq_complete(&end->qp, IB_WC_SUCCESS);
        end->take_completions();
    }
}

void transfer(State& state, Medium medium, u32 length, size_t working_set, u32 threads = 1) {
    const auto pair = std::make_unique<HcaPair>(medium, working_set, threads);
    u64 further_writes = 0;
    std::jthread second;
    if (threads == 2) {
        second = std::jthread([&](const std::stop_token& stop) {
            further_writes = pair->run_second_thread(stop, length);
        });
    }
    while (state.KeepRunningBatch(kBatch)) {
        pair->write(0, length);
    }
    pair->complete(0, 0);
    second = {};
    if (!pair->has_copied(length)) {
        state.SkipWithError("the data has not arrived");
    }
    state.SetBytesProcessed(static_cast<int64_t>((state.iterations() + further_writes) * length));
    state.counters["packets"] = static_cast<double>(pair->packets());
}

// What the main engine's lock is held for, for each connection in each period of the shards.
void recall_and_place(State& state) {
    const auto pair = std::make_unique<HcaPair>(Medium::kMemory, kHot, 1);
    for ([[maybe_unused]] auto _ : state) {
        pair->recall_and_place();
    }
}

// What the lock of a CQ is held for.
void write_cqe(State& state) {
    Engine engine;
    const auto host = std::make_unique<Host>(engine, 1);
    const auto end = std::make_unique<Endpoint>(*host, kHot, 1);
    softib_cqe cqe{};
    for ([[maybe_unused]] auto _ : state) {
        softib_cq_write_cqe(&end->cq, &cqe, false);
        end->take_completions();
    }
}

// Runs a batch in each of two shards, one after the other, between marks for a trace of all memory
// accesses. stdio is avoided, since both threads would write to its buffer.
void mark_shards(State& state) {
    const auto pair = std::make_unique<HcaPair>(Medium::kMemory, kHot, 2);
    const auto run = [&](size_t connection) {
        DoNotOptimize(::write(STDERR_FILENO, "begin\n", 6));
        pair->write(connection, 64);
        pair->write(connection, SOFTIB_MTU * 2);
        DoNotOptimize(::write(STDERR_FILENO, "end\n", 4));
    };
    for ([[maybe_unused]] auto _ : state) {
        run(0);
        std::jthread(run, 1).join();
    }
}

BENCHMARK_CAPTURE(one_copy, hot, kHot);
BENCHMARK_CAPTURE(one_copy, cold, kCold);
BENCHMARK_CAPTURE(two_copies_two_crcs, hot_libdeflate, kHot, libdeflate);
BENCHMARK_CAPTURE(two_copies_two_crcs, hot_isal, kHot, isal);
BENCHMARK_CAPTURE(two_copies_two_crcs, cold_libdeflate, kCold, libdeflate);
BENCHMARK_CAPTURE(two_copies_two_crcs, cold_isal, kCold, isal);
BENCHMARK_CAPTURE(crc, libdeflate, libdeflate);
BENCHMARK_CAPTURE(crc, isal, isal);
BENCHMARK_CAPTURE(crc, softib, softib_crc32);
BENCHMARK_CAPTURE(crc, folded, softib_crc32_fold);
BENCHMARK(build_headers);
BENCHMARK(parse_headers);
BENCHMARK(arbitrate);
BENCHMARK(pass_rings);
BENCHMARK(write_cqe);
BENCHMARK(recall_and_place);
BENCHMARK(mark_shards)->Iterations(1);
BENCHMARK_CAPTURE(transfer, memory_hot, Medium::kMemory, kMessage, kHot);
BENCHMARK_CAPTURE(transfer, memory_cold, Medium::kMemory, kMessage, kCold);
BENCHMARK_CAPTURE(transfer, memory_small, Medium::kMemory, 64, kHot);
BENCHMARK_CAPTURE(transfer, wire_hot, Medium::kWire, kMessage, kHot);
BENCHMARK_CAPTURE(transfer, wire_cold, Medium::kWire, kMessage, kCold);
BENCHMARK_CAPTURE(transfer, wire_small, Medium::kWire, 64, kHot);
BENCHMARK_CAPTURE(transfer, memory_hot_two, Medium::kMemory, kMessage, kHot, 2)->UseRealTime();
BENCHMARK_CAPTURE(transfer, memory_small_two, Medium::kMemory, 64, kHot, 2)->UseRealTime();
BENCHMARK_CAPTURE(transfer, wire_hot_two, Medium::kWire, kMessage, kHot, 2)->UseRealTime();
BENCHMARK_CAPTURE(transfer, wire_small_two, Medium::kWire, 64, kHot, 2)->UseRealTime();

}  // namespace
}  // namespace softib::bench
