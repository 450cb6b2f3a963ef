// SPDX-License-Identifier: GPL-2.0
// Fuzzes management packets, and the traffic that their settings then act on.
//
//   outside -1 west 2- router -1 east 4- outside
//              4  3-----------3  2
//          stand-in             HCA
#include "harness/link_peer.hpp"
#include "harness/packet_generator.hpp"
#include "shim.hpp"

namespace softib::fuzz {
using namespace sim;
namespace {

enum Lid : uint16_t { kOutside = 1, kWest, kEast, kRouter, kStandIn, kHca, kBeyond };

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
             std::initializer_list<std::array<int, 3>>{{kOutside, 1, 3},
                                                       {kWest, 0, 3},
                                                       {kEast, 3, 0},
                                                       {kRouter, 2, 1},
                                                       {kStandIn, 4, 3},
                                                       {kHca, 3, 2},
                                                       {kBeyond, 3, 4}}) {
            west_.route(lid, from_west);
            east_.route(lid, from_east);
        }
        cable(west_.port(2), router_.port(1));
        cable(router_.port(2), east_.port(1));
        cable(west_.port(3), east_.port(3));
        cable(west_.port(4), stand_in_.port(1));
        cable(east_.port(2), hca_.port());
        other_.port().lid = kBeyond;
        other_.port().gid_prefix = kEastPrefix;
        program_ = &world_.add<Program>(
            input, hca_, world_.add<Qp>(other_, QpShape{.entries = 1, .cq_entries = 1}));
        world_.run_for(10 * kMicrosecond);
    }

    void act() {
        const int choice = input_.below(32);
        Outside& outside = *input_.any_of(outsides_);
        if (choice < 8) {
            ask_directly();
        } else if (choice < 16) {
            send(outside, envelop(draw_mad(*input_.any_of(nodes_))));
        } else if (choice < 20) {
            send(outside, draw_traffic());
        } else if (choice < 22) {
            answer_as_sa(outside);
        } else if (choice < 25) {
            program_->act();
        } else if (choice < 30) {
            pass_time(world_, input_);
        } else if (choice < 31) {
            outside.block(input_.below(4));
        } else {
            shim::allocation_fails = [fails = input_.flag()] { return fails; };
        }
    }

    void verify() {
        await_rest(host_);
        program_->verify();
    }

private:
    static void place(softib_managed_port& managed, uint16_t lid, uint64_t prefix) {
        managed.port->lid = lid;
        managed.port->gid_prefix = prefix;
        managed.sm_lid = kOutside;
    }

    void cable(softib_port& a, softib_port& b) { world_.add<Patch>(host_, a, b).keep_active(); }

    void send(Outside& outside, const Packet& packet) {
        const Bytes bytes = spoil(input_, packet);
        for (int copies = input_.seldom() ? 12 : 1; copies; copies--) {
            outside.send(bytes, SOFTIB_FRAMING_IB, input_);
        }
    }

    softib_mad_outcome ask(softib_node& node, softib_mad& mad) {
        softib_mad_outcome outcome{};
        reconfigure(host_, [&] { outcome = softib_agent_process(&node, node.ports, &mad); });
        return outcome;
    }

    softib_mad draw_get(const softib_node& node) {
        softib_mad mad{};
        mad.base_version = input_.around<uint8_t>(SOFTIB_MAD_VERSION);
        mad.mgmt_class =
            input_.one_of({SOFTIB_CLASS_SUBNET, SOFTIB_CLASS_DIRECTED, SOFTIB_CLASS_CONGESTION,
                           SOFTIB_CLASS_PERF, SOFTIB_CLASS_SUBNET, SOFTIB_CLASS_ADMINISTRATION});
        const bool is_congestion = mad.mgmt_class == SOFTIB_CLASS_CONGESTION;
        mad.class_version = input_.around<uint8_t>(is_congestion ? 2 : 1);
        mad.method = SOFTIB_METHOD_GET;
        const uint16_t attribute =
            input_.seldom() ? input_.one_of({0x01, 0x20, 0xff10, 0xff11}) : 0x10 + input_.below(14);
        mad.attribute = htobe16(input_.around(attribute));
        const uint32_t port = input_.below(6);
        mad.modifier = htobe32(input_.around(
            input_.one_of({0U, port, port << 16, 1 << 16 | port, 3 << 16 | port, 1 << 8 | port})));
        const softib_managed_port& home = *softib_node_home(&node, node.ports);
        mad.mkey = htobe64(input_.around(is_congestion ? home.cc_key.key : home.mkey.key));
        return mad;
    }

    // A Set starts from what is there, since random bytes would seldom be valid.
    softib_mad draw_mad(softib_node& node) {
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
        softib_node& node = *input_.any_of(nodes_);
        softib_mad mad = draw_mad(node);
        softib_mad before = mad;
        before.method = SOFTIB_METHOD_GET;
        const bool is_checked =
            mad.method == SOFTIB_METHOD_SET && is_smp(mad) && ask(node, before) == SOFTIB_MAD_REPLY;
        if (ask(node, mad) == SOFTIB_MAD_REPLY && is_checked &&
            (be16toh(mad.status) & ~SOFTIB_MAD_RETURNING) &&
            memcmp(mad.data, before.data, SOFTIB_SMP_DATA_LEN) != 0) {
            world_.fail("a Set was refused, and has changed something");
        }
    }

    uint16_t draw_lid() { return input_.around<uint16_t>(kOutside + input_.below(kBeyond)); }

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

    Packet envelop(softib_mad mad) {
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
        Packet packet = forge_packet(input_, *program_);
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

    // The same serves to repress a trap.
    void answer_as_sa(Outside& outside) {
        if (!outside.heard_last || outside.heard_last->view().payload_len != SOFTIB_MAD_LEN) {
            return;
        }
        softib_packet reply = outside.heard_last->view();
        softib_mad mad{};
        softib_spans_read(reply.payload, &mad, sizeof(mad));
        mad.method = is_smp(mad) ? SOFTIB_METHOD_TRAP_REPRESS : SOFTIB_METHOD_GET_RESPONSE;
        softib_field_put(bytes_of(mad).data(), SOFTIB_FIELD(768, 16), draw_lid());
        input_.edit(bytes_of(mad), 2);
        std::swap(reply.dlid, reply.slid);
        Switch& side = input_.flag() ? west_ : east_;
        send(*outsides_[&side == &east_],
             {reply, Bytes(bytes_of(mad).begin(), bytes_of(mad).end())});
    }

    Input& input_;
    World world_;
    Node& host_ = world_.add<Node>("host");
    Switch& west_ = world_.add<Switch>(host_, 0x100, 4);
    Switch& east_ = world_.add<Switch>(host_, 0x200, 4);
    Router& router_ = world_.add<Router>(host_, 0x300);
    Switch& stand_in_ = world_.add<Switch>(host_, 0x400, 1, false, SOFTIB_NODE_HCA);
    ManagedHca& hca_ = world_.add<ManagedHca>(host_, kHca);
    HostedHca& other_ = world_.add<HostedHca>(host_, kBeyond);
    std::array<Outside*, 2> outsides_{&world_.add<Outside>(host_, west_.port(1)),
                                      &world_.add<Outside>(host_, east_.port(4))};
    std::array<softib_node*, 5> nodes_{&west_.node, &east_.node, &router_.node, &stand_in_.node,
                                       &hca_.node};
    Program* program_ = nullptr;
};

}  // namespace
}  // namespace softib::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    softib::fuzz::Input input(data, size);
    softib::fuzz::Subnets subnets(input);
    while (!input.is_spent()) {
        subnets.act();
    }
    subnets.verify();
    return 0;
}
