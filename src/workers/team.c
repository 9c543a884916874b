/* Work that needs the cores of several workers: one leads, and the others are parked meanwhile.
 *
 * One team gathers at a time, so two never hold a part each; other such work waits in a list, and
 * holds no worker. A worker takes an open seat before any other work, so a team cannot starve.
 * The member with the lowest index leads, since each leader gets OpenMP threads of its own. */
#include "util/clock.h"
#include "workers/state.h"

enum { SEATED, LEADS, DISMISSED };

/* Needs the teams' lock. Returns the seats that it opened. */
static int32_t open_seats(wf_pool *pool)
{
    wf_teams *const teams = &pool->teams;
    if (teams->gathering.work || !teams->waiting.first)
        return 0;
    wf_work *const work = wf_work_pop(&teams->waiting);
    teams->gathering = (wf_team){work, pool->client.team_size(pool->client.self, work), NULL};
    atomic_store(&teams->open_seats, teams->gathering.size);
    return teams->gathering.size;
}

/* Those who look away for a seat would wake the rest too, but one after the other. */
static void wake_for(wf_pool *pool, int32_t seats)
{
    for (int32_t missing = seats - atomic_load(&pool->inbox.attentive); missing > 0; missing--)
        if (!wf_pool_wake_one(pool))
            break;
}

void wf_pool_gather(wf_pool *pool, wf_work *work, int32_t worker)
{
    wf_worker *const self = &pool->workers[worker];
    if (self->led.size == pool->client.team_size(pool->client.self, work) &&
        !atomic_load(&pool->teams.open_seats)) {
        wf_worker_look_away(self);
        pool->client.lead(pool->client.self, work, worker);
        return;
    }
    wf_worker_attend(self);
    wf_lock_take(&pool->teams.lock);
    wf_work_push(&pool->teams.waiting, work);
    const int32_t seats = open_seats(pool);
    wf_lock_drop(&pool->teams.lock);
    wf_pool_disband(pool, worker);
    wake_for(pool, seats);
}

static void call(wf_worker *member, uint32_t role)
{
    atomic_store(&member->seat, role);
    wf_futex_wake(&member->seat);
}

void wf_pool_disband(wf_pool *pool, int32_t worker)
{
    wf_worker *const leader = &pool->workers[worker];
    if (!leader->led.size)
        return;
    pool->client.disband(pool->client.self, worker);
    leader->led.size = 0;
    wf_topology_bind_self(pool->topology, worker);
    for (wf_worker *member = leader->teammate, *next = NULL; member; member = next) {
        next = member->teammate;
        wf_worker_attend(member); /* so that no sleeper is woken in its place */
        call(member, DISMISSED);
    }
}

/* Returns whether a seat was left. Whoever takes the last one calls the leader. */
static bool take_seat(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    wf_teams *const teams = &pool->teams;
    wf_lock_take(&teams->lock);
    if (!teams->gathering.work) {
        wf_lock_drop(&teams->lock);
        return false;
    }
    wf_worker **link = &teams->gathering.members;
    while (*link && (*link)->index < worker->index)
        link = &(*link)->teammate;
    worker->teammate = *link;
    *link = worker;
    atomic_store(&worker->seat, SEATED);

    const wf_team team = teams->gathering;
    const bool is_complete = atomic_fetch_sub(&teams->open_seats, 1) == 1;
    if (is_complete)
        teams->gathering.work = NULL;
    const int32_t seats = open_seats(pool);
    wf_lock_drop(&teams->lock);
    if (is_complete) {
        team.members->led = team;
        call(team.members, LEADS);
    }
    wake_for(pool, seats);
    return true;
}

void wf_team_join(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    wf_pool_disband(pool, worker->index);
    if (!take_seat(worker))
        return;
    /* A quick leader may have dismissed it already, and counted it as attentive. That is undone
     * here, and done again when it next looks for work. */
    wf_worker_look_away(worker);
    while (atomic_load(&worker->seat) == SEATED)
        wf_futex_wait(&worker->seat, SEATED, WF_FOREVER);
    if (atomic_load(&worker->seat) == DISMISSED)
        return;
    wf_pool_bind_in_team(pool, worker->index, 0);
    pool->client.lead(pool->client.self, worker->led.work, worker->index);
}

int32_t wf_pool_team_member(const wf_pool *pool, int32_t leader, int32_t place)
{
    const wf_worker *member = &pool->workers[leader];
    while (place-- > 0)
        member = member->teammate;
    return member->index;
}

void wf_pool_bind_in_team(const wf_pool *pool, int32_t leader, int32_t place)
{
    if (place > 0) {
        wf_topology_bind_self(pool->topology, wf_pool_team_member(pool, leader, place));
        return;
    }
    wf_cpus all = {0};
    for (const wf_worker *member = &pool->workers[leader]; member; member = member->teammate)
        wf_topology_add_share(pool->topology, member->index, &all);
    wf_cpus_bind_self(&all);
}
