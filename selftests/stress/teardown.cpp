// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdio>
#include <future>
#include <utility>

#include "site.hpp"

namespace softib::stress {
namespace {

constexpr const char* usage =
    "usage: softib-teardown ROUNDS SEED SECONDS\n"
    "Builds devices of both link types on a veth pair, under opensm and checked traffic. Each\n"
    "round takes something away, which must be over within SECONDS, and then puts it back. Every\n"
    "ten rounds have each action once. In every third, a second action races with the first.\n";

constexpr double patience = 120;

// An action with all its choices made. It can run in any thread.
struct Deed {
    std::function<int()> run;  // returns an errno
    std::function<bool()> has_worked = [] { return true; };
};

struct Action {
    const char* name;
    Deed (*prepare)(Site& site, Random& random);
};

int either_end(Random& random) {
    return random.below(2) == 0 ? near_end : far_end;
}

std::function<int()> asking(const std::shared_ptr<Socket>& socket, const Message& message) {
    return [=] { return socket->ask(message); };
}

bool has_lost_veth() {
    return !has_veth() && !has_device(infiniband.responder) && !has_device(roce.requester) &&
           !has_device(roce.responder);
}

Deed delete_link(Site& site, Random& random) {
    const Path& path = random.below(2) == 0 ? infiniband : roce;
    const std::string name = random.below(2) == 0 ? path.requester : path.responder;
    return {asking(site.socket_at(near_end, NETLINK_RDMA), link_delete(name)),
            [=] { return !has_device(name); }};
}

Deed delete_netdev(Site& site, Random& random) {
    const int end = either_end(random);
    return {asking(site.socket_at(end, NETLINK_ROUTE), link_request(RTM_DELLINK, end)),
            has_lost_veth};
}

Deed set_down(Site& site, Random& random) {
    const int end = either_end(random);
    return {asking(site.socket_at(end, NETLINK_ROUTE), link_set_up(end, false)), [] {
                return !is_active(infiniband.responder) && !is_active(roce.requester) &&
                       !is_active(roce.responder);
            }};
}

Deed rename_netdev(Site& site, Random& random) {
    const int end = either_end(random);
    const auto socket = site.socket_at(end, NETLINK_ROUTE);
    const Message rename = link_request(RTM_SETLINK, end)
                               .text(IFLA_IFNAME, "sibend" + std::to_string(random.below(1000000)));
    // Before Linux 6.2, it must be down.
    return {[=] {
        const int error = socket->ask(rename);
        if (error != EBUSY) {
            return error;
        }
        socket->ask(link_set_up(end, false));
        return socket->ask(rename);
    }};
}

// The first is too small for a cable, and for RoCE's packets.
Deed change_mtu(Site& site, Random& random) {
    constexpr std::array<uint32_t, 4> mtus{600, 1280, 4200, 9000};
    const int end = either_end(random);
    return {asking(site.socket_at(end, NETLINK_ROUTE),
                   link_request(RTM_SETLINK, end)
                       .number<uint32_t>(IFLA_MTU, mtus.at(random.below(mtus.size()))))};
}

Deed delete_namespace(Site& site, Random& /*random*/) {
    return {[&site] {
                site.forget_namespace();
                return 0;
            },
            has_lost_veth};
}

Deed pull_cable(Site& site, Random& random) {
    const int end = either_end(random);
    const std::string name = end == near_end ? infiniband.requester : infiniband.responder;
    return {asking(site.socket_at(end, NETLINK_GENERIC), site.family().pull(name, true)),
            [=] { return !is_active(name); }};
}

// The new one starts when the site is restored.
Deed restart_manager(Site& site, Random& /*random*/) {
    return {[&site] {
        site.kill_manager();
        return 0;
    }};
}

Deed kill_load(Site& site, Random& random) {
    return {[&worker = site.worker(random.below(2))] {
        worker.kill();
        return 0;
    }};
}

Deed unload_module(Site& /*site*/, Random& /*random*/) {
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
    {"kill -9", kill_load},
    {"module unload", unload_module},
}};

// The loser of a race may find that its object, or the whole netlink family, has gone.
bool means_gone(int error) {
    return error == ENODEV || error == ENOENT || error == EINVAL;
}

class Campaign {
public:
    Campaign(uint64_t seed, double limit)
        : random_(seed), site_(random_.next(), patience), limit_(limit) {}

    void run(unsigned long rounds) {
        for (unsigned long round = 0; round < rounds; round++) {
            site_.restore();
            const size_t first = draw();
            const size_t other = (first + 1 + random_.below(actions.size() - 1)) % actions.size();
            play(round, round % 3 == 2 ? std::vector{first, other} : std::vector{first});
        }
        site_.restore();
        report();
        if (std::ranges::any_of(records_, &Record::late)) {
            throw Fault("some actions took too long");
        }
    }

private:
    struct Record {
        unsigned count = 0;
        unsigned late = 0;
        double slowest = 0;
    };

    size_t draw() {
        if (deck_.empty()) {
            for (size_t action = 0; action < actions.size(); action++) {
                deck_.insert(deck_.begin() + random_.below(action + 1), action);
            }
        }
        const size_t action = deck_.back();
        deck_.pop_back();
        return action;
    }

    void perform(size_t action, Deed deed, uint32_t delay, bool races) {
        const std::string name = actions.at(action).name;
        usleep(delay);
        const double start = seconds_now();
        // A socket would keep its namespace alive.
        const int error = std::exchange(deed.run, nullptr)();
        check(races && means_gone(error) ? 0 : error, name);
        await(name + " has had its effect", patience, deed.has_worked);
        const double taken = seconds_now() - start;
        Record& record = records_.at(action);
        record.count++;
        record.late += taken > limit_ ? 1 : 0;
        record.slowest = std::max(record.slowest, taken);
    }

    void play(unsigned long round, const std::vector<size_t>& chosen) {
        const bool races = chosen.size() > 1;
        std::printf("round %lu at %.1f s: %s%s%s\n", round + 1, seconds_now() - start_,
                    actions.at(chosen[0]).name, races ? " and " : "",
                    races ? actions.at(chosen[1]).name : "");
        std::vector<Deed> deeds;
        deeds.reserve(chosen.size());
        for (const size_t action : chosen) {
            deeds.push_back(actions.at(action).prepare(site_, random_));
        }
        std::future<void> rival;
        if (races) {
            rival = std::async(std::launch::async, &Campaign::perform, this, chosen[1],
                               std::move(deeds[1]), random_.below(20000), true);
        }
        perform(chosen[0], std::move(deeds[0]), random_.below(20000), races);
        if (races) {
            rival.get();
        }
    }

    void report() {
        for (size_t action = 0; action < actions.size(); action++) {
            const Record& record = records_.at(action);
            std::printf("%s: %u times, %u late, %.2f s at most\n", actions.at(action).name,
                        record.count, record.late, record.slowest);
        }
        std::printf("requests: %lu on InfiniBand and %lu on RoCE were right\n",
                    site_.worker(0).requests(), site_.worker(1).requests());
    }

    Random random_;
    Site site_;
    double limit_;
    double start_ = seconds_now();
    std::vector<size_t> deck_;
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
        Campaign(std::stoull(argv[2]), std::stod(argv[3])).run(rounds);
    } catch (const std::invalid_argument&) {
        std::fputs(usage, stderr);
        return 2;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "softib-teardown: %s\n", error.what());
        return 1;
    }
}
