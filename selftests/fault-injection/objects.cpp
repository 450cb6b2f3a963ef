// SPDX-License-Identifier: GPL-2.0
// How softib-fail-each creates and removes each kind of object.
#include "objects.hpp"

#include <fcntl.h>
#include <linux/dma-heap.h>
#include <linux/netlink.h>
#include <rdma/softib-netlink.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <map>
#include <memory>

#include "resource_counts.hpp"
#include "stress/checked_connection.hpp"
#include "stress/netlink_requests.hpp"
#include "support/verbs/setup.hpp"

namespace softib::stress {
namespace {

const Family& family() {
    static const Family found;
    return found;
}

void change(const Request& request) {
    check(Socket(NETLINK_GENERIC).request(request), "a change that no failure was meant for");
}

void remove_node() {
    change(family().request(SOFTIB_CMD_NODE_DEL, new_name));
}

Attempt by_request(int protocol, const Request& request, const std::function<void()>& remove) {
    const auto socket = std::make_shared<Socket>(protocol);
    return {[=] { return socket->request(request).error; }, remove};
}

Attempt link(const std::string& type, const std::string& netdev) {
    return by_request(NETLINK_RDMA, rdma_link_add(new_name, type, netdev), [] {
        check(Socket(NETLINK_RDMA).request(link_delete(new_name)), "rdma link del");
    });
}

Attempt node(const Request& request) {
    return by_request(NETLINK_GENERIC, request, remove_node);
}

// The first node in a namespace also allocates the module's state for that namespace.
Attempt first_node() {
    checked(unshare(CLONE_NEWNET), "unshare");
    return node(family().node_add(SOFTIB_NODE_HCA, new_name));
}

// Returns the name of a router that stays between attempts, for the objects that need a node.
const std::string& spare_router() {
    static const std::string name = [] {
        std::string name = "sibspare";
        check(Socket(NETLINK_GENERIC).request(family().node_add(SOFTIB_NODE_ROUTER, name)),
              "softib router add", EEXIST);
        return name;
    }();
    return name;
}

Attempt cable(const Request& request) {
    return by_request(NETLINK_GENERIC, request, [] {
        change(family()
                   .request(SOFTIB_CMD_CABLE_DEL, spare_router())
                   .put_number<uint8_t>(SOFTIB_A_PORT, 1));
    });
}

Attempt udp_cable() {
    constexpr std::array<uint8_t, 4> own_address{127, 0, 0, 1};
    return cable(family()
                     .cable_add(spare_router(), SOFTIB_MEDIUM_UDP)
                     .put_bytes(SOFTIB_A_ADDRESS, own_address.data(), own_address.size()));
}

// A port keeps the memory for its faults once allocated, so removing the fault recreates the node.
Attempt fault() {
    const auto renew = [] {
        change(family().request(SOFTIB_CMD_NODE_DEL, spare_router()));
        change(family().node_add(SOFTIB_NODE_ROUTER, spare_router()));
    };
    return by_request(NETLINK_GENERIC,
                      family()
                          .request(SOFTIB_CMD_FAULT_NEW, spare_router())
                          .put_nested(SOFTIB_A_FAULT,
                                      [](Request& spec) {
                                          spec.put_number<uint32_t>(SOFTIB_FAULT_A_KIND,
                                                                    SOFTIB_FAULT_FLAP);
                                      }),
                      renew);
}

// Sends the requests of `softib fabric up`. The module removes an uncommitted fabric when the
// socket closes.
Attempt fabric(const std::string& netdev) {
    const auto whole = [](softib_command command) {
        return family().request(command).put_string(SOFTIB_A_FABRIC, new_name);
    };
    const auto member = [](softib_node_type type, const std::string& name) {
        return family().node_add(type, name).put_string(SOFTIB_A_FABRIC, new_name);
    };
    const std::vector<Request> requests{
        whole(SOFTIB_CMD_FABRIC_NEW),
        member(SOFTIB_NODE_SWITCH, "sibleaf"),
        member(SOFTIB_NODE_SWITCH, "sibspine"),
        member(SOFTIB_NODE_ROUTER, "sibgate"),
        member(SOFTIB_NODE_HCA, "sibhost"),
        family().memory_cable_add("sibleaf", "sibspine"),
        family().memory_cable_add("sibgate", "sibspine"),
        family().memory_cable_add("sibhost", "sibleaf"),
        family().cable_add("sibgate", SOFTIB_MEDIUM_ETHERNET).put_string(SOFTIB_A_NETDEV, netdev),
        whole(SOFTIB_CMD_FABRIC_COMMIT)};
    const auto make = [=] {
        Socket socket(NETLINK_GENERIC);
        int error = 0;
        for (auto request = requests.begin(); request != requests.end() && error == 0; ++request) {
            error = socket.request(*request).error;
        }
        return error;
    };
    // A fabric that looks complete may lack only its commit. The module then removes it, so an
    // error from this request is ignored.
    return {make, [=] { Socket(NETLINK_GENERIC).request(whole(SOFTIB_CMD_FABRIC_DEL)); }};
}

template <typename Create, typename Object>
Attempt verb(Create create, int (*destroy)(Object*)) {
    const auto object = std::make_shared<Object*>();
    return {[=] {
                errno = 0;
                *object = create();
                return *object != nullptr ? 0 : errno != 0 ? errno : throw TestFailure("no errno");
            },
            [=] { check(destroy(*object), "destroying it"); }};
}

Attempt queue_pair(const DeviceResources& resources, ibv_qp_type type) {
    const auto create = [&resources, type] {
        return test::try_create_qp(resources.domain, type, resources.completions,
                                   {64, 64, 2, 2, 0});
    };
    return verb(create, ibv_destroy_qp);
}

Attempt shared_queue(const DeviceResources& resources) {
    const auto create = [&resources] {
        ibv_srq_init_attr wanted{.srq_context = nullptr, .attr = {64, 2, 0}};
        return ibv_create_srq(resources.domain, &wanted);
    };
    return verb(create, ibv_destroy_srq);
}

constexpr size_t buffer_size = 16 << 10;

ibv_dm* allocate_device_memory(const DeviceResources& resources) {
    ibv_alloc_dm_attr wanted{buffer_size, 0, 0};
    return ibv_alloc_dm(resources.context, &wanted);
}

ibv_srq* create_tag_list(const DeviceResources& resources) {
    ibv_srq_init_attr_ex wanted{};
    wanted.attr = {64, 2, 0};
    wanted.comp_mask =
        IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_CQ | IBV_SRQ_INIT_ATTR_TM;
    wanted.srq_type = IBV_SRQT_TM;
    wanted.pd = resources.domain;
    wanted.cq = resources.completions;
    wanted.tm_cap = {64, 64};
    return ibv_create_srq_ex(resources.context, &wanted);
}

Attempt tag_list(const DeviceResources& resources) {
    return verb([&resources] { return create_tag_list(resources); }, ibv_destroy_srq);
}

// The objects that these three attempts build on stay between attempts.
Attempt tag_matching_qp(const DeviceResources& resources) {
    static ibv_srq* const srq = checked(create_tag_list(resources), "ibv_create_srq_ex");
    const auto create = [&resources] {
        ibv_qp_init_attr wanted{
            nullptr, resources.completions, resources.completions, srq, {}, IBV_QPT_RC, 0};
        return ibv_create_qp(resources.domain, &wanted);
    };
    return verb(create, ibv_destroy_qp);
}

Attempt device_memory_mr(const DeviceResources& resources) {
    static ibv_dm* const dm = checked(allocate_device_memory(resources), "ibv_alloc_dm");
    const auto create = [&resources] {
        return ibv_reg_dm_mr(resources.domain, dm, 0, buffer_size, IBV_ACCESS_ZERO_BASED);
    };
    return verb(create, ibv_dereg_mr);
}

Attempt dmabuf_mr(const DeviceResources& resources) {
    static const int fd = [] {
        const Descriptor heap(open("/dev/dma_heap/system", O_RDWR), "the system heap");
        dma_heap_allocation_data wanted{buffer_size, 0, O_RDWR, 0};
        checked(ioctl(heap.get(), DMA_HEAP_IOCTL_ALLOC, &wanted), "DMA_HEAP_IOCTL_ALLOC");
        return static_cast<int>(wanted.fd);
    }();
    const auto create = [&resources] {
        return ibv_reg_dmabuf_mr(resources.domain, 0, buffer_size, 0, fd, IBV_ACCESS_LOCAL_WRITE);
    };
    // Linux warns if an exporter fails to map its buffer, so one MR keeps the buffer mapped.
    [[maybe_unused]] static ibv_mr* const first = checked(create(), "ibv_reg_dmabuf_mr");
    return verb(create, ibv_dereg_mr);
}

AttemptFactory find_verb(const std::string& name, const std::string& device) {
    static DeviceResources resources(device, 4);
    const auto cq = [] { return ibv_create_cq(resources.context, 64, nullptr, nullptr, 0); };
    const auto mr = [] {
        return ibv_reg_mr(resources.domain, resources.memory.data(), resources.memory.size(),
                          unsigned{IBV_ACCESS_LOCAL_WRITE});
    };
    const auto on_demand_mr = [] {
        return ibv_reg_mr(resources.domain, resources.memory.data(), resources.memory.size(),
                          unsigned{IBV_ACCESS_ON_DEMAND});
    };
    const auto dm = [] { return allocate_device_memory(resources); };
    const auto pd = [] { return ibv_alloc_pd(resources.context); };
    const std::map<std::string, AttemptFactory> verbs{
        {"pd", [=] { return verb(pd, ibv_dealloc_pd); }},
        {"cq", [=] { return verb(cq, ibv_destroy_cq); }},
        {"srq", [] { return shared_queue(resources); }},
        {"rc-qp", [] { return queue_pair(resources, IBV_QPT_RC); }},
        {"ud-qp", [] { return queue_pair(resources, IBV_QPT_UD); }},
        {"tm-srq", [] { return tag_list(resources); }},
        {"tm-qp", [] { return tag_matching_qp(resources); }},
        {"dm", [=] { return verb(dm, ibv_free_dm); }},
        {"dm-mr", [] { return device_memory_mr(resources); }},
        {"dmabuf-mr", [] { return dmabuf_mr(resources); }},
        {"odp-mr", [=] { return verb(on_demand_mr, ibv_dereg_mr); }},
        {"mr", [=] { return verb(mr, ibv_dereg_mr); }}};
    if (!verbs.contains(name)) {
        throw std::invalid_argument("an unknown object");
    }
    return verbs.at(name);
}

}  // namespace

AttemptFactory find_object_kind(const std::string& name, const std::string& place) {
    const auto on_netdev = [=](Request request) {
        return request.put_string(SOFTIB_A_NETDEV, place);
    };
    const std::map<std::string, AttemptFactory> kinds{
        {"hca", [=] { return link("softib", place); }},
        {"local-hca", [] { return link("softib", "lo"); }},
        {"roce", [=] { return link("softib_roce", place); }},
        {"switch",
         [=] { return node(on_netdev(family().node_add(SOFTIB_NODE_SWITCH, new_name))); }},
        {"router", [] { return node(family().node_add(SOFTIB_NODE_ROUTER, new_name)); }},
        {"first-node", first_node},
        {"ethernet-cable",
         [=] {
             return cable(on_netdev(family().cable_add(spare_router(), SOFTIB_MEDIUM_ETHERNET)));
         }},
        {"udp-cable", udp_cable},
        {"fault", fault},
        {"fabric", [=] { return fabric(place); }}};
    return kinds.contains(name) ? kinds.at(name) : find_verb(name, place);
}

}  // namespace softib::stress
