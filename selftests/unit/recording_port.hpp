// SPDX-License-Identifier: GPL-2.0
// A port for unit tests that records the packets and events that it receives.
#pragma once

#include "simulator/protocol.hpp"

namespace softib::sim {

// It has no link. While `holding` is set, it keeps received packets and their credits.
struct RecordingPort : softib_port {
    explicit RecordingPort(uint64_t port_guid = 1) : softib_port{} {
        static const softib_port_ops kOps = {
            .pull = nullptr,
            .sent = nullptr,
            .receive = [](softib_port* port, softib_packet* packet) -> softib_port* {
                of(port).receive(*packet);
                return nullptr;
            },
            .route = nullptr,
            .next_hop = nullptr,
            .take_drop_report = nullptr,
            .event = [](softib_port* port, ib_event_type type) { of(port).events.push_back(type); },
            .link_changed = nullptr,
            .integrity_error = nullptr,
            .report = [](softib_port*, const char*) {},
            .send_smp = nullptr,
            .sender = nullptr,
            .fail_request = nullptr,
            .force_event = nullptr,
            .assign_lid = nullptr,
            .is_trunked = nullptr,
        };
        softib_engine_init(&own_engine);
        const softib_identity identity{port_guid, SOFTIB_NODE_HCA, 1};
        softib_port_init(this, &kOps, &own_engine, &identity);
    }
    ~RecordingPort() { release(); }

    static RecordingPort& of(softib_port* port) { return *static_cast<RecordingPort*>(port); }

    void receive(const softib_packet& packet) {
        if (!holding) {
            payloads.push_back(payload_of(packet));
        } else if (softib_rx_buf* copy = softib_lanes_hold(&lanes, &packet)) {
            held.push_back(copy);
        }
    }

    void release() {
        for (softib_rx_buf* copy : held) {
            payloads.push_back(payload_of(copy->packet));
            softib_lanes_release(copy);
        }
        held.clear();
    }

    softib_engine own_engine{};
    bool holding = false;
    std::vector<softib_rx_buf*> held;
    std::vector<Bytes> payloads;
    std::vector<ib_event_type> events;
};

}  // namespace softib::sim
