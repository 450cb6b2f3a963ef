// SPDX-License-Identifier: GPL-2.0
// Schedules the passes of a simulated host's engine.
#include "node.hpp"

#include <algorithm>
#include <utility>

namespace softib::sim {

Node::Node(Simulation& sim, std::string name) : sim(sim), name(std::move(name)) {
    softib_engine_init(&engine);
}

void Node::ring(softib_task& task) {
    softib_task_kick(&task);
    wake();
}

void Node::pause(Time duration) {
    busy_until_ = duration == kNever ? kNever : sim.now() + duration;
    due_ = kNever;
    wake();
}

void Node::resume() {
    busy_until_ = 0;
    wake();
}

void Node::run_at(Time time) {
    time = std::max({time, busy_until_, sim.now()});
    if (time >= due_) {
        return;
    }
    due_ = time;
    sim.at(time, [this, time] {
        if (due_ == time) {
            pass();
        }
    });
}

void Node::pass() {
    due_ = kNever;
    busy_until_ = sim.now() + sim.random.between(kMicrosecond, longest_pass);
    softib_engine_run(&engine, sim.now(), SOFTIB_PASS_BUDGET);
    run_at(softib_engine_due(&engine));
}

}  // namespace softib::sim
