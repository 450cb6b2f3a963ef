// SPDX-License-Identifier: GPL-2.0
// Tests of memory windows, and of MRs with re-registration, an iova, huge pages or fork.
#include <sys/resource.h>

#include <list>

#include "support/util/address_space.hpp"
#include "support/verbs/mapping.hpp"
#include "window.hpp"

namespace softib::test {
namespace {

constexpr std::array kWindowTypes{IBV_MW_TYPE_1, IBV_MW_TYPE_2};

// Runs @transfer through the responder's @grant. The SEND tells a UC responder that it has arrived.
void run_through(Connection& link, const Transfer& transfer, const RemoteBuffer& grant) {
    const RemoteBuffer theirs = channel().exchange(grant);
    link.run({transfer, link.plan(IBV_WR_SEND, {1})},
             [&](Request& request) { theirs.apply(request); });
}

PAIR_TEST(Windows, GiveEachRemoteRightOverTheirRange) {
    for (const ibv_mw_type type : kWindowTypes) {
        Connection link(small());
        Window window(link, type);
        for (const auto& [opcode, right] :
             {std::pair{IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE},
              {IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ},
              {IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC}}) {
            const Transfer transfer = link.plan(opcode, {is_atomic(opcode) ? 8U : 5000U});
            run_through(link, transfer, window.bind(transfer.far[0], right));
            window.unbind();
        }
    }
}

PAIR_TEST(Windows, SecondTypeIsInvalidatedOnlyThroughTheQpThatBoundIt) {
    Connection link(small());
    Window window(link, IBV_MW_TYPE_2);
    const Transfer transfer = link.plan(IBV_WR_RDMA_WRITE, {100});
    const RemoteBuffer grant = window.bind(transfer.far[0]);
    Loopback other(small());
    invalidate(other, grant.rkey, IBV_WC_MW_BIND_ERR);
    run_through(link, transfer, grant);
    window.unbind();
}

PAIR_TEST(Windows, WorkOnUc) {
    for (const ibv_mw_type type : kWindowTypes) {
        Connection link(small(IBV_QPT_UC));
        Window window(link, type);
        const Transfer transfer = link.plan(IBV_WR_RDMA_WRITE, {5000});
        const RemoteBuffer grant = window.bind(transfer.far[0]);
        run_through(link, transfer, grant);
        window.unbind();
        const RemoteBuffer theirs = channel().exchange(grant);
        expect_drop(
            link, "drop_uc_message", [&](Request& request) { theirs.apply(request); },
            IBV_WR_RDMA_WRITE);
    }
}

PAIR_TEST(Windows, SecondTypeMayCountFromZero) {
    Connection link(small());
    Window window(link, IBV_MW_TYPE_2);
    const Transfer transfer = link.plan(IBV_WR_RDMA_WRITE, {5000});
    const Piece piece = transfer.far[0];
    RemoteBuffer grant =
        window.bind({piece.offset - 77, piece.length + 77}, kRemoteAccess | IBV_ACCESS_ZERO_BASED);
    grant.address = 77;
    run_through(link, transfer, grant);
}

PAIR_TEST(Windows, RefuseWhatTheyDoNotGive) {
    const std::vector<std::function<RemoteBuffer(Window&, Piece)>> cases{
        [](Window& window, Piece piece) {
            return window.bind({piece.offset, piece.length - 1});
        },
        [](Window& window, Piece piece) {
            const RemoteBuffer grant = window.bind({piece.offset + 1, piece.length});
            return RemoteBuffer{grant.address - 1, grant.rkey};
        },
        [](Window& window, Piece piece) { return window.bind(piece, IBV_ACCESS_REMOTE_READ); },
        [](Window& window, Piece piece) {
            return RemoteBuffer{window.bind(piece).address, window.region()->rkey};
        },
        [](Window& window, Piece piece) {
            const RemoteBuffer grant = window.bind(piece);
            window.unbind();
            return grant;
        },
        [](Window& window, Piece piece) {
            const RemoteBuffer stale = window.bind(piece);
            window.unbind();
            window.bind(piece);
            return stale;
        },
        [](Window& window, Piece piece) {
            const RemoteBuffer grant = window.bind(piece);
            window.free();
            return grant;
        }};
    for (const ibv_mw_type type : kWindowTypes) {
        for (size_t i = 0; i < cases.size(); ++i) {
            SCOPED_TRACE(testing::Message() << "type " << type << ", case " << i);
            Connection link({.memory = 4096, .depth = 4});
            Window window(link, type);
            const Transfer transfer = link.plan(IBV_WR_RDMA_WRITE, {1500});
            expect_no_access(link, transfer, cases[i](window, transfer.far[0]));
        }
    }
}

PAIR_TEST(Windows, OnlyTheFirstTypeServesOtherQueuePairs) {
    for (const ibv_mw_type type : kWindowTypes) {
        Loopback binder(small());
        Connection link(small());
        Window window(binder, type);
        const Transfer transfer = link.plan(IBV_WR_RDMA_WRITE, {1500});
        const RemoteBuffer grant = window.bind(transfer.far[0]);
        if (type == IBV_MW_TYPE_2) {
            expect_no_access(link, transfer, grant);
        } else if (const RemoteBuffer theirs = channel().exchange(grant); is_requester()) {
            Request request = link.request(transfer);
            theirs.apply(request);
            link.qp.post({request});
            link.expect_done(transfer);
        } else {
            binder.memory.expect(transfer.far, transfer.message());
        }
        barrier();
        binder.verify();
    }
}

// The window can be bound again only if the SEND has freed it.
PAIR_TEST(Windows, SendWithInvalidateAroundEachPathMtu) {
    for (const ibv_mtu mtu : kMtus) {
        const uint32_t full = bytes_in(mtu);
        Connection link({.memory = 8 * full + 2048, .depth = 4, .mtu = mtu});
        Window window(link, IBV_MW_TYPE_2);
        RemoteBuffer grant{};
        Transfer write{};
        for (const uint32_t length : {0U, 1U, full - 1, full, full + 1}) {
            write = link.plan(IBV_WR_RDMA_WRITE, {10});
            if (is_responder()) {
                grant = window.bind(write.far[0]);
            }
            const RemoteBuffer theirs = channel().exchange(grant);
            Transfer send = link.plan(IBV_WR_SEND_WITH_INV, {length});
            send.invalidated_key = (is_requester() ? theirs : grant).rkey;
            link.run({write, send}, [&](Request& request) { theirs.apply(request); });
        }
        expect_no_access(link, link.plan(IBV_WR_RDMA_WRITE, {10}), grant);
    }
}

PAIR_TEST(Windows, SendInvalidatesTheSecondType) {
    for (const uint32_t length : {100U, 3000U}) {
        Connection link({.memory = 8192, .depth = 4});
        Window window(link, IBV_MW_TYPE_2);
        Transfer send = link.plan(IBV_WR_SEND_WITH_INV, {length});
        const Transfer write = link.plan(IBV_WR_RDMA_WRITE, {10});
        const RemoteBuffer grant = is_responder() ? window.bind(write.far[0]) : RemoteBuffer{};
        const RemoteBuffer theirs = channel().exchange(grant);
        send.invalidated_key = (is_requester() ? theirs : grant).rkey;
        link.run({send});
        expect_no_access(link, write, grant);
    }
}

PAIR_TEST(Windows, SendInvalidatesNeitherRegionsNorTheFirstType) {
    for (const bool of_region : {false, true}) {
        Connection link(small());
        Window window(link, IBV_MW_TYPE_1);
        Transfer send = link.plan(IBV_WR_SEND_WITH_INV, {100});
        send.invalidated_key =
            channel().exchange(of_region ? link.name().rkey : window.bind(send.far[0]).rkey);
        link.prepare_responder({send});
        expect_failure(link, send, IBV_WC_REM_ACCESS_ERR);
        if (is_responder()) {
            link.expect_status(link.receives, send.id, IBV_WC_REM_INV_REQ_ERR);
            link.memory.accept(send.far, 100);
        }
        link.verify();
    }
}

TEST(Windows, FencedInvalidationWaitsForEarlierRequests) {
    Loopback loopback(small());
    Window window(loopback, IBV_MW_TYPE_2);
    const Transfer read = loopback.plan(IBV_WR_RDMA_READ, {10000});
    const RemoteBuffer grant = window.bind(read.far[0]);
    loopback.prepare(read);
    Request request = loopback.request(read);
    grant.apply(request);
    loopback.qp.post({request,
                      {.id = kLocalId,
                       .opcode = IBV_WR_LOCAL_INV,
                       .flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE,
                       .key = grant.rkey}});
    loopback.expect_done(read);
    expect_local(loopback, IBV_WC_LOCAL_INV, IBV_WC_SUCCESS);
    loopback.verify();
}

TEST(Windows, BadBindsAndInvalidationsFailTheQueuePair) {
    constexpr Piece kPiece{1000, 100};
    constexpr ibv_wc_status kFails = IBV_WC_MW_BIND_ERR;
    const Domain other = device().new_domain();
    using Case = std::function<void(Loopback&, ibv_mw_type)>;
    const std::vector<Case> cases{
        [&](Loopback& loopback, auto type) {
            Window(loopback, type, kAllAccess).bind(kPiece, kRemoteAccess, kFails);
        },
        [&](Loopback& loopback, auto type) {
            Window(loopback, type, IBV_ACCESS_MW_BIND)
                .bind(kPiece, IBV_ACCESS_REMOTE_WRITE, kFails);
        },
        [&](Loopback& loopback, auto type) {
            Window(loopback, type, kBindable, other.get()).bind(kPiece, kRemoteAccess, kFails);
        },
        [&](Loopback& loopback, auto type) {
            Window(loopback, type).bind({loopback.memory.end() - 99, 100}, kRemoteAccess, kFails);
        },
        [&](Loopback& loopback, auto type) {
            Window(loopback, type).bind({Memory::kMargin - 1, 100}, kRemoteAccess, kFails);
        },
        [&](Loopback& loopback, auto type) {
            Window window(loopback, type);
            const RemoteBuffer grant = window.bind(kPiece);
            if (type == IBV_MW_TYPE_1) {
                invalidate(loopback, grant.rkey, kFails);
            } else {
                window.bind(kPiece, kRemoteAccess, kFails);
            }
        },
        [&](Loopback& loopback, auto type) {
            invalidate(loopback, loopback.name().rkey ^ (type == IBV_MW_TYPE_1 ? 0 : 1), kFails);
        },
        [&](Loopback& loopback, auto type) {
            Window window(loopback, type);
            const RemoteBuffer grant = window.bind(kPiece);
            loopback.qp.post({{.id = kLocalId, .sges = {{grant.address, 1, grant.rkey}}}});
            expect_local(loopback, IBV_WC_SEND, IBV_WC_LOC_PROT_ERR);
        }};
    for (const ibv_mw_type type : kWindowTypes) {
        for (size_t i = 0; i < cases.size(); ++i) {
            SCOPED_TRACE(testing::Message() << "type " << type << ", case " << i);
            Loopback loopback({.memory = 4096, .depth = 4});
            cases[i](loopback, type);
            EXPECT_EQ(loopback.qp.state(), IBV_QPS_ERR);
            loopback.verify();
        }
    }
}

// Returns zero or an errno.
int reregister(ibv_mr* region, int changes, ibv_pd* domain, void* start, size_t length,
               int access) {
    return ibv_rereg_mr(region, changes, domain, start, length, access) == 0 ? 0 : errno;
}

int change_access(ibv_mr* region, int access) {
    return reregister(region, IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0, access);
}

TEST(Windows, HoldTheirRegionWhileBound) {
    for (const ibv_mw_type type : kWindowTypes) {
        Loopback loopback(small());
        Window window(loopback, type);
        window.bind({1000, 100});
        ASSERT_EQ(ibv_dereg_mr(window.region()), EBUSY);
        EXPECT_EQ(change_access(window.region(), 0), EBUSY);
        window.unbind();
        EXPECT_EQ(change_access(window.region(), 0), 0);
    }
}

RemoteBuffer remote_buffer_of(const Region& region) {
    return {reinterpret_cast<uintptr_t>(region->addr), region->rkey};
}

PAIR_TEST(Regions, ReregistrationGivesNewRightsRangeAndDomain) {
    Connection link(small());
    const Domain other = device().new_domain();
    const Transfer first = link.plan(IBV_WR_RDMA_WRITE, {100});
    const Transfer second = link.plan(IBV_WR_RDMA_WRITE, {9000});
    const Region region = link.memory.register_mr(other.get(), first.far[0], 0);
    const RemoteBuffer before = remote_buffer_of(region);

    EXPECT_EQ(change_access(region.get(), kAllAccess), 0);
    EXPECT_EQ(reregister(region.get(), IBV_REREG_MR_CHANGE_PD, device().domain(), nullptr, 0, 0),
              0);
    run_through(link, first, before);

    void* start = link.memory.pointer(second.far[0].offset);
    EXPECT_EQ(reregister(region.get(), IBV_REREG_MR_CHANGE_TRANSLATION, nullptr, start, 9000, 0),
              0);
    EXPECT_EQ(region->rkey, before.rkey);
    run_through(link, second, remote_buffer_of(region));
    expect_no_access(link, link.plan(IBV_WR_RDMA_WRITE, {100}), before);
}

PAIR_TEST(Regions, ReregistrationTakesRightsAndDomainAway) {
    const Domain other = device().new_domain();
    for (const bool moves : {false, true}) {
        Connection link(small());
        const Transfer transfer = link.plan(IBV_WR_RDMA_WRITE, {100});
        const Region region =
            link.memory.register_mr(device().domain(), transfer.far[0], kAllAccess);
        run_through(link, transfer, remote_buffer_of(region));
        EXPECT_EQ(moves
                      ? reregister(region.get(), IBV_REREG_MR_CHANGE_PD, other.get(), nullptr, 0, 0)
                      : change_access(region.get(), IBV_ACCESS_REMOTE_READ),
                  0);
        expect_no_access(link, link.plan(IBV_WR_RDMA_WRITE, {100}), remote_buffer_of(region));
    }
}

PAIR_TEST(Regions, FailedReregistrationChangesNothing) {
    Connection link(small());
    const Domain other = device().new_domain();
    const Transfer transfer = link.plan(IBV_WR_RDMA_WRITE, {3000});
    const Region region = link.memory.register_mr(device().domain(), transfer.far[0], kAllAccess);
    const Pages forbidden(4096);
    checked(mprotect(forbidden.bytes().data(), 4096, PROT_NONE), "mprotect");
    EXPECT_EQ(reregister(region.get(), IBV_REREG_MR_FLAGS_SUPPORTED, other.get(),
                         forbidden.bytes().data(), 4096, IBV_ACCESS_LOCAL_WRITE),
              EFAULT);
    EXPECT_EQ(change_access(region.get(), IBV_ACCESS_REMOTE_WRITE), EINVAL);
    run_through(link, transfer, remote_buffer_of(region));
}

TEST(Regions, ReadOnlyPagesNeverBecomeWritable) {
    const Pages pages(4096);
    checked(mprotect(pages.bytes().data(), 4096, PROT_READ), "mprotect");
    EXPECT_EQ(error_of(ibv_reg_mr(device().domain(), pages.bytes().data(), 4096, kAllAccess)),
              EFAULT);
    const Region region(checked(
        ibv_reg_mr(device().domain(), pages.bytes().data(), 4096, unsigned{IBV_ACCESS_REMOTE_READ}),
        "ibv_reg_mr"));
    EXPECT_EQ(change_access(region.get(), kAllAccess), EFAULT);
}

// Linux requires only that the address and the iova have the same offset within a page.
PAIR_TEST(Regions, AnswerAtTheirIovaOnBothSides) {
    constexpr uint32_t kLength = 9000;
    for (const uint64_t page : {0ULL, (1ULL << 32) - kPageSize, 0 - 4ULL * kPageSize}) {
        Connection link({.memory = 4 * kLength + 1000});
        for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
            const Transfer transfer = link.plan(opcode, {kLength});
            const size_t offset = (is_requester() ? transfer.near : transfer.far)[0].offset;
            const uint64_t iova = page + link.memory.address(offset) % kPageSize;
            const Region region(
                checked(ibv_reg_mr_iova2(device().domain(), link.memory.pointer(offset), kLength,
                                         iova, kAllAccess | IBV_ACCESS_RELAXED_ORDERING),
                        "ibv_reg_mr_iova2"));
            const RemoteBuffer theirs = channel().exchange(RemoteBuffer{iova, region->rkey});
            link.run({transfer}, [&](Request& request) {
                theirs.apply(request);
                request.sges = {{iova, kLength, region->lkey}};
            });
            if (opcode == IBV_WR_RDMA_READ) {
                expect_no_access(link, link.plan(opcode, {100}), remote_buffer_of(region));
            }
        }
    }
}

PAIR_TEST(Regions, MayCountFromZero) {
    Connection link(small());
    const Transfer transfer = link.plan(IBV_WR_RDMA_WRITE, {9000});
    const Region region = link.memory.register_mr(
        device().domain(), {transfer.far[0].offset - 5, 9005}, kAllAccess | IBV_ACCESS_ZERO_BASED);
    run_through(link, transfer, {5, region->rkey});
}

PAIR_TEST(Regions, MayLieInHugePages) {
    constexpr size_t kHuge = 2 << 20;
    constexpr uint32_t kLength = 10000;
    Connection link({.memory = 8 * kLength});
    try {
        const Pages probe(2 * kHuge, MAP_HUGETLB);
    } catch (const std::system_error&) {
        throw Skip("needs four free huge pages of 2 MiB");
    }
    const Mapping huge(2 * kHuge, kAllAccess | IBV_ACCESS_HUGETLB, MAP_HUGETLB);
    Bytes expected(2 * kHuge);
    for (const size_t offset : {size_t{0}, kHuge - 4999, 2 * kHuge - kLength}) {
        const RemoteBuffer theirs =
            channel().exchange(RemoteBuffer{huge.sge(offset, 0).addr, huge.region().rkey});
        const Transfer write = link.plan(IBV_WR_RDMA_WRITE, {kLength});
        const Transfer read{write.id, IBV_WR_RDMA_READ, IBV_SEND_SIGNALED, write.far, write.far};
        if (is_responder()) {
            std::ranges::copy(write.message(), &expected[offset]);
            continue;
        }
        for (const Transfer& transfer : {write, read}) {
            Request request = link.request(transfer);
            theirs.apply(request);
            link.qp.post({request});
            link.expect_done(transfer);
        }
    }
    barrier();
    compare(huge.bytes(), expected, "the huge pages");
    link.verify();
}

// After fork, copy-on-write must not separate the parent from its registered pages.
PAIR_TEST(Regions, StayWithTheParentAcrossFork) {
    Connection link;
    EXPECT_EQ(ibv_is_fork_initialized(), IBV_FORK_UNNEEDED);
    Child child([&](Channel& parent) {
        parent.exchange(true);
        link.memory.verify();
        link.memory.store({{0, 96 << 10}}, Bytes(96 << 10));
    });
    link.run(link.plan_each_opcode({5000}));
    child.channel().exchange(true);
    child.join();
    link.run(link.plan_each_opcode({3000}));
}

void expect_error(int actual, int expected, const std::string& what) {
    if (actual != expected) {
        throw std::runtime_error(what + ": " + std::strerror(actual) + ", not " +
                                 std::strerror(expected));
    }
}

void limit_locked_memory(size_t bytes) {
    constexpr uid_t kNobody = 65534;
    const rlimit limit{bytes, bytes};
    checked(setrlimit(RLIMIT_MEMLOCK, &limit), "setrlimit");
    if (geteuid() == 0) {
        checked(setuid(kNobody), "setuid");
    }
}

void check_locked_memory_limit(Channel& /*parent*/) {
    constexpr size_t kLimit = 512 << 10;
    limit_locked_memory(kLimit);
    const Pages pages(kLimit + 1);
    const auto registration_error = [&](size_t length) {
        return error_of(
            Region(ibv_reg_mr(device().domain(), pages.bytes().data(), length, kAllAccess)).get());
    };
    expect_error(registration_error(kLimit + 1), ENOMEM, "a region over the limit");
    {
        const SharedReceiveQueue srq(4);
        Loopback loopback({.memory = 8192, .depth = 4, .srq = &srq});
        const ibv_device_attr& most = device().limits();
        ibv_qp_init_attr_ex qp =
            creation_attributes({.depth = static_cast<uint32_t>(most.max_qp_wr)},
                                loopback.sends.get(), loopback.sends.get());
        expect_error(registration_error(kLimit), ENOMEM, "a region beside others");
        expect_error(error_of(ibv_create_qp_ex(device().context(), &qp)), ENOMEM, "a long QP");
        expect_error(error_of(ibv_create_cq(device().context(), most.max_cqe, nullptr, nullptr, 0)),
                     ENOMEM, "a long CQ");
        expect_error(ibv_resize_cq(loopback.sends.get(), most.max_cqe), ENOMEM, "a growing CQ");
        expect_error(srq.try_resize(most.max_srq_wr), ENOMEM, "a growing SRQ");
        expect_error(srq.try_resize(64), 0, "a slightly growing SRQ");
        expect_error(ibv_resize_cq(loopback.sends.get(), 256), 0, "a slightly growing CQ");
        loopback.run({loopback.plan(IBV_WR_SEND, {3000})});
    }
    expect_error(registration_error(kLimit), 0, "a region at the limit, once all else is freed");
}

TEST(Regions, AndRingsCountAgainstTheLockedMemoryLimit) {
    Child(check_locked_memory_limit).join();
}

// With 64 KiB pages these rings share pages with those of the connection, which must outlive them.
void check_default_limit(Channel& /*parent*/) {
    constexpr size_t kLinuxDefault = 8 << 20;
    constexpr int kQps = 256;
    limit_locked_memory(kLinuxDefault);
    const CompletionQueue queue(1);
    std::list<QueuePair> qps;
    const auto add_half = [&] {
        for (int i = 0; i < kQps / 2; ++i) {
            qps.emplace_back(small(), queue.get(), queue.get(), nullptr);
        }
    };
    add_half();
    Loopback loopback(small());
    add_half();
    loopback.run(loopback.plan_each_opcode({1000}));
    qps.clear();
    check(ibv_resize_cq(loopback.sends.get(), 64), "ibv_resize_cq");
    loopback.run(loopback.plan_each_opcode({100}));
}

TEST(Regions, AndRingsOfManyQpsFitInTheDefaultLimit) {
    Child(check_default_limit).join();
}

}  // namespace
}  // namespace softib::test
