/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A spin model of the doorbell protocol. The engine reads every posted WQE, and never a
 * partly written one, although the poster rings only when NEED_DOORBELL is set.
 */
#define POSTS		3

#define PRODUCER	0
#define NEED_DOORBELL	1
#define LOCK		2
#define RUNG		3
#define ENTRY		4	/* holds how many entries have been written */
#define WORDS		5

mtype = {
	post_release,	/* WorkQueue::publish(), and verbs/post.c for kernel users */
	post_fence,	/* WorkQueue::doorbell_requested(), and the same for kernel users */
	await_fence,	/* softib_ring_request_doorbell() */
	unlock_fence	/* recheck_kicked() */
};

#include "memory.pml"

/* Accessed only by the CPU that holds the engine's lock. */
byte started;
bool asks_for_doorbell;
byte polls_left = 2;

bool timer_set;
bool tasklet_set = true;	/* entering RTS runs the QP's task */

inline clear_need_doorbell(cpu)
{
	if
	:: asks_for_doorbell -> asks_for_doorbell = false; store(cpu, NEED_DOORBELL, 0)
	:: else
	fi
}

/* may_start() in transport/rc/requester.c, until it finds nothing. */
inline run_qp(cpu)
{
	do
	:: load(cpu, PRODUCER) > started ->
		clear_need_doorbell(cpu);
		started++;
		assert(load(cpu, ENTRY) >= started)
	:: else ->
		if
		:: polls_left -> polls_left--; clear_need_doorbell(cpu); timer_set = true; break
		:: skip
		fi;
		if
		:: !asks_for_doorbell ->
			asks_for_doorbell = true;
			store(cpu, NEED_DOORBELL, 1);
			barrier(cpu, await_fence)
		:: else
		fi;
		if
		:: load(cpu, PRODUCER) > started
		:: else -> break
		fi
	od
}

inline exchange(cpu, word, value)
{
	atomic { drain(cpu); old = memory[word]; memory[word] = value }
}

/* run_pass() in engine/runner.c. */
inline run_pass(cpu)
{
	exchange(cpu, LOCK, 1);
	if
	:: old
	:: else ->
		do
		:: load(cpu, RUNG) -> exchange(cpu, RUNG, 0); run_qp(cpu)
		:: else -> break
		od;
		drain(cpu);
		store(cpu, LOCK, 0);
		barrier(cpu, unlock_fence);
		if
		:: load(cpu, RUNG) -> tasklet_set = true
		:: else
		fi
	fi
}

active proctype poster()
{
	byte posted, old;

	for (posted : 1 .. POSTS) {
		store(0, ENTRY, posted);
		barrier(0, post_release);
		store(0, PRODUCER, posted);
		barrier(0, post_fence);
		if
		:: load(0, NEED_DOORBELL) -> exchange(0, RUNG, 1); run_pass(0)
		:: else
		fi
	}
}

active proctype softirq()
{
	byte old;

	exchange(1, RUNG, 1);
end:	do
	:: atomic { tasklet_set -> tasklet_set = false }; run_pass(1)
	:: atomic { timer_set -> timer_set = false }; exchange(1, RUNG, 1); run_pass(1)
	od
}

active proctype at_rest()
{
	timeout -> assert(started == POSTS)
}
