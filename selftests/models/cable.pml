/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A spin model of one VL of a cable, in one direction:
 * link/cable/ and link/port/receive.c. Each frame holds one packet of one block.
 * The carrier reorders freely; it may also lose or repeat a frame,
 * or damage its packet. Each intact packet arrives once, in order and into a free
 * buffer, and in the end all credit is back. WITHOUT names a rule to leave out.
 */
#define PACKETS		3
#define WINDOW		2
#define BUFFER		2
#define MAX_FAULTS	2
#define SLOTS		2
/* Reaching this serial means that the sender probes for ever without progress. */
#define MAX_SERIAL	24

mtype = {
	nothing,
	probing,	/* run_prober() */
	resync,		/* softib_lanes_resync() */
	resync_order,	/* in_order, in rcv_credits() */
	duplicate_check	/* rcv_data() */
};

#ifndef WITHOUT
#define WITHOUT		nothing
#endif

/* A serial of zero marks an empty slot. A probe has FCTBS in @seq, as it equals next_seq here. */
typedef Forward { byte serial, seq; bool is_probe };
typedef Reverse { bool is_used; byte echo, ack, held, fccl };

Forward forward[SLOTS];
Reverse reverse[SLOTS];
byte faults_left = MAX_FAULTS;
bool may_probe_early = true;

/* The sender. A frame's serial is zero once the peer has it. */
byte serial, next_seq, acked, fccl = BUFFER, sent[PACKETS];
/* The receiver. */
byte echo, expected, arrived, abr, held;
bool is_damaged[PACKETS], status_due;

hidden byte i, n, slot;

#define bit(number)	(1 << (number))
#define limit		(abr + BUFFER - held)
#define is_done		(acked == PACKETS && fccl == PACKETS + BUFFER)

/* A carrier that is full loses the frame. */
inline send(number, probe)
{
	serial++;
	assert(serial < MAX_SERIAL);
	for (slot : 0 .. SLOTS - 1) {
		if
		:: !forward[slot].serial ->
			forward[slot].serial = serial;
			forward[slot].seq = number;
			forward[slot].is_probe = probe;
			break
		:: else
		fi
	}
	skip
}

inline send_status()
{
	status_due = false;
	for (slot : 0 .. SLOTS - 1) {
		if
		:: !reverse[slot].is_used ->
			reverse[slot].is_used = true;
			reverse[slot].echo = echo;
			reverse[slot].ack = expected;
			reverse[slot].held = arrived;
			reverse[slot].fccl = limit;
			break
		:: else
		fi
	}
	skip
}

inline rcv_probe(at)
{
	status_due = true;
	if
	:: WITHOUT != resync && (forward[at].seq == expected || WITHOUT == resync_order) ->
		abr = forward[at].seq
	:: else
	fi
}

inline rcv_data(at)
{
	n = forward[at].seq;
	status_due = status_due || n != expected;
	if
	:: n >= expected -> arrived = arrived | bit(n)
	:: n < expected && WITHOUT == duplicate_check -> arrived = arrived | bit(expected)
	:: else
	fi;
	do
	:: arrived & bit(expected) ->
		assert(expected < next_seq);
		arrived = arrived & ~bit(expected);
		abr = abr + !is_damaged[expected];
		held = held + !is_damaged[expected];
		assert(held <= BUFFER);
		expected++
	:: else -> break
	od;
	skip
}

inline rcv_forward(at)
{
	echo = (forward[at].serial > echo -> forward[at].serial : echo);
	if
	:: forward[at].is_probe -> rcv_probe(at)
	:: else -> rcv_data(at)
	fi
}

inline rcv_reverse(at)
{
	fccl = (reverse[at].fccl > fccl -> reverse[at].fccl : fccl);
	acked = (reverse[at].ack > acked -> reverse[at].ack : acked);
	for (i : 0 .. PACKETS - 1) {
		if
		:: i < acked || (reverse[at].ack == acked && (reverse[at].held & bit(i))) -> sent[i] = 0
		:: else
		fi;
		if
		:: reverse[at].ack == acked && sent[i] && sent[i] < reverse[at].echo ->
			send(i, false);
			sent[i] = serial
		:: else
		fi
	}
	skip
}

inline clear_forward(at)
{
	forward[at].serial = 0; forward[at].seq = 0; forward[at].is_probe = false
}

inline clear_reverse(at)
{
	reverse[at].is_used = false; reverse[at].echo = 0; reverse[at].ack = 0;
	reverse[at].held = 0; reverse[at].fccl = 0
}

/* One process for each slot, numbered from zero. */
active [SLOTS] proctype carrier()
{
end:	do
	:: d_step { forward[_pid].serial -> rcv_forward(_pid); clear_forward(_pid) }
	:: d_step { forward[_pid].serial && faults_left -> faults_left--; rcv_forward(_pid) }
	:: d_step { forward[_pid].serial && faults_left -> faults_left--; clear_forward(_pid) }
	:: d_step { reverse[_pid].is_used -> rcv_reverse(_pid); clear_reverse(_pid) }
	:: d_step { reverse[_pid].is_used && faults_left -> faults_left--; rcv_reverse(_pid) }
	:: d_step { reverse[_pid].is_used && faults_left -> faults_left--; clear_reverse(_pid) }
	od
}

active proctype sender()
{
	do
	:: d_step {
		next_seq < PACKETS && next_seq - acked < WINDOW && next_seq < fccl ->
		send(next_seq, false);
		sent[next_seq] = serial;
		next_seq++
	}
	:: d_step {
		next_seq < PACKETS && faults_left && !is_damaged[next_seq] ->
		faults_left--;
		is_damaged[next_seq] = true
	}
	:: d_step { may_probe_early -> may_probe_early = false; send(next_seq, true) }
	:: atomic { timeout && !is_done && WITHOUT != probing -> d_step { send(next_seq, true) } }
	:: timeout && is_done -> break
	od
}

active proctype receiver()
{
end:	do
	:: d_step { status_due -> send_status() }
	:: d_step { held -> held--; status_due = true }
	od
}
