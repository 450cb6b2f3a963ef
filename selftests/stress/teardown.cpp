// SPDX-License-Identifier: GPL-2.0
// softib-teardown: removes devices, netdevs, namespaces, processes and the module under traffic.
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <future>
#include <utility>

#include "testbed.hpp"

namespace softib::stress {
namespace {

constexpr const char* usage =
    "usage: softib-teardown ROUNDS SEED SECONDS\n"
    "Builds devices of both link types on a veth pair, under opensm and checked traffic. Each\n"
    "round takes something away, which must be over within SECONDS, and then puts it back. Every\n"
    "ten rounds have each action once. In every third, a second action races with the first.\n";

constexpr double patience = 120;

// An action with all its choices made. It can run in any thread.
struct PreparedAction {
    std::function<int()> run;  // returns an errno
    std::function<bool()> has_worked = [] { return true; };
};

struct Action {
    const char* name;
    PreparedAction (*prepare)(Testbed& testbed, Random& random);
};

int either_end(Random& random) {
    return random.below(2) == 0 ? near_end : far_end;
}

std::function<int()> sending(const std::shared_ptr<Socket>& socket, const Request& message) {
    return [=] { return socket->request(message).error; };
}

bool has_lost_veth() {
    return !has_veth() && !has_device(infiniband.responder) && !has_device(roce.requester) &&
           !has_device(roce.responder);
}

PreparedAction delete_link(Testbed& testbed, Random& random) {
    const Path& path = random.below(2) == 0 ? infiniband : roce;
    const std::string name = random.below(2) == 0 ? path.requester : path.responder;
    return {sending(testbed.socket_at(near_end, NETLINK_RDMA), link_delete(name)),
            [=] { return !has_device(name); }};
}

PreparedAction delete_netdev(Testbed& testbed, Random& random) {
    const int end = either_end(random);
    return {sending(testbed.socket_at(end, NETLINK_ROUTE), link_request(RTM_DELLINK, end)),
            has_lost_veth};
}

PreparedAction set_down(Testbed& testbed, Random& random) {
    const int end = either_end(random);
    return {sending(testbed.socket_at(end, NETLINK_ROUTE), link_set_up(end, false)), [] {
                return !is_active(infiniband.responder) && !is_active(roce.requester) &&
                       !is_active(roce.responder);
            }};
}

PreparedAction rename_netdev(Testbed& testbed, Random& random) {
    const int end = either_end(random);
    const auto socket = testbed.socket_at(end, NETLINK_ROUTE);
    const Request rename =
        link_request(RTM_SETLINK, end)
            .put_string(IFLA_IFNAME, "sibend" + std::to_string(random.below(1000000)));
    // Before Linux 6.2, a netdev must be down to be renamed.
    return {[=] {
        const int error = socket->request(rename).error;
        if (error != EBUSY) {
            return error;
        }
        socket->request(link_set_up(end, false));
        return socket->request(rename).error;
    }};
}

// The first MTU is too small for a cable and for RoCE packets.
PreparedAction change_mtu(Testbed& testbed, Random& random) {
    constexpr std::array<uint32_t, 4> mtus{600, 1280, 4200, 9000};
    const int end = either_end(random);
    return {sending(testbed.socket_at(end, NETLINK_ROUTE),
                    link_request(RTM_SETLINK, end)
                        .put_number<uint32_t>(IFLA_MTU, mtus.at(random.below(mtus.size()))))};
}

PreparedAction delete_namespace(Testbed& testbed, Random& /*random*/) {
    return {[&testbed] {
                testbed.forget_namespace();
                return 0;
            },
            has_lost_veth};
}

PreparedAction pull_cable(Testbed& testbed, Random& random) {
    const int end = either_end(random);
    const std::string name = end == near_end ? infiniband.requester : infiniband.responder;
    return {sending(testbed.socket_at(end, NETLINK_GENERIC), testbed.family().pull(name, true)),
            [=] { return !is_active(name); }};
}

// Testbed::restore() starts the new opensm.
PreparedAction restart_manager(Testbed& testbed, Random& /*random*/) {
    return {[&testbed] {
        testbed.kill_manager();
        return 0;
    }};
}

PreparedAction kill_worker(Testbed& testbed, Random& random) {
    return {[&worker = testbed.worker(random.below(2))] {
        worker.kill();
        return 0;
    }};
}

PreparedAction unload_module(Testbed& /*testbed*/, Random& /*random*/) {
    return {[] { return syscall(SYS_delete_module, "softib", O_NONBLOCK) == 0 ? 0 : errno; },
            [] {
                return !has_device(infiniband.requester) && !has_device(infiniband.responder) &&
                       !has_device(roce.requester) && !has_device(roce.responder);
            }};
}

constexpr std::array<Action, 10> actions{{
    {"link delete", delete_link},
    {"netdev delete", delete_netdev},
    {"netdev down", set_down},
    {"netdev rename", rename_netdev},
    {"MTU change", change_mtu},
    {"namespace delete", delete_namespace},
    {"cable pull", pull_cable},
    {"opensm restart", restart_manager},
    {"kill -9", kill_worker},
    {"module unload", unload_module},
}};

// When two actions run at once, one may find that its object or the netlink family no longer
// exists.
bool means_gone(int error) {
    return error == ENODEV || error == ENOENT || error == EINVAL;
}

class TeardownTest {
public:
    TeardownTest(uint64_t seed, double limit)
        : random_(seed), testbed_(random_.next(), patience), limit_(limit) {}

    void run(unsigned long rounds) {
        for (unsigned long round = 0; round < rounds; round++) {
            testbed_.restore();
            const size_t first = next_action();
            const size_t other = (first + 1 + random_.below(actions.size() - 1)) % actions.size();
            run_round(round, round % 3 == 2 ? std::vector{first, other} : std::vector{first});
        }
        testbed_.restore();
        report();
        if (std::ranges::any_of(records_, &Record::late)) {
            throw TestFailure("some actions took too long");
        }
    }

private:
    struct Record {
        unsigned count = 0;
        unsigned late = 0;
        double slowest = 0;
    };

    size_t next_action() {
        if (remaining_.empty()) {
            for (size_t action = 0; action < actions.size(); action++) {
                remaining_.insert(remaining_.begin() + random_.below(action + 1), action);
            }
        }
        const size_t action = remaining_.back();
        remaining_.pop_back();
        return action;
    }

    void perform(size_t action, PreparedAction prepared, uint32_t delay, bool races) {
        const std::string name = actions.at(action).name;
        usleep(delay);
        const double start = seconds_now();
        // A socket would keep its namespace alive.
        const int error = std::exchange(prepared.run, nullptr)();
        check(races && means_gone(error) ? 0 : error, name);
        await(name + " has had its effect", patience, prepared.has_worked);
        const double taken = seconds_now() - start;
        Record& record = records_.at(action);
        record.count++;
        record.late += taken > limit_ ? 1 : 0;
        record.slowest = std::max(record.slowest, taken);
    }

    void run_round(unsigned long round, const std::vector<size_t>& chosen) {
        const bool races = chosen.size() > 1;
        std::printf("round %lu at %.1f s: %s%s%s\n", round + 1, seconds_now() - start_,
                    actions.at(chosen[0]).name, races ? " and " : "",
                    races ? actions.at(chosen[1]).name : "");
        std::vector<PreparedAction> prepared;
        prepared.reserve(chosen.size());
        for (const size_t action : chosen) {
            prepared.push_back(actions.at(action).prepare(testbed_, random_));
        }
        std::future<void> second;
        if (races) {
            second = std::async(std::launch::async, &TeardownTest::perform, this, chosen[1],
                                std::move(prepared[1]), random_.below(20000), true);
        }
        perform(chosen[0], std::move(prepared[0]), random_.below(20000), races);
        if (races) {
            second.get();
        }
    }

    void report() {
        for (size_t action = 0; action < actions.size(); action++) {
            const Record& record = records_.at(action);
            std::printf("%s: %u times, %u late, %.2f s at most\n", actions.at(action).name,
                        record.count, record.late, record.slowest);
        }
        std::printf("requests: %" PRIu64 " on InfiniBand and %" PRIu64 " on RoCE were right\n",
                    testbed_.worker(0).requests(), testbed_.worker(1).requests());
    }

    Random random_;
    Testbed testbed_;
    double limit_;
    double start_ = seconds_now();
    std::vector<size_t> remaining_;
    std::array<Record, actions.size()> records_;
};

}  // namespace
}  // namespace softib::stress

int main(int argc, char** argv) {
    using namespace softib::stress;
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    try {
        if (argc != 4) {
            throw std::invalid_argument("the count of arguments");
        }
        const unsigned long rounds = std::stoul(argv[1]);
        TeardownTest(std::stoull(argv[2]), std::stod(argv[3])).run(rounds);
    } catch (const std::invalid_argument&) {
        std::fputs(usage, stderr);
        return 2;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "softib-teardown: %s\n", error.what());
        return 1;
    }
}
