// SPDX-License-Identifier: GPL-2.0
// A simulated host: one of the module's engines and its shards, scheduled in virtual time.
#pragma once

#include <deque>

#include "protocol.hpp"
#include "simulation.hpp"

namespace softib::sim {

// As in the kernel, an engine runs only when it is woken or a timer is due.
class Node : public SimObject {
public:
    Node(Simulation& sim, std::string name);

    void wake() { run_at(main_, sim.now()); }
    void ring(softib_task& task);
    // Stops the engine for @duration while its clock advances, as in a paused guest.
    void pause(Time duration);
    void resume();

    // The seed decides when each shard runs, and after how many turns its passes end.
    void add_shards(uint32_t count);
    // Makes the caller the owner of everything, as a control operation is.
    void recall() { softib_engine_recall(&engine); }

    Simulation& sim;
    const std::string name;
    softib_engine engine{};
    Time longest_pass = 4 * kMicrosecond;

private:
    struct Runner {
        softib_engine& engine;
        Time due = kNever;
        Time busy_until = 0;
    };
    struct Shard : softib_engine {
        softib_shard shard{};
        Runner runner{*this};
    };
    struct Shards : softib_shards {
        Node* host = nullptr;
        std::deque<Shard> all;
        const softib_engine* locked = nullptr;
    };

    static Node& host_of(const softib_engine* engine);
    void wake_late(softib_engine& target);
    void run_at(Runner& runner, Time time);
    void pass(Runner& runner);

    Runner main_{engine};
    Shards shards_{};
};

}  // namespace softib::sim
