// SPDX-License-Identifier: GPL-2.0
// Tests with rings that are corrupted, shared with child processes, overwritten by RDMA, or
// unmapped.
#include <rdma/softib-abi.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <semaphore>

#include "fixture.hpp"

namespace softib::test {
namespace {

constexpr uint32_t kMemory = 16 << 10;
constexpr uint32_t kLongest = 3000;
constexpr unsigned kDepth = 8;

template <typename List>
auto pick(std::mt19937_64& random, const List& list) {
    return list[random() % list.size()];
}

// Writes chosen and random values into rings, from a thread of its own.
class RingCorrupter {
public:
    struct Values {
        std::vector<uint32_t> words;
        std::vector<uint64_t> addresses;
        // ATOMIC WRITE takes its data from the ring, as inline data does.
        bool avoids_atomic_write;
    };

    RingCorrupter(Values values, uint64_t stream)
        : values_(std::move(values)), random_(generator(stream)) {}
    ~RingCorrupter() {
        writes_left_ = -1;
        wanted_.release();
    }

    void start(int writes) {
        writes_left_ = writes;
        wanted_.release();
    }
    void finish() { done_.acquire(); }

private:
    void run() {
        for (wanted_.acquire(); writes_left_ >= 0; wanted_.acquire()) {
            for (; writes_left_ > 0; --writes_left_) {
                corrupt_entry(pick(random_, rings_));
                if (random_() % 8 == 0) {
                    std::this_thread::yield();
                }
            }
            done_.release();
        }
    }

    void corrupt_entry(std::span<uint8_t> ring) {
        // No ring here has more than this in use.
        constexpr size_t kEntryBytes = kDepth * 112;
        const size_t offset = sizeof(softib_ring_header) + random_() % kEntryBytes;
        switch (random_() % 16) {
        case 0:
            return corrupt_header(*reinterpret_cast<softib_ring_header*>(ring.data()));
        case 1 ... 4:
            return put<uint64_t>(ring, offset, pick(random_, values_.addresses));
        case 5 ... 9:
            return put<uint32_t>(ring, offset, pick(random_, values_.words));
        case 10 ... 12:
            return put<uint8_t>(ring, offset / 16 * 16 + 8 + random_() % 3, random_() % 36);
        case 13:
            return put<uint8_t>(ring, offset, random_());
        default:
            return put<uint64_t>(ring, offset, random_());
        }
    }

    void corrupt_header(softib_ring_header& header) {
        const std::array words{&header.producer, &header.producer, &header.consumer, &header.flags,
                               &header.arm};
        const std::atomic_ref word(*pick(random_, words));
        word = random_() % 4 != 0 ? word + random_() % (4 * kDepth) - kDepth : random_();
    }

    template <typename T>
    void put(std::span<uint8_t> ring, size_t offset, T value) {
        offset -= offset % sizeof(T);
        if (values_.avoids_atomic_write && offset % 16 == offsetof(softib_send_wqe, opcode) &&
            static_cast<uint8_t>(value) == SOFTIB_WR_ATOMIC_WRITE) {
            return;
        }
        std::atomic_ref(*reinterpret_cast<T*>(&ring[offset])) = value;
    }

    Values values_;
    std::mt19937_64 random_;
    Rings rings_ = mapped_rings();
    std::atomic<int> writes_left_;
    std::counting_semaphore<> wanted_{0};
    std::counting_semaphore<> done_{0};
    std::jthread thread_{[this] { run(); }};
};

struct CompletionCounts {
    unsigned successes = 0;
    unsigned errors = 0;

    void add_from(const CompletionQueue& queue) {
        std::array<ibv_wc, 2 * kDepth> completions{};
        const int polled = ibv_poll_cq(queue.get(), completions.size(), completions.data());
        for (const ibv_wc& completion : std::span(completions).first(std::max(polled, 0))) {
            successes += completion.status == IBV_WC_SUCCESS;
            errors +=
                completion.status != IBV_WC_SUCCESS && completion.status != IBV_WC_WR_FLUSH_ERR;
        }
    }
};

void post_requests(QpPair& qps, std::mt19937_64& random, bool inlines) {
    const ibv_qp_type type = qps.near.qp.get()->qp_type;
    constexpr std::array kOpcodes{IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE,
                                  IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ};
    const size_t known = type == IBV_QPT_UD ? 2 : type == IBV_QPT_UC ? 4 : 5;
    std::vector<Request> requests;
    for (unsigned i = 0; i < kDepth; ++i) {
        // The first request is a SEND that waits for a receive, so the module reads all WQEs
        // repeatedly.
        const ibv_wr_opcode opcode = kOpcodes.at(i == 0 ? 0 : random() % known);
        Request& request = requests.emplace_back(qps.request(opcode, random() % kLongest));
        request.sges.resize(1 + random() % 3, QpPair::start_of(qps.near, random() % 300));
        if (inlines && opcode != IBV_WR_RDMA_READ && random() % 4 == 0) {
            request.sges = {QpPair::start_of(qps.near, random() % 64)};
            request.flags |= IBV_SEND_INLINE;
        }
    }
    qps.near.qp.try_post(requests);
}

void post_receives(QpPair& qps) {
    for (unsigned i = 0; i < kDepth; ++i) {
        qps.far.qp.try_post_receive(i, {3, QpPair::start_of(qps.far, kLongest / 2)});
    }
}

// Posts a round of requests and receives. The provider may refuse to post to a corrupt ring, which
// is not a failure here.
void post_round(QpPair& qps, std::mt19937_64& random, bool inlines,
                const std::function<void()>& meanwhile) {
    const bool waits = is_reliable(qps.near.qp.get()->qp_type);
    waits ? post_requests(qps, random, inlines) : post_receives(qps);
    meanwhile();
    waits ? post_receives(qps) : post_requests(qps, random, inlines);
}

class RingCorruption : public Program {
protected:
    // Without @inline_and_atomics, no request can take its data from a ring, so memory must not
    // change.
    void corrupt_rings(bool inline_and_atomics) {
        constexpr std::array kTypes{IBV_QPT_RC, IBV_QPT_XRC_SEND, IBV_QPT_RC, IBV_QPT_UC,
                                    IBV_QPT_UD};
        const unsigned qp_pairs = std::max(scaled_count(20, 1600), 5U);
        for (unsigned i = 0; i < qp_pairs && !HasFailure(); ++i) {
            const SharedReceiveQueue srq(kDepth);
            QpPair qps({.type = kTypes.at(i % kTypes.size()),
                        .memory = kMemory,
                        .depth = kDepth,
                        .inline_bytes = inline_and_atomics ? 64U : 0U,
                        .mtu = IBV_MTU_256,
                        .rnr_timer = 1,
                        .access = inline_and_atomics ? kRemoteAccess
                                                     : kRemoteAccess ^ IBV_ACCESS_REMOTE_ATOMIC,
                        .srq = i % kTypes.size() == 2 ? &srq : nullptr});
            run_rounds(qps, inline_and_atomics, i);
            // Resizing makes the module copy entries between corrupt ring indices.
            srq.try_resize(2 * kDepth);
            ibv_resize_cq(qps.near.sends.get(), static_cast<int>(1 + i % 100));
            inspect(qps, inline_and_atomics);
        }
        print_figure(fmt::format("{} ring writes; {} completions were successes, and {} errors",
                                 writes_, counts_.successes, counts_.errors));
        EXPECT_GT(counts_.successes, 0U);
        EXPECT_GT(counts_.errors, 0U);
    }

private:
    static RingCorrupter::Values values_for(const QpPair& qps, bool inline_and_atomics) {
        const uint64_t own = QpPair::start_of(qps.far, 0).addr;
        return {
            {0, 1, 8, 256, kLongest, kMemory, kMemory + 1, 1U << 31, ~0U, kDmaKey, kDmaKey,
             qps.near.memory.region().lkey, qps.far.memory.region().rkey, theirs().endpoint.rkey,
             theirs().endpoint.rkey, theirs().window_key, theirs().ah_number, theirs().srq_number},
            {0, ~0ULL, ~0ULL - 7, own - 1, own + kMemory - 1, own + kMemory, own + (1ULL << 32),
             kernel_address, kernel_address, their_address(), their_address()},
            !inline_and_atomics};
    }

    void run_rounds(QpPair& qps, bool inline_and_atomics, uint64_t stream) {
        RingCorrupter corrupter(values_for(qps, inline_and_atomics), stream);
        for (unsigned round = 0; round < scaled(10, 6); ++round) {
            const int writes = 1 << random_() % 9;
            writes_ += writes;
            post_round(qps, random_, inline_and_atomics, [&] {
                corrupter.start(writes);
                std::this_thread::yield();
            });
            corrupter.finish();
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
            counts_.add_from(qps.near.sends);
            counts_.add_from(qps.far.receives);
            qps.reconnect();
        }
    }

    static void inspect(QpPair& qps, bool inline_and_atomics) {
        for (Endpoint* end : {&qps.near, &qps.far}) {
            if (inline_and_atomics) {
                const Bytes found = end->memory.accept({{Memory::kMargin, kMemory}}, kMemory);
                EXPECT_EQ(std::search_n(found.begin(), found.end(), 8, OtherUser::kCanary),
                          found.end());
            }
            end->memory.verify();
        }
    }

    std::mt19937_64 random_ = generator(1ULL << 32);
    CompletionCounts counts_;
    uint64_t writes_ = 0;
};

TEST_F(RingCorruption, LeaksNoForeignBytes) {
    corrupt_rings(false);
}

TEST_F(RingCorruption, WithInlineDataAndAtomicsStaysInItsRegions) {
    corrupt_rings(true);
}

TEST_F(Program, RingsHoldNothingOfTheKernel) {
    QpPair qps(small());
    for (const auto ring : mapped_rings()) {
        const auto entries = ring.subspan(sizeof(softib_ring_header));
        compare(entries, Bytes(entries.size()), "a new ring");
    }
    auto random = generator(0);
    post_round(qps, random, false, [] {});
    for (unsigned i = 0; i < kDepth; ++i) {
        qps.near.expect_status(qps.near.sends, 0, IBV_WC_SUCCESS);
    }
    qps.far.qp.post_receive(0, {});
    qps.far.qp.move(IBV_QPS_ERR);
    for (const auto ring : mapped_rings()) {
        for (const uint64_t word :
             std::span(reinterpret_cast<const uint64_t*>(ring.data()), ring.size() / 8)) {
            EXPECT_NE(word >> 48, 0xffffU) << "a kernel pointer";
        }
    }
}

// The module then changes a ring in the very pass in which it reads it.
TEST_F(Program, WritesIntoItsOwnRingsByRdma) {
    for (unsigned round = 0; round < scaled_count(16, 2000); ++round) {
        QpPair qps({.memory = kMemory, .depth = kDepth});
        const Mapping source(kPage, 0);
        std::ranges::copy(pattern(round, kPage), source.bytes().begin());
        const Rings rings = mapped_rings();
        const auto ring = rings.at(round % rings.size());
        const Region target(
            checked(ibv_reg_mr(device().domain(), ring.data(), kPage, kAllAccess), "ibv_reg_mr"));
        Request write = qps.request(IBV_WR_RDMA_WRITE, 0);
        write.sges = {source.sge(0, kPage)};
        write.remote_address = reinterpret_cast<uintptr_t>(ring.data());
        write.rkey = target->rkey;
        qps.near.qp.post({write, write, qps.request(IBV_WR_SEND, kLongest)});
        await("the WRITE", [&] {
            return std::ranges::equal(ring.subspan(800, 8), source.bytes().subspan(800, 8)) ||
                   qps.near.qp.state() == IBV_QPS_ERR;
        });
        post_receives(qps);
        qps.verify_memory();
    }
}

// Runs @body in a child that shares the open device. It fails by throwing.
pid_t fork_to(const std::function<void()>& body) {
    const pid_t child = checked(fork(), "fork");
    if (child != 0) {
        return child;
    }
    try {
        body();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "the child: %s\n", error.what());
        _exit(1);
    }
    _exit(0);
}

int status_of(pid_t child) {
    int status = 0;
    checked(waitpid(child, &status, 0), "waitpid");
    return status;
}

TEST_F(Program, ChildrenShareItsQueuesAndAreKilled) {
    auto random = generator(0);
    for (unsigned round = 0; round < scaled_count(8, 800); ++round) {
        QpPair qps({.memory = kMemory, .depth = kDepth, .rnr_timer = 1});
        const auto run_rounds = [&] {
            post_round(qps, random, false, [] { std::this_thread::yield(); });
            CompletionCounts().add_from(qps.near.sends);
            CompletionCounts().add_from(qps.far.receives);
        };
        auto [parent, child] = Channel::pair();
        const auto run_for_ever = [&run_rounds, &child = child] {
            child.send("running");
            for (;;) {
                run_rounds();
            }
        };
        const std::array children{fork_to(run_for_ever), fork_to(run_for_ever)};
        parent.receive();
        for (const pid_t pid : children) {
            run_rounds();
            kill(pid, SIGKILL);
            EXPECT_EQ(status_of(pid), SIGKILL);
        }
        qps.verify_memory();
    }
}

// In a process of its own, since the provider keeps what it fails to destroy.
void lose_objects_to_a_child() {
    const Device own(options().local);
    use_device(own);
    QpPair qps(small());
    qps.near.qp.post({qps.request(IBV_WR_SEND, kLongest)});
    const int status = status_of(fork_to([&] {
        qps.near.qp.destroy();
        check(ibv_dereg_mr(const_cast<ibv_mr*>(&qps.far.memory.region())), "ibv_dereg_mr");
    }));
    if (status != 0 || qps.near.qp.try_post({qps.request(IBV_WR_SEND, 1)}) != EIO) {
        throw std::runtime_error("the QP is not dead");
    }
    qps.verify_memory();
}

TEST_F(Program, ChildDestroysWhatItsParentUses) {
    EXPECT_EQ(status_of(fork_to(lose_objects_to_a_child)), 0);
}

// The MRs then hold the pages of a process that has exited.
TEST_F(Program, ChildOutlivesTheCreatorOfItsQueues) {
    auto [test, grandchild] = Channel::pair();
    const pid_t creator = fork_to([&grandchild = grandchild] {
        const Device own(options().local);
        use_device(own);
        QpPair qps(small());
        fork_to([&] {
            grandchild.receive();
            const Mapping mine(kPage, kAllAccess);
            Request read = qps.request(IBV_WR_RDMA_READ, 0);
            read.sges = {mine.sge(0, kPage)};
            qps.near.qp.post({qps.request(IBV_WR_RDMA_WRITE, kPage), read});
            qps.near.expect_status(qps.near.sends, 0, IBV_WC_SUCCESS);
            qps.near.expect_status(qps.near.sends, 0, IBV_WC_SUCCESS);
            grandchild.send({mine.bytes().begin(), mine.bytes().end()});
        });
        _exit(0);
    });
    ASSERT_EQ(status_of(creator), 0);
    test.send("the creator has exited");
    EXPECT_EQ(test.receive(), std::string(kPage, QpPair::kOwn));
}

TEST_F(Program, UnmapsItsRingsWhileRequestsWait) {
    const pid_t child = fork_to([] {
        const Device own(options().local);
        use_device(own);
        QpPair qps({.memory = kMemory, .depth = kDepth, .rnr_timer = 1});
        const CounterDelta errors("rc_rnr_naks_sent");
        qps.near.qp.post({qps.request(IBV_WR_SEND, kLongest)});
        for (const auto ring : mapped_rings()) {
            checked(munmap(ring.data(), ring.size()), "munmap");
        }
        errors.await_at_least(errors.value() + 10);
        qps.verify_memory();
        _exit(0);
    });
    EXPECT_EQ(status_of(child), 0);
}

}  // namespace
}  // namespace softib::test
