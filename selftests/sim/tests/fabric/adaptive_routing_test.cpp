// SPDX-License-Identifier: GPL-2.0
// Adaptive routing on a paced fat tree whose forwarding tables use only the first spine.
#include <numeric>

#include "fixtures/seeds.hpp"
#include "fixtures/two_switches.hpp"
#include "simulator/fault_injection.hpp"

namespace softib::sim {
namespace {

// Each leaf has its HCAs on ports 1 to kWidth, and then one cable to each spine.
class Tree : public PacedFabric {
public:
    static constexpr size_t kWidth = 4;
    static constexpr size_t kLeaves = 3;
    static constexpr uint8_t kSparePort = 2 * kWidth + 1;

    explicit Tree(uint64_t seed = 1) : PacedFabric(seed) {
        for (size_t i = 0; i < kWidth + kLeaves; i++) {
            (i < kWidth ? spines : leaves).push_back(&sim.add<Switch>(host, 0x100 + i, kSparePort));
        }
        for (size_t leaf = 0; leaf < kLeaves; leaf++) {
            for (size_t i = 0; i < kWidth; i++) {
                cable(uplink(leaf, i), spines[i]->port(static_cast<int>(leaf) + 1));
                add_hca(leaf, i + 1);
            }
        }
    }

    softib_port& uplink(size_t leaf, size_t spine) {
        return leaves[leaf]->port(static_cast<int>(kWidth + 1 + spine));
    }

    void set_adaptive(bool is_on) {
        for (const auto* level : {&leaves, &spines}) {
            for (Switch* sw : *level) {
                sw->adaptive = sw->adaptive ? sw->adaptive : softib_adaptive_alloc(sw);
                reconfigure(host, [&] { sw->is_adaptive = is_on; });
            }
        }
    }

    // Each HCA sends to the one in the same place on the next leaf.
    std::vector<Stream*> add_permutation() {
        std::vector<Stream*> streams;
        streams.reserve(hcas.size());
        for (size_t i = 0; i < hcas.size(); i++) {
            streams.push_back(&add_stream(*hcas[i], *hcas[(i + kWidth) % hcas.size()]));
        }
        return streams;
    }

    double mean_share(const std::vector<Stream*>& streams) {
        const std::vector<double> each = shares(streams, kSecond);
        return std::reduce(each.begin(), each.end()) / static_cast<double>(each.size());
    }

    uint64_t at_hcas(softib_counter counter) const {
        return std::transform_reduce(hcas.begin(), hcas.end(), uint64_t{0}, std::plus(),
                                     [&](const Endnode* hca) { return hca->count(counter); });
    }

    uint64_t moves() const {
        return std::transform_reduce(
            leaves.begin(), leaves.end(), uint64_t{0}, std::plus(),
            [](const Switch* sw) { return sw->total(SOFTIB_ADAPTIVE_MOVES); });
    }

    std::vector<Switch*> spines;
    std::vector<Switch*> leaves;
    std::vector<Endnode*> hcas;

private:
    void add_hca(size_t leaf, uint8_t port) {
        const uint16_t lid = hcas.size() + 1;
        hcas.push_back(&sim.add<Endnode>(host, lid));
        cable(hcas.back()->port(), leaves[leaf]->port(port));
        for (size_t other = 0; other < kLeaves; other++) {
            leaves[other]->route(lid, other == leaf ? port : kWidth + 1);
        }
        for (Switch* spine : spines) {
            spine->route(lid, leaf + 1);
        }
    }
};

class AdaptiveRouting : public testing::Test, public Tree {};

TEST_F(AdaptiveRouting, SpreadsACollidingPermutationWithoutAResend) {
    const std::vector<Stream*> streams = add_permutation();
    EXPECT_WITHIN_5_PERCENT(mean_share(streams), 1.0 / kWidth);
    set_adaptive(true);
    sim.run_for(kSecond / 2);
    EXPECT_GT(mean_share(streams), 0.9);

    const uint64_t settled = moves();
    sim.run_for(kSecond / 2);
    EXPECT_LE(moves(), settled + hcas.size());

    set_adaptive(false);
    sim.run_for(kSecond / 2);
    EXPECT_WITHIN_5_PERCENT(mean_share(streams), 1.0 / kWidth);
    EXPECT_EQ(at_hcas(SOFTIB_RC_RETRANSMITS) + at_hcas(SOFTIB_DROP_SEQUENCE), 0);
}

TEST_F(AdaptiveRouting, LeavesAFlowAloneThatHasItsLinksToItself) {
    set_adaptive(true);
    EXPECT_WITHIN_5_PERCENT(share(add_stream(*hcas[0], *hcas[kWidth]), kSecond), 1);
    EXPECT_EQ(moves(), 0);
}

TEST_F(AdaptiveRouting, AvoidsADeadCableAtEitherHop) {
    set_adaptive(true);
    set_pulled(host, uplink(0, 0), true);
    set_pulled(host, uplink(1, 1), true);
    set_pulled(host, uplink(0, 2), true);
    EXPECT_WITHIN_5_PERCENT(share(add_stream(*hcas[0], *hcas[kWidth]), kSecond), 1);
    EXPECT_EQ(at_hcas(SOFTIB_RC_RETRANSMITS), 0);
}

TEST_F(AdaptiveRouting, AConnectionOutlivesTheCableThatItUses) {
    set_adaptive(true);
    Stream& stream = add_stream(*hcas[0], *hcas[kWidth]);
    sim.run_for(100 * kMillisecond);
    set_pulled(host, uplink(1, 0), true);
    EXPECT_WITHIN_5_PERCENT(share(stream, kSecond), 1);
}

TEST_F(AdaptiveRouting, MovesAFlowWhileAFaultDelaysAnother) {
    set_adaptive(true);
    ASSERT_EQ(
        set_fault(host, leaves[1]->port(1), {.kind = SOFTIB_FAULT_DELAY, .time = kMillisecond}),
        "");
    add_stream(*hcas[2 * kWidth], *hcas[kWidth]);
    sim.run_for(100 * kMillisecond);
    set_pulled(host, uplink(0, 0), true);
    EXPECT_GT(share(add_stream(*hcas[0], *hcas[kWidth]), kSecond), 0.4);
}

TEST_F(AdaptiveRouting, AFlowThatHasMovedOutlivesTheCableOfTheListedRoute) {
    set_adaptive(true);
    set_pulled(host, uplink(0, 0), true);
    Stream& stream = add_stream(*hcas[0], *hcas[kWidth]);
    sim.run_for(100 * kMillisecond);
    // The forwarding table now leads to a port that has no cable at all.
    leaves[0]->route(kWidth + 1, kSparePort);
    EXPECT_WITHIN_5_PERCENT(share(stream, kSecond), 1);
}

TEST_F(AdaptiveRouting, AvoidsACableWithBitErrors) {
    set_adaptive(true);
    ASSERT_EQ(set_fault(host, uplink(1, 0), {.kind = SOFTIB_FAULT_BER, .ber = 5e-7}), "");
    sim.run_for(200 * kMillisecond);
    EXPECT_WITHIN_5_PERCENT(share(add_stream(*hcas[0], *hcas[kWidth]), kSecond), 1);
    EXPECT_EQ(uplink(1, 0).counters[SOFTIB_RX_PACKETS], 0);
}

TEST_F(AdaptiveRouting, LeavesANarrowedCable) {
    set_adaptive(true);
    set_rates(host, uplink(1, 0), {.port = 0, .cable = SOFTIB_1X});
    sim.run_for(kMillisecond);
    EXPECT_WITHIN_5_PERCENT(share(add_stream(*hcas[0], *hcas[kWidth]), kSecond), 1);
    EXPECT_EQ(at_hcas(SOFTIB_RC_RETRANSMITS), 0);
}

// Flows start and stop, links change their pace and delay packets, and the mode changes.
TEST(AdaptiveOrder, NoPacketOvertakesAnother) {
    uint64_t moves = 0;
    for_each_seed(3, [&](uint64_t seed) {
        Tree tree(seed);
        Random& random = tree.sim.random;
        const auto any_uplink = [&]() -> softib_port& {
            return tree.uplink(random.between(0, Tree::kLeaves - 1),
                               random.between(0, Tree::kWidth - 1));
        };
        std::vector<Stream*> streams;
        for (int step = 0; step < 25; step++) {
            const size_t from = random.between(0, tree.hcas.size() - 1);
            const size_t to = (from + random.between(1, tree.hcas.size() - 1)) % tree.hcas.size();
            streams.push_back(&tree.add_stream(
                *tree.hcas[from], *tree.hcas[to],
                {.sl = random.one_of<uint8_t>({0, 1}),
                 .opcode = random.one_of<uint8_t>({SOFTIB_WR_RDMA_WRITE, SOFTIB_WR_RDMA_READ}),
                 .length = random.one_of<uint32_t>({2000, 9000})}));
            streams[random.between(0, streams.size() - 1)]->runs = false;
            softib_port& paced = random.chance(0.5) ? any_uplink() : *any_uplink().peer;
            reconfigure(tree.host,
                        [&] { softib_port_set_rate(&paced, random.between(4, 40) * kMegabit); });
            if (random.chance(0.2)) {
                ASSERT_EQ(set_fault(tree.host, any_uplink(),
                                    {.kind = SOFTIB_FAULT_DELAY, .time = 5 * kMillisecond}),
                          "");
            }
            tree.set_adaptive(random.chance(0.85));
            tree.sim.run_for(random.between(1, 100) * kMillisecond);
        }
        EXPECT_EQ(tree.at_hcas(SOFTIB_DROP_SEQUENCE) + tree.at_hcas(SOFTIB_RC_RETRANSMITS), 0);
        moves += tree.moves();
    });
    EXPECT_GT(moves, 10);
}

}  // namespace
}  // namespace softib::sim
