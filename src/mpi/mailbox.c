/* Matching letters with the errands that wait for them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/post.h"

static size_t bucket_of(int32_t from, const wf_address *address)
{
    const uint64_t who = (uint64_t)(uint32_t)from << 32 | (uint32_t)address->channel;
    return wf_mix(wf_mix(who) + address->sequence) % WF_BUCKETS;
}

static bool is_same(const wf_address *a, const wf_address *b)
{
    return a->channel == b->channel && a->phase == b->phase && a->sequence == b->sequence;
}

wf_arrival *wf_arrival_new(int32_t from, const wf_letter *letter, const char *enclosed)
{
    wf_arrival *const arrival = malloc(sizeof *arrival + wf_enclosed_size(letter));
    if (!arrival)
        return NULL;
    *arrival = (wf_arrival){NULL, from, *letter};
    memcpy(arrival->enclosed, enclosed, wf_enclosed_size(letter));
    return arrival;
}

void wf_mailbox_note_received(const wf_errand *errand)
{
    const wf_step *const step = wf_errand_step(errand);
    wf_wire_trace(errand, false);
    if (errand->status == WEFT_OK && errand->address.channel != WF_AGREEMENTS)
        atomic_fetch_add(&errand->post->tallies[WF_BYTES_RECEIVED],
                         step->received.hi - step->received.lo);
}

static void refuse_size(wf_errand *errand, const wf_letter *letter)
{
    const wf_step *const step = wf_errand_step(errand);
    char text[256];
    (void)snprintf(
        text, sizeof text,
        "a message from rank %d has %" PRId64 " bytes, where rank %d expects %" PRId64 "%s",
        step->from, letter->bytes, errand->post->rank, step->received.hi - step->received.lo,
        letter->address.channel < 0 ? ": the ranks make different calls, which check=1 would name"
                                    : "");
    wf_errand_fail(errand, WEFT_ERR_INVALID, 0, text);
}

/* A farewell is a failure like any other. */
static void accept(wf_errand *errand, const wf_letter *letter, const char *enclosed)
{
    const wf_step *const step = wf_errand_step(errand);
    if (letter->status != WEFT_OK)
        wf_errand_fail(errand, (weft_status)letter->status, letter->code, enclosed);
    else if (letter->bytes != step->received.hi - step->received.lo)
        refuse_size(errand, letter);
    if (letter->data_tag) {
        wf_wire_take(errand->post, errand, step->from, letter);
        return;
    }
    if (wf_errand_landing(errand))
        memcpy(wf_errand_landing(errand), enclosed, wf_enclosed_size(letter));
    if (letter->kind == WF_MESSAGE)
        wf_mailbox_note_received(errand);
}

void wf_mailbox_expect(wf_errand *errand)
{
    wf_post *const post = errand->post;
    const int32_t from = wf_errand_step(errand)->from;
    const size_t bucket = bucket_of(from, &errand->address);
    for (wf_arrival **link = &post->arrivals[bucket]; *link; link = &(*link)->next) {
        wf_arrival *const arrival = *link;
        if (arrival->from != from || !is_same(&arrival->letter.address, &errand->address))
            continue;
        *link = arrival->next;
        accept(errand, &arrival->letter, arrival->enclosed);
        free(arrival);
        return;
    }
    wf_peer *const peer = &post->peers[from];
    const wf_arrival *const farewell = post->farewell ? post->farewell : peer->farewell;
    if (farewell) {
        accept(errand, &farewell->letter, farewell->enclosed);
        return;
    }
    if (!peer->is_awaited)
        wf_wire_notify(post, from, WF_INTEREST);
    peer->is_awaited = true;
    errand->pending++;
    errand->next = post->waiting[bucket];
    post->waiting[bucket] = errand;
}

/* Ends the receives that wait for a rank, or for any with WF_NO_PEER. Their next steps may join the
 * lists, so they are all taken out first. */
static void give_up_on(wf_post *post, int32_t from, const wf_letter *letter, const char *reason)
{
    wf_errand *ended = NULL;
    for (size_t bucket = 0; bucket < WF_BUCKETS; bucket++) {
        for (wf_errand **link = &post->waiting[bucket], *errand; (errand = *link);) {
            if (from != WF_NO_PEER && wf_errand_step(errand)->from != from) {
                link = &errand->next;
                continue;
            }
            *link = errand->next;
            errand->next = ended;
            ended = errand;
        }
    }
    for (wf_errand *next = NULL; ended; ended = next) {
        next = ended->next;
        accept(ended, letter, reason);
        wf_errand_count_down(ended);
    }
}

static void drop(wf_post *post, int32_t from, const wf_letter *letter, const char *enclosed)
{
    if (letter->data_tag)
        wf_wire_take(post, NULL, from, letter);
    if (!post->unclaimed)
        post->unclaimed = wf_arrival_new(from, letter, enclosed);
}

static void deliver_message(wf_post *post, int32_t from, const wf_letter *letter,
                            const char *enclosed)
{
    const size_t bucket = bucket_of(from, &letter->address);
    for (wf_errand **link = &post->waiting[bucket]; *link; link = &(*link)->next) {
        wf_errand *const errand = *link;
        if (wf_errand_step(errand)->from != from || !is_same(&errand->address, &letter->address))
            continue;
        *link = errand->next;
        accept(errand, letter, enclosed);
        wf_errand_count_down(errand);
        return;
    }
    wf_arrival *const arrival = post->farewell ? NULL : wf_arrival_new(from, letter, enclosed);
    if (!arrival) {
        drop(post, from, letter, enclosed);
        return;
    }
    arrival->next = post->arrivals[bucket];
    post->arrivals[bucket] = arrival;
}

void wf_mailbox_deliver(wf_post *post, int32_t from, const wf_letter *letter, const char *enclosed)
{
    wf_peer *const peer = &post->peers[from];
    if (letter->kind == WF_MESSAGE) {
        deliver_message(post, from, letter, enclosed);
    } else if (letter->kind == WF_FAREWELL) {
        peer->farewell = wf_arrival_new(from, letter, enclosed);
        give_up_on(post, from, letter, enclosed);
    } else if (post->farewell) {
        wf_wire_notify(post, from, WF_FAREWELL);
    } else {
        peer->awaits_us = true;
    }
}

void wf_mailbox_clear(wf_post *post)
{
    for (size_t bucket = 0; bucket < WF_BUCKETS; bucket++) {
        for (wf_arrival *arrival; (arrival = post->arrivals[bucket]); free(arrival)) {
            post->arrivals[bucket] = arrival->next;
            drop(post, arrival->from, &arrival->letter, arrival->enclosed);
        }
    }
    give_up_on(post, WF_NO_PEER, &post->farewell->letter, post->farewell->enclosed);
}
