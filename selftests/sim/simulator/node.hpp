// SPDX-License-Identifier: GPL-2.0
// A simulated host: one of the module's engines, scheduled in virtual time.
#pragma once

#include "protocol.hpp"
#include "simulation.hpp"

namespace softib::sim {

// As in the kernel, the engine runs only when it is woken or a timer is due.
class Node : public SimObject {
public:
    Node(Simulation& sim, std::string name);

    void wake() { run_at(sim.now()); }
    void ring(softib_task& task);
    // Stops the engine for @duration while its clock advances, as in a paused guest.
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
