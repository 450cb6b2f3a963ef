// SPDX-License-Identifier: GPL-2.0
#include "support/device.hpp"

#include <fmt/core.h>

#include <fstream>
#include <span>

#include "support/descriptor.hpp"

namespace softib::test {
namespace {

thread_local const Device* current_device;

ibv_context* open_by_name(const std::string& name) {
    int count = 0;
    const Owned<ibv_device*, ibv_free_device_list> list(
        checked(ibv_get_device_list(&count), "ibv_get_device_list"));
    for (ibv_device* candidate : std::span(list.get(), count)) {
        if (name == ibv_get_device_name(candidate)) {
            return checked(ibv_open_device(candidate), "ibv_open_device");
        }
    }
    throw std::runtime_error("no RDMA device is named " + name);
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

Device::Device(const Attachment& attachment)
    : attachment_(attachment), context_(open_by_name(attachment.device)), domain_(new_domain()) {
    check(ibv_query_device(context(), &limits_), "ibv_query_device");
    checked(ibv_query_gid(context(), attachment_.port, attachment.gid_index, &address_.gid),
            "ibv_query_gid");
    const ibv_port_attr attributes = port();
    if (attributes.state != IBV_PORT_ACTIVE) {
        throw std::runtime_error(fmt::format("the port of {} is not Active but {}",
                                             attachment.device,
                                             ibv_port_state_str(attributes.state)));
    }
    address_.lid = attributes.lid;
}

ibv_port_attr Device::port() const {
    ibv_port_attr attributes{};
    check(ibv_query_port(context(), attachment_.port, &attributes), "ibv_query_port");
    return attributes;
}

Domain Device::new_domain() const {
    return Domain(checked(ibv_alloc_pd(context()), "ibv_alloc_pd"));
}

uint64_t Device::counter(const std::string& name) const {
    const std::string path = fmt::format("{}/ports/{}/hw_counters/{}",
                                         context()->device->ibdev_path, attachment_.port, name);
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
    } while (concerns_port(event.event_type));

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
