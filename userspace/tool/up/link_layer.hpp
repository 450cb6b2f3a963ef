// SPDX-License-Identifier: GPL-2.0
// The steps of `softib up` that differ between InfiniBand and RoCE.
#pragma once

#include "topology/plan.hpp"
#include "up/netdev.hpp"
#include "up/record.hpp"

namespace softib {

// The name of the fabric, or on RoCE of the netdev that joins the others.
constexpr const char* up_name = "softib-up";

struct UpRequest {
    std::string arguments;  // as in UpRecord
    bool roce = false;
    unsigned hcas = 0;  // zero with a topology file
    std::optional<IpSubnet> subnet = {};
    Plan plan = {};  // on InfiniBand
};

struct LinkLayer {
    // Returns the devices to make, with free names. Throws Error if something is in their way.
    std::vector<UpRecord::Device> (*plan)(UpRequest&);
    void (*create)(const UpRequest&, const UpRecord&);
    // How many of the record's devices exist.
    size_t (*count)(const UpRecord&);
    // Sets up whatever the devices lack, and waits until rdma_cm works on them.
    std::vector<AddressedPort> (*configure)(const UpRequest&, const UpRecord&);
    // Also removes what was made only in part. It does not load the module.
    void (*remove)(const UpRecord&);
};

extern const LinkLayer infiniband_layer;
extern const LinkLayer roce_layer;

// The first `count` of softib0, softib1 and so on that are not `taken`.
std::vector<std::string> free_device_names(size_t count, const std::set<std::string>& taken);

}  // namespace softib
