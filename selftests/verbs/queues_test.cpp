// SPDX-License-Identifier: GPL-2.0
// Tests of SRQs, of CQ resizing and moderation, and of the extended verbs.
#include <deque>
#include <future>

#include "support/pair/failures.hpp"

namespace softib::test {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

Settings on(const SharedReceiveQueue& srq, ibv_qp_type type = IBV_QPT_RC) {
    Settings settings = small(type);
    settings.srq = &srq;
    return settings;
}

Transfers plan_sends(Endpoint& endpoint, size_t count, uint32_t length = 100) {
    Transfers transfers;
    while (transfers.size() < count) {
        transfers.push_back(endpoint.plan(IBV_WR_SEND, {length}));
    }
    return transfers;
}

// Runs @transfers, whose receives are already posted.
void deliver(Connection& link, const Transfers& transfers) {
    barrier();
    if (is_requester()) {
        link.post(transfers);
    }
    link.complete_and_verify(transfers);
}

PAIR_TEST(Srq, FeedsQueuePairsOfEveryService) {
    const SharedReceiveQueue srq(8);
    std::deque<Connection> links;
    for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD}) {
        links.emplace_back(on(srq, type));
    }
    for (int lap = 0; lap < 2; ++lap) {
        for (Connection& link : links) {
            link.memory.place_from_start();
            link.run(link.plan_each_opcode({0, 2000}));
        }
    }
    ibv_recv_wr receive{};
    ibv_recv_wr* refused = nullptr;
    EXPECT_EQ(ibv_post_recv(links[0].qp.get(), &receive, &refused), EINVAL);
    EXPECT_EQ(ibv_destroy_srq(srq.get()), EBUSY);
}

// The packets of several long messages are interleaved, and each message must fill one receive.
PAIR_TEST(Srq, KeepsSimultaneousMessagesApart) {
    constexpr size_t kSenders = 4;
    const uint32_t length = scaled(100000, 20000);
    const SharedReceiveQueue srq(kSenders);
    Memory pool(device().domain(), kSenders * (length + 100), 0);
    std::deque<Connection> links;
    std::vector<Layout> rooms;
    for (size_t i = 0; i < kSenders; ++i) {
        links.emplace_back(Settings{.memory = length + 100, .depth = 2, .srq = &srq});
        links[i].qp.post_receive(i, pool.sges(rooms.emplace_back(pool.place({length}))));
    }
    barrier();
    for (size_t i = 0; i < kSenders && is_requester(); ++i) {
        const Layout source = links[i].memory.place({length});
        links[i].memory.store(source, pattern(i + 1, length));
        links[i].qp.post({{.id = i, .sges = links[i].memory.sges(source)}});
    }
    for (size_t i = 0; i < kSenders; ++i) {
        if (is_requester()) {
            links[i].expect_status(links[i].sends, i, IBV_WC_SUCCESS);
        } else {
            pool.expect(rooms.at(links[i].receives.next().wr_id), pattern(i + 1, length));
        }
    }
    pool.verify();
}

PAIR_TEST(Srq, ReceiveKeysAreOfItsOwnDomain) {
    const Domain other = device().new_domain();
    const SharedReceiveQueue srq(4, 1, other.get());
    Connection link(on(srq));
    const Transfers transfers = plan_sends(link, 2);
    const Region region =
        link.memory.register_mr(other.get(), transfers[0].far[0], IBV_ACCESS_LOCAL_WRITE);
    link.qp.post_receive(transfers[0].id,
                         {{reinterpret_cast<uintptr_t>(region->addr), 100, region->lkey}});
    deliver(link, {transfers[0]});
    link.prepare_responder({transfers[1]});
    expect_failure(link, transfers[1], IBV_WC_REM_OP_ERR);
    if (is_responder()) {
        link.expect_status(link.receives, transfers[1].id, IBV_WC_LOC_PROT_ERR);
    }
    link.verify();
}

// Runs @body on a connection whose responder has an SRQ of eight, of each kind.
void for_each_kind_of_srq(const std::function<void(Connection&, const SharedReceiveQueue&)>& body) {
    for (const ibv_qp_type type : kReliableTypes) {
        const SharedReceiveQueue basic(8);
        Connection link({.type = type, .depth = 8, .srq = type == IBV_QPT_RC ? &basic : nullptr});
        body(link, link.xrc_queue ? *link.xrc_queue : basic);
    }
}

PAIR_TEST(Srq, LimitGivesOneEventForEachArming) {
    for_each_kind_of_srq([](Connection& link, const SharedReceiveQueue& srq) {
        EXPECT_EQ(srq.try_set_limit(srq.query().max_wr + 1), EINVAL);
        for (int lap = 0; lap < 2; ++lap) {
            const Transfers transfers = plan_sends(link, 5);
            link.prepare_responder(transfers);
            EXPECT_EQ(srq.try_set_limit(3), 0);
            deliver(link, {transfers[0], transfers[1]});
            EXPECT_EQ(srq.query().srq_limit, 3U);
            EXPECT_FALSE(device().has_event());
            deliver(link, {transfers[2]});
            if (is_responder()) {
                device().await_event(IBV_EVENT_SRQ_LIMIT_REACHED, srq.get());
                EXPECT_EQ(srq.query().srq_limit, 0U);
            }
            deliver(link, {transfers[3], transfers[4]});
            EXPECT_FALSE(device().has_event());
        }
    });
}

PAIR_TEST(Srq, ResizingKeepsWhatIsQueued) {
    for_each_kind_of_srq([](Connection& link, const SharedReceiveQueue& srq) {
        link.run(plan_sends(link, 5));  // so that the ring wraps
        const Transfers early = plan_sends(link, 8);
        const Transfers late = plan_sends(link, 4);
        link.prepare_responder(early);
        if (is_responder()) {
            EXPECT_EQ(link.qp.try_post_receive(0, {}), ENOMEM);
            EXPECT_EQ(srq.try_resize(4), EINVAL);
            EXPECT_EQ(srq.query().max_wr, 8U);
            EXPECT_EQ(srq.try_modify({100, 0, 2}, IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT), 0);
            EXPECT_GE(srq.query().max_wr, 100U);
        }
        link.prepare_responder(late);
        deliver(link, early);
        if (is_responder()) {
            EXPECT_EQ(srq.try_resize(4), 0);
            EXPECT_EQ(srq.query().max_wr, 4U);
        }
        deliver(link, late);
        if (is_responder()) {
            device().await_event(IBV_EVENT_SRQ_LIMIT_REACHED, srq.get());
        }
    });
}

PAIR_TEST(Srq, QueuePairInErrorGivesOneLastEventAndLeavesTheReceives) {
    for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD}) {
        const SharedReceiveQueue srq(4);
        Connection survivor(on(srq));
        Connection link(on(srq, type));
        const Transfers transfers = plan_sends(survivor, 2);
        survivor.prepare_responder(transfers);
        link.qp.move(IBV_QPS_ERR);
        device().await_event(IBV_EVENT_QP_LAST_WQE_REACHED, link.qp.get());
        link.qp.move(IBV_QPS_ERR);
        deliver(survivor, transfers);
        link.verify();
        EXPECT_FALSE(device().has_event());
    }
}

PAIR_TEST(Srq, FaultFromThePeerAlsoGivesOneLastEvent) {
    const SharedReceiveQueue srq(4);
    Connection link(on(srq));
    expect_no_access(link, link.plan(IBV_WR_RDMA_WRITE, {100}), {0, 0});
    device().await_event(IBV_EVENT_QP_LAST_WQE_REACHED, link.qp.get());
    link.qp.move(IBV_QPS_ERR);
    EXPECT_FALSE(device().has_event());
}

// The RNR timer asks for a retry every 10 us. A slow machine makes fewer retries, never more.
PAIR_TEST(Srq, SlowReceiverCausesFewRnrRetries) {
    constexpr unsigned kMessages = 12;
    constexpr unsigned kPacketsEach = 8;
    constexpr milliseconds kPause{40};
    const SharedReceiveQueue srq(4);
    Connection link({.memory = 200 << 10, .rnr_timer = 1, .srq = &srq});
    const Transfers transfers = plan_sends(link, kMessages, kPacketsEach * 1024);
    if (is_requester()) {
        const CounterDelta naks("rc_rnr_naks_received");
        const CounterDelta resent("rc_retransmits");
        const auto start = Clock::now();
        link.post(transfers);
        for (const Transfer& transfer : transfers) {
            link.expect_done(transfer);
        }
        // Some quick tries after each success, then at most one in 2 ms.
        const uint64_t tries = 10 * kMessages + (Clock::now() - start) / milliseconds(2);
        EXPECT_GT(naks.value(), 0U);
        EXPECT_LE(naks.value(), tries);
        EXPECT_LE(resent.value(), tries + 4 * kMessages * kPacketsEach);
    }
    for (size_t i = 0; i < kMessages && is_responder(); ++i) {
        std::this_thread::sleep_for(kPause);
        link.prepare(transfers[i]);
        link.expect_arrival(transfers[i]);
    }
    link.verify();
}

// Leaves the completions of @count receives in their CQ.
Transfers send_without_polling(Loopback& loopback, size_t count) {
    Transfers transfers = plan_sends(loopback, count, 10);
    for (const Transfer& transfer : transfers) {
        loopback.prepare(transfer);
    }
    loopback.post(transfers);
    for (const Transfer& transfer : transfers) {
        loopback.expect_done(transfer);
    }
    return transfers;
}

TEST(Cq, ResizingKeepsCompletionsAndArming) {
    for (const bool extended : {false, true}) {
        Loopback loopback({.memory = 8192, .depth = 8, .extended = extended});
        ibv_cq* cq = loopback.receives.get();
        loopback.run(plan_sends(loopback, 7, 10));  // so that the ring wraps
        std::vector<Transfers> batches{send_without_polling(loopback, 8),
                                       send_without_polling(loopback, 8)};
        loopback.receives.arm(false);
        for (const int entries : {4, device().limits().max_cqe + 1}) {
            EXPECT_EQ(ibv_resize_cq(cq, entries), EINVAL);
        }
        ASSERT_EQ(ibv_resize_cq(cq, 100), 0);
        EXPECT_GE(cq->cqe, 100);
        batches.push_back(send_without_polling(loopback, 8));
        loopback.receives.await_event();
        ASSERT_EQ(ibv_resize_cq(cq, 24), 0);
        EXPECT_LT(cq->cqe, 100);
        for (const Transfers& batch : batches) {
            for (const Transfer& transfer : batch) {
                loopback.expect_arrival(transfer);
            }
        }
        loopback.verify();
    }
}

PAIR_TEST(Cq, QueuesMayBeResizedUnderTraffic) {
    const uint32_t count = scaled(128, 32);
    const SharedReceiveQueue srq(count, 1);
    Connection link({.memory = 320 << 10, .depth = count, .srq = &srq});
    const Transfers transfers = plan_sends(link, count, 1100);
    link.prepare_responder(transfers);
    for (size_t i = 0; i < count; ++i) {
        if (i % 4 == 0) {
            const uint32_t entries = count << (i / 4 % 2);
            ASSERT_EQ(ibv_resize_cq((is_requester() ? link.sends : link.receives).get(),
                                    static_cast<int>(entries)),
                      0);
            ASSERT_EQ(srq.try_resize(entries), 0);
        }
        if (is_requester()) {
            link.post({transfers[i]});
        }
    }
    link.complete_and_verify(transfers);
}

void moderate(const CompletionQueue& queue, uint16_t count, uint16_t period) {
    ibv_modify_cq_attr wanted{IBV_CQ_ATTR_MODERATE, {count, period}};
    check(ibv_modify_cq(queue.get(), &wanted), "ibv_modify_cq");
}

// Returns the time from posting @count SENDs to the receiver's completion event.
Clock::duration time_to_event(Loopback& loopback, size_t count) {
    loopback.memory.place_from_start();
    loopback.receives.arm(false);
    const auto start = Clock::now();
    loopback.run(plan_sends(loopback, count, 10));
    loopback.receives.await_event();
    return Clock::now() - start;
}

// A busy machine only delays events, so "never early" and "early once" are both safe to ask.
TEST(Cq, ModerationHoldsTheEventForACountOrAPeriod) {
    const ibv_cq_moderation_caps most = device().attributes().cq_mod_caps;
    const std::chrono::microseconds period(most.max_cq_period);
    Loopback loopback({.memory = 4096, .depth = 4});
    moderate(loopback.receives, most.max_cq_count, most.max_cq_period);
    EXPECT_GE(time_to_event(loopback, 4), period);
    moderate(loopback.receives, 3, most.max_cq_period);
    EXPECT_GE(time_to_event(loopback, 2), period);
    await("an event that the count releases", [&] { return time_to_event(loopback, 3) < period; });
    moderate(loopback.receives, 0, 0);
    await("an event that nothing holds", [&] { return time_to_event(loopback, 1) < period; });
    EXPECT_FALSE(loopback.receives.has_event());
}

TEST(Cq, EveryVectorDeliversEvents) {
    const int vectors = device().context()->num_comp_vectors;
    EXPECT_GE(vectors, 4);
    for (int vector = 0; vector < vectors; ++vector) {
        const CompletionQueue queue(1, {.extended = vector % 2 == 1, .vector = vector});
        QueuePair qp({.depth = 1}, queue.get(), queue.get(), nullptr);
        qp.move(IBV_QPS_INIT);
        qp.post_receive(vector, {});
        queue.arm(false);
        qp.move(IBV_QPS_ERR);
        queue.await_event();
        EXPECT_EQ(queue.next().wr_id, static_cast<uint64_t>(vector));
    }
    EXPECT_EQ(error_of(ibv_create_cq(device().context(), 1, nullptr, nullptr, vectors)), EINVAL);
}

TEST(Extended, PollingYieldsEachCompletionOnce) {
    Loopback loopback({.extended = true});
    ibv_cq_ex* cq = loopback.receives.extended();
    ibv_poll_cq_attr nothing{};
    for (const size_t count : {1, 3}) {
        const Transfers transfers = send_without_polling(loopback, count);
        int outcome = ibv_start_poll(cq, &nothing);
        for (const Transfer& transfer : transfers) {
            ASSERT_EQ(outcome, 0);
            EXPECT_EQ(cq->wr_id, transfer.id);
            loopback.memory.expect(transfer.far, transfer.message());
            outcome = ibv_next_poll(cq);
        }
        EXPECT_EQ(outcome, ENOENT);
        ibv_end_poll(cq);
        ASSERT_EQ(ibv_start_poll(cq, &nothing), ENOENT);
    }
    loopback.verify();
}

uint64_t device_clock() {
    ibv_values_ex values{IBV_VALUES_MASK_RAW_CLOCK, {}};
    check(ibv_query_rt_values_ex(device().context(), &values), "ibv_query_rt_values_ex");
    return values.raw_clock.tv_sec * 1'000'000'000ULL + values.raw_clock.tv_nsec;
}

uint64_t wall_clock() {
    return std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

// The pause before each poll tells the time of completion from the time of polling.
TEST(Extended, TimestampsTellWhenARequestCompleted) {
    constexpr milliseconds kPause{20};
    constexpr uint64_t kPauseNanoseconds = std::chrono::nanoseconds(kPause).count();
    EXPECT_EQ(device().attributes().hca_core_clock, 1'000'000U);
    EXPECT_EQ(device().attributes().completion_timestamp_mask, ~0ULL);
    Loopback loopback({.extended = true});
    ibv_cq_ex* cq = loopback.receives.extended();
    const uint64_t wall_before = wall_clock();
    const uint64_t before = device_clock();
    send_without_polling(loopback, 1);
    const uint64_t after = device_clock();
    const uint64_t wall_after = wall_clock();
    std::this_thread::sleep_for(kPause);
    EXPECT_GE(device_clock() - after, kPauseNanoseconds);

    ibv_poll_cq_attr nothing{};
    ASSERT_EQ(ibv_start_poll(cq, &nothing), 0);
    const uint64_t stamp = ibv_wc_read_completion_ts(cq);
    EXPECT_TRUE(before <= stamp && stamp <= after) << before << ", " << stamp << ", " << after;
    // The two clocks cannot be read at the same instant, so one good reading is enough.
    await("a wall-clock time between the post and its completion", [&] {
        const uint64_t wall = ibv_wc_read_completion_wallclock_ns(cq);
        return wall_before <= wall && wall <= wall_after;
    });
    ibv_end_poll(cq);
}

PAIR_TEST(Extended, EveryServiceAndOperation) {
    for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_XRC_SEND}) {
        Connection link({.type = type, .global = true, .sl = 3, .extended = true});
        link.run(link.plan_each_opcode({0, 2000}));
        if (is_reliable(type)) {
            link.run({link.plan(IBV_WR_ATOMIC_CMP_AND_SWP, {8}),
                      link.plan(IBV_WR_ATOMIC_FETCH_AND_ADD, {8})});
        }
    }
}

TEST(Extended, ListIsPostedWholeOrNotAtAll) {
    Loopback loopback({.depth = 4, .inline_bytes = 64, .extended = true});
    const ibv_qp_cap capacity = loopback.qp.capacity();
    const auto write = [&](const Lengths& lengths, unsigned flags = IBV_SEND_SIGNALED) {
        return loopback.request(loopback.plan(IBV_WR_RDMA_WRITE, lengths, {}, flags));
    };
    EXPECT_EQ(loopback.qp.try_post({write({10}), write(Lengths(capacity.max_send_sge + 1, 1))}),
              EINVAL);
    EXPECT_EQ(
        loopback.qp.try_post({write({10}), write({capacity.max_inline_data, 1}, IBV_SEND_INLINE)}),
        EINVAL);
    EXPECT_EQ(loopback.qp.try_post(std::vector(capacity.max_send_wr + 1, write({10}))), ENOMEM);

    ibv_qp_ex* qp = ibv_qp_to_qp_ex(loopback.qp.get());
    ibv_wr_start(qp);
    loopback.qp.build(write({10}));
    ibv_wr_abort(qp);
    loopback.run(plan_sends(loopback, capacity.max_send_wr));
}

void work_in_a_thread_domain(const Device& shared) {
    use_device(shared);
    ibv_td_init_attr nothing{};
    const Owned<ibv_td, ibv_dealloc_td> thread(
        checked(ibv_alloc_td(shared.context(), &nothing), "ibv_alloc_td"));
    ibv_parent_domain_init_attr wanted{};
    wanted.pd = shared.domain();
    wanted.td = thread.get();
    const Domain parent(
        checked(ibv_alloc_parent_domain(shared.context(), &wanted), "ibv_alloc_parent_domain"));
    const SharedReceiveQueue srq(16, 4, parent.get());
    for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UD}) {
        const bool rc = type == IBV_QPT_RC;
        Loopback loopback({.type = type,
                           .extended = rc,
                           .domain = parent.get(),
                           .single_threaded = true,
                           .srq = rc ? nullptr : &srq});
        for (int lap = 0; lap < 3; ++lap) {
            loopback.run(loopback.plan_each_opcode({1, 2000}));
        }
        // A parent domain protects as the PD within it does.
        const Transfer send = loopback.plan(IBV_WR_SEND, {100});
        const Region region = loopback.memory.register_mr(shared.domain(), send.near[0], 0);
        Request request = loopback.request(send);
        request.sges[0].lkey = region->lkey;
        loopback.prepare(send);
        loopback.qp.post({request});
        loopback.expect_done(send);
        loopback.expect_arrival(send);
        loopback.verify();
        EXPECT_EQ(ibv_dealloc_pd(parent.get()), EBUSY);
        EXPECT_EQ(ibv_dealloc_td(thread.get()), EBUSY);
    }
}

TEST(Extended, ThreadsWorkSideBySideInTheirOwnDomains) {
    auto other = std::async(std::launch::async, work_in_a_thread_domain, std::cref(device()));
    work_in_a_thread_domain(device());
    other.get();
}

// Moves bytes within @owner's region, which belongs to the parent, with a QP of its own.
void work_with_imports(Endpoint& owner, const Transfer& transfer) {
    const int command = checked(dup(owner.qp.get()->context->cmd_fd), "dup");
    const Device imported(device().port_config(),
                          checked(ibv_import_device(command), "ibv_import_device"));
    use_device(imported);
    const Owned<ibv_pd, ibv_unimport_pd> domain(
        checked(ibv_import_pd(imported.context(), owner.qp.get()->pd->handle), "ibv_import_pd"));
    const Owned<ibv_mr, ibv_unimport_mr> region(
        checked(ibv_import_mr(domain.get(), owner.memory.region().handle), "ibv_import_mr"));
    if (region->length != owner.memory.region().length) {
        throw std::runtime_error("the imported region has another length");
    }
    Loopback loopback({.memory = 4096, .domain = domain.get()});
    Request request = owner.request(transfer);
    request.sges[0].lkey = region->lkey;
    request.rkey = region->rkey;
    loopback.qp.post({request});
    loopback.expect_done(transfer);
}

TEST(Extended, AnotherProcessImportsDeviceDomainAndRegion) {
    Loopback owner(small());
    const Transfer write = owner.plan(IBV_WR_RDMA_WRITE, {5000});
    owner.request(write);
    Child([&](Channel&) { work_with_imports(owner, write); }).join();
    owner.expect_arrival(write);
    // The imported objects must outlive the importing process.
    owner.run(owner.plan_each_opcode({1000}));
    EXPECT_EQ(error_of(ibv_import_mr(device().domain(), 0x7fffffff)), ENOENT);
}

}  // namespace
}  // namespace softib::test
