/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A spin model of CQ notification. A consumer that arms its CQ, polls again and then
 * sleeps gets every completion, and never a partly written one.
 */
#define COMPLETIONS	3

#define PRODUCER	0
#define ARM		1
#define ENTRY		2	/* holds how many entries have been written */
#define WORDS		3

mtype = {
	cqe_release,	/* publish() in transport/queue/cq.c */
	disarm_fence,	/* disarm(), in the same file */
	arm_fence	/* CompletionQueue::arm(), and req_notify_cq() for kernel users */
};

#include "memory.pml"

byte events;

active proctype engine()
{
	byte produced;

	for (produced : 1 .. COMPLETIONS) {
		store(0, ENTRY, produced);
		barrier(0, cqe_release);
		store(0, PRODUCER, produced);
		barrier(0, disarm_fence);
		if
		:: load(0, ARM) -> atomic { drain(0); events = events + memory[ARM]; memory[ARM] = 0 }
		:: else
		fi
	}
}

/* If the consumer sleeps for ever, spin reports an invalid end state. */
active proctype poller()
{
	byte consumed;

	do
	::	store(1, ARM, 1);
		barrier(1, arm_fence);
		do
		:: load(1, PRODUCER) > consumed -> consumed++; assert(load(1, ENTRY) >= consumed)
		:: else -> break
		od;
		if
		:: consumed == COMPLETIONS -> break
		:: else -> atomic { events -> events-- }
		fi
	od
}
