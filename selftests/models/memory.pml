/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A weak memory model for spin, which doorbell.pml and event.pml include. Each of two
 * CPUs buffers its stores, and they reach memory in any order. Loads stay in order,
 * so acquire barriers are not checked. The including file defines WORDS.
 * Defining WITHOUT as the name of a barrier leaves that one out.
 */
#define NONE	255

#ifndef WITHOUT
#define WITHOUT	nothing
#endif
mtype = { nothing };

byte memory[WORDS];
byte buffered[2 * WORDS] = NONE;
hidden byte each;

#define pending(cpu, word)	buffered[(cpu) * WORDS + (word)]
#define load(cpu, word)		(pending(cpu, word) == NONE -> memory[word] : pending(cpu, word))
#define store(cpu, word, value)	pending(cpu, word) = value

inline commit(cpu, word)
{
	memory[word] = load(cpu, word);
	pending(cpu, word) = NONE
}

/* Commits all buffered stores of a CPU. A release or an atomic operation starts with this. */
inline drain(cpu)
{
	d_step {
		for (each : 0 .. WORDS - 1) {
			commit(cpu, each)
		}
		skip
	}
}

inline barrier(cpu, name)
{
	if
	:: name != WITHOUT -> drain(cpu)
	:: else
	fi
}

/* One for each word of each CPU. These start first, and so are numbered from zero. */
active [2 * WORDS] proctype store_buffer()
{
end:	do
	:: d_step { buffered[_pid] != NONE -> commit(_pid / WORDS, _pid % WORDS) }
	od
}
