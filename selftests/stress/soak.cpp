// SPDX-License-Identifier: GPL-2.0
// softib-soak: runs checked RC traffic on many QPs until SIGTERM, for soak.sh and loss.sh.
#include <cinttypes>
#include <csignal>
#include <cstdio>

#include "traffic.hpp"

namespace softib::stress {
namespace {

constexpr const char* usage =
    "usage: softib-soak mixed|writes QPS SEED REQUESTER:RESPONDER...\n"
    "Spreads QPS RC QPs, in pairs, over those pairs of devices, and checks each completion and\n"
    "byte. It says \"traffic flows\" once every pair has had some, and goes on until SIGTERM.\n";

constexpr uint64_t least_requests = 8;
constexpr double patience = 120;

volatile std::sig_atomic_t is_stopping;

TrafficPlan read_plan(const std::vector<std::string>& words) {
    if (words.size() < 4 || (words[0] != "mixed" && words[0] != "writes")) {
        throw std::invalid_argument("too few words, or an unknown kind");
    }
    TrafficPlan plan{.paths = {},
                     .connections = static_cast<uint32_t>(std::stoul(words[1]) / 2),
                     .seed = std::stoull(words[2]),
                     .patience = patience,
                     .only_writes = words[0] == "writes"};
    for (auto word = words.begin() + 3; word != words.end(); ++word) {
        const size_t colon = word->find(':');
        if (colon == std::string::npos) {
            throw std::invalid_argument("no pair of devices");
        }
        plan.paths.push_back({word->substr(0, colon), word->substr(colon + 1)});
    }
    if (plan.connections < plan.paths.size()) {
        throw std::invalid_argument("too few QPs");
    }
    return plan;
}

void soak(const TrafficPlan& plan) {
    Traffic traffic(plan);
    while (traffic.least_successes() < least_requests) {
        traffic.step();
    }
    std::puts("traffic flows");
    while (is_stopping == 0) {
        traffic.step();
    }
    traffic.drain();
    const Statistics& statistics = traffic.statistics();
    std::printf("%" PRIu64 " requests and %" PRIu64 " KiB were right, at least %" PRIu64
                " on each connection; %" PRIu64 " failed, in %" PRIu64 " reconnections\n",
                statistics.requests, statistics.bytes >> 10, traffic.least_successes(),
                statistics.failures, statistics.reconnections);
}

}  // namespace
}  // namespace softib::stress

int main(int argc, char** argv) {
    using namespace softib::stress;
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    std::signal(SIGTERM, [](int) { is_stopping = 1; });
    try {
        soak(read_plan({argv + 1, argv + argc}));
    } catch (const std::invalid_argument&) {
        std::fputs(usage, stderr);
        return 2;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "softib-soak: %s\n", error.what());
        return 1;
    }
}
