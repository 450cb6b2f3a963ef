# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The bugs that the tests must catch: plant TITLE FILE OLD NEW.

plant "a range check is off by one" transport/mr/mr.c \
	'softib_mr_contains(mr, iova, len) ? mr' 'softib_mr_contains(mr, iova, len - 1) ? mr'
plant "a key's low byte is ignored" transport/mr/mr.c \
	'if (!mr || mr->key != key)' 'if (!mr)'
plant "a key serves another PD" transport/mr/mr.c \
	'mr->is_free || mr->pd != req->pd ||' 'mr->is_free ||'
plant "a user may use the DMA key" transport/mr/mr.c \
	'SOFTIB_DMA_KEY && list->pd->privileged' 'SOFTIB_DMA_KEY'
plant "a deregistered region stays cached" transport/mr/mr.c \
	$'key_index(mr->key));\n\ttable->cache.recent = NULL;' 'key_index(mr->key));'
plant "a window writes to a read-only region" transport/mr/bind.c \
	'(mr->access & IB_ACCESS_LOCAL_WRITE));' 'true);'
plant "any QP invalidates a window" transport/mr/bind.c \
	'if (mr->parent && mr->qpn != req->qpn)' 'if (false)'
plant "a receive takes one byte too many" transport/queue/rq.c \
	'(u64)offset + len > min_t' '(u64)offset + len > 1 + min_t'
plant "a scatter list may outgrow its entry" transport/queue/rq.c \
	'rq->wqe.num_sge > max_sge ||' 'rq->wqe.num_sge > max_sge + 1 ||'
plant "inline data may outgrow its entry" transport/queue/sq.c \
	'wqe->count <= qp->sq.max_inline' 'wqe->count <= qp->sq.max_inline + 1'
plant "a WRITE may outgrow its RETH" transport/rc/responder.c \
	'packet->payload_len != left :' 'packet->payload_len < left :'
plant "the responder misses the PSN's wrap" transport/rc/responder.c \
	'softib_unwrap24(packet->psn, responder->expected_psn)' 'packet->psn'
plant "the requester misses the PSN's wrap" transport/rc/completer.c \
	'softib_unwrap24(packet->psn, requester->unacked_psn)' 'packet->psn'
plant "an ACK may name what was never sent" transport/rc/completer.c \
	'psn - requester->unacked_psn + 1 >' 'psn - requester->unacked_psn >'
plant "an ACK completes a READ" transport/rc/completer.c \
	$'if (softib_wr_is(swqe->opcode, SOFTIB_WQE_RD_ATOMIC)) {\n\t\t\tsoftib_requester_retry_once' \
	$'if (false) {\n\t\t\tsoftib_requester_retry_once'
plant "a repeated atomic gets the wrong result" transport/rc/atomic.c \
	'if (result->psn == psn)' 'if (result->psn >= psn)'
plant "a fence does not wait" transport/rc/requester.c \
	'SOFTIB_SEND_FENCE) && requester->rd_atomic)' 'SOFTIB_SEND_FENCE) && requester->rd_atomic > 1)'
plant "UC misses a lost packet" transport/uc.c \
	'responder->expected_psn) & SOFTIB_24_BITS' 'responder->expected_psn) & 0x800000'
plant "a path with a GRH admits any port" transport/path.c \
	'if (grh->sgid.guid != path->dgid.guid)' 'if (false)'
plant "a word is stored in two packets" transport/mr/mr.c \
	'if (!is_last && unlikely' 'if (false && unlikely'
plant "a keepalive does not extend the ACK timer" transport/rc/retry.c \
	'+ 2 * (now - requester->waiting_since);' ';'
plant "a drop report cuts the timer of any QP" transport/rc/retry.c \
	'qp->attr.dest_qpn == report->dest_qpn;' 'true;'
plant "a full CQ takes one more" transport/queue/cq.c \
	'return cq->producer - cq->known_consumer <' 'return cq->producer - cq->known_consumer <='
plant "a wake-up is lost: no doorbell is asked for" transport/queue/sq.c \
	'softib_sq_request_doorbell(&qp->sq) ?' 'false ?'
plant "a wake-up is lost: polling the SQ sets no timer" transport/rc/requester.c \
	'softib_task_run_by(&qp->task, batch->ends);' ''
plant "a wake-up is lost: the RNR timer is not set" transport/rc/retry.c \
	'softib_task_run_by(&qp->task, requester->rnr_ends);' ''
plant "a wake-up is lost: a starved port is not told of credit" link/port/receive.c \
	'softib_task_schedule(&peer->tx.task);' '{ }'
plant "a wake-up is lost: a task out of budget does not run again" engine/engine.c \
	'if (engine->budget <= 0 &&' 'if (false &&'
plant "a shard keeps the kick of a task that has left it" engine/engine.c \
	'if (unlikely(owner != engine)) {' 'if (false) {'
plant "a shard runs on while a key changes" transport/shard.c \
	'softib_port_recall(&hca->ports[i].port);' ';'
plant "a shard executes a SEND with Invalidate" transport/rc/rc.h \
	'|| !qp->sharded))' '|| true))'
plant "a shard ignores arbitration and pacing" link/port/shard.c \
	'&& !has_qos(port)' '&& (!has_qos(port) || true)'
plant "a shard's packets are not counted" transport/shard.c \
	'for (int i = 0; i < end->links; i++)' 'for (int i = 1; i < end->links; i++)'
plant "a credit is returned twice" link/port/receive.c \
	'.held_blocks -= softib_blocks' '.held_blocks -= 2 * softib_blocks'
plant "a held packet returns its credit" link/port/receive.c \
	'lanes->buffer_blocks - lane->held_blocks;' 'lanes->buffer_blocks;'
plant "lost credit is never regained" link/port/receive.c \
	'lanes->lane[vl].abr = fctbs;' ''
plant "a frame beyond the window is kept" link/cable/receive.c \
	'seq - arrivals->expected >= SOFTIB_MAX_UNACKED ||' 'seq - arrivals->expected > SOFTIB_MAX_UNACKED ||'
plant "an ack may pass what was sent" link/cable/retry.c \
	'count > retry->next_seq - retry->acked)' 'count > retry->next_seq - retry->acked + 1)'
plant "an unknown peer's frames are accepted" link/cable/receive.c \
	'|| follow_peer(cable, frame))' '|| follow_peer(cable, frame) || true)'
plant "a cable follows a stranger without the cookie" link/cable/receive.c \
	'be64_to_cpu(status->cookie) != cable->peer_cookie ||' ''
plant "a packet may continue past its frame" link/cable/frame.c \
	'be16_to_cpu(data->continued) <= len;' 'be16_to_cpu(data->continued) <= frame->len;'
plant "a cable takes any tag" link/cable/frame.c \
	'return tag == tag_of(frame, key);' 'return true;'
plant "a cable takes every loss for random" link/cable/cubic.c \
	'if (is_random_loss(cubic) || is_recovering)' 'if (is_random_loss(cubic) || true)'
plant "a cable takes no loss for random" link/cable/cubic.c \
	'if (is_random_loss(cubic) || is_recovering)' 'if ((is_random_loss(cubic) && false) || is_recovering)'
plant "a cable ignores the local queue" link/cable/retry.c \
	'return limit > own ? limit - own : 0;' 'return limit;'
plant "a cable's path MTU never falls" link/cable/retry.c \
	'sent->resends + 1 >= BLACK_HOLE_LOSSES' 'false'
plant "a restarted host gets a new LID" link/cable/election.c \
	'from.lid = lid_of(election, from.identity.guid);' 'from.lid = 99;'
plant "a packet in pieces needs no right ICRC" wire/packet.c \
	'memcmp(&icrc, tail + pad, sizeof(icrc))' 'memcmp(&icrc, tail + pad, 0)'
plant "padding may exceed the payload" wire/packet.c \
	'rest % 4 || rest < pad ||' 'rest % 4 ||'
plant "a Set needs no M_Key" mgmt/agent.c \
	'mad->method == SOFTIB_METHOD_GET && mkey->protection' 'mkey->protection'
plant "the unicast table has one block too many" mgmt/switch_info.c \
	'query->modifier < SOFTIB_LID_MULTICAST' 'query->modifier <= SOFTIB_LID_MULTICAST'
plant "multicast goes back where it came from" switch/forward.c \
	$'||\n\t\t    number == ingress->port.number)' ')'
plant "a directed route may have 64 hops" switch/mad.c \
	'mad->hop_count > SOFTIB_MAX_HOPS' 'mad->hop_count > SOFTIB_MAX_HOPS + 1'
plant "a router keeps the hop limit" router/router.c \
	'packet->grh.hop_limit--;' ''
plant "an adaptive move overtakes queued packets" switch/adaptive.c \
	'if (!softib_paths_carry(&sw->ports[flow->port], flow->key)) {' 'if (true) {'
plant "an adaptive move overtakes delayed packets" switch/paths.c \
	'if (hop + 1 < path.hops && softib_faults' 'if (false && softib_faults'
plant "an adaptive flow returns to a route without a cable" switch/paths.c \
	'if (end->number && !end->link)' 'if (!end->number && !end->link)'
plant "negotiation ignores what the peer has disabled" link/port/negotiate.c \
	'~(a.excluded | b.excluded)' '~a.excluded'
plant "negotiation never gives up a held rate" link/cable/training.c \
	'if (softib_rates_release_held(cable->port))' 'if (false)'
plant "a read-only page is written" transport/mr/page_table.h \
	'(is_write && !(entry & SOFTIB_PAGE_WRITABLE))' '(is_write && false)'
plant "a failed page fault is started again" transport/paging.c \
	'access->is_absent && !has_failed' 'access->is_absent'
plant "dropped responses are not asked for again" transport/paging.c \
	'softib_requester_resend_all(qp);' 'softib_requester_restart_ack_timer(qp);'
plant "a FLUSH starts where the last one ended" transport/rc/flush.c \
	'*done = 0;' ''
plant "a tag matches before the program has caught up" transport/tag_matching.c \
	'if (list->handled != list->unexpected)' 'if (false)'
plant "a stale handle deletes a later tag" transport/tag_matching.c \
	'!tag->is_posted || tag->handle != handle' '!tag->is_posted'
plant "an atomic crosses a gap" transport/rc/atomic.c \
	' || spans->count > 1' ''
plant "a repeated READ is never refused" transport/rc/responder.c \
	'res->replay && softib_before(res->psn, qp->responder.answered_psn)' 'res->replay'
