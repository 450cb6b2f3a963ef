// SPDX-License-Identifier: GPL-2.0
// Creates whatever is missing of softib-teardown's testbed, and runs its opensm and workers.
#include "testbed.hpp"

#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <utility>

namespace softib::stress {
namespace {

constexpr const char* own_namespace = "/proc/thread-self/ns/net";
constexpr const char* switch_name = "sibsw";
constexpr const char* manager_guid = "0x5100";
constexpr uint32_t connections = 4;
// A worker counts as running once it has completed this many more requests.
constexpr uint64_t least_requests = 32;
constexpr int status_cut_off = 3;

int run_manager() {
    // opensm installs its SIGHUP handler only once it has started.
    std::signal(SIGHUP, SIG_IGN);
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    execlp("opensm", "opensm", "--config", "/dev/null", "--guid", manager_guid, "--log_file",
           "/dev/null", "--timeout", "1000", nullptr);
    std::perror("opensm");
    return 1;
}

}  // namespace

bool has_veth() {
    return Socket(NETLINK_ROUTE).request(link_request(RTM_GETLINK, near_end)).error == 0;
}

bool is_active(const std::string& device) {
    return port_file(device, "state").ends_with("ACTIVE\n");
}

void Process::start(const std::function<int()>& body) {
    kill();
    status_ = 0;
    pid_ = checked(fork(), "fork");
    if (pid_ == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close_range(STDERR_FILENO + 1, ~0U, 0);
        _exit(body());
    }
}

bool Process::is_running() {
    if (pid_ != 0 && waitpid(pid_, &status_, WNOHANG) == pid_) {
        pid_ = 0;
    }
    return pid_ != 0;
}

void Process::signal(int number) const {
    if (pid_ != 0) {
        ::kill(pid_, number);
    }
}

void Process::kill() {
    if (pid_ == 0) {
        return;
    }
    signal(SIGKILL);
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    status_ = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL ? 0 : status;
}

Worker::Worker(Path path) : path_(std::move(path)) {
    void* shared = mmap(nullptr, sizeof(*requests_), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    checked(shared == MAP_FAILED ? -1 : 0, "mmap");
    requests_ = new (shared) std::atomic<uint64_t>();
}

int Worker::work(uint64_t seed) const {
    try {
        // The worker needs no deadline of its own: the testbed waits for its progress, and stops it
        // at times.
        Traffic traffic({.paths = {path_, {path_.responder, path_.requester}},
                         .connections = connections,
                         .seed = seed,
                         .patience = 1e9});
        for (const uint64_t earlier = *requests_;;
             *requests_ = earlier + traffic.statistics().requests) {
            traffic.step();
        }
    } catch (const std::system_error&) {
        return status_cut_off;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}

bool Worker::is_running() {
    if (process_.is_running()) {
        return true;
    }
    if (process_.status() != 0 && process_.status() != W_EXITCODE(status_cut_off, 0)) {
        throw TestFailure("the worker on " + path_.requester + " ended with wait status " +
                          std::to_string(process_.status()));
    }
    return false;
}

void Worker::keep_running(uint64_t seed) {
    if (!is_running()) {
        process_.start([&] { return work(seed); });
    }
}

void Worker::kill() {
    process_.kill();
    is_running();
}

Testbed::Testbed(uint64_t seed, double patience)
    : random_(seed), patience_(patience), near_(open(own_namespace, O_CLOEXEC), own_namespace) {
    // The providers are then loaded once, and not by each worker.
    ibv_free_device_list(checked(ibv_get_device_list(nullptr), "ibv_get_device_list"));
}

std::shared_ptr<Socket> Testbed::socket_at(int end, int protocol) const {
    checked(setns((end == far_end ? *far_ : near_).get(), CLONE_NEWNET), "setns");
    auto socket = std::make_shared<Socket>(protocol);
    checked(setns(near_.get(), CLONE_NEWNET), "setns");
    return socket;
}

void Testbed::make_namespace() {
    checked(unshare(CLONE_NEWNET), "unshare");
    far_ = std::make_unique<Descriptor>(open(own_namespace, O_CLOEXEC), own_namespace);
    checked(setns(near_.get(), CLONE_NEWNET), "setns");
}

std::string Testbed::netdev_name(int end) const {
    std::string name;
    const auto visit = [&](const Reply& link) { name = link.text(IFLA_IFNAME); };
    check(socket_at(end, NETLINK_ROUTE)->request(link_request(RTM_GETLINK, end), visit),
          "ip link show");
    return name;
}

void Testbed::restore_veth() {
    const bool is_new = !has_veth();
    if (is_new) {
        check(Socket(NETLINK_ROUTE)
                  .request(veth_add(near_end, far_end, far_->get()), {}, NLM_F_CREATE),
              "ip link add");
    }
    for (const int end : {near_end, far_end}) {
        const auto socket = socket_at(end, NETLINK_ROUTE);
        check(socket->request(link_set_up(end, true).put_number<uint32_t>(IFLA_MTU, 1500)),
              "ip link set");
        if (is_new) {
            check(socket->request(address_add(end), {}, NLM_F_CREATE), "ip address add");
        }
    }
}

// A device that was removed with its netdev leaves sysfs shortly before its name and GUID are free.
void Testbed::restore_device(const std::string& name, const std::string& type, int end) const {
    await(name + " can be added", patience_, [&] {
        if (has_device(name)) {
            return true;
        }
        const Request add = rdma_link_add(name, type, netdev_name(end));
        const int error = socket_at(end, NETLINK_RDMA)->request(add).error;
        check(error == EEXIST || error == EADDRINUSE ? 0 : error, "rdma link add " + name);
        return error == 0;
    });
}

// A switch's netdev cannot be changed, so a new veth needs a new switch.
void Testbed::restore_switch(bool has_new_veth) {
    Socket socket(NETLINK_GENERIC);
    if (has_new_veth) {
        check(socket.request(family_->request(SOFTIB_CMD_NODE_DEL, switch_name)),
              "softib switch delete", ENODEV);
    }
    check(socket.request(family_->node_add(SOFTIB_NODE_SWITCH, switch_name)
                             .put_number<uint8_t>(SOFTIB_A_PORT_COUNT, 4)
                             .put_string(SOFTIB_A_NETDEV, netdev_name(near_end))),
          "softib switch add", EEXIST);
    if (!has_device(infiniband.requester)) {
        manager_.kill();
        const uint64_t guid = std::stoull(manager_guid, nullptr, 0);
        check(socket.request(family_->node_add(SOFTIB_NODE_HCA, infiniband.requester)
                                 .put_number<uint64_t>(SOFTIB_A_GUID, guid)
                                 .put_flag(SOFTIB_A_DEVICE)),
              "softib hca add");
    }
    check(socket.request(family_->memory_cable_add(infiniband.requester, switch_name)),
          "softib cable add", ENOSPC);
    check(socket.request(family_->pull(infiniband.requester, false)), "softib cable plug");
}

// A switch that opensm has not discovered sends it no trap, and the next periodic sweep may be 10 s
// away. SIGHUP starts a sweep at once.
void Testbed::await_ports() {
    double next_sweep = 0;
    await("all ports are Active, and opensm has reached them", patience_, [&] {
        if (!manager_.is_running()) {
            manager_.start(run_manager);
        }
        const auto is_managed = [](const std::string& device) {
            return is_active(device) && port_file(device, "sm_lid") != "0x0\n";
        };
        const bool has_manager =
            (std::stoul(port_file(infiniband.requester, "cap_mask"), nullptr, 0) & IBV_PORT_SM) !=
            0;
        if (has_manager && is_managed(infiniband.requester) && is_managed(infiniband.responder)) {
            return is_active(roce.requester) && is_active(roce.responder);
        }
        if (seconds_now() >= next_sweep) {
            manager_.signal(SIGHUP);
            next_sweep = seconds_now() + 0.25;
        }
        return false;
    });
}

void Testbed::await_traffic() {
    const std::array goals{workers_[0].requests() + least_requests,
                           workers_[1].requests() + least_requests};
    await("both workers move data", patience_, [&] {
        for (Worker& worker : workers_) {
            worker.keep_running(random_.next());
        }
        return workers_[0].requests() >= goals[0] && workers_[1].requests() >= goals[1];
    });
}

void Testbed::restore() {
    // The workers are stopped meanwhile, because they would compete for the CPUs.
    for (const Worker& worker : workers_) {
        worker.signal(SIGSTOP);
    }
    family_ = std::make_unique<Family>();
    if (!far_) {
        make_namespace();
    }
    const bool has_new_veth = !has_veth();
    restore_veth();
    restore_switch(has_new_veth);
    restore_device(infiniband.responder, "softib", far_end);
    restore_device(roce.requester, "softib_roce", near_end);
    restore_device(roce.responder, "softib_roce", far_end);
    check(socket_at(far_end, NETLINK_GENERIC)->request(family_->pull(infiniband.responder, false)),
          "softib cable plug");
    await_ports();
    for (const Worker& worker : workers_) {
        worker.signal(SIGCONT);
    }
    await_traffic();
}

}  // namespace softib::stress
