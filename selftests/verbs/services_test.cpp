// SPDX-License-Identifier: GPL-2.0
// The services UC and XRC, and atomic operations.
#include <sys/mman.h>

#include <algorithm>
#include <deque>

#include "support/pair/failures.hpp"

namespace softib::test {
namespace {

constexpr std::array kAtomics{IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WR_ATOMIC_FETCH_AND_ADD};

void run_sizes_around_each_mtu(ibv_qp_type type) {
    for (const ibv_mtu mtu : kMtus) {
        const uint32_t full = bytes_in(mtu);
        Connection link({.type = type, .memory = 70 * full, .mtu = mtu, .psn = 0xfffff0});
        link.run(link.plan_each_opcode({0, 1, full - 1, full, full + 1, 3 * full + 2}));
    }
}

PAIR_TEST(Uc, SizesAroundEachPathMtu) {
    run_sizes_around_each_mtu(IBV_QPT_UC);
}

// addressing.sh compares the ports' counters with this length.
PAIR_TEST(Uc, SendOf100001Bytes) {
    Connection link({.type = IBV_QPT_UC, .memory = 200 << 10, .mtu = IBV_MTU_1024});
    link.run({link.plan(IBV_WR_SEND, {100001})});
}

PAIR_TEST(Uc, UndeliverableMessagesAreDroppedAndTheNextArrives) {
    Connection link(small(IBV_QPT_UC));
    expect_drop(link, "drop_no_receive");
    expect_drop(
        link, "drop_uc_message", [](Request& request) { request.rkey ^= 1; }, IBV_WR_RDMA_WRITE);
    EXPECT_EQ(link.qp.state(), IBV_QPS_RTS);
    link.run(link.plan_each_opcode({1500}));
}

PAIR_TEST(Uc, ReceiverFollowsAJumpInThePsn) {
    Connection link(small(IBV_QPT_UC));
    link.run({link.plan(IBV_WR_SEND, {3000})});
    if (is_requester()) {
        link.qp.move(IBV_QPS_RESET);
        link.qp.attributes().sq_psn ^= 0x400000;
        link.qp.bring_to(IBV_QPS_RTS);
    }
    link.run({link.plan(IBV_WR_SEND, {3000})});
}

PAIR_TEST(Uc, LocalErrorStopsOnlyTheSendQueue) {
    Connection link(small(IBV_QPT_UC));
    expect_failure(link, link.plan(IBV_WR_SEND, {100}), IBV_WC_LOC_PROT_ERR,
                   [](Request& request) { request.sges[0].lkey ^= 1; });
    link.run_backwards(link.plan(IBV_WR_SEND, {3000}));
    if (is_requester()) {
        link.qp.move(IBV_QPS_RTS);
    }
    link.run({link.plan(IBV_WR_SEND, {3000})});
}

Descriptor new_file() {
    return {memfd_create("xrc", 0), "memfd_create"};
}

Settings xrc_in(const Descriptor& file) {
    Settings settings = small(IBV_QPT_XRC_SEND);
    settings.xrc_file = file.get();
    return settings;
}

PAIR_TEST(Xrc, SizesAroundEachPathMtu) {
    run_sizes_around_each_mtu(IBV_QPT_XRC_SEND);
}

TEST(Xrc, DomainBelongsToItsFileWhileItIsOpen) {
    const Descriptor file = new_file();
    EXPECT_EQ(error_of(open_xrc_domain(file.get(), 0)), EAGAIN);
    {
        const Endpoint target(xrc_in(file), Role::kResponder);
        EXPECT_TRUE(XrcDomain(open_xrc_domain(file.get(), 0)));
        EXPECT_EQ(error_of(open_xrc_domain(file.get(), O_CREAT | O_EXCL)), EINVAL);
        EXPECT_EQ(ibv_close_xrcd(target.xrc_queue->xrc_domain()), EBUSY);
        EXPECT_EQ(ibv_destroy_cq(target.receives.get()), EBUSY);
    }
    EXPECT_EQ(error_of(open_xrc_domain(file.get(), 0)), EAGAIN);
}

// A second process with its own SRQ. It checks one batch of @turns for each message from @parent.
void serve_as_guest(Channel& parent, const Descriptor& file, uint32_t target,
                    const std::vector<Transfers>& turns) {
    Settings settings = xrc_in(file);
    settings.xrc_target = target;
    Endpoint guest(settings, Role::kResponder);
    for (const Transfers& turn : turns) {
        for (const Transfer& transfer : turn) {
            guest.prepare(transfer);
        }
        parent.exchange(guest.name());
        parent.exchange(true);
        for (const Transfer& transfer : turn) {
            guest.expect_arrival(transfer);
        }
        guest.verify();
    }
}

PAIR_TEST(Xrc, TargetServesTwoProcessesAndOutlivesItsMaker) {
    const Descriptor file = new_file();
    Connection link(xrc_in(file));
    const uint32_t target = link.qp.get()->qp_num;
    const std::vector<Transfers> turns{link.plan_each_opcode({1100}), link.plan_each_opcode({100})};
    std::optional<Child> child;
    if (is_responder()) {
        child.emplace([&](Channel& parent) { serve_as_guest(parent, file, target, turns); });
    }
    for (const Transfers& turn : turns) {
        const EndpointAddress guest = channel().exchange(
            child ? child->channel().exchange(EndpointAddress{}) : EndpointAddress{});
        if (is_requester()) {
            const EndpointAddress maker = std::exchange(link.peer(), guest);
            link.post(turn);
            link.peer() = maker;
            for (const Transfer& transfer : turn) {
                link.expect_done(transfer);
            }
        }
        if (&turn == &turns.front()) {
            link.run(link.plan_each_opcode({200}));
            if (child) {
                link.qp.destroy();
            }
        }
        barrier();
        if (child) {
            child->channel().exchange(true);
        }
    }
    if (child) {
        child->join();
        Settings settings = xrc_in(file);
        settings.xrc_target = target;
        EXPECT_THROW(Endpoint(settings, Role::kResponder), std::system_error);
    }
    link.verify();
}

PAIR_TEST(Xrc, SrqMustBeOfTheTargetsDomain) {
    for (const bool exists : {false, true}) {
        Connection link(small(IBV_QPT_XRC_SEND));
        Endpoint stranger(small(IBV_QPT_XRC_SEND), Role::kResponder);
        const Transfer transfer = link.plan(IBV_WR_SEND, {100});
        stranger.prepare(transfer);
        const uint32_t number = channel().exchange(stranger.name().srq_number);
        expect_failure(link, transfer, IBV_WC_REM_INV_REQ_ERR,
                       [&](Request& request) { request.srq_number = exists ? number : 0xfffffe; });
        expect_responder_event(link, IBV_EVENT_QP_REQ_ERR);
        stranger.verify();
    }
}

PAIR_TEST(Xrc, KeysMustBeOfTheNamedSrqsProtectionDomain) {
    const Descriptor file = new_file();
    const Domain other = device().new_domain();
    Connection link(xrc_in(file));
    const SharedReceiveQueue sibling(1, 1, other.get(), file.get(), link.receives.get());
    const uint32_t number = channel().exchange(sibling.number());
    expect_failure(link, link.plan(IBV_WR_RDMA_WRITE, {100}), IBV_WC_REM_ACCESS_ERR,
                   [&](Request& request) { request.srq_number = number; });
    expect_responder_event(link, IBV_EVENT_QP_ACCESS_ERR);
}

// Additions, and comparisons that hold and that miss by one bit.
Transfers plan_atomics(Endpoint& endpoint, size_t count) {
    Transfers transfers;
    for (size_t i = 0; i < count; ++i) {
        transfers.push_back(endpoint.plan(kAtomics[i % 2], {8}));
        transfers.back().comparison_holds = i % 4 != 0;
    }
    return transfers;
}

PAIR_TEST(Atomics, ReturnTheOldWordAndLeaveTheNew) {
    for (const ibv_qp_type type : kReliableTypes) {
        if (!both_support(type)) {
            continue;
        }
        for (const uint8_t reads : {1, 16}) {
            Connection link({.type = type, .memory = 8192, .reads = reads});
            Transfers transfers = plan_atomics(link, 40);
            transfers.push_back(link.plan(IBV_WR_ATOMIC_FETCH_AND_ADD, {3, 5}));
            link.run(transfers);
        }
    }
}

PAIR_TEST(Atomics, FenceWaitsForTheResult) {
    Connection link(small());
    const Transfer add = link.plan(IBV_WR_ATOMIC_FETCH_AND_ADD, {8});
    Transfer echo = link.plan(IBV_WR_SEND, {8}, {}, IBV_SEND_SIGNALED | IBV_SEND_FENCE);
    echo.id = add.id;
    link.run({add, echo}, [&](Request& request) { request.sges = link.memory.sges(add.near); });
}

// A requester that starts again at its first PSN looks like one that lost every response.
PAIR_TEST(Atomics, RepeatedRequestsGetTheSavedResponses) {
    for (const ibv_qp_type type : kReliableTypes) {
        Settings settings = small(type);
        settings.depth = settings.reads = device().limits().max_qp_rd_atom;
        Connection link(settings);
        const Transfers transfers = plan_atomics(link, settings.reads);
        link.run(transfers);
        const CounterDelta duplicates("rc_duplicate_requests");
        barrier();
        if (is_requester()) {
            for (const Transfer& transfer : transfers) {
                link.memory.store(transfer.near, Bytes(8));
            }
            link.qp.move(IBV_QPS_RESET);
            link.qp.bring_to(IBV_QPS_RTS);
            link.post(transfers);
        }
        link.complete_and_verify(transfers);
        if (is_responder()) {
            EXPECT_EQ(duplicates.value(), transfers.size());
        }
    }
}

// Repeatedly adds one to a word, and records the values that it fetched.
class Adder {
public:
    Adder(Endpoint& endpoint, uint64_t address, uint32_t rkey) : endpoint_(endpoint) {
        for (size_t i = 0; i < kCount; ++i) {
            Request request = endpoint.request(
                transfers_.emplace_back(endpoint.plan(IBV_WR_ATOMIC_FETCH_AND_ADD, {8})));
            request.remote_address = address;
            request.rkey = rkey;
            request.compare_add = 1;
            requests_.push_back(request);
        }
    }

    void start() const { endpoint_.qp.post(requests_); }

    void collect(std::vector<uint64_t>& found) const {
        for (const Transfer& transfer : transfers_) {
            endpoint_.expect_status(endpoint_.sends, transfer.id, IBV_WC_SUCCESS);
            std::memcpy(&found.emplace_back(), endpoint_.memory.pointer(transfer.near[0].offset),
                        8);
        }
    }

    static constexpr size_t kCount = 64;

private:
    Endpoint& endpoint_;
    Transfers transfers_;
    std::vector<Request> requests_;
};

// Three QPs of the requester, and one of the responder's own, race for one word.
PAIR_TEST(Atomics, RacingAddersEachSeeAnotherValue) {
    constexpr size_t kRemote = 3;
    const Settings settings{.memory = 8192, .depth = Adder::kCount};
    Loopback owner(settings);
    const Layout word = owner.memory.place({8}, 8);
    owner.memory.store(word, Bytes(8));
    const EndpointAddress theirs = channel().exchange(owner.name());
    const EndpointAddress target = is_requester() ? theirs : owner.name();
    std::deque<Connection> links;
    std::deque<Adder> adders;
    while (links.size() < kRemote) {
        links.emplace_back(settings);
    }
    for (size_t i = 0; i < (is_requester() ? kRemote : 1); ++i) {
        Endpoint& endpoint = is_requester() ? static_cast<Endpoint&>(links[i]) : owner;
        adders.emplace_back(endpoint, target.memory + word[0].offset, target.rkey);
    }
    barrier();
    std::ranges::for_each(adders, &Adder::start);
    std::vector<uint64_t> found;
    for (const Adder& adder : adders) {
        adder.collect(found);
    }
    std::array<uint64_t, Adder::kCount> local{};
    std::copy_n(found.begin(), local.size(), local.begin());
    local = channel().exchange(local);
    if (is_requester()) {
        found.insert(found.end(), local.begin(), local.end());
        std::ranges::sort(found);
        for (size_t i = 0; i < found.size(); ++i) {
            ASSERT_EQ(found[i], i);
        }
    } else {
        EXPECT_EQ(*static_cast<uint64_t*>(owner.memory.pointer(word[0].offset)),
                  (kRemote + 1) * Adder::kCount);
    }
}

void expect_faults_refused(ibv_wr_opcode opcode, unsigned right, Settings settings) {
    {
        Connection link(settings);
        expect_failure(link, link.plan(opcode, {8}), IBV_WC_REM_INV_REQ_ERR,
                       [](Request& request) { request.remote_address += 4; });
        expect_responder_event(link, IBV_EVENT_QP_REQ_ERR);
    }
    for (const auto& [length, access] : {std::pair{8U, kAllAccess & ~right}, {7U, kAllAccess}}) {
        Connection link(settings);
        const Transfer transfer = link.plan(opcode, {8});
        const Region region =
            link.memory.register_mr(device().domain(), {transfer.far[0].offset, length}, access);
        expect_no_access(link, transfer,
                         {link.memory.address(transfer.far[0].offset), region->rkey});
    }
    settings.access &= ~right;
    Connection link(settings);
    expect_failure(link, link.plan(opcode, {8}), IBV_WC_REM_INV_REQ_ERR);
    expect_responder_event(link, IBV_EVENT_QP_REQ_ERR);
}

PAIR_TEST(Atomics, NeedAlignmentRangeAndRights) {
    expect_faults_refused(IBV_WR_ATOMIC_CMP_AND_SWP, IBV_ACCESS_REMOTE_ATOMIC, small());
    expect_faults_refused(IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC,
                          small(IBV_QPT_XRC_SEND));
}

PAIR_TEST(Atomics, NeedEightLocalBytes) {
    for (const uint32_t length : {0, 7}) {
        Connection link(small());
        expect_failure(link, link.plan(IBV_WR_ATOMIC_FETCH_AND_ADD, {8}), IBV_WC_LOC_LEN_ERR,
                       [&](Request& request) { request.sges[0].length = length; });
        link.verify();
    }
}

PAIR_TEST(Atomics, AtomicWriteWorksWhereItIsReported) {
    const bool here = device().can(kCanWriteAtomically);
    if (!here) {
        const CompletionQueue queue(1);
        ibv_qp_init_attr_ex wanted =
            creation_attributes({.extended = true}, queue.get(), queue.get());
        wanted.send_ops_flags |= IBV_QP_EX_WITH_ATOMIC_WRITE;
        EXPECT_EQ(error_of(ibv_create_qp_ex(device().context(), &wanted)), EOPNOTSUPP);
    }
    if (!channel().exchange(here) || !here) {
        throw Skip("this kernel has no ATOMIC WRITE");
    }
    for (const ibv_qp_type type : kReliableTypes) {
        Connection link({.type = type, .reads = 2, .extended = true});
        Transfers transfers;
        for (int i = 0; i < 5; ++i) {
            transfers.push_back(link.plan(IBV_WR_RDMA_WRITE, {1500}));
            transfers.push_back(link.plan(IBV_WR_ATOMIC_WRITE, {8}));
        }
        link.run(transfers);
    }
    expect_faults_refused(IBV_WR_ATOMIC_WRITE, IBV_ACCESS_REMOTE_WRITE,
                          {.memory = 4096, .extended = true});
}

}  // namespace
}  // namespace softib::test
