// SPDX-License-Identifier: GPL-2.0
// Tests which memory a FLUSH to persistence writes back, and what waits for it.
#include <set>

#include "fixtures/connected_pair.hpp"
#include "shim.hpp"

namespace softib::sim {
namespace {

class PersistentFlush : public ConnectedPair {
protected:
    static constexpr uint32_t kLength = 1 << 20;
    static constexpr uint32_t kAccess = kAllAccess | SOFTIB_ACCESS_FLUSH_PERSISTENT;

    PersistentFlush() {
        connect(qa, qb, {.rnr_retries = 0, .access = kAccess});
        shim::on_write_back = [this](const void* start, size_t length) {
            const auto* bytes = static_cast<const uint8_t*>(start);
            written.insert(written.end(), bytes, bytes + length);
            times.insert(sim.now());
        };
    }

    SendWr flush(uint32_t offset, uint32_t length, uint8_t selectivity = SOFTIB_FLUSH_RANGE) const {
        return {.opcode = SOFTIB_WR_FLUSH,
                .remote = memory.sge(offset, length),
                .placement = SOFTIB_FLUSH_PERSISTENT,
                .selectivity = selectivity};
    }

    MemoryRegion& memory = sim.add<MemoryRegion>(b, kLength, kAccess);
    // The region's contents are random, so these bytes show which range was written back.
    Bytes written;
    std::set<Time> times;
};

TEST_F(PersistentFlush, WritesBackExactlyItsRange) {
    for (const uint32_t length : {0U, 1U, 4097U, kLength - 13, 100U}) {
        written.clear();
        EXPECT_EQ(post_and_wait(flush(13, length)), IB_WC_SUCCESS);
        EXPECT_TRUE(written == memory.read(13, length)) << length;
    }
}

TEST_F(PersistentFlush, GlobalVisibilityWritesNothingBack) {
    SendWr send = flush(0, 100);
    send.placement = SOFTIB_FLUSH_GLOBAL;
    EXPECT_EQ(post_and_wait(send), IB_WC_SUCCESS);
    EXPECT_EQ(written, Bytes{});
}

TEST_F(PersistentFlush, AtomicWriteWaitsForTheWholeRegion) {
    const Bytes before = memory.all();
    qa.post(flush(13, 1, SOFTIB_FLUSH_REGION));
    qa.post({.opcode = SOFTIB_WR_ATOMIC_WRITE, .remote = mr_b.sge(0, 8), .atomic = {42, 0}});
    sim.await("the ATOMIC WRITE", [&] { return mr_b.word(0) == 42; });
    EXPECT_TRUE(written == before);
    EXPECT_GT(times.size(), 1);
    EXPECT_EQ(statuses(qa.send_cq), Statuses(2, IB_WC_SUCCESS));
}

TEST_F(PersistentFlush, ContinuesAfterPageFaultsAndForgetsItsProgressInReset) {
    PageTable& table = memory.page_on_demand();
    b.pager.minimal_share = 1;
    b.pager.latency = kMillisecond;
    qa.post(flush(0, kLength));
    sim.await("some progress", [&] { return !written.empty(); });
    connect(qa, qb, {.access = kAccess});
    written.clear();
    EXPECT_EQ(post_and_wait(flush(0, kLength)), IB_WC_SUCCESS);
    EXPECT_TRUE(written == memory.all());
    table.remap(100, PageTable::Mapping::kHole);
    EXPECT_EQ(post_and_wait(flush(0, kLength)), IB_WC_REM_ACCESS_ERR);
}

}  // namespace
}  // namespace softib::sim
