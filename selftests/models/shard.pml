/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A spin model of shards. One QP writes through a key, and another invalidates that key, while both
 * move between the main engine and two shards. No byte is placed after the invalidation has
 * completed, no QP has two owners, and every posted WQE is executed.
 *
 * Locks and fully ordered atomics are all that the engines share, so memory is sequentially
 * consistent here. doorbell.pml checks the barrier between an unlock and a kick.
 * Defining WITHOUT as the name of a rule leaves that one out.
 */
#define SHARDS		2
#define MAIN		SHARDS
#define ENGINES		3
#define WRITER		0
#define INVALIDATOR	1	/* its last WQE is a LOCAL_INV */
#define QPS		2
#define POSTS		2
#define NOWHERE		255

#ifndef WITHOUT
#define WITHOUT	nothing
#endif
mtype = { nothing };

mtype = {
	leave_first,	/* softib_defer_if_local() */
	recall_first,	/* softib_hca_recall() */
	recall_lock,	/* recall_from() */
	move_schedules,	/* softib_task_move() */
	wake_placed,	/* softib_shards_place() */
	forward_kick,	/* softib_engine_collect_kicked() */
	wake_forwarded	/* the same function */
};

#define follows(rule)	(rule != WITHOUT)

bool locked[ENGINES];
bool pass_is_due[ENGINES];
bool recall_is_kicked;

byte engine_of[QPS] = MAIN;
bool kicked[QPS];
byte kick_list[QPS] = NOWHERE;
bool ready[QPS];
bool is_running[QPS];
byte posted[QPS];
byte executed[QPS];

bool key_is_free;
bool invalidation_completed;
/* These two bound the search. */
byte placements_left = 3;
byte periods_left = 1;

inline lock(engine)
{
	atomic { !locked[engine] -> locked[engine] = true }
}

inline move(moved, to)
{
	d_step {
		assert(!is_running[moved]);
		engine_of[moved] = to;
		ready[moved] = follows(move_schedules)
	}
}

/* softib_shards_recall_all(). A shard is locked for each of its QPs, which only adds interleavings. */
inline recall()
{
	for (each : 0 .. QPS - 1) {
		other = engine_of[each];
		if
		:: other == MAIN
		:: other != MAIN && follows(recall_lock) ->
			lock(other); move(each, MAIN); locked[other] = false
		:: else -> move(each, MAIN)
		fi
	}
	other = 0
}

inline maybe_place(qp)
{
	if
	:: placements_left ->
		placements_left--;
		select (other : 0 .. SHARDS - 1);
		lock(other);
		move(qp, other);
		locked[other] = false;
		pass_is_due[other] = pass_is_due[other] || follows(wake_placed);
		other = 0
	:: skip
	fi
}

inline collect_kick(qp)
{
	if
	:: atomic { kick_list[qp] == me -> kick_list[qp] = NOWHERE };
		other = engine_of[qp];
		if
		:: other == me || !follows(forward_kick) -> kicked[qp] = false; ready[qp] = other == me
		:: else ->
			kick_list[qp] = other;
			pass_is_due[other] = pass_is_due[other] || follows(wake_forwarded)
		fi;
		other = 0
	:: else
	fi
}

/* The key is checked first, and the copy is a later step. */
inline write(qp)
{
	if
	:: qp == WRITER && !key_is_free -> assert(!invalidation_completed)
	:: else
	fi;
	executed[qp]++
}

inline invalidate(qp)
{
	if
	:: me != MAIN && follows(leave_first) -> recall_is_kicked = true; pass_is_due[MAIN] = true
	:: else ->
		if
		:: me == MAIN && follows(recall_first) -> recall()
		:: else
		fi;
		key_is_free = true;
		invalidation_completed = true;
		executed[qp]++
	fi
}

/* One turn executes one WQE, as if that used up its budget. */
inline turn(qp)
{
	d_step { assert(!is_running[qp]); is_running[qp] = true; ready[qp] = false };
	if
	:: executed[qp] == posted[qp] -> is_running[qp] = false
	:: else ->
		if
		:: qp == INVALIDATOR && executed[qp] == POSTS - 1 ->
			invalidate(qp);
			is_running[qp] = false
		:: else ->
			write(qp);
			d_step { is_running[qp] = false; ready[qp] = true };
			if
			:: me == MAIN -> maybe_place(qp)
			:: else
			fi
		fi
	fi
}

#define may_run(qp)	(ready[qp] && engine_of[qp] == me)

/* These start first, and so are numbered as the engines are. */
active [ENGINES] proctype runner()
{
	byte me = _pid, each, other;

end:	do
	:: atomic { pass_is_due[me] && !locked[me] -> pass_is_due[me] = false; locked[me] = true };
		collect_kick(WRITER);
		collect_kick(INVALIDATOR);
		if
		:: me == MAIN && recall_is_kicked -> recall_is_kicked = false; recall()
		:: else
		fi;
		if
		:: may_run(WRITER) -> turn(WRITER)
		:: may_run(INVALIDATOR) -> turn(INVALIDATOR)
		:: else
		fi;
		d_step {
			pass_is_due[me] = pass_is_due[me] || may_run(WRITER) || may_run(INVALIDATOR);
			locked[me] = false;
			each = 0
		}
	:: atomic { me == MAIN && periods_left && placements_left < 3 ->
		periods_left--; recall_is_kicked = true; pass_is_due[me] = true }
	od
}

/* softib_task_run_now(). The QP may move between any two of these steps. */
active [QPS] proctype poster()
{
	byte qp = _pid - ENGINES, seen;

	do
	:: posted[qp] < POSTS ->
		posted[qp]++;
		seen = engine_of[qp];
		if
		:: atomic { !kicked[qp] -> kicked[qp] = true }; kick_list[qp] = seen
		:: else
		fi;
		d_step { pass_is_due[seen] = true; seen = 0 }
	:: else -> break
	od
}

active proctype at_rest()
{
	timeout -> assert(executed[WRITER] == POSTS && executed[INVALIDATOR] == POSTS)
}
