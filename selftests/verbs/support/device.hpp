// SPDX-License-Identifier: GPL-2.0
// The device under test: its port, counters and asynchronous events.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <string>

#include "support/checks.hpp"

namespace softib::test {

using Domain = Owned<ibv_pd, ibv_dealloc_pd>;
using AddressHandle = Owned<ibv_ah, ibv_destroy_ah>;

struct Address {
    ibv_gid gid;
    uint16_t lid;
};

class Device {
public:
    explicit Device(const Attachment& attachment);

    const Attachment& attachment() const { return attachment_; }
    ibv_context* context() const { return context_.get(); }
    ibv_pd* domain() const { return domain_.get(); }
    const ibv_device_attr& limits() const { return limits_; }
    const Address& address() const { return address_; }
    ibv_port_attr port() const;
    Domain new_domain() const;

    // One of the port's hw_counters in sysfs.
    uint64_t counter(const std::string& name) const;

    // Throws unless the next event, those of the port apart, is @type on @object.
    void await_event(ibv_event_type type, const void* object = nullptr) const;

    bool has_event() const;

private:
    Attachment attachment_;
    Owned<ibv_context, ibv_close_device> context_;
    Domain domain_;
    ibv_device_attr limits_{};
    Address address_{};
};

// The device of the side that this thread plays.
const Device& device();
void use_device(const Device& chosen);

// How far one of the port's counters has risen since this was made.
class Rise {
public:
    explicit Rise(std::string name) : name_(std::move(name)), start_(device().counter(name_)) {}

    uint64_t value() const { return device().counter(name_) - start_; }
    // Returns the rise, once it has reached @least.
    uint64_t await_at_least(uint64_t least) const {
        await(name_ + " to rise", [&] { return value() >= least; });
        return value();
    }

private:
    std::string name_;
    uint64_t start_;
};

}  // namespace softib::test
