// SPDX-License-Identifier: GPL-2.0
// softib-probe: measures the benchmark figures that no stock program gives. One process drives both
// ends.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <fstream>
#include <map>
#include <random>

#include "support/verbs/completion_queue.hpp"
#include "support/verbs/mapping.hpp"
#include "support/verbs/queue_pair.hpp"

namespace softib::test {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint32_t kHuge = 16 << 20;
constexpr uint32_t kBulk = 64 << 10;
constexpr uint32_t kSmall = 8;

struct End {
    explicit End(const std::string& name)
        : hca({.device = name, .netdev = {}}),
          memory((use_device(hca), kHuge), kRemoteAccess | IBV_ACCESS_LOCAL_WRITE),
          completions(1 << 14) {}

    QueuePair& add(const Settings& settings) {
        return queue_pairs.emplace_back(settings, completions.get(), completions.get(), nullptr);
    }

    Device hca;
    Mapping memory;
    CompletionQueue completions;
    std::deque<QueuePair> queue_pairs;
};

// Connections from one HCA to another, known by their numbers from zero.
class Flows {
public:
    Flows(const std::string& from, const std::string& to) : from_(from), to_(to) {}

    void connect(uint8_t sl = 0) {
        QueuePair& near = add(from_, sl);
        QueuePair& far = add(to_, sl);
        near.set_peer(far.name());
        far.set_peer(near.name());
        near.bring_to(IBV_QPS_RTS);
        far.bring_to(IBV_QPS_RTS);
    }

    void write(uint64_t flow, uint32_t length) { write(flow, length, to_.memory, 0); }

    void write(uint64_t flow, uint32_t length, const Mapping& target, size_t offset) {
        ibv_sge local = from_.memory.sge(0, length);
        ibv_send_wr request{};
        request.wr_id = flow;
        request.sg_list = &local;
        request.num_sge = 1;
        request.opcode = IBV_WR_RDMA_WRITE;
        request.send_flags = IBV_SEND_SIGNALED;
        request.wr.rdma.remote_addr = target.sge(offset, length).addr;
        request.wr.rdma.rkey = target.region().rkey;
        ibv_send_wr* refused = nullptr;
        check(ibv_post_send(from_.queue_pairs[flow].get(), &request, &refused), "ibv_post_send");
    }

    std::unique_ptr<Mapping> new_target(size_t size, unsigned access) const {
        use_device(to_.hca);
        return std::make_unique<Mapping>(size, access);
    }

    // Spins, as perftest does. Returns the flow of the next completion.
    uint64_t next() const {
        std::optional<ibv_wc> completion;
        while (!(completion = from_.completions.poll())) {
        }
        if (completion->status != IBV_WC_SUCCESS) {
            throw std::runtime_error(ibv_wc_status_str(completion->status));
        }
        return completion->wr_id;
    }

    unsigned take_completions() const {
        unsigned count = 0;
        while (from_.completions.poll()) {
            count++;
        }
        return count;
    }

private:
    static QueuePair& add(End& end, uint8_t sl) {
        use_device(end.hca);
        return end.add({.depth = 256,
                        .sges = 1,
                        .mtu = IBV_MTU_4096,
                        .global = end.hca.is_roce(),
                        .sl = sl,
                        .rnr_timer = 12});
    }

    End from_;
    End to_;
};

// Each flow keeps four WRITEs posted. Gives the least share of the work, over the mean.
double least_share(Flows& flows, unsigned count) {
    constexpr unsigned kDepth = 4;
    constexpr unsigned kMean = 16;
    for (unsigned flow = 0; flow < count; flow++) {
        flows.connect();
    }
    for (unsigned post = 0; post < kDepth * count; post++) {
        flows.write(post % count, kBulk);
    }
    std::vector<unsigned> done(count);
    for (unsigned message = 0; message < kMean * count; message++) {
        const uint64_t flow = flows.next();
        done[flow]++;
        flows.write(flow, kBulk);
    }
    return static_cast<double>(std::ranges::min(done)) / kMean;
}

// Returns flow 0's median time from post to completion, in microseconds. Flow 1's completed WRITEs
// are posted again between the samples.
double median_latency(Flows& flows, unsigned count, unsigned least_bulk, unsigned& bulk_total) {
    std::vector<Clock::duration> times;
    while (times.size() < count || bulk_total < least_bulk) {
        const auto start = Clock::now();
        unsigned bulk_done = 0;
        flows.write(0, kSmall);
        while (flows.next() != 0) {
            bulk_done++;
        }
        times.push_back(Clock::now() - start);
        bulk_total += bulk_done;
        while (bulk_done-- > 0) {
            flows.write(1, kBulk);
        }
    }
    std::ranges::sort(times);
    return std::chrono::duration<double, std::micro>(times[times.size() / 2]).count();
}

double slowdown_beside_bulk(Flows& flows, unsigned count) {
    constexpr unsigned kBulkDepth = 128;
    flows.connect(0);
    flows.connect(1);
    unsigned bulk_total = 0;
    const double alone = median_latency(flows, count, 0, bulk_total);
    for (unsigned post = 0; post < kBulkDepth; post++) {
        flows.write(1, kBulk);
    }
    const auto start = Clock::now();
    const double beside = median_latency(flows, count, 4 * kBulkDepth, bulk_total);
    const std::chrono::duration<double> took = Clock::now() - start;
    fmt::print(stderr, "{:.1f} us alone, {:.1f} us beside {:.0f} MiB/s\n", alone, beside,
               1.0 * bulk_total * kBulk / (1 << 20) / took.count());
    return beside / alone;
}

// Returns the WRITEs a second of one thread that posts another for each completion. The clock is
// read once a batch, because that is a system call in a native guest.
double lone_rate(Flows& flows, unsigned seconds) {
    constexpr unsigned kDepth = 64;
    constexpr uint32_t kLength = 64;
    constexpr unsigned kBatch = 16384;
    flows.connect();
    for (unsigned post = 0; post < kDepth; post++) {
        flows.write(0, kLength);
    }
    const auto start = Clock::now();
    uint64_t done = 0;
    for (; Clock::now() < start + std::chrono::seconds(seconds); done += kBatch) {
        for (unsigned message = 0; message < kBatch; message++) {
            flows.write(flows.next(), kLength);
        }
    }
    return static_cast<double>(done) / std::chrono::duration<double>(Clock::now() - start).count();
}

// Returns the MiB a second with which WRITEs of @length fill on-demand memory that nothing has
// touched. Transparent huge pages are off, so that each page costs the same.
double first_touch(Flows& flows, unsigned length) {
    constexpr unsigned kDepth = 64;
    constexpr size_t kSize = 256 << 20;
    flows.connect();
    const auto target = flows.new_target(kSize, kAllAccess | IBV_ACCESS_ON_DEMAND);
    madvise(target->bytes().data(), kSize, MADV_NOHUGEPAGE);
    const auto start = Clock::now();
    for (size_t message = 0; message < kSize / length + kDepth; message++) {
        if (message >= kDepth) {
            flows.next();
        }
        if (message < kSize / length) {
            flows.write(0, length, *target, message * length);
        }
    }
    return (kSize >> 20) / std::chrono::duration<double>(Clock::now() - start).count();
}

// Returns how many units of CPU-bound work this process does in a second.
double work_rate(unsigned seconds) {
    const auto start = Clock::now();
    unsigned units = 0;
    for (; Clock::now() < start + std::chrono::seconds(seconds); units++) {
        std::minstd_rand generator(units);
        generator.discard(50000);
        [[maybe_unused]] const volatile auto result = generator();
    }
    return units / std::chrono::duration<double>(Clock::now() - start).count();
}

double work_rate_in_own_flood(Flows& flows, unsigned seconds) {
    constexpr unsigned kFlows = 16;
    constexpr unsigned kPosts = kFlows * 256;
    for (unsigned flow = 0; flow < kFlows; flow++) {
        flows.connect();
    }
    for (unsigned post = 0; post < kPosts; post++) {
        flows.write(post % kFlows, kHuge);
    }
    const double rate = work_rate(seconds);
    if (const unsigned done = flows.take_completions(); done == 0 || done == kPosts) {
        throw std::runtime_error("the flood did not last as long as the work");
    }
    return rate;
}

// The sum of some "Name: 123 kB" lines.
double kib_in(const std::string& path, std::initializer_list<std::string_view> names) {
    std::ifstream file(path);
    double sum = 0;
    for (std::string line; std::getline(file, line);) {
        const size_t colon = line.find(':');
        if (std::ranges::count(names, line.substr(0, colon)) != 0) {
            sum += std::stod(line.substr(colon + 1));
        }
    }
    return sum;
}

// Rings are all that a QP adds to a process's pinned memory.
double kernel_kib_beyond_rings() {
    return kib_in("/proc/meminfo", {"SUnreclaim", "VmallocUsed", "PageTables"}) -
           kib_in("/proc/self/status", {"VmPin"});
}

double kib_of_queue_pair(Flows& flows, unsigned count) {
    const double before = kernel_kib_beyond_rings();
    for (unsigned made = 0; made < count; made += 2) {
        flows.connect();
    }
    return (kernel_kib_beyond_rings() - before) / count;
}

// The whole guest's load, in percent of one CPU, with 100 QPs that have each been used.
double idle_load(Flows& flows, unsigned seconds) {
    constexpr unsigned kFlows = 50;
    for (unsigned flow = 0; flow < kFlows; flow++) {
        flows.connect();
        flows.write(flow, kBulk);
        flows.next();
    }
    std::array<double, 2> uptime{};
    std::array<double, 2> idle{};
    std::ifstream("/proc/uptime") >> uptime[0] >> idle[0];
    std::this_thread::sleep_for(std::chrono::seconds(seconds));
    std::ifstream("/proc/uptime") >> uptime[1] >> idle[1];
    return 100 *
           (std::thread::hardware_concurrency() - (idle[1] - idle[0]) / (uptime[1] - uptime[0]));
}

}  // namespace
}  // namespace softib::test

int main(int count, char** arguments) try {
    using namespace softib::test;
    const std::map<std::string, double (*)(Flows&, unsigned)> figures = {
        {"shares", least_share},       {"beside", slowdown_beside_bulk},
        {"memory", kib_of_queue_pair}, {"idle", idle_load},
        {"lone", lone_rate},           {"flood", work_rate_in_own_flood},
        {"touch", first_touch},
    };
    if (count == 3 && std::string_view(arguments[1]) == "work") {
        fmt::print("{:.3f}\n", work_rate(std::stoul(arguments[2])));
        return 0;
    }
    if (count != 5 || !figures.contains(arguments[1])) {
        throw std::invalid_argument("usage: FIGURE DEVICE DEVICE COUNT, or: work SECONDS");
    }
    Flows flows(arguments[2], arguments[3]);
    fmt::print("{:.3f}\n", figures.at(arguments[1])(flows, std::stoul(arguments[4])));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "softib-probe: %s\n", error.what());
    return 1;
}
