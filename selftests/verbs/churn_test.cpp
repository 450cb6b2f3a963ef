// SPDX-License-Identifier: GPL-2.0
// Random WRITEs and READs over a sparse on-demand MR, while another thread discards, remaps and
// swaps its pages. paging.sh runs these with swap.
#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>

#include "on_demand.hpp"

namespace softib::test {
namespace {

const size_t kBlockSize = size_t{24} * kPageSize;
constexpr size_t kBlocks = 48;
constexpr size_t kDepth = 8;

// Blocks in groups of four, which are spread over a large mapping. Odd blocks are a file's, and can
// be unmapped and mapped again at any time without loss. Even blocks are private.
class ChurnedMemory {
public:
    // With @erases, private blocks that no transfer has claimed are discarded and replaced too.
    explicit ChurnedMemory(bool erases) : erases_(erases) {
        for (size_t block = 1; block < kBlocks; block += 2) {
            map_file(block);
        }
        churn_ = std::async(std::launch::async, [this] { churn(); });
    }
    ChurnedMemory(const ChurnedMemory&) = delete;
    ~ChurnedMemory() { is_over_ = true; }

    static size_t offset_of(size_t block) {
        return block / 4 * (kSparseSize / (kBlocks / 4) + 509 * kPageSize) / kPageSize * kPageSize +
               block % 4 * kBlockSize;
    }
    std::span<uint8_t> bytes(size_t block) const {
        return pages_.bytes().subspan(offset_of(block), kBlockSize);
    }
    ibv_sge base() const { return sge_of(*region_, pages_.bytes().data(), 0); }

    bool claim(size_t block) { return !is_claimed_[block].exchange(true); }
    void release(size_t block) { is_claimed_[block] = false; }
    // True once after each erasure of the claimed @block.
    bool was_erased(size_t block) { return std::exchange(was_erased_[block], false); }

    void stop() {
        is_over_ = true;
        churn_.get();
        fmt::print("{} changes to mappings; pages were in swap after {}\n", changes_, swaps_);
        EXPECT_GT(changes_, 100U);
        EXPECT_TRUE(swaps_ > 0 || kib_in("/proc/meminfo", "SwapTotal") == 0);
    }

private:
    void map_file(size_t block) {
        map_over(bytes(block).data(), kBlockSize, file_.get(),
                 static_cast<off_t>(block * kBlockSize));
    }

    // The pages leave and return, which the HCA must not see as a hole.
    void move_and_return(size_t block) const {
        void* start = bytes(block).data();
        const Pages elsewhere(kBlockSize);
        constexpr int kFlags = MREMAP_MAYMOVE | MREMAP_FIXED;
        void* moved = mremap(start, kBlockSize, kBlockSize, kFlags | MREMAP_DONTUNMAP,
                             elsewhere.bytes().data());
        check(moved == MAP_FAILED ? errno : 0, "mremap");
        moved = mremap(moved, kBlockSize, kBlockSize, kFlags | MREMAP_DONTUNMAP, start);
        check(moved == MAP_FAILED ? errno : 0, "mremap");
    }

    void change_private(size_t block, uint64_t choice) {
        if (!erases_ || !claim(block)) {
            return;
        }
        if (choice % 3 == 0) {
            move_and_return(block);
        } else if (choice % 3 == 1) {
            map_over(bytes(block).data(), kBlockSize);
        } else {
            checked(madvise(bytes(block).data(), kBlockSize, MADV_DONTNEED), "madvise");
        }
        was_erased_[block] |= choice % 3 != 0;
        release(block);
    }

    void change(size_t block, uint64_t choice) {
        if (choice % 97 == 0) {
            const pid_t child = checked(fork(), "fork");
            if (child == 0) {
                _exit(0);
            }
            waitpid(child, nullptr, 0);
        } else if (choice % 5 < 2) {
            checked(madvise(bytes(block).data(), kBlockSize, MADV_PAGEOUT), "madvise");
            swaps_ += kib_in("/proc/self/status", "VmSwap") > 0;
        } else if (block % 2 == 0) {
            change_private(block, choice);
        } else if (choice % 2 == 0) {
            map_file(block);
        } else {
            checked(madvise(bytes(block).data(), kBlockSize, MADV_DONTNEED), "madvise");
        }
    }

    void churn() {
        for (auto random = generator(2); !is_over_; changes_++) {
            change(random() % kBlocks, random());
            std::this_thread::sleep_for(std::chrono::microseconds(random() % 100));
        }
    }

    bool erases_;
    Pages pages_{kSparseSize, MAP_NORESERVE};
    Descriptor file_ = new_memfd(kBlocks * kBlockSize);
    Region region_ = register_range(pages_.bytes().data(), kSparseSize);
    std::array<std::atomic<bool>, kBlocks> is_claimed_{};
    std::array<bool, kBlocks> was_erased_{};
    std::atomic<bool> is_over_ = false;
    unsigned changes_ = 0;
    unsigned swaps_ = 0;
    std::future<void> churn_;
};

// Keeps transfers posted between blocks of @near and of @far, and checks each against a model of
// @far. That is null if another process has it.
class Traffic {
public:
    Traffic(Endpoint& endpoint, ChurnedMemory& near, ChurnedMemory* far, ibv_sge far_base)
        : endpoint_(endpoint), near_(near), far_(far), far_base_(far_base) {}

    void run() {
        const auto end = std::chrono::steady_clock::now() +
                         std::chrono::seconds(options().long_tests ? 60 : scaled(2, 6));
        const CounterDelta faults("page_faults");
        while (posted_count_ < 200 || std::chrono::steady_clock::now() < end) {
            post();
            if (posted_.size() == kDepth) {
                complete();
            }
        }
        while (!posted_.empty()) {
            complete();
        }
        fmt::print("{} transfers, {} page faults\n", posted_count_, faults.value());
        EXPECT_GT(faults.value(), 50U);
    }

    std::vector<Bytes> model{kBlocks, Bytes(kBlockSize)};

private:
    struct Posted {
        bool is_read;
        size_t near_block;
        size_t far_block;
        std::span<uint8_t> near;
        size_t far_offset;
    };

    size_t claim(ChurnedMemory* memory) {
        for (;;) {
            const size_t block = random_() % kBlocks;
            if (memory != nullptr ? memory->claim(block)
                                  : std::ranges::count(posted_, block, &Posted::far_block) == 0) {
                return block;
            }
        }
    }

    void post() {
        const size_t length = 1 + random_() % (random_() % 2 == 0 ? kPageSize : kBlockSize);
        const auto any_offset = [&]() -> size_t { return random_() % (kBlockSize - length + 1); };
        Posted next{random_() % 2 == 0, claim(&near_), claim(far_), {}, any_offset()};
        next.near = near_.bytes(next.near_block).subspan(any_offset(), length);
        Bytes& expected = model[next.far_block];
        if (far_ != nullptr && far_->was_erased(next.far_block)) {
            std::ranges::fill(expected, 0);
        }
        if (!next.is_read) {
            const Bytes bytes = pattern(posted_count_, length);
            std::ranges::copy(bytes, next.near.begin());
            std::ranges::copy(bytes, &expected[next.far_offset]);
        }
        endpoint_.qp.post(
            {{.id = posted_count_++,
              .opcode = next.is_read ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
              .sges = {{reinterpret_cast<uintptr_t>(next.near.data()),
                        static_cast<uint32_t>(length), near_.base().lkey}},
              .remote_address =
                  far_base_.addr + ChurnedMemory::offset_of(next.far_block) + next.far_offset,
              .rkey = far_base_.lkey}});
        posted_.push_back(next);
    }

    void complete() {
        const Posted done = posted_.front();
        endpoint_.expect_status(endpoint_.sends, posted_count_ - posted_.size(), IBV_WC_SUCCESS);
        posted_.pop_front();
        const std::span<const uint8_t> expected = model[done.far_block];
        compare(done.near, expected.subspan(done.far_offset, done.near.size()), "the local buffer");
        near_.release(done.near_block);
        if (far_ != nullptr) {
            compare(far_->bytes(done.far_block), expected, "the remote block");
            far_->release(done.far_block);
        }
    }

    Endpoint& endpoint_;
    ChurnedMemory& near_;
    ChurnedMemory* far_;
    ibv_sge far_base_;
    std::mt19937_64 random_ = generator(1);
    std::deque<Posted> posted_;
    uint64_t posted_count_ = 0;
};

TEST(Churn, WithinOneProcess) {
    ChurnedMemory near(true);
    ChurnedMemory far(true);
    Loopback loopback({.memory = kPageSize, .mtu = IBV_MTU_4096});
    Traffic(loopback, near, &far, far.base()).run();
    near.stop();
    far.stop();
}

PAIR_TEST(Churn, BetweenTheSides) {
    ChurnedMemory memory(is_requester());
    Connection link({.memory = kPageSize, .mtu = IBV_MTU_2048});
    Traffic traffic(link, memory, nullptr, channel().exchange(memory.base()));
    if (is_requester()) {
        traffic.run();
    }
    for (size_t block = 0; block < kBlocks; block++) {
        if (is_requester()) {
            channel().send({traffic.model[block].begin(), traffic.model[block].end()});
        } else {
            const std::string expected = channel().receive();
            compare(memory.bytes(block), Bytes(expected.begin(), expected.end()), "a block");
        }
    }
    memory.stop();
}

}  // namespace
}  // namespace softib::test
