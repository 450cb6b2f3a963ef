# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause)
---
name: softib
protocol: genetlink-legacy
uapi-header: rdma/softib-netlink.h
c-family-name: softib-genl-name
c-version-name: softib-genl-version
version: 1
doc: >-
  Creates and shows nodes, cables and fabrics, and sets faults and captures.
  Each network namespace has its own. An error gives its cause in an extended
  acknowledgment. From status-get on, node may also name a RoCE device.

kernel-family:
  headers: [compat.h]

definitions:
  -
    name: vendor-id
    type: const
    value: 0x025349
    doc: A locally administered OUI, with which derived GUIDs start.
  -
    name: device-id
    type: const
    value: 0x5349
    doc: An ID that matches no device that opensm treats specially.
  -
    name: max-name
    type: const
    value: 63
    doc: A name is printable ASCII, with no space, '/' or '%'.
  -
    name: max-device-name
    type: const
    value: 19
    doc: libibumad, and so opensm, ignores a device with a longer name.
  -
    name: description-len
    type: const
    value: 64
  -
    name: max-ports
    type: const
    value: 254
  -
    name: max-device-ports
    type: const
    value: 8
  -
    name: max-nodes
    type: const
    value: 49151
    doc: The limit of one namespace.
  -
    name: udp-port
    type: const
    value: 21321
    doc: The default port of a cable over UDP.
  -
    name: max-routes
    type: const
    value: 256
    doc: The most routes that can be added to one router.
  -
    name: min-frame
    type: const
    value: 1280
    doc: The bounds of a cable's MTU.
  -
    name: max-frame
    type: const
    value: 9216
  -
    name: key-len
    type: const
    value: 16
    doc: The length of the shared key of a cable over UDP, in bytes.
  -
    name: max-faults
    type: const
    value: 16
    doc: The limit of one port.
  -
    name: fault-always
    type: const
    value: 1000000000
    doc: The chance of a fault that always happens.
  -
    name: max-fault-time
    type: const
    value: 3600000000
    doc: One hour, in microseconds.
  -
    name: min-fault-period
    type: const
    value: 1000
    doc: In microseconds.
  -
    name: ber-bits
    type: const
    value: 1000000000000000
    doc: A bit error ratio is given as the errors in so many bits.
  -
    name: max-ber
    type: const
    value: 1000000000000
  -
    name: node-type
    type: enum
    name-prefix: softib-node-
    value-start: 1
    doc: The values are those of NodeInfo's NodeType.
    entries: [hca, switch, router]
  -
    name: medium
    type: enum
    value-start: 1
    doc: What carries a cable.
    entries: [memory, ethernet, udp]
  -
    name: speed
    type: enum
    doc: The speed of a link's lanes, which does not pace it.
    entries: [sdr, ddr, qdr, fdr10, fdr, edr, hdr, ndr, xdr]
  -
    name: wait
    type: enum
    doc: Why a QP's next packet does not leave.
    entries:
      -
        name: nothing
        doc: It has nothing to send.
      -
        name: turn
        doc: It waits only for the link or for a CPU.
      -
        name: state
        doc: It is not in RTS.
      -
        name: link-credit
        doc: Its VL has no credit.
      -
        name: lane-weight
        doc: Its VL has no weight, and is never served.
      -
        name: rate
        doc: A ceiling, a paced cable or congestion control holds it back.
      -
        name: end-to-end-credit
        doc: The responder has advertised no receive WQE.
      -
        name: rnr-timer
        doc: It has received an RNR NAK.
      -
        name: ack
        doc: Earlier packets must be acknowledged first.
      -
        name: read-slot
        doc: It has max_rd_atomic READs and atomics outstanding.
      -
        name: fence
        doc: A fenced WQE waits for earlier READs and atomics.
      -
        name: page-fault
        doc: A page of an on-demand MR is not present.
  -
    name: hint
    type: enum
    doc: >-
      What a cable over Ethernet or UDP has found wrong in the last seconds.
    entries:
      -
        name: none
        doc: Nothing.
      -
        name: crowded
        doc: The only other HCAs on the segment are a pinned pair.
      -
        name: switch-full
        doc: The switch on the segment has no free port.
      -
        name: split
        doc: Another subnet on the segment has the same fabric number.
      -
        name: same-guid
        doc: Another port has this GUID.
      -
        name: same-mac
        doc: Another host has this netdev's MAC address, and so this GUID.
      -
        name: version
        doc: Frames of another version of the cable protocol arrive.
      -
        name: key
        doc: The other end has another key, or only one end has a key.
      -
        name: no-rate
        doc: The two ends enable no width or no speed in common.
  -
    name: fault-kind
    type: enum
    name-prefix: softib-fault-
    value-start: 1
    doc: >-
      The first five act on the packets that a port sends, or with BELOW on its
      frames. COMPLETION acts on the WQE that a packet belongs to. The next four
      happen when a matching packet is sent if CHANCE, NTH or OPCODES is given;
      otherwise at once, and again after each PERIOD. VL15 is exempt from all
      these unless VL names it.
    entries:
      -
        name: loss
        doc: Drops the packet.
      -
        name: corrupt
        doc: Gives it a wrong ICRC.
      -
        name: duplicate
        doc: Sends it twice.
      -
        name: delay
        doc: Delays it by TIME. Later packets on its VL stay behind it.
      -
        name: reorder
        doc: Delays it by TIME. Later packets pass it.
      -
        name: completion
        doc: Completes its WQE with the enum ibv_wc_status in VALUE.
      -
        name: stall
        doc: >-
          Withholds the credit of VL, or of all VLs, for TIME or until cleared.
      -
        name: flap
        doc: Takes the link down for TIME or until cleared.
      -
        name: event
        doc: Raises the enum ibv_event_type in VALUE.
      -
        name: fatal
        doc: Moves every QP to Error, and raises IBV_EVENT_DEVICE_FATAL.
      -
        name: ber
        doc: >-
          Damages the bits that the port receives, at the ratio BER. That
          changes to FINAL_BER during TIME, if those are given.
      -
        name: page-fault
        doc: Makes an access to on-demand memory fault although it is present.
      -
        name: page-delay
        doc: Makes a page fault take at least TIME.

attribute-sets:
  -
    name: softib
    name-prefix: softib-a-
    enum-name: softib-attr
    attributes:
      -
        name: pad
        type: pad
      -
        name: node
        type: string
        doc: The name of a node, which is also that of its RDMA device.
        checks:
          max-len: max-name
      -
        name: type
        type: u8
        enum: node-type
      -
        name: guid
        type: u64
        display-hint: hex
      -
        name: system-guid
        type: u64
        display-hint: hex
      -
        name: description
        type: binary
        doc: The NodeDescription, with no terminator and no NUL.
        checks:
          max-len: description-len
      -
        name: port-count
        type: u8
        doc: By default 1 for an HCA, 2 for a router and 36 for a switch.
        checks:
          min: 1
          max: max-ports
      -
        name: port-guids
        type: binary
        sub-type: u64
        doc: >-
          One for each end port, which on a switch is port 0. Zero stands for
          guid + port - 1, or for the guid of a switch.
      -
        name: device
        type: flag
        doc: The HCA is an RDMA device.
      -
        name: no-self-start
        type: flag
        doc: The ports wait for a subnet manager.
      -
        name: fabric
        type: string
        doc: The name of a fabric.
        checks:
          max-len: max-name
      -
        name: node-count
        type: u32
      -
        name: pending
        type: flag
        doc: The fabric is not yet committed.
      -
        name: port
        type: u8
        checks:
          min: 1
          max: max-ports
      -
        name: state
        type: u8
        doc: PortInfo's PortState.
      -
        name: phys-state
        type: u8
        doc: PortInfo's PortPhysicalState.
      -
        name: lid
        type: u16
      -
        name: lmc
        type: u8
      -
        name: width
        type: u8
        doc: The active link width, which is 1, 2, 4, 8 or 12.
      -
        name: speed
        type: u8
        enum: speed
      -
        name: counters
        type: nest
        nested-attributes: counters
      -
        name: counter-name
        type: string
        multi-attr: true
      -
        name: counter-value
        type: u64
        multi-attr: true
        doc: Follows its counter-name.
      -
        name: medium
        type: u8
        enum: medium
      -
        name: rate
        type: u64
        doc: Bits a second, from 8000. Zero leaves the cable unpaced.
      -
        name: pulled
        type: u8
        checks:
          max: 1
      -
        name: peer-node
        type: string
        checks:
          max-len: max-name
      -
        name: peer-port
        type: u8
        checks:
          min: 1
          max: max-ports
      -
        name: peer-guid
        type: u64
        display-hint: hex
      -
        name: pinned-guid
        type: u64
        display-hint: hex
        doc: The only port GUID that is accepted as the peer. Zero accepts any.
      -
        name: fabric-number
        type: u32
        doc: Only ports with the same number pair.
      -
        name: netdev
        type: string
        checks:
          max-len: 15
      -
        name: address
        type: binary
        doc: The peer's address, 4 bytes for IPv4 or 16 for IPv6.
        checks:
          max-len: 16
      -
        name: udp-port
        type: u16
        doc: The peer's port.
        checks:
          min: 1
      -
        name: local-udp-port
        type: u16
        checks:
          min: 1
      -
        name: mtu
        type: u16
        doc: A limit on the UDP payload, by default max-frame.
        checks:
          min: min-frame
          max: max-frame
      -
        name: ceiling
        type: u64
        doc: Bits a second, from 8000. Zero removes the ceiling.
      -
        name: sl
        type: u8
        checks:
          max: 15
      -
        name: sl-ceilings
        type: binary
        sub-type: u64
        doc: One for each of 16 SLs.
      -
        name: vl
        type: u8
        checks:
          max: 14
      -
        name: floor
        type: u8
        doc: A percentage of what the port sends.
        checks:
          max: 100
      -
        name: floors
        type: binary
        sub-type: u8
        doc: One for each of 15 VLs.
      -
        name: prefix
        type: u64
        display-hint: hex
        doc: The upper half of a GID.
      -
        name: prefix-length
        type: u8
        checks:
          max: 64
      -
        name: gateway
        type: binary
        doc: The GID of the next router's port.
        checks:
          exact-len: 16
      -
        name: status
        type: nest
        nested-attributes: status
      -
        name: exits
        type: binary
        sub-type: u8
        doc: The egress port of each LID from lid on, or 255 for none.
      -
        name: sl-maps
        type: binary
        sub-type: u8
        doc: The VL of each of 16 SLs, for each egress port from 0.
      -
        name: qpn
        type: u32
      -
        name: qp
        type: nest
        nested-attributes: qp
      -
        name: strict
        type: u8
        checks:
          max: 1
      -
        name: fault
        type: nest
        nested-attributes: fault
      -
        name: fault-kind
        type: u8
        enum: fault-kind
      -
        name: flow-control
        type: flag
        doc: Flow-control packets are recorded too.
      -
        name: record
        type: binary
        multi-attr: true
        doc: A struct softib_record (rdma/softib-capture.h), and its packet.
      -
        name: dropped
        type: u64
        doc: How many packets have found the capture's buffer full.
      -
        name: ended
        type: flag
      -
        name: key
        type: binary
        doc: The shared key that authenticates each frame. It is never shown.
        checks:
          exact-len: key-len
      -
        name: keyed
        type: flag
        doc: The cable has a key.
      -
        name: elected
        type: flag
        doc: The module has created the switch, for the HCAs on its segment.
      -
        name: path-mtu
        type: u16
        doc: The longest frame that is known to reach the peer.
      -
        name: rtt
        type: u32
        doc: The cable's smoothed round-trip time, in microseconds.
      -
        name: cwnd
        type: u32
        doc: The cable's congestion window, in frames.
      -
        name: offered
        type: flag
        doc: The switch has opened this port for a host that may come.
      -
        name: vendor-id
        type: u32
        display-hint: hex
        doc: NodeInfo's VendorID, of 24 bits.
      -
        name: device-id
        type: u16
        display-hint: hex
        doc: NodeInfo's DeviceID.
      -
        name: enhanced-port0
        type: flag
      -
        name: lids
        type: binary
        sub-type: u16
        doc: The LID that each end port starts with, or zero.
      -
        name: lmcs
        type: binary
        sub-type: u8
        doc: The LMC that each end port starts with.
      -
        name: adaptive
        type: u8
        doc: Whether a switch routes adaptively.
        checks:
          max: 1
      -
        name: max-width
        type: u8
        doc: The highest width that the port supports.
      -
        name: max-speed
        type: u8
        enum: speed
      -
        name: cable-width
        type: u8
        doc: >-
          The highest width that the cable carries. Setting it makes the port
          support it too.
      -
        name: cable-speed
        type: u8
        enum: speed
      -
        name: netns-cookie
        type: u64
        doc: >-
          The SO_NETNS_COOKIE of a further network namespace that sees this
          device, or zero. So does one that the RDMA device has been moved to.
      -
        name: foreign
        type: flag
        doc: >-
          The device belongs to another network namespace. Its ports have
          peer-guid in place of peer-node.
      -
        name: inaccessible
        type: flag
        doc: The RDMA core hides the device from this network namespace.
  -
    name: counters
    subset-of: softib
    attributes:
      -
        name: pad
      -
        name: counter-name
      -
        name: counter-value
  -
    name: status
    name-prefix: softib-status-a-
    enum-name: softib-status-attr
    doc: A set of VLs has bit n for VL n. A block has 64 bytes.
    attributes:
      -
        name: roce
        type: flag
      -
        name: unmanaged
        type: flag
        doc: No subnet manager has configured the port.
      -
        name: sm-lid
        type: u32
      -
        name: is-sm
        type: flag
        doc: A subnet manager runs on this port.
      -
        name: data-vls
        type: u32
        doc: How many data VLs are operational.
      -
        name: weighted
        type: u32
        doc: The VLs that have a weight or a floor.
      -
        name: waiting
        type: u32
        doc: The VLs that have something to send.
      -
        name: credited
        type: u32
        doc: The VLs that have credit for a packet of any size.
      -
        name: credits
        type: binary
        sub-type: u32
        doc: >-
          For each of 15 VLs, the blocks that it may send. Trailing zeros are
          left out of this and of sent, received and held, and so is an array
          that has only zeros.
      -
        name: sent
        type: binary
        sub-type: u32
        doc: For each VL, the blocks sent since the link came up. It wraps.
      -
        name: received
        type: binary
        sub-type: u32
        doc: For each VL, the blocks received.
      -
        name: held
        type: binary
        sub-type: u32
        doc: >-
          For each VL, the blocks that came in by this port and are still
          queued.
      -
        name: sl-to-vl
        type: binary
        sub-type: u8
        doc: One for each of 16 SLs. A switch's ports have none.
      -
        name: pkeys
        type: binary
        sub-type: u16
        doc: The P_Key table, without trailing zeros.
      -
        name: enforces
        type: flag
        doc: The switch port checks P_Keys, inbound or outbound.
      -
        name: faulty
        type: flag
        doc: A fault is set.
      -
        name: hint
        type: u32
        enum: hint
      -
        name: hint-value
        type: u64
        doc: >-
          For split, the GUID of the other subnet's switch, or the lower GUID of
          its pair. For switch-full, the switch's GUID. For same-mac, the
          address. For version, the other end's.
      -
        name: master
        type: string
        doc: The bridge or bond that takes the frames of the cable's netdev.
      -
        name: pad
        type: pad
  -
    name: qp
    name-prefix: softib-qp-a-
    enum-name: softib-qp-attr-type
    doc: >-
      A destroyed QP has only type, pid, gone, cause, cause-text, dest-qpn and
      dlid. Only a connected QP has dest-qpn, dlid, sl and vl, from RTR on.
    attributes:
      -
        name: type
        type: u32
        doc: 0 for SMI, 1 for GSI, and otherwise an enum ibv_qp_type.
      -
        name: pid
        type: u32
        doc: The process that created it, if the caller can see that process.
      -
        name: gone
        type: flag
        doc: The QP has been destroyed.
      -
        name: cause
        type: string
        doc: After an error, a word such as key_range.
      -
        name: cause-text
        type: string
        doc: The cause as a sentence. It needs CAP_NET_ADMIN.
      -
        name: state
        type: u32
        doc: An enum ibv_qp_state.
      -
        name: wait
        type: u32
        enum: wait
      -
        name: kernel
        type: flag
        doc: A kernel user owns the QP.
      -
        name: strict
        type: flag
      -
        name: pkey
        type: u32
      -
        name: dest-qpn
        type: u32
      -
        name: dlid
        type: u32
        doc: Absent on RoCE.
      -
        name: sl
        type: u32
      -
        name: vl
        type: u32
        doc: 15 if the SL maps to no operational VL.
      -
        name: next-psn
        type: u32
        doc: The first PSN that was never sent.
      -
        name: unacked-psn
        type: u32
        doc: The first PSN that is not acknowledged, on RC and XRC.
      -
        name: expected-psn
        type: u32
        doc: The PSN of the next request. Absent on UD.
      -
        name: send-depth
        type: u32
      -
        name: send-posted
        type: u32
        doc: Send WQEs that are posted and not completed.
      -
        name: send-started
        type: u32
        doc: How many of those have been started.
      -
        name: reads
        type: u32
        doc: Outstanding READs and atomics, on RC and XRC.
      -
        name: max-reads
        type: u32
      -
        name: srq
        type: flag
        doc: recv-depth and recv-posted are those of its SRQ.
      -
        name: recv-depth
        type: u32
      -
        name: recv-posted
        type: u32
      -
        name: recv-misses
        type: u32
        doc: How often a message found no receive WQE. It wraps.
  -
    name: fault
    name-prefix: softib-fault-a-
    enum-name: softib-fault-attr
    attributes:
      -
        name: pad
        type: pad
      -
        name: kind
        type: u32
        enum: fault-kind
        doc: Required.
      -
        name: below
        type: flag
        doc: >-
          Acts on the frames of a cable over Ethernet or UDP, which repairs it.
      -
        name: chance
        type: u32
        doc: From 1 to fault-always, which is the default.
        checks:
          min: 1
      -
        name: nth
        type: u32
        doc: Acts only on the Nth packet that matches.
        checks:
          min: 1
      -
        name: seed
        type: u32
        doc: Random by default, and always shown.
      -
        name: qpn
        type: u32
        doc: The sending QP on a device, and otherwise the destination QP.
      -
        name: opcodes
        type: binary
        doc: Bit n % 8 of byte n / 8 stands for BTH opcode n.
        checks:
          exact-len: 32
      -
        name: vl
        type: u32
        checks:
          max: 15
      -
        name: time
        type: u32
        doc: In microseconds.
        checks:
          min: 1
      -
        name: period
        type: u32
        doc: In microseconds, and longer than time.
        checks:
          min: 1
      -
        name: value
        type: u32
        doc: >-
          The status of a completion, or the type of an event. The events are
          PORT_ACTIVE, PORT_ERR, LID_CHANGE, PKEY_CHANGE, SM_CHANGE,
          CLIENT_REREGISTER and GID_CHANGE; and, for qpn or the packet's QP,
          QP_FATAL, QP_REQ_ERR, QP_ACCESS_ERR, COMM_EST, PATH_MIG_ERR and
          CQ_ERR.
      -
        name: seen
        type: u64
        doc: How many packets or frames have matched.
      -
        name: hits
        type: u64
        doc: How often the fault has happened.
      -
        name: ber
        type: u64
        doc: The errors in ber-bits bits, from 1 to max-ber.
      -
        name: final-ber
        type: u64
      -
        name: current-ber
        type: u64
        doc: What a ratio that changes has reached.
  -
    name: fault-spec
    subset-of: fault
    attributes:
      -
        name: kind
      -
        name: below
      -
        name: chance
      -
        name: nth
      -
        name: seed
      -
        name: qpn
      -
        name: opcodes
      -
        name: vl
      -
        name: time
      -
        name: period
      -
        name: value
      -
        name: ber
      -
        name: final-ber
  -
    name: fault-request
    subset-of: softib
    attributes:
      -
        name: node
      -
        name: port
      -
        name: fault
        nested-attributes: fault-spec

operations:
  enum-name: softib-command
  list:
    -
      name: node-get
      doc: Shows all nodes, or the one named.
      attribute-set: softib
      dump:
        request:
          attributes: [node]
        reply:
          attributes:
            - node
            - type
            - guid
            - system-guid
            - description
            - port-count
            - device
            - fabric
            - netdev
            - local-udp-port
            - fabric-number
            - elected
            - lid
            - lmc
            - port-guids
            - vendor-id
            - device-id
            - enhanced-port0
            - adaptive
            - foreign
    -
      name: node-new
      doc: >-
        Creates a node. Requires node and type. Only an HCA takes device, and
        only a switch enhanced-port0 and adaptive. A switch offers its free
        ports on the Ethernet segment of netdev, or on local-udp-port, which
        requires key. Either may come with fabric-number.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes:
            - node
            - type
            - guid
            - system-guid
            - description
            - port-count
            - port-guids
            - device
            - no-self-start
            - fabric
            - netdev
            - local-udp-port
            - key
            - fabric-number
            - vendor-id
            - device-id
            - enhanced-port0
            - lids
            - lmcs
            - adaptive
    -
      name: node-set
      doc: >-
        Changes a node. Requires node. If type is given, the node must have it.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes:
            - node
            - type
            - guid
            - description
            - fabric-number
            - adaptive
            - netns-cookie
    -
      name: node-del
      doc: Removes a node and its cables. Requires node.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes: [node, type]
    -
      name: port-get
      doc: >-
        Shows ports, with their counters if node is given. A router's port has a
        prefix. A port with a cable has medium, and in memory peer-node and
        peer-port. Any other cable has fabric-number; peer-guid, peer-port,
        path-mtu, rtt and cwnd while the link is up; and either netdev, or
        local-udp-port and mtu. Over UDP, address and udp-port are those that
        were configured, or on an offered port those of the last peer, if any.
      attribute-set: softib
      dump:
        request:
          attributes: [node, port]
        reply:
          attributes:
            - node
            - type
            - port
            - guid
            - state
            - phys-state
            - width
            - speed
            - max-width
            - max-speed
            - cable-width
            - cable-speed
            - lid
            - lmc
            - ceiling
            - sl-ceilings
            - floors
            - counters
            - prefix
            - medium
            - rate
            - pulled
            - peer-node
            - peer-port
            - peer-guid
            - fabric-number
            - pinned-guid
            - netdev
            - address
            - udp-port
            - local-udp-port
            - mtu
            - keyed
            - offered
            - path-mtu
            - rtt
            - cwnd
    -
      name: port-set
      doc: >-
        Changes a port and its cable. Requires node and port. With max-width or
        max-speed, the cable's limit on that is lifted.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes:
            - node
            - port
            - pulled
            - max-width
            - max-speed
            - cable-width
            - cable-speed
            - rate
            - fabric-number
            - pinned-guid
    -
      name: cable-new
      doc: >-
        Adds a cable. Requires node, medium, and by medium peer-node, netdev or
        address. A cable in memory takes no fabric-number or pinned-guid. A port
        that is left out is the node's first free one.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes:
            - node
            - medium
            - port
            - max-width
            - max-speed
            - cable-width
            - cable-speed
            - rate
            - fabric-number
            - pinned-guid
            - peer-node
            - peer-port
            - netdev
            - address
            - udp-port
            - local-udp-port
            - mtu
            - key
    -
      name: cable-del
      doc: Removes a cable. Requires both attributes.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes: [node, port]
    -
      name: fabric-get
      doc: Shows the named fabrics.
      attribute-set: softib
      dump:
        reply:
          attributes: [fabric, node-count, pending]
    -
      name: fabric-new
      doc: >-
        Begins a fabric. Unless it is committed, it and its nodes are removed
        when this socket closes.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes: [fabric]
    -
      name: fabric-commit
      doc: Keeps a fabric that this socket has begun.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes: [fabric]
    -
      name: fabric-del
      doc: Removes a fabric and its nodes.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes: [fabric]
    -
      name: ceiling-set
      doc: Limits the rate of a port, or of one SL. Requires all but sl.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes: [node, port, ceiling, sl]
    -
      name: floor-set
      doc: Guarantees a VL its share of a port. Requires all attributes.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes: [node, port, vl, floor]
    -
      name: route-get
      doc: >-
        Shows routes. A port's own subnet has no gateway, and a route that
        cannot be used has no port.
      attribute-set: softib
      dump:
        request:
          attributes: [node]
        reply:
          attributes: [node, type, prefix, prefix-length, gateway, port]
    -
      name: route-new
      doc: Adds a route to a router. Requires all attributes.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes: [node, prefix, prefix-length, gateway]
    -
      name: route-del
      doc: Removes a route. Requires all attributes.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes: [node, prefix, prefix-length]
    -
      name: status-get
      doc: >-
        Shows each port's VLs, its management state, and its counters that are
        not zero. A device has strict, and a RoCE device netdev.
      attribute-set: softib
      dump:
        request:
          attributes: [node, port]
        reply:
          attributes:
            - node
            - type
            - port
            - state
            - status
            - counters
            - strict
            - netdev
            - inaccessible
    -
      name: forwarding-get
      doc: >-
        Shows a switch's tables: first messages with lid and exits, and then one
        for each ingress port with port and sl-maps. A port without sl-maps has
        those of the port before it.
      attribute-set: softib
      dump:
        pre: softib-nl-forwarding-get-start
        request:
          attributes: [node]
        reply:
          attributes: [node, type, lid, exits, port, sl-maps]
    -
      name: qp-get
      doc: >-
        Shows a device's QPs, and then the last few that failed and were
        destroyed.
      attribute-set: softib
      dump:
        request:
          attributes: [node, qpn]
        reply:
          attributes: [node, type, port, qpn, qp]
    -
      name: strict-set
      doc: >-
        Sets strict mode for the objects that are created from now on. Requires
        both attributes.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes: [node, strict]
    -
      name: fault-get
      doc: Shows faults.
      attribute-set: softib
      dump:
        request:
          attributes: [node, port]
        reply:
          attributes: [node, type, port, fault]
    -
      name: fault-new
      doc: >-
        Sets a fault on one port, or by default on all. Requires node and fault.
        It replaces a fault with the same kind, below, qpn, opcodes and vl.
      attribute-set: fault-request
      flags: [admin-perm]
      do:
        request:
          attributes: [node, port, fault]
    -
      name: fault-del
      doc: Clears faults. Requires node.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes: [node, port, fault-kind]
    -
      name: capture-new
      doc: >-
        Starts a capture, which lasts until the socket closes. Requires node,
        and CAP_NET_RAW. A socket and a port each have one capture at most.
      attribute-set: softib
      flags: [admin-perm]
      do:
        request:
          attributes: [node, port, flow-control]
    -
      name: capture-stop
      doc: Stops recording. What has been recorded can still be read.
      attribute-set: softib
      flags: [admin-perm]
      do: {}
    -
      name: capture-read
      doc: >-
        Returns as many records as fit into SOFTIB_CAPTURE_REPLY, and never
        waits. With none left, the reply has ended if the capture was stopped or
        its node is gone.
      attribute-set: softib
      flags: [admin-perm]
      do:
        reply:
          attributes: [dropped, record, ended]
