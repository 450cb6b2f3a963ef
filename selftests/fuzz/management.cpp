// SPDX-License-Identifier: GPL-2.0
// Fuzzes management packets, and the traffic that their settings then act on.
//
//      peer -1 west 2- router -1 east 4- peer
//              4  3-----------3  2
//          stand-in             HCA
#include "harness/link_peer.hpp"
#include "harness/packet_generator.hpp"
#include "shim.hpp"

namespace softib::fuzz {
using namespace sim;
namespace {

enum Lid : uint16_t { kWestPeer = 1, kWest, kEast, kRouter, kStandIn, kHca, kEastPeer };

constexpr uint64_t kWestPrefix = 0xfec0000000000001;
constexpr uint64_t kEastPrefix = 0xfec0000000000002;

std::span<uint8_t> bytes_of(softib_mad& mad) {
    return {reinterpret_cast<uint8_t*>(&mad), sizeof(mad)};
}

bool is_smp(const softib_mad& mad) {
    return mad.mgmt_class == SOFTIB_CLASS_SUBNET || mad.mgmt_class == SOFTIB_CLASS_DIRECTED;
}

class Subnets {
public:
    explicit Subnets(Input& input) : input_(input) {
        place(west_.managed[0], kWest, kWestPrefix);
        place(east_.managed[0], kEast, kEastPrefix);
        place(router_.managed[1], kRouter, kWestPrefix);
        place(router_.managed[2], kRouter, kEastPrefix);
        place(stand_in_.managed[1], kStandIn, kWestPrefix);
        place(hca_.managed, kHca, kEastPrefix);
        for (const auto& [lid, from_west, from_east] :
             std::initializer_list<std::array<int, 3>>{{kWestPeer, 1, 3},
                                                       {kWest, 0, 3},
                                                       {kEast, 3, 0},
                                                       {kRouter, 2, 1},
                                                       {kStandIn, 4, 3},
                                                       {kHca, 3, 2},
                                                       {kEastPeer, 3, 4}}) {
            west_.route(lid, from_west);
            east_.route(lid, from_east);
        }
        cable(west_.port(2), router_.port(1));
        cable(router_.port(2), east_.port(1));
        cable(west_.port(3), east_.port(3));
        cable(west_.port(4), stand_in_.port(1));
        cable(east_.port(2), hca_.port());
        other_.port().addr.lid = kEastPeer;
        other_.port().addr.gid_prefix = kEastPrefix;
        user_ = &sim_.add<VerbsUser>(
            input, hca_, sim_.add<Qp>(other_, QpOptions{.entries = 1, .cq_entries = 1}));
        sim_.run_for(10 * kMicrosecond);
    }

    void act() {
        const int choice = input_.below(32);
        LinkPeer& link_peer = *input_.any_of(link_peers_);
        if (choice < 8) {
            ask_directly();
        } else if (choice < 16) {
            send(link_peer, encapsulate(draw_mad(*input_.any_of(nodes_))));
        } else if (choice < 20) {
            send(link_peer, draw_traffic());
        } else if (choice < 22) {
            answer_as_sa(link_peer);
        } else if (choice < 25) {
            user_->act();
        } else if (choice < 30) {
            advance_time(sim_, input_);
        } else if (choice < 31) {
            link_peer.block(input_.below(4));
        } else {
            shim::allocation_fails = [fails = input_.flag()] { return fails; };
        }
    }

    void verify() {
        await_idle(host_);
        user_->verify();
    }

private:
    static void place(softib_managed_port& managed, uint16_t lid, uint64_t prefix) {
        managed.port->addr.lid = lid;
        managed.port->addr.gid_prefix = prefix;
        managed.sm_lid = kWestPeer;
    }

    void cable(softib_port& a, softib_port& b) { sim_.add<MemoryCable>(host_, a, b).keep_active(); }

    void send(LinkPeer& link_peer, const Packet& packet) {
        const Bytes bytes = serialize_and_mutate(input_, packet);
        for (int copies = input_.seldom() ? 12 : 1; copies; copies--) {
            link_peer.send(bytes, SOFTIB_FRAMING_IB, input_);
        }
    }

    softib_mad_outcome ask(softib_managed_node& node, softib_mad& mad) {
        softib_mad_outcome outcome{};
        reconfigure(host_, [&] { outcome = softib_agent_process(&node, node.ports, &mad); });
        return outcome;
    }

    softib_mad draw_get(const softib_managed_node& node) {
        softib_mad mad{};
        mad.base_version = input_.around<uint8_t>(SOFTIB_MAD_VERSION);
        mad.mgmt_class =
            input_.one_of({SOFTIB_CLASS_SUBNET, SOFTIB_CLASS_DIRECTED, SOFTIB_CLASS_CONGESTION,
                           SOFTIB_CLASS_PERF, SOFTIB_CLASS_SUBNET, SOFTIB_CLASS_ADMINISTRATION});
        const bool is_congestion = mad.mgmt_class == SOFTIB_CLASS_CONGESTION;
        mad.class_version = input_.around<uint8_t>(is_congestion ? 2 : 1);
        mad.method = SOFTIB_METHOD_GET;
        const uint16_t attribute = input_.seldom()
                                       ? input_.one_of({0x01, 0x20, 0xff10, 0xff11, 0x1f, 0x30,
                                                        0x31, 0x32, 0x33, 0x36, 0x37, 0xff90})
                                       : 0x10 + input_.below(14);
        mad.attribute = htobe16(input_.around(attribute));
        const uint32_t port = input_.below(6);
        mad.modifier = htobe32(input_.around(
            input_.one_of({0U, port, port << 16, 1 << 16 | port, 3 << 16 | port, 1 << 8 | port})));
        const softib_managed_port& home = *softib_node_end_port(&node, node.ports);
        mad.mkey = htobe64(input_.around(is_congestion ? home.cc_key.key : home.mkey.key));
        return mad;
    }

    // A Set starts from the attribute's current value, since random bytes would seldom be valid.
    softib_mad draw_mad(softib_managed_node& node) {
        softib_mad mad = draw_get(node);
        softib_mad reply = mad;
        ask(node, reply);
        memcpy(mad.data, reply.data, sizeof(mad.data));
        if (be16toh(mad.attribute) == 0x15 && is_smp(mad)) {
            softib_field_put(mad.data, SOFTIB_FIELD(260, 8), 0);
        }
        mad.method = input_.around<uint8_t>(input_.flag() ? SOFTIB_METHOD_GET : SOFTIB_METHOD_SET);
        if (input_.seldom()) {
            std::ranges::fill(mad.data, input_.take<uint8_t>());
        }
        input_.edit({mad.data, is_smp(mad) ? SOFTIB_SMP_DATA_LEN : sizeof(mad.data)}, 6);
        return mad;
    }

    void ask_directly() {
        softib_managed_node& node = *input_.any_of(nodes_);
        softib_mad mad = draw_mad(node);
        softib_mad before = mad;
        before.method = SOFTIB_METHOD_GET;
        const bool is_checked =
            mad.method == SOFTIB_METHOD_SET && is_smp(mad) && ask(node, before) == SOFTIB_MAD_REPLY;
        if (ask(node, mad) == SOFTIB_MAD_REPLY && is_checked &&
            (be16toh(mad.status) & ~SOFTIB_MAD_RETURNING) &&
            memcmp(mad.data, before.data, SOFTIB_SMP_DATA_LEN) != 0) {
            sim_.fail("a Set was refused, and has changed something");
        }
    }

    uint16_t draw_lid() { return input_.around<uint16_t>(kWestPeer + input_.below(kEastPeer)); }

    void direct(softib_mad& mad) {
        mad.hop_count = input_.around<uint8_t>(1 + input_.below(4));
        mad.hop_pointer = input_.around<uint8_t>(1);
        mad.status = htobe16(input_.seldom() ? SOFTIB_MAD_RETURNING : 0);
        mad.route_slid = htobe16(input_.seldom() ? draw_lid() : SOFTIB_LID_PERMISSIVE);
        mad.route_dlid = htobe16(input_.seldom() ? draw_lid() : SOFTIB_LID_PERMISSIVE);
        std::ranges::fill(mad.route.out, input_.below(6));
        std::ranges::fill(mad.route.in, input_.below(6));
        input_.edit({mad.route.out, 5}, 2);
    }

    Packet encapsulate(softib_mad mad) {
        softib_packet packet{};
        softib_smp_prepare(&packet, nullptr);
        if (mad.mgmt_class == SOFTIB_CLASS_DIRECTED) {
            direct(mad);
        }
        if (mad.mgmt_class != SOFTIB_CLASS_DIRECTED || input_.seldom()) {
            packet.dlid = draw_lid();
            packet.slid = draw_lid();
        }
        if (!is_smp(mad)) {
            packet.vl = 0;
            packet.dest_qpn = SOFTIB_QPN_GSI;
            packet.deth.qkey = htobe32(input_.around(SOFTIB_GSI_QKEY));
        }
        return {packet, Bytes(bytes_of(mad).begin(), bytes_of(mad).end())};
    }

    Packet draw_traffic() {
        Packet packet = generate_packet(input_, *user_);
        softib_packet& fields = packet.view();
        if (input_.flag()) {
            fields.dlid = input_.flag() ? draw_lid() : SOFTIB_LID_MULTICAST;
        } else if (input_.flag()) {
            fields.dlid = kRouter;
            fields.global = true;
            fields.grh.hop_limit = input_.one_of({64, 1, 2});
            fields.grh.dgid = {htobe64(input_.around(kEastPrefix)), htobe64(input_.below(16))};
        }
        return packet;
    }

    // Answers the last MAD that @link_peer received: an SA query with a GetResp, or a trap with a
    // TrapRepress.
    void answer_as_sa(LinkPeer& link_peer) {
        if (!link_peer.last_received ||
            link_peer.last_received->view().payload_len != SOFTIB_MAD_LEN) {
            return;
        }
        softib_packet reply = link_peer.last_received->view();
        softib_mad mad{};
        softib_spans_read(reply.payload, &mad, sizeof(mad));
        mad.method = is_smp(mad) ? SOFTIB_METHOD_TRAP_REPRESS : SOFTIB_METHOD_GET_RESPONSE;
        softib_field_put(bytes_of(mad).data(), SOFTIB_FIELD(768, 16), draw_lid());
        input_.edit(bytes_of(mad), 2);
        std::swap(reply.dlid, reply.slid);
        Switch& side = input_.flag() ? west_ : east_;
        send(*link_peers_[&side == &east_],
             {reply, Bytes(bytes_of(mad).begin(), bytes_of(mad).end())});
    }

    Input& input_;
    Simulation sim_;
    Node& host_ = sim_.add<Node>("host");
    Switch& west_ = sim_.add<Switch>(host_, 0x100, 4);
    Switch& east_ = sim_.add<Switch>(host_, 0x200, 4);
    Router& router_ = sim_.add<Router>(host_, 0x300);
    Switch& stand_in_ = sim_.add<Switch>(host_, 0x400, 1, false, SOFTIB_NODE_HCA);
    ManagedHca& hca_ = sim_.add<ManagedHca>(host_, kHca);
    HostedHca& other_ = sim_.add<HostedHca>(host_, kEastPeer);
    std::array<LinkPeer*, 2> link_peers_{&sim_.add<LinkPeer>(host_, west_.port(1)),
                                         &sim_.add<LinkPeer>(host_, east_.port(4))};
    std::array<softib_managed_node*, 5> nodes_{&west_.node, &east_.node, &router_.node,
                                               &stand_in_.node, &hca_.node};
    VerbsUser* user_ = nullptr;
};

}  // namespace
}  // namespace softib::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    softib::fuzz::Input input(data, size);
    softib::fuzz::Subnets subnets(input);
    while (!input.is_exhausted()) {
        subnets.act();
    }
    subnets.verify();
    return 0;
}
