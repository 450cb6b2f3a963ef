// SPDX-License-Identifier: GPL-2.0
// Queries the device under test, reads its counters and waits for its asynchronous events.
#include "support/verbs/device.hpp"

#include <fmt/core.h>

#include <fstream>
#include <thread>

#include "support/util/descriptor.hpp"
#include "support/verbs/setup.hpp"

namespace softib::test {
namespace {

thread_local const Device* current_device;

// The RDMA core caches hw_counters until the next jiffy, so a fresh value needs this wait.
void await_next_tick() {
    const auto tick = [] {
        timespec now{};
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        return now.tv_nsec;
    };
    for (const auto start = tick(); tick() == start;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

bool concerns_port(ibv_event_type type) {
    switch (type) {
    case IBV_EVENT_PORT_ACTIVE:
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_LID_CHANGE:
    case IBV_EVENT_PKEY_CHANGE:
    case IBV_EVENT_GID_CHANGE:
    case IBV_EVENT_SM_CHANGE:
    case IBV_EVENT_CLIENT_REREGISTER:
        return true;
    default:
        return false;
    }
}

}  // namespace

Device::Device(const PortConfig& port_config)
    : Device(port_config, checked(try_open_device(port_config.device), "ibv_open_device")) {}

Device::Device(PortConfig port_config, ibv_context* context)
    : port_config_(std::move(port_config)), context_(context), domain_(new_domain()) {
    check(ibv_query_device_ex(context, nullptr, &attributes_), "ibv_query_device_ex");
    const ibv_port_attr attributes = port();
    if (attributes.state != IBV_PORT_ACTIVE) {
        throw std::runtime_error(fmt::format("the port of {} is not Active but {}",
                                             port_config_.device,
                                             ibv_port_state_str(attributes.state)));
    }
}

Address Device::address(uint8_t port_number, uint8_t gid_index, uint8_t path_bits) const {
    Address found{.gid = {}, .lid = static_cast<uint16_t>(port(port_number).lid | path_bits)};
    checked(ibv_query_gid(context(), port_number, gid_index, &found.gid), "ibv_query_gid");
    return found;
}

ibv_port_attr Device::port(uint8_t number) const {
    ibv_port_attr attributes{};
    check(ibv_query_port(context(), number, &attributes), "ibv_query_port");
    return attributes;
}

bool Device::is_roce_v2() const {
    ibv_gid_entry entry{};
    check(ibv_query_gid_ex(context(), port_config_.port, port_config_.gid_index, &entry, 0),
          "ibv_query_gid_ex");
    return entry.gid_type == IBV_GID_TYPE_ROCE_V2;
}

Domain Device::new_domain() const {
    return Domain(checked(ibv_alloc_pd(context()), "ibv_alloc_pd"));
}

uint64_t Device::counter(const std::string& name) const {
    await_next_tick();
    const std::string path = fmt::format("{}/ports/{}/hw_counters/{}",
                                         context()->device->ibdev_path, port_config_.port, name);
    uint64_t value = 0;
    if (!(std::ifstream(path) >> value)) {
        throw std::runtime_error("cannot read " + path);
    }
    return value;
}

void Device::await_event(ibv_event_type type, const void* object) const {
    const std::string wanted = fmt::format("the event \"{}\"", ibv_event_type_str(type));
    ibv_async_event event{};
    do {
        await_readable(context()->async_fd, wanted);
        checked(ibv_get_async_event(context(), &event), "ibv_get_async_event");
        ibv_ack_async_event(&event);
    } while (event.event_type != type && concerns_port(event.event_type));

    if (event.event_type != type) {
        throw std::runtime_error(
            fmt::format("got \"{}\" instead of {}", ibv_event_type_str(event.event_type), wanted));
    }
    if (object != nullptr && object != event.element.qp) {
        throw std::runtime_error(wanted + " names another object");
    }
}

bool Device::has_event() const {
    return readable(context()->async_fd, {});
}

const Device& device() {
    return *current_device;
}

void use_device(const Device& chosen) {
    current_device = &chosen;
}

}  // namespace softib::test
