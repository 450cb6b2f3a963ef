// SPDX-License-Identifier: GPL-2.0
// What `softib up` has made in this network namespace. Each thing is written down before it is
// made, so that `softib down` can also undo a run that was killed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "up/subnet.hpp"
#include "util/descriptor.hpp"

namespace softib {

struct UpRecord {
    struct Device {
        std::string name;
        size_t node = 0;  // on InfiniBand, its index in the topology
    };

    std::string arguments = {};  // one line, which is the same for equal requests
    bool roce = false;
    IpSubnet subnet = {};
    std::vector<Device> devices = {};
    std::vector<std::string> modules = {};  // in the order of loading
    std::vector<std::string> files = {};    // in /dev, in the order of creation

    static std::optional<UpRecord> read();
    void write() const;
    static void remove();
};

// Waits until no other `softib up` or `softib down` runs, and keeps later ones waiting.
class UpLock {
public:
    UpLock();
    UpLock(const UpLock&) = delete;
    UpLock& operator=(const UpLock&) = delete;
    ~UpLock();

private:
    std::optional<Descriptor> file_;
};

}  // namespace softib
