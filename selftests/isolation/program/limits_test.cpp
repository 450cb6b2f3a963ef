// SPDX-License-Identifier: GPL-2.0
// Tests that create many objects: the device's limits, locked memory, and the randomness of keys.
#include <rdma/softib-abi.h>
#include <sys/resource.h>

#include "fixture.hpp"
#include "randomness.hpp"

namespace softib::test {
namespace {

// Null, with errno set, on failure.
using Object = std::shared_ptr<void>;

template <auto Destroy, typename T>
Object hold(T* object) {
    const int error = errno;
    Object held = object != nullptr ? Object(object, Destroyer<Destroy>()) : nullptr;
    errno = error;
    return held;
}

class Exhaustion : public Program {
protected:
    // Creates objects until ENOMEM, and returns how many. The other user's objects must still work.
    static size_t exhaust(const std::function<Object()>& make, size_t most) {
        std::vector<Object> objects;
        objects.reserve(most + 1);
        while (objects.size() <= most && objects.emplace_back(make())) {
        }
        EXPECT_EQ(objects.back() ? 0 : errno, ENOMEM) << "after " << objects.size() - 1;
        other_user->expect_intact();
        const size_t count = objects.size() - 1;
        objects.clear();
        EXPECT_TRUE(make()) << "after all were freed: " << std::strerror(errno);
        return count;
    }

    // Expects nearly @limit objects, because other users hold a few of each kind.
    static void exhaust_table(const char* kind, const std::function<Object()>& make, int limit) {
        const size_t count = exhaust(make, limit);
        print_figure(fmt::format("{} {} of {}", count, kind, limit));
        EXPECT_GT(count, limit - 100U) << kind;
    }

    static Object make_cq(int entries) {
        return hold<ibv_destroy_cq>(
            ibv_create_cq(device().context(), entries, nullptr, nullptr, 0));
    }
    static Object make_srq(uint32_t depth) {
        ibv_srq_init_attr wanted{nullptr, {depth, 1, 0}};
        return hold<ibv_destroy_srq>(ibv_create_srq(device().domain(), &wanted));
    }
    Object make_qp(uint32_t depth) const {
        ibv_qp_init_attr_ex wanted = creation_attributes({.depth = depth}, cq_.get(), cq_.get());
        return hold<ibv_destroy_qp>(ibv_create_qp_ex(device().context(), &wanted));
    }
    Object make_region(size_t size) const {
        return hold<ibv_dereg_mr>(ibv_reg_mr(device().domain(), pages_.bytes().data(), size, 0));
    }

    const CompletionQueue cq_{4};

private:
    const Pages pages_{kLockedLimit};
};

TEST_F(Exhaustion, OfLockedMemory) {
    constexpr size_t kShare = kLockedLimit / 8;
    // Each object holds at least one share, and less than three.
    for (const std::function<Object()>& make : std::vector<std::function<Object()>>{
             [&] { return make_region(kShare); }, [] { return make_cq(kShare / 64); },
             [] { return make_srq(kShare / 32); }, [&] { return make_qp(kShare / 128); }}) {
        EXPECT_GE(exhaust(make, 8), 2U);
    }
}

TEST_F(Exhaustion, OfMulticastGroups) {
    const QueuePair qp(small(IBV_QPT_UD), cq_.get(), cq_.get(), nullptr);
    static constexpr uint16_t kLid = 0xc000;
    uint64_t groups = 0;
    const auto join = [&]() -> Object {
        ibv_gid gid{.global = {0xff, htobe64(++groups)}};
        errno = ibv_attach_mcast(qp.get(), &gid, kLid);
        const auto leave = [gid](ibv_qp* member) { ibv_detach_mcast(member, &gid, kLid); };
        return errno == 0 ? Object(qp.get(), leave) : nullptr;
    };
    exhaust_table("groups", join, device().limits().max_mcast_grp);
}

class Tables : public Exhaustion {
protected:
    void SetUp() override {
        if (!is_torture()) {
            GTEST_SKIP() << "needs SOFTIB_TORTURE=1";
        }
        limit_locked_memory(RLIM_INFINITY);
    }

    const ibv_device_attr& most_ = device().limits();
};

TEST_F(Tables, OfObjectsWithoutMemory) {
    constexpr int kXrcDomains = 16384;
    ibv_pd* pd = device().domain();
    ibv_ah_attr route{{}, 1, 0, 0, 0, 0, 1};
    exhaust_table(
        "PDs", [&] { return hold<ibv_dealloc_pd>(ibv_alloc_pd(pd->context)); }, most_.max_pd);
    exhaust_table(
        "AHs", [&] { return hold<ibv_destroy_ah>(ibv_create_ah(pd, &route)); }, most_.max_ah);
    exhaust_table(
        "windows", [&] { return hold<ibv_dealloc_mw>(ibv_alloc_mw(pd, IBV_MW_TYPE_1)); },
        most_.max_mw);
    exhaust_table(
        "XRC domains", [] { return hold<close_xrc_domain>(open_xrc_domain(-1)); }, kXrcDomains);
}

TEST_F(Tables, OfQueuesAndRegions) {
    if (options().slow) {
        GTEST_SKIP() << "too slow on a debug kernel";
    }
    exhaust_table(
        "regions", [&] { return make_region(1); }, most_.max_mr);
    exhaust_table(
        "SRQs", [] { return make_srq(1); }, most_.max_srq);
    exhaust_table(
        "CQs", [] { return make_cq(1); }, most_.max_cq);
    exhaust_table(
        "QPs", [&] { return make_qp(1); }, most_.max_qp);
}

class RetainedRings : public Exhaustion {
protected:
    static constexpr int kEntries = 4096;
    // A ring has one page more, for its header.
    static constexpr size_t kSize = kEntries * sizeof(softib_cqe);

    // Makes a CQ, lets @keep get hold of its ring, and destroys it.
    static Object outlive_cq(const std::function<Object(std::span<uint8_t>)>& keep) {
        const Rings before = mapped_rings();
        const Object cq = make_cq(kEntries);
        for (const auto ring : cq ? mapped_rings() : Rings()) {
            if (std::ranges::find(before, ring.data(), &std::span<uint8_t>::data) == before.end()) {
                return keep(ring);
            }
        }
        errno = ENOMEM;
        return nullptr;
    }

    // Moves the ring's mapping and leaves blank pages in its place, so that the ring stays mapped
    // when the provider destroys the CQ.
    static Object move_away(std::span<uint8_t> ring) {
        const auto map_blank = [&](void* place, int flags) {
            return mmap(place, ring.size(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
        };
        void* moved = mremap(ring.data(), ring.size(), ring.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
                             map_blank(nullptr, 0));
        check(moved == MAP_FAILED || map_blank(ring.data(), MAP_FIXED) == MAP_FAILED ? errno : 0,
              "moving a ring");
        return {moved, [size = ring.size()](void* start) { munmap(start, size); }};
    }
};

TEST_F(RetainedRings, StillCountAsLockedMemory) {
    const size_t most = (kLockedLimit - locked_bytes()) / (kSize + kPage);
    EXPECT_EQ(exhaust([] { return outlive_cq(move_away); }, 2 * most), most);
}

TEST_F(RetainedRings, AreUnchargedPageByPageWithoutAnotherVerb) {
    const int64_t before = locked_bytes();
    const Object ring = outlive_cq(move_away);
    EXPECT_GT(locked_bytes(), before + static_cast<int64_t>(kSize));
    checked(munmap(ring.get(), kSize), "munmap");
    await("the pages to be uncharged",
          [&] { return locked_bytes() == before + static_cast<int64_t>(kPage); });
}

std::vector<uint32_t> collect(size_t count, const std::function<uint32_t()>& next) {
    std::vector<uint32_t> keys(count);
    std::generate(keys.begin(), keys.end(), std::ref(next));
    return keys;
}

TEST_F(Program, CannotGuessOneKeyFromAnother) {
    const size_t count = std::max(scaled_count(1000, 100'000), 1000U);
    const Pages page(kPage);
    // Objects that are freed at once, then objects that stay, of both kinds in turn.
    std::vector<Object> kept;
    size_t made = 0;
    const auto next_key = [&] {
        ibv_pd* pd = device().domain();
        if (++made <= count / 2 || kept.size() == kLockedLimit / kPage) {
            kept.clear();
        }
        if (made % 2 == 0) {
            ibv_mw* window = checked(ibv_alloc_mw(pd, IBV_MW_TYPE_2), "ibv_alloc_mw");
            kept.push_back(hold<ibv_dealloc_mw>(window));
            return window->rkey;
        }
        ibv_mr* region = checked(ibv_reg_mr(pd, page.bytes().data(), kPage, 0), "ibv_reg_mr");
        kept.push_back(hold<ibv_dereg_mr>(region));
        return region->rkey;
    };
    EXPECT_EQ(find_pattern(collect(count, next_key)), "");
    print_figure(fmt::format("{} keys", count));
}

TEST(Randomness, FindsTheWaysThatKeysAreOftenMade) {
    auto random = generator(0);
    uint32_t state = 1;
    const auto pattern_of = [](const auto& next) { return find_pattern(collect(1000, next)); };
    EXPECT_EQ(pattern_of([&] { return random(); }), "");
    EXPECT_NE(pattern_of([&] { return ++state << 8 | (random() & 0xff); }), "") << "an index";
    EXPECT_NE(pattern_of([&] { return random() << 8; }), "") << "a fixed low byte";
    EXPECT_NE(pattern_of([&] { return state += 0x9e3779b9; }), "") << "a stride";
    EXPECT_NE(pattern_of([&] { return state = state * 1664525 + 1013904223; }), "") << "an LCG";
    EXPECT_NE(pattern_of([&] {
                  state ^= state << 13;
                  state ^= state >> 17;
                  return state ^= state << 5;
              }),
              "")
        << "a shift register";
}

}  // namespace
}  // namespace softib::test
