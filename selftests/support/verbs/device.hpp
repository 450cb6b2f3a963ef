// SPDX-License-Identifier: GPL-2.0
// The device under test: its port, counters and asynchronous events.
#pragma once

#include <infiniband/verbs.h>
#include <netinet/in.h>

#include <cstdint>
#include <string>

#include "support/util/checks.hpp"

namespace softib::test {

using Domain = Owned<ibv_pd, ibv_dealloc_pd>;
using AddressHandle = Owned<ibv_ah, ibv_destroy_ah>;

struct Address {
    ibv_gid gid;
    uint16_t lid;
};

inline bool is_ipv4(const ibv_gid& gid) {
    return IN6_IS_ADDR_V4MAPPED(reinterpret_cast<const in6_addr*>(&gid));
}

// Bits of device_cap_flags_ex that libibverbs has no names for.
constexpr uint64_t kCanFlush = 1ULL << 38;
constexpr uint64_t kCanFlushPersistently = 1ULL << 39;
constexpr uint64_t kCanWriteAtomically = 1ULL << 40;

class Device {
public:
    explicit Device(const PortConfig& port_config);
    // Takes ownership of @context.
    Device(PortConfig port_config, ibv_context* context);

    const PortConfig& port_config() const { return port_config_; }
    ibv_context* context() const { return context_.get(); }
    ibv_pd* domain() const { return domain_.get(); }
    const ibv_device_attr& limits() const { return attributes_.orig_attr; }
    const ibv_device_attr_ex& attributes() const { return attributes_; }
    bool can(uint64_t flag) const { return (attributes_.device_cap_flags_ex & flag) != 0; }
    Address address() const { return address(port_config_.port, port_config_.gid_index, 0); }
    Address address(uint8_t port_number, uint8_t gid_index, uint8_t path_bits) const;
    ibv_port_attr port() const { return port(port_config_.port); }
    ibv_port_attr port(uint8_t number) const;
    bool is_rxe() const { return limits().vendor_id == 0xffffff; }
    bool is_roce() const { return port().link_layer == IBV_LINK_LAYER_ETHERNET; }
    // Whether the GID that the tests use is of type RoCE v2.
    bool is_roce_v2() const;
    Domain new_domain() const;

    // One of the port's hw_counters in sysfs.
    uint64_t counter(const std::string& name) const;

    // Throws unless the next asynchronous event is @type on @object. Port events are skipped.
    void await_event(ibv_event_type type, const void* object = nullptr) const;

    bool has_event() const;

private:
    PortConfig port_config_;
    Owned<ibv_context, ibv_close_device> context_;
    Domain domain_;
    ibv_device_attr_ex attributes_{};
};

// The device that the calling thread works on. use_device() chooses it.
const Device& device();
void use_device(const Device& chosen);

// How much one of the port's hw_counters has increased since this object was constructed.
class CounterDelta {
public:
    explicit CounterDelta(std::string name)
        : name_(std::move(name)), start_(device().counter(name_)) {}

    uint64_t value() const { return device().counter(name_) - start_; }
    // Waits until the increase is at least @least, and returns it.
    uint64_t await_at_least(uint64_t least) const {
        await(name_ + " to rise", [&] { return value() >= least; });
        return value();
    }

private:
    std::string name_;
    uint64_t start_;
};

}  // namespace softib::test
