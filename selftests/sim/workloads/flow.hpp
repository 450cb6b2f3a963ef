// SPDX-License-Identifier: GPL-2.0
// The interface of a seeded workload that checks its own results.
#pragma once

#include "simulator/hca.hpp"

namespace softib::sim {

// Drives some QPs, and fails the simulation at the first wrong result.
class Flow : public SimObject {
public:
    virtual bool is_done() const = 0;
    // Checks the final state. Call it once all traffic has ended.
    virtual void verify() = 0;
};

}  // namespace softib::sim
