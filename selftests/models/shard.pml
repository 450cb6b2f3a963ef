/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A spin model of shards. One QP writes through a key, and another invalidates that key, while both
 * move between the main engine and two shards. No byte is placed after the invalidation has
 * completed, no QP has two owners, and every posted WQE is executed.
 *
 * Locks and fully ordered atomics are all that the engines share, so memory is sequentially
 * consistent here. doorbell.pml checks the barrier between an unlock and a kick.
 * The main engine's short holds of a shard's lock are single steps.
 * Defining WITHOUT as the name of a rule leaves that one out.
 */
#define SHARDS		2
#define MAIN		SHARDS
#define ENGINES		3
#define WRITER		0
#define INVALIDATOR	1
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
bool pass_is_due[ENGINES] = { false, false, true };
bool recall_is_kicked;

byte engine_of[QPS] = MAIN;
bool kicked[QPS];
byte kick_list[QPS] = NOWHERE;
bool ready[QPS] = true;
bool is_running[QPS];
byte posted[QPS] = { 0, 1 };	/* the LOCAL_INV is posted from the start */
byte executed[QPS];

bool key_is_free;
bool invalidation_completed;
/* Each QP is placed once at most, which bounds the search. */
bool was_placed[QPS];

inline move(moved, to)
{
	d_step {
		assert(!is_running[moved]);
		engine_of[moved] = to;
		ready[moved] = follows(move_schedules)
	}
}

inline recall_qp(qp)
{
	atomic {
		if
		:: engine_of[qp] == MAIN
		:: engine_of[qp] != MAIN && follows(recall_lock) -> !locked[qp]; move(qp, MAIN)
		:: else -> move(qp, MAIN)
		fi
	}
}

/* softib_shards_recall_all() */
inline recall()
{
	recall_qp(WRITER);
	recall_qp(INVALIDATOR)
}

/* A QP goes to the shard that has its own number. This blocks if it cannot. */
inline place(qp)
{
	atomic {
		me == MAIN && !was_placed[qp] && !locked[qp] ->
		was_placed[qp] = true;
		move(qp, qp)
	};
	pass_is_due[qp] = pass_is_due[qp] || follows(wake_placed)
}

inline collect_kick(qp)
{
	if
	:: d_step { kick_list[qp] == me -> kick_list[qp] = NOWHERE; owner = engine_of[qp] };
		if
		:: d_step {
			owner == me || !follows(forward_kick) ->
			kicked[qp] = false;
			ready[qp] = ready[qp] || owner == me;
			owner = 0
		}
		:: else ->
			kick_list[qp] = owner;
			d_step {
				pass_is_due[owner] = pass_is_due[owner] || follows(wake_forwarded);
				owner = 0
			}
		fi
	:: else
	fi
}

/* The key is checked first, and the copy is a later step. */
inline write(qp)
{
	if
	:: !key_is_free -> assert(!invalidation_completed)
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
	:: executed[qp] < posted[qp] && qp == WRITER -> write(qp); ready[qp] = true
	:: executed[qp] < posted[qp] && qp == INVALIDATOR -> invalidate(qp)
	:: else
	fi;
	is_running[qp] = false
}

#define may_run(qp)	(ready[qp] && engine_of[qp] == me)

/* These start first, and so are numbered as the engines are. */
active [ENGINES] proctype runner()
{
	byte me = _pid, owner;

end:	do
	:: atomic { pass_is_due[me] && !locked[me] -> pass_is_due[me] = false; locked[me] = true };
		collect_kick(WRITER);
		if
		:: me == MAIN && recall_is_kicked -> recall_is_kicked = false; recall()
		:: else
		fi;
		if
		:: may_run(WRITER) -> if :: turn(WRITER) :: place(WRITER) fi
		:: may_run(INVALIDATOR) -> if :: turn(INVALIDATOR) :: place(INVALIDATOR) fi
		:: else
		fi;
		d_step {
			pass_is_due[me] = pass_is_due[me] || may_run(WRITER) || may_run(INVALIDATOR);
			locked[me] = false
		}
	od
}

/* softib_task_run_now(). The QP may move between any two of these steps. */
active proctype poster()
{
	byte qp = WRITER, seen;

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
	timeout -> assert(executed[WRITER] == POSTS && invalidation_completed)
}
