// SPDX-License-Identifier: GPL-2.0
#pragma once

#include "simulator/hca.hpp"

namespace softib::sim {

// A program that drives some QPs, and fails the world at the first wrong result.
class Flow : public SimObject {
public:
    virtual bool is_done() const = 0;
    // For when the world has come to rest.
    virtual void verify() = 0;
};

}  // namespace softib::sim
