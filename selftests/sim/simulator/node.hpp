// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "protocol.hpp"
#include "simulation.hpp"

namespace softib::sim {

// One of the module's engines. As in the kernel, it runs only when it is woken or due.
class Node : public SimObject {
public:
    Node(Simulation& sim, std::string name);

    void wake() { run_at(sim.now()); }
    void ring(softib_task& task);
    // Its clock goes on, as a paused guest's does.
    void pause(Time duration);
    void resume();

    Simulation& sim;
    const std::string name;
    softib_engine engine{};
    Time longest_pass = 4 * kMicrosecond;

private:
    void run_at(Time time);
    void pass();

    Time due_ = kNever;
    Time busy_until_ = 0;
};

}  // namespace softib::sim
