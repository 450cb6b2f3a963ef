// SPDX-License-Identifier: GPL-2.0
// Schedules the passes of a simulated host's engine and its shards.
#include "node.hpp"

#include <algorithm>
#include <utility>

namespace softib::sim {

Node::Node(Simulation& sim, std::string name) : sim(sim), name(std::move(name)) {
    softib_engine_init(&engine);
}

void Node::ring(softib_task& task) {
    softib_engine* kicked = softib_task_kick(&task);
    if (kicked == &engine) {
        wake();
    } else {
        wake_late(*kicked);
    }
}

void Node::pause(Time duration) {
    main_.busy_until = duration == kNever ? kNever : sim.now() + duration;
    main_.due = kNever;
    wake();
}

void Node::resume() {
    main_.busy_until = 0;
    wake();
}

Node& Node::host_of(const softib_engine* engine) {
    return *static_cast<Shards*>(engine->shards)->host;
}

void Node::add_shards(uint32_t count) {
    static const softib_shard_ops kOps = {
        .lock =
            [](softib_engine* shard) {
                if (std::exchange(host_of(shard).shards_.locked, shard)) {
                    host_of(shard).sim.fail("two shards are locked at once");
                }
            },
        .unlock =
            [](softib_engine* shard) {
                host_of(shard).shards_.locked = nullptr;
                // In the kernel, releasing the main engine's lock does this.
                host_of(shard).wake();
            },
        .wake = [](softib_engine* target) { host_of(target).wake_late(*target); },
    };
    softib_shards_init(&shards_, &kOps, &engine);
    shards_.host = this;
    while (shards_.all.size() < count) {
        Shard& shard = shards_.all.emplace_back();
        softib_engine_init(&shard);
        softib_shards_add(&shards_, &shard.shard, &shard);
    }
}

// The delay lets a task move to another engine before its kick is collected.
void Node::wake_late(softib_engine& target) {
    run_at(&target == &engine ? main_ : static_cast<Shard&>(target).runner,
           sim.now() + sim.random.between(0, longest_pass));
}

void Node::run_at(Runner& runner, Time time) {
    time = std::max({time, runner.busy_until, sim.now()});
    if (time >= runner.due) {
        return;
    }
    runner.due = time;
    sim.at(time, [this, &runner, time] {
        if (runner.due == time) {
            pass(runner);
        }
    });
}

void Node::pass(Runner& runner) {
    const int budget = &runner == &main_
                           ? SOFTIB_PASS_BUDGET
                           : sim.random.one_of({1, SOFTIB_TASK_BUDGET, SOFTIB_PASS_BUDGET});
    runner.due = kNever;
    runner.busy_until = sim.now() + sim.random.between(kMicrosecond, longest_pass);
    softib_engine_run(&runner.engine, sim.now(), budget);
    run_at(runner, softib_engine_due(&runner.engine));
}

}  // namespace softib::sim
