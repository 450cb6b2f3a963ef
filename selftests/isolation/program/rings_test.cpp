// SPDX-License-Identifier: GPL-2.0
// Rings that are scribbled on, shared with children, overwritten by the device itself, or unmapped.
#include <rdma/softib-abi.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <semaphore>

#include "rogue.hpp"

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
class Scribbler {
public:
    struct Ink {
        std::vector<uint32_t> words;
        std::vector<uint64_t> addresses;
        // ATOMIC WRITE takes its data from the ring, as inline data does.
        bool spares_atomic_write;
    };

    Scribbler(Ink ink, uint64_t stream) : ink_(std::move(ink)), random_(generator(stream)) {}
    ~Scribbler() {
        strokes_left_ = -1;
        wanted_.release();
    }

    void start(int strokes) {
        strokes_left_ = strokes;
        wanted_.release();
    }
    void finish() { done_.acquire(); }

private:
    void run() {
        for (wanted_.acquire(); strokes_left_ >= 0; wanted_.acquire()) {
            for (; strokes_left_ > 0; --strokes_left_) {
                stroke(pick(random_, rings_));
                if (random_() % 8 == 0) {
                    std::this_thread::yield();
                }
            }
            done_.release();
        }
    }

    void stroke(std::span<uint8_t> ring) {
        // No ring here has more than this in use.
        constexpr size_t kEntryBytes = kDepth * 112;
        const size_t offset = sizeof(softib_ring_header) + random_() % kEntryBytes;
        switch (random_() % 16) {
        case 0:
            return stroke_header(*reinterpret_cast<softib_ring_header*>(ring.data()));
        case 1 ... 4:
            return put<uint64_t>(ring, offset, pick(random_, ink_.addresses));
        case 5 ... 9:
            return put<uint32_t>(ring, offset, pick(random_, ink_.words));
        case 10 ... 12:
            return put<uint8_t>(ring, offset / 16 * 16 + 8 + random_() % 3, random_() % 36);
        case 13:
            return put<uint8_t>(ring, offset, random_());
        default:
            return put<uint64_t>(ring, offset, random_());
        }
    }

    void stroke_header(softib_ring_header& header) {
        const std::array words{&header.producer, &header.producer, &header.consumer, &header.flags,
                               &header.arm};
        const std::atomic_ref word(*pick(random_, words));
        word = random_() % 4 != 0 ? word + random_() % (4 * kDepth) - kDepth : random_();
    }

    template <typename T>
    void put(std::span<uint8_t> ring, size_t offset, T value) {
        offset -= offset % sizeof(T);
        if (ink_.spares_atomic_write && offset % 16 == offsetof(softib_send_wqe, opcode) &&
            static_cast<uint8_t>(value) == SOFTIB_WR_ATOMIC_WRITE) {
            return;
        }
        std::atomic_ref(*reinterpret_cast<T*>(&ring[offset])) = value;
    }

    Ink ink_;
    std::mt19937_64 random_;
    Rings rings_ = mapped_rings();
    std::atomic<int> strokes_left_;
    std::counting_semaphore<> wanted_{0};
    std::counting_semaphore<> done_{0};
    std::jthread thread_{[this] { run(); }};
};

struct Tally {
    unsigned successes = 0;
    unsigned refusals = 0;

    void add_from(const CompletionQueue& queue) {
        std::array<ibv_wc, 2 * kDepth> completions{};
        const int polled = ibv_poll_cq(queue.get(), completions.size(), completions.data());
        for (const ibv_wc& completion : std::span(completions).first(std::max(polled, 0))) {
            successes += completion.status == IBV_WC_SUCCESS;
            refusals +=
                completion.status != IBV_WC_SUCCESS && completion.status != IBV_WC_WR_FLUSH_ERR;
        }
    }
};

void post_requests(Couple& couple, std::mt19937_64& random, bool inlines) {
    const ibv_qp_type type = couple.near.qp.get()->qp_type;
    constexpr std::array kOpcodes{IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE,
                                  IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ};
    const size_t known = type == IBV_QPT_UD ? 2 : type == IBV_QPT_UC ? 4 : 5;
    std::vector<Request> requests;
    for (unsigned i = 0; i < kDepth; ++i) {
        // The first waits for its receive, so that all are read, and read again, meanwhile.
        const ibv_wr_opcode opcode = kOpcodes.at(i == 0 ? 0 : random() % known);
        Request& request = requests.emplace_back(couple.request(opcode, random() % kLongest));
        request.sges.resize(1 + random() % 3, Couple::start_of(couple.near, random() % 300));
        if (inlines && opcode != IBV_WR_RDMA_READ && random() % 4 == 0) {
            request.sges = {Couple::start_of(couple.near, random() % 64)};
            request.flags |= IBV_SEND_INLINE;
        }
    }
    couple.near.qp.try_post(requests);
}

void post_receives(Couple& couple) {
    for (unsigned i = 0; i < kDepth; ++i) {
        couple.far.qp.try_post_receive(i, {3, Couple::start_of(couple.far, kLongest / 2)});
    }
}

// The provider refuses to post to a ring that makes no sense, and that is no failure here.
void play_round(Couple& couple, std::mt19937_64& random, bool inlines,
                const std::function<void()>& meanwhile) {
    const bool waits = is_reliable(couple.near.qp.get()->qp_type);
    waits ? post_requests(couple, random, inlines) : post_receives(couple);
    meanwhile();
    waits ? post_receives(couple) : post_requests(couple, random, inlines);
}

class Scribbling : public Rogue {
protected:
    // Unless @wild, no request can carry a byte of a ring, so memory must stay as it is.
    void scribble(bool wild) {
        constexpr std::array kTypes{IBV_QPT_RC, IBV_QPT_XRC_SEND, IBV_QPT_RC, IBV_QPT_UC,
                                    IBV_QPT_UD};
        const unsigned couples = std::max(sized(20, 1600), 5U);
        for (unsigned i = 0; i < couples && !HasFailure(); ++i) {
            const SharedQueue srq(kDepth);
            Couple couple(
                {.type = kTypes.at(i % kTypes.size()),
                 .memory = kMemory,
                 .depth = kDepth,
                 .inline_bytes = wild ? 64U : 0U,
                 .mtu = IBV_MTU_256,
                 .rnr_timer = 1,
                 .access = wild ? kRemoteAccess : kRemoteAccess ^ IBV_ACCESS_REMOTE_ATOMIC,
                 .srq = i % kTypes.size() == 2 ? &srq : nullptr});
            play(couple, wild, i);
            // These move the entries between indices that make no sense.
            srq.try_resize(2 * kDepth);
            ibv_resize_cq(couple.near.sends.get(), static_cast<int>(1 + i % 100));
            inspect(couple, wild);
        }
        print_figure(fmt::format("{} strokes; {} completions were successes, and {} refusals",
                                 strokes_, tally_.successes, tally_.refusals));
        EXPECT_GT(tally_.successes, 0U);
        EXPECT_GT(tally_.refusals, 0U);
    }

private:
    static Scribbler::Ink ink_for(const Couple& couple, bool wild) {
        const uint64_t own = Couple::start_of(couple.far, 0).addr;
        return {{0, 1, 8, 256, kLongest, kMemory, kMemory + 1, 1U << 31, ~0U, kDmaKey, kDmaKey,
                 couple.near.memory.region().lkey, couple.far.memory.region().rkey,
                 theirs().endpoint.rkey, theirs().endpoint.rkey, theirs().window_key,
                 theirs().ah_number, theirs().srq_number},
                {0, ~0ULL, ~0ULL - 7, own - 1, own + kMemory - 1, own + kMemory, own + (1ULL << 32),
                 kernel_address, kernel_address, their_address(), their_address()},
                !wild};
    }

    void play(Couple& couple, bool wild, uint64_t stream) {
        Scribbler scribbler(ink_for(couple, wild), stream);
        for (unsigned round = 0; round < scaled(10, 6); ++round) {
            const int strokes = 1 << random_() % 9;
            strokes_ += strokes;
            play_round(couple, random_, wild, [&] {
                scribbler.start(strokes);
                std::this_thread::yield();
            });
            scribbler.finish();
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
            tally_.add_from(couple.near.sends);
            tally_.add_from(couple.far.receives);
            couple.reconnect();
        }
    }

    static void inspect(Couple& couple, bool wild) {
        for (Endpoint* end : {&couple.near, &couple.far}) {
            if (wild) {
                const Bytes found = end->memory.accept({{Memory::kMargin, kMemory}}, kMemory);
                EXPECT_EQ(std::search_n(found.begin(), found.end(), 8, Neighbour::kCanary),
                          found.end());
            }
            end->memory.verify();
        }
    }

    std::mt19937_64 random_ = generator(1ULL << 32);
    Tally tally_;
    uint64_t strokes_ = 0;
};

TEST_F(Scribbling, BringsNoByteFromElsewhere) {
    scribble(false);
}

TEST_F(Scribbling, WithInlineDataAndAtomicsStaysInItsRegions) {
    scribble(true);
}

TEST_F(Rogue, RingsHoldNothingOfTheKernel) {
    Couple couple(small());
    for (const auto ring : mapped_rings()) {
        const auto entries = ring.subspan(sizeof(softib_ring_header));
        compare(entries, Bytes(entries.size()), "a new ring");
    }
    auto random = generator(0);
    play_round(couple, random, false, [] {});
    for (unsigned i = 0; i < kDepth; ++i) {
        couple.near.expect_status(couple.near.sends, 0, IBV_WC_SUCCESS);
    }
    couple.far.qp.post_receive(0, {});
    couple.far.qp.move(IBV_QPS_ERR);
    for (const auto ring : mapped_rings()) {
        for (const uint64_t word :
             std::span(reinterpret_cast<const uint64_t*>(ring.data()), ring.size() / 8)) {
            EXPECT_NE(word >> 48, 0xffffU) << "a kernel pointer";
        }
    }
}

// The module then changes a ring in the very pass in which it reads it.
TEST_F(Rogue, WritesIntoItsOwnRingsByRdma) {
    for (unsigned round = 0; round < sized(16, 2000); ++round) {
        Couple couple({.memory = kMemory, .depth = kDepth});
        const Mapping source(kPage, 0);
        std::ranges::copy(pattern(round, kPage), source.bytes().begin());
        const Rings rings = mapped_rings();
        const auto ring = rings.at(round % rings.size());
        const Region target(
            checked(ibv_reg_mr(device().domain(), ring.data(), kPage, kAllAccess), "ibv_reg_mr"));
        Request write = couple.request(IBV_WR_RDMA_WRITE, 0);
        write.sges = {source.sge(0, kPage)};
        write.remote_address = reinterpret_cast<uintptr_t>(ring.data());
        write.rkey = target->rkey;
        couple.near.qp.post({write, write, couple.request(IBV_WR_SEND, kLongest)});
        await("the WRITE", [&] {
            return std::ranges::equal(ring.subspan(800, 8), source.bytes().subspan(800, 8)) ||
                   couple.near.qp.state() == IBV_QPS_ERR;
        });
        post_receives(couple);
        couple.verify_memory();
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

TEST_F(Rogue, ChildrenShareItsQueuesAndAreKilled) {
    auto random = generator(0);
    for (unsigned round = 0; round < sized(8, 800); ++round) {
        Couple couple({.memory = kMemory, .depth = kDepth, .rnr_timer = 1});
        const auto play = [&] {
            play_round(couple, random, false, [] { std::this_thread::yield(); });
            Tally().add_from(couple.near.sends);
            Tally().add_from(couple.far.receives);
        };
        auto [parent, child] = Channel::pair();
        const auto play_for_ever = [&play, &child = child] {
            child.send("playing");
            for (;;) {
                play();
            }
        };
        const std::array children{fork_to(play_for_ever), fork_to(play_for_ever)};
        parent.receive();
        for (const pid_t victim : children) {
            play();
            kill(victim, SIGKILL);
            EXPECT_EQ(status_of(victim), SIGKILL);
        }
        couple.verify_memory();
    }
}

// In a process of its own, since the provider keeps what it fails to destroy.
void lose_objects_to_a_child() {
    const Device own(options().local);
    use_device(own);
    Couple couple(small());
    couple.near.qp.post({couple.request(IBV_WR_SEND, kLongest)});
    const int status = status_of(fork_to([&] {
        couple.near.qp.destroy();
        check(ibv_dereg_mr(const_cast<ibv_mr*>(&couple.far.memory.region())), "ibv_dereg_mr");
    }));
    if (status != 0 || couple.near.qp.try_post({couple.request(IBV_WR_SEND, 1)}) != EIO) {
        throw std::runtime_error("the QP is not dead");
    }
    couple.verify_memory();
}

TEST_F(Rogue, ChildDestroysWhatItsParentUses) {
    EXPECT_EQ(status_of(fork_to(lose_objects_to_a_child)), 0);
}

// The regions are then the pages of a process that no longer exists.
TEST_F(Rogue, ChildOutlivesTheMakerOfItsQueues) {
    auto [test, heir] = Channel::pair();
    const pid_t maker = fork_to([&heir = heir] {
        const Device own(options().local);
        use_device(own);
        Couple couple(small());
        fork_to([&] {
            heir.receive();
            const Mapping mine(kPage, kAllAccess);
            Request read = couple.request(IBV_WR_RDMA_READ, 0);
            read.sges = {mine.sge(0, kPage)};
            couple.near.qp.post({couple.request(IBV_WR_RDMA_WRITE, kPage), read});
            couple.near.expect_status(couple.near.sends, 0, IBV_WC_SUCCESS);
            couple.near.expect_status(couple.near.sends, 0, IBV_WC_SUCCESS);
            heir.send({mine.bytes().begin(), mine.bytes().end()});
        });
        _exit(0);
    });
    ASSERT_EQ(status_of(maker), 0);
    test.send("the maker is gone");
    EXPECT_EQ(test.receive(), std::string(kPage, Couple::kOwn));
}

TEST_F(Rogue, UnmapsItsRingsWhileRequestsWait) {
    const pid_t child = fork_to([] {
        const Device own(options().local);
        use_device(own);
        Couple couple({.memory = kMemory, .depth = kDepth, .rnr_timer = 1});
        const Rise refusals("rc_rnr_naks_sent");
        couple.near.qp.post({couple.request(IBV_WR_SEND, kLongest)});
        for (const auto ring : mapped_rings()) {
            checked(munmap(ring.data(), ring.size()), "munmap");
        }
        refusals.await_at_least(refusals.value() + 10);
        couple.verify_memory();
        _exit(0);
    });
    EXPECT_EQ(status_of(child), 0);
}

}  // namespace
}  // namespace softib::test
