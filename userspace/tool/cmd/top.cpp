// SPDX-License-Identifier: GPL-2.0
// `softib top`: shows the traffic of ports, on the full screen or as plain tables.
#include <algorithm>
#include <utility>

#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "util/text.hpp"
#include "watch/interval.hpp"
#include "watch/snapshot.hpp"
#include "watch/terminal.hpp"

namespace softib {
namespace {

// Takes snapshots, and compares each with the one before.
class Sampler {
public:
    explicit Sampler(std::optional<std::string> node)
        : node_(std::move(node)), before_(take_baseline(module_)) {
        if (node_ && !before_.nodes.contains(*node_)) {
            node_ = module_.resolve(*node_);
        }
    }

    Activity advance() {
        if (after_) {
            before_ = to_baseline(std::move(*after_));
        }
        after_ = take_snapshot(module_);
        // The table reuses the memory of the baseline.
        return {std::exchange(before_, {}), *after_};
    }

    std::vector<PortId> ports(const Activity& activity) const {
        return rank_ports(activity, node_);
    }

private:
    Module module_;
    std::optional<std::string> node_;
    Baseline before_;
    std::optional<Snapshot> after_;
};

void show_live(Sampler& sampler, double interval) {
    constexpr double first_interval = 0.25;
    Terminal terminal;
    std::optional<Activity> activity;
    double deadline = seconds_now() + std::min(interval, first_interval);
    for (Terminal::Event event; (event = terminal.wait(deadline)) != Terminal::Event::Quit;) {
        if (event == Terminal::Event::Time) {
            activity.emplace(sampler.advance());
            deadline = seconds_now() + interval;
        }
        if (activity) {
            Terminal::show(
                table_lines(*activity, sampler.ports(*activity), Terminal::screen_size()));
        }
    }
}

// If `count` is zero, this prints tables until the process is ended.
void print_tables(Sampler& sampler, double interval, unsigned count, bool as_json) {
    for (uint64_t done = 0; count == 0 || done < count; done++) {
        sleep_until(seconds_now() + interval);
        const Activity activity = sampler.advance();
        const std::vector<PortId> ports = sampler.ports(activity);
        if (as_json) {
            print_text(table_json(activity, ports) + "\n");
        } else {
            print_text(done == 0 ? "" : "\n");
            print_text(table_text(activity, ports));
        }
        flush_output();
    }
}

void top(const Arguments& arguments) {
    const double interval = interval_of(arguments);
    const unsigned count = arguments.number("count", 1);
    const auto node = arguments.find("node");
    Sampler sampler(node ? std::optional(to_node(*node)) : std::nullopt);
    if (arguments.json || arguments.find("count") || !Terminal::is_present()) {
        print_tables(sampler, interval, count, arguments.json);
    } else {
        show_live(sampler, interval);
    }
}

}  // namespace

Command top_object() {
    return {.name = "top",
            .summary = "Watch ports and lanes, the busiest first",
            .keywords = {{"node", "NODE", "Only this node's ports"},
                         interval_keyword(),
                         {"count", "N", "Print so many plain tables, and end; 0: never end"}},
            .run = top};
}

}  // namespace softib
