// SPDX-License-Identifier: GPL-2.0
// Transfers that succeed, on RC and UD.
#include <sys/sysinfo.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <set>

#include "support/pair/pair_test.hpp"
#include "support/util/address_space.hpp"
#include "support/verbs/mapping.hpp"

namespace softib::test {
namespace {

// Cuts @total bytes into @count pieces, of which some may be empty.
Lengths split(std::mt19937_64& random, uint32_t total, size_t count) {
    std::multiset<uint32_t> cuts{total};
    while (cuts.size() < count) {
        cuts.insert(random() % 8 == 0 ? *cuts.begin() : random() % (total + 1));
    }
    Lengths lengths;
    uint32_t start = 0;
    for (const uint32_t cut : cuts) {
        lengths.push_back(cut - std::exchange(start, cut));
    }
    return lengths;
}

// Overwrites the source buffer and its lkey between the post and the transmission.
void run_inline(Connection& link, const Transfers& transfers) {
    link.prepare_responder(transfers);
    if (is_requester()) {
        link.qp.move(IBV_QPS_SQD);
        for (const Transfer& transfer : transfers) {
            Request request = link.request(transfer);
            for (ibv_sge& sge : request.sges) {
                sge.lkey = ~sge.lkey;
            }
            link.qp.post({request});
            link.memory.store(transfer.near, Bytes(total_length(transfer.near)));
        }
        link.qp.move(IBV_QPS_RTS);
    }
    link.complete_and_verify(transfers);
}

PAIR_TEST(Rc, SizesAroundEachPathMtu) {
    for (const ibv_mtu mtu : kMtus) {
        const uint32_t full = bytes_in(mtu);
        Connection link({.memory = 90 * full, .mtu = mtu});
        link.run(link.plan_each_opcode({0, 1, full - 1, full, full + 1, 2 * full, 3 * full + 2}));
    }
}

PAIR_TEST(Rc, RequestsWithoutAScatterList) {
    Connection link;
    for (const ibv_wr_opcode opcode : kRcOpcodes) {
        link.run({link.plan(opcode, {})});
    }
}

PAIR_TEST(Rc, LargeMessages) {
    const uint32_t length = scaled(2 << 20, 128 << 10) + 3;
    Connection link({.memory = 2 * length + 100, .mtu = IBV_MTU_4096});
    for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
        link.memory.place_from_start();
        link.run({link.plan(opcode, {length})});
    }
}

PAIR_TEST(Rc, InlineDataIsTakenAtThePost) {
    Connection link({.inline_bytes = 512, .mtu = IBV_MTU_256});
    Transfers transfers;
    for (const ibv_wr_opcode opcode : std::span(kRcOpcodes).first(4)) {
        for (const Lengths& lengths : {Lengths{0}, {1}, {63}, {257}, {512}, {100, 0, 3, 409}}) {
            transfers.push_back(
                link.plan(opcode, lengths, {}, IBV_SEND_SIGNALED | IBV_SEND_INLINE));
        }
    }
    run_inline(link, transfers);
}

PAIR_TEST(Rc, UnequalPiecesGiveTheSameBytesByEitherInterface) {
    for (const bool extended : {false, true}) {
        Connection link({.sges = 6, .inline_bytes = 512, .mtu = IBV_MTU_256, .extended = extended});
        Transfers listed;
        Transfers inlined;
        for (const Lengths& lengths : {Lengths{1, 300, 7}, {200, 0, 3, 64, 1, 244}, {2, 1}}) {
            for (const ibv_wr_opcode opcode : kRcOpcodes) {
                listed.push_back(link.plan(opcode, lengths));
                if (opcode != IBV_WR_RDMA_READ) {
                    inlined.push_back(
                        link.plan(opcode, lengths, {}, IBV_SEND_SIGNALED | IBV_SEND_INLINE));
                }
            }
        }
        link.run(listed);
        run_inline(link, inlined);
    }
}

PAIR_TEST(Rc, LongestScatterLists) {
    Connection link({.sges = 32});
    auto random = generator(1);
    Transfers transfers;
    for (const ibv_wr_opcode opcode : kRcOpcodes) {
        for (const uint32_t length : {40, 5000}) {
            const Lengths near = split(random, length, 32);
            const bool send = opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
            transfers.push_back(
                link.plan(opcode, near, send ? split(random, length + 9, 32) : Lengths{}));
        }
    }
    link.run(transfers);
}

PAIR_TEST(Rc, SeededMixture) {
    constexpr unsigned kBatch = 24;
    constexpr uint32_t kLongest = 6000;
    Connection link({.memory = 2 * kBatch * (kLongest + 100), .depth = 32, .mtu = IBV_MTU_2048});
    auto random = generator(2);
    for (unsigned batch = 0; batch < scaled(20, 3); ++batch) {
        link.memory.place_from_start();
        Transfers transfers;
        while (transfers.size() < kBatch) {
            const ibv_wr_opcode opcode = kRcOpcodes[random() % kRcOpcodes.size()];
            const uint32_t length = random() % (random() % 2 == 0 ? 100 : kLongest);
            const Lengths near = split(random, length, 1 + random() % 4);
            const unsigned flags =
                random() & (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED);
            transfers.push_back(link.plan(opcode, near, {}, flags));
        }
        transfers.back().flags |= IBV_SEND_SIGNALED;
        link.run(transfers);
    }
}

PAIR_TEST(Rc, FenceWaitsForEarlierReads) {
    constexpr uint32_t kLength = 60000;
    Connection link({.memory = 7 * kLength});
    const Transfer read = link.plan(IBV_WR_RDMA_READ, {kLength});
    // One WRITE returns what the READ fetched, and the other overwrites its source.
    Transfer echo = link.plan(IBV_WR_RDMA_WRITE, {kLength}, {}, IBV_SEND_SIGNALED | IBV_SEND_FENCE);
    echo.id = read.id;
    Transfer overwrite = link.plan(IBV_WR_RDMA_WRITE, {kLength});
    overwrite.far = read.far;

    link.prepare_responder({read});
    if (is_requester()) {
        Request fenced = link.request(echo);
        fenced.sges = link.memory.sges(read.near);
        link.qp.post({link.request(read), fenced, link.request(overwrite)});
    }
    link.complete_and_verify({read, echo, overwrite});
}

PAIR_TEST(Rc, OnlySignalledRequestsComplete) {
    for (const bool signal_all : {false, true}) {
        Connection link({.depth = 8, .signal_all = signal_all});
        for (int lap = 0; lap < 4; ++lap) {
            Transfers transfers = link.plan_each_opcode({1500});
            for (Transfer& transfer : transfers) {
                transfer.flags = 0;
            }
            transfers.push_back(link.plan(IBV_WR_SEND, {1}));
            link.run(transfers);
        }
    }
}

PAIR_TEST(Rc, PsnWrapsInsideAndBetweenMessages) {
    for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
        for (const int32_t psn : {0xfffffd, 0xffffff}) {
            Connection link({.memory = 16 << 10, .psn = psn});
            link.run({link.plan(opcode, {3000}), link.plan(opcode, {3000})});
        }
    }
}

PAIR_TEST(Rc, ReadsBeyondTheLimitWaitTheirTurn) {
    for (const uint8_t reads : {1, 16}) {
        Connection link({.reads = reads});
        Transfers transfers;
        while (transfers.size() < 40) {
            transfers.push_back(link.plan(IBV_WR_RDMA_READ, {1100}));
        }
        link.run(transfers);
    }
}

PAIR_TEST(Rc, GlobalRoute) {
    Connection link({.memory = 128 << 10, .mtu = IBV_MTU_4096, .global = true});
    link.run(link.plan_each_opcode({1, 9000}));
}

PAIR_TEST(Rc, AllServiceLevelsAtOnce) {
    std::deque<Connection> links;
    std::vector<Transfers> transfers;
    for (uint8_t sl = 0; sl < 16; ++sl) {
        Connection& link = links.emplace_back(Settings{.memory = 32 << 10, .depth = 8, .sl = sl});
        link.prepare_responder(transfers.emplace_back(link.plan_each_opcode({3000})));
    }
    for (size_t i = 0; i < links.size() && is_requester(); ++i) {
        links[i].post(transfers[i]);
    }
    for (size_t i = 0; i < links.size(); ++i) {
        links[i].complete_and_verify(transfers[i]);
    }
}

PAIR_TEST(Rc, BothDirectionsAtOnce) {
    Connection link({.memory = 512 << 10});
    Transfers mine = link.plan_each_opcode({100, 20000});
    Transfers theirs = link.plan_each_opcode({20000, 100});
    if (is_responder()) {
        std::swap(mine, theirs);
    }
    for (const Transfer& transfer : theirs) {
        link.prepare(transfer);
    }
    barrier();
    link.post(mine);
    for (const Transfer& transfer : mine) {
        link.expect_done(transfer);
    }
    barrier();
    for (const Transfer& transfer : theirs) {
        link.expect_arrival(transfer);
    }
    link.verify();
}

PAIR_TEST(Rc, ThreadsShareAQueuePair) {
    Connection link({.depth = 256});
    Transfers transfers;
    std::vector<Request> requests;
    while (transfers.size() < 256) {
        transfers.push_back(link.plan(IBV_WR_RDMA_WRITE, {100}));
    }
    if (is_requester()) {
        for (const Transfer& transfer : transfers) {
            requests.push_back(link.request(transfer));
        }
        std::vector<std::atomic<int>> completed(requests.size());
        std::atomic<size_t> next = 0;
        const auto work = [&] {
            for (size_t i = next++; i < requests.size(); i = next++) {
                link.qp.post({requests[i]});
                const ibv_wc completion = link.sends.next();
                completed.at(completion.wr_id - 1) += completion.status == IBV_WC_SUCCESS ? 1 : 2;
            }
        };
        std::array<std::future<void>, 4> threads;
        std::ranges::generate(threads, [&] { return std::async(std::launch::async, work); });
        std::ranges::for_each(threads, &std::future<void>::get);
        EXPECT_TRUE(std::ranges::all_of(completed, [](int count) { return count == 1; }));
    }
    barrier();
    for (size_t i = 0; i < transfers.size() && is_responder(); ++i) {
        link.expect_arrival(transfers[i]);
    }
    link.verify();
}

PAIR_TEST(Rnr, SendWaitsForALateReceive) {
    // The delay is far longer than seven RNR retries with the shortest timer.
    constexpr std::chrono::milliseconds kLateness{100};
    for (const auto& [type, opcode] : {std::pair{IBV_QPT_RC, IBV_WR_SEND},
                                       {IBV_QPT_RC, IBV_WR_RDMA_WRITE_WITH_IMM},
                                       {IBV_QPT_XRC_SEND, IBV_WR_SEND}}) {
        if (!both_support(type)) {
            continue;
        }
        Connection link({.type = type, .rnr_timer = 1});
        const Transfers transfers{link.plan(opcode, {5000}), link.plan(opcode, {5000})};
        if (is_requester()) {
            const CounterDelta naks(device().is_rxe() ? "rcvd_rnr_err" : "rc_rnr_naks_received");
            link.post(transfers);
            naks.await_at_least(2);
            std::this_thread::sleep_for(kLateness);
            link.verify();
        }
        barrier();
        link.prepare_responder(transfers);
        link.complete_and_verify(transfers);
    }
}

PAIR_TEST(Ud, SizesUpToTheMtu) {
    const uint32_t full = bytes_in(device().port().active_mtu);
    for (const bool global : {false, true}) {
        Connection link({.type = IBV_QPT_UD, .global = global});
        Transfers transfers;
        for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_SEND_WITH_IMM}) {
            for (const uint32_t length : {0U, 1U, 2U, 3U, 1024U, full - 1, full}) {
                transfers.push_back(link.plan(opcode, {length}));
            }
        }
        link.run(transfers);
    }
}

PAIR_TEST(Ud, ScatterListsMaySplitTheGrh) {
    for (const bool global : {false, true}) {
        Connection link({.type = IBV_QPT_UD, .global = global});
        link.run({link.plan(IBV_WR_SEND, {7, 0, 900, 93}, {13, 30, 1, 1000}),
                  link.plan(IBV_WR_SEND, {500}, {kGrhLength, 500})});
    }
}

PAIR_TEST(Ud, InlineDataIsTakenAtThePost) {
    Connection link({.type = IBV_QPT_UD, .inline_bytes = 512});
    run_inline(link, {link.plan(IBV_WR_SEND, {1}, {}, IBV_SEND_INLINE),
                      link.plan(IBV_WR_SEND_WITH_IMM, {500, 12}, {},
                                IBV_SEND_INLINE | IBV_SEND_SIGNALED)});
}

PAIR_TEST(Ud, CompletionTellsTheServiceLevel) {
    for (const uint8_t sl : {1, 14, 15}) {
        Connection link({.type = IBV_QPT_UD, .memory = 4096, .sl = sl});
        link.run({link.plan(IBV_WR_SEND, {100})});
    }
}

// Too large for a shadow copy: each megabyte is made, and later checked, by itself.
PAIR_TEST(Long, MessagesOfTwoGibibytes) {
    constexpr size_t kChunk = 1 << 20;
    constexpr size_t kLength = 1UL << 31;
    constexpr size_t kChunks = kLength / kChunk + 2;  // a guard at each end
    struct sysinfo machine {};
    checked(sysinfo(&machine), "sysinfo");
    if (!options().long_tests || kIs32Bit || machine.freeram * machine.mem_unit < kLength * 9 / 4) {
        throw Skip("needs SOFTIB_LONG=1, a 64-bit program and 4.5 GiB of free memory");
    }
    barrier();
    const Mapping buffer(kChunks * kChunk, kAllAccess);
    const auto chunk = [&](size_t index) { return buffer.bytes().subspan(index * kChunk, kChunk); };
    const ibv_sge own = buffer.sge(kChunk, kLength);
    const auto far = channel().exchange(ibv_sge{own.addr, own.length, buffer.region().rkey});

    Connection link({.mtu = IBV_MTU_4096});
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND}) {
        const bool source = is_requester() != (opcode == IBV_WR_RDMA_READ);
        const auto stream = [&](size_t index, bool sent) {
            return (opcode * kChunks + index) * 2 + sent;
        };
        for (size_t i = 0; i < kChunks; ++i) {
            std::ranges::copy(pattern(stream(i, source), kChunk), chunk(i).begin());
        }
        if (is_responder() && opcode == IBV_WR_SEND) {
            link.qp.post_receive(1, {own});
        }
        barrier();
        if (is_requester()) {
            link.qp.post({{.id = 1,
                           .opcode = opcode,
                           .sges = {own},
                           .remote_address = far.addr,
                           .rkey = far.lkey}});
            link.expect_status(link.sends, 1, IBV_WC_SUCCESS);
        } else if (opcode == IBV_WR_SEND) {
            EXPECT_EQ(link.receives.next().byte_len, kLength);
        }
        barrier();
        for (size_t i = 0; i < kChunks; ++i) {
            const bool guard = i == 0 || i == kChunks - 1;
            compare(chunk(i), pattern(stream(i, source || !guard), kChunk),
                    "megabyte " + std::to_string(i));
        }
    }
}

}  // namespace
}  // namespace softib::test
