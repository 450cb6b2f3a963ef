// SPDX-License-Identifier: GPL-2.0
// The other user's process: it creates one object of each kind, and checks them on request.
#include "other_user.hpp"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>

#include "verbs/ah.hpp"

namespace softib::test {
namespace {

constexpr uid_t kUser = 65533;
constexpr uint32_t kSize = 8 << 10;
constexpr Piece kAll{Memory::kMargin, kSize};

std::vector<Domain> take_low_handles() {
    std::vector<Domain> domains(40);
    std::generate(domains.begin(), domains.end(), [] { return device().new_domain(); });
    return domains;
}

class OtherUserObjects {
public:
    OtherUserObjects() {
        Request bind{.opcode = IBV_WR_BIND_MW, .key = window_key_, .window = window_.get()};
        bind.binding = {bindable_.get(), link_.memory.address(kAll.offset), kSize, kRemoteAccess};
        link_.qp.post({bind});
        link_.expect_status(link_.sends, bind.id, IBV_WC_SUCCESS);

        ibv_sge sge = link_.memory.sges({kAll}).front();
        ibv_recv_wr receive{0, nullptr, &sge, 1};
        ibv_recv_wr* refused = nullptr;
        check(ibv_post_srq_recv(srq_.get(), &receive, &refused), "ibv_post_srq_recv");
        link_.memory.store({kAll}, Bytes(kSize, OtherUser::kCanary));
    }

    OtherUser::Identifiers identifiers() const {
        return {
            link_.name(),
            link_.qp.query().rq_psn,
            window_key_,
            static_cast<const Ah*>(route_.get())->number,
            srq_.number(),
            {domain_->handle, link_.memory.region().handle, link_.sends.get()->handle,
             link_.qp.get()->handle, srq_.get()->handle, route_->handle, window_->handle},
        };
    }

    void inspect() {
        link_.verify();
        link_.memory.place_from_start();
        const Transfer read = link_.plan(IBV_WR_RDMA_READ, {1500});
        link_.prepare(read);
        Request through_window = link_.request(read);
        through_window.rkey = window_key_;
        link_.qp.post({through_window});
        link_.expect_done(read);
        link_.run({link_.plan(IBV_WR_SEND, {1500})});
        link_.memory.store({kAll}, Bytes(kSize, OtherUser::kCanary));
    }

private:
    std::vector<Domain> low_handles_ = take_low_handles();
    Domain domain_ = device().new_domain();
    Loopback link_{{.memory = kSize, .depth = 4, .domain = domain_.get()}};
    Region bindable_ =
        link_.memory.register_mr(domain_.get(), kAll, kAllAccess | IBV_ACCESS_MW_BIND);
    Owned<ibv_mw, ibv_dealloc_mw> window_{
        checked(ibv_alloc_mw(domain_.get(), IBV_MW_TYPE_2), "ibv_alloc_mw")};
    uint32_t window_key_ = ibv_inc_rkey(window_->rkey);
    SharedReceiveQueue srq_{4, 1, domain_.get(), -1, link_.receives.get()};
    AddressHandle route_{
        checked(ibv_create_ah(domain_.get(), &link_.qp.attributes().ah_attr), "ibv_create_ah")};
};

// Checks the objects at each request of @parent, and replies with the problem or an empty string.
void serve_checks(Channel& parent) {
    switch_user(kUser);
    const Device own(options().local);
    use_device(own);
    OtherUserObjects objects;
    for (parent.exchange(objects.identifiers());; parent.exchange(objects.identifiers())) {
        const auto patience = std::exchange(options().patience, std::chrono::hours(1));
        if (parent.receive() != "inspect") {
            return;
        }
        options().patience = patience;
        std::string problem;
        try {
            objects.inspect();
        } catch (const std::exception& error) {
            problem = error.what();
        }
        parent.send(problem);
    }
}

}  // namespace

void switch_user(uid_t user) {
    checked(setgroups(0, nullptr), "setgroups");
    checked(setgid(user), "setgid");
    checked(setuid(user), "setuid");
    checked(prctl(PR_SET_DUMPABLE, 1), "prctl");
}

OtherUser::OtherUser(std::pair<Channel, Channel> ends) : channel_(std::move(ends.first)) {
    if (checked(fork(), "fork") != 0) {
        identifiers_ = channel_.exchange(identifiers_);
        return;
    }
    try {
        // Closing the parent's end here makes this process exit when the parent dies.
        std::make_unique<Channel>(std::move(channel_)).reset();
        serve_checks(ends.second);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "the other user's process: %s\n", error.what());
    }
    _exit(0);
}

void OtherUser::expect_intact() {
    channel_.send("inspect");
    const std::string problem = channel_.receive();
    identifiers_ = channel_.exchange(identifiers_);
    if (!problem.empty()) {
        throw std::runtime_error("the other user's objects were affected: " + problem);
    }
}

void OtherUser::stop() {
    channel_.send("leave");
    checked(wait(nullptr), "wait");
}

}  // namespace softib::test
