/* A finished recording, and all that is kept to replay it. Nothing here needs the graph's lock. */
#ifndef WF_REPLAY_REPLAY_H
#define WF_REPLAY_REPLAY_H

#include "replay/binding.h"

typedef struct {
    /* Held through each call. A GPU body may be called meanwhile, and may call in turn. */
    pthread_mutex_t lock;
    int32_t depth;
    wf_replays *replays;
    wf_planner *planner;
    wf_recording recording;
    bool has_script;
    wf_script script;
    wf_scheme *schemes;
} wf_replayable;

/* The recording is the caller's to fill in. */
void wf_replayable_init(wf_replayable *graph, wf_replays *replays, wf_planner *planner);
void wf_replayable_free(wf_replayable *graph);

/* The calls below go between these. The second returns whether the thread has left for good. */
void wf_replayable_enter(wf_replayable *graph);
bool wf_replayable_leave(wf_replayable *graph);

/* ---- replayable.c */

weft_status wf_replayable_scheme(wf_replayable *graph, wf_scheme_key key, wf_scheme **scheme);

/* Puts the submission in the place of the recorded one. Without a policy it keeps that one's. */
weft_status wf_replayable_amend(wf_replayable *graph, uint64_t id, const wf_submission *submission);

/* ---- replay.c */

/* Nothing is submitted unless every submission passes its checks and can have its device memory. If
 * the host's memory runs out after the first, all that the graph writes is spoiled. Each gets the
 * policy's priority and events. */
weft_status wf_replay(wf_replayable *graph, wf_lane *lane, const weft_policy *policy, int64_t times,
                      wf_ref *event);

/* ---- dot.c */

weft_status wf_replayable_write_dot(wf_replayable *graph, const wf_lane *lane, const char *path);

#endif
