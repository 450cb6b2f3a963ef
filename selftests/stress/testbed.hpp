// SPDX-License-Identifier: GPL-2.0
// The devices, namespace and processes that softib-teardown removes and restores.
//
//   this namespace                                 a namespace of its own
//   opensm
//   sibnear -- sibsw --+                       +-- sibfar       traffic between these two,
//                      +-- veth ======== veth -+
//   sibrnear (RoCE) ---+                       +-- sibrfar      and between these
#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "netlink_requests.hpp"
#include "traffic.hpp"

namespace softib::stress {

// The indexes of the veth's ends.
constexpr int near_end = 201;
constexpr int far_end = 202;

inline const Path infiniband{"sibnear", "sibfar"};
inline const Path roce{"sibrnear", "sibrfar"};

bool has_veth();
bool is_active(const std::string& device);

// A child process, which the destructor kills.
class Process {
public:
    Process() = default;
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process() { kill(); }

    // @body returns the exit status. It inherits no descriptor but the standard ones.
    void start(const std::function<int()>& body);
    bool is_running();
    void signal(int number) const;
    void kill();
    // The wait status of the last process that exited by itself.
    int status() const { return status_; }

private:
    pid_t pid_ = 0;
    int status_ = 0;
};

// Traffic in its own process. The process may exit when a device or path is removed, but must never
// find a wrong result.
class Worker {
public:
    explicit Worker(Path path);

    // Starts the process if it is not running.
    void keep_running(uint64_t seed);
    bool is_running();
    void signal(int number) const { process_.signal(number); }
    void kill();
    uint64_t requests() const { return *requests_; }

private:
    int work(uint64_t seed) const;

    Path path_;
    std::atomic<uint64_t>* requests_;
    Process process_;
};

class Testbed {
public:
    Testbed(uint64_t seed, double patience);

    // Creates whatever is missing, and returns when both workers move data.
    void restore();
    // Opens a netlink socket in the namespace that has that end of the veth.
    std::shared_ptr<Socket> socket_at(int end, int protocol) const;
    const Family& family() const { return *family_; }

    void forget_namespace() { far_.reset(); }
    void kill_manager() { manager_.kill(); }
    Worker& worker(size_t number) { return workers_.at(number); }

private:
    void make_namespace();
    void restore_veth();
    void restore_device(const std::string& name, const std::string& type, int end) const;
    void restore_switch(bool has_new_veth);
    std::string netdev_name(int end) const;
    void await_ports();
    void await_traffic();

    Random random_;
    double patience_;
    Descriptor near_;
    std::unique_ptr<Descriptor> far_;
    std::unique_ptr<Family> family_;
    Process manager_;
    std::array<Worker, 2> workers_{Worker(infiniband), Worker(roce)};
};

}  // namespace softib::stress
