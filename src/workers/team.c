/* Teams: work that needs the cores of several workers. One member leads, and the others sleep.
 *
 * Only one team forms at a time, so two teams can never deadlock with some of the workers each.
 * Other work for teams waits in a list, and holds no worker. A worker fills a vacancy before it
 * takes any other work, so a team cannot starve. The member with the lowest index leads. That keeps
 * the leaders few, which matters because each leader gets its own OpenMP threads. */
#include "util/clock.h"
#include "workers/state.h"

enum { JOINED, LEADS, DISMISSED };

/* Starts to form the next team, if none is forming, and returns its number of vacancies. Needs the
 * teams' lock. */
static int32_t start_forming(wf_pool *pool)
{
    wf_teams *const teams = &pool->teams;
    if (teams->forming.work || !teams->waiting.first)
        return 0;
    wf_work *const work = wf_work_pop(&teams->waiting);
    teams->forming = (wf_team){work, pool->client.team_size(pool->client.self, work), NULL};
    atomic_store(&teams->vacancies, teams->forming.size);
    return teams->forming.size;
}

/* Each worker that joins would wake the next anyway, but waking them all from here is faster. */
static void wake_for(wf_pool *pool, int32_t vacancies)
{
    for (int32_t missing = vacancies - atomic_load(&pool->submit_ring.searching); missing > 0;
         missing--)
        if (!wf_pool_wake_one(pool))
            break;
}

void wf_pool_run_on_team(wf_pool *pool, wf_work *work, int32_t worker)
{
    wf_worker *const self = &pool->workers[worker];
    if (self->led.size == pool->client.team_size(pool->client.self, work) &&
        !atomic_load(&pool->teams.vacancies)) {
        wf_worker_stop_searching(self);
        pool->client.lead(pool->client.self, work, worker);
        return;
    }
    wf_worker_start_searching(self);
    wf_raw_lock_take(&pool->teams.lock);
    wf_work_push(&pool->teams.waiting, work);
    const int32_t vacancies = start_forming(pool);
    wf_raw_lock_drop(&pool->teams.lock);
    wf_pool_disband(pool, worker);
    wake_for(pool, vacancies);
}

static void wake_as(wf_worker *member, uint32_t role)
{
    atomic_store(&member->team_role, role);
    wf_futex_wake(&member->team_role);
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
        wf_worker_start_searching(member); /* so that no sleeper is woken instead */
        wake_as(member, DISMISSED);
    }
}

/* Returns whether there was a vacancy. The worker that fills the last one wakes the leader. */
static bool fill_vacancy(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    wf_teams *const teams = &pool->teams;
    wf_raw_lock_take(&teams->lock);
    if (!teams->forming.work) {
        wf_raw_lock_drop(&teams->lock);
        return false;
    }
    wf_worker **link = &teams->forming.members;
    while (*link && (*link)->index < worker->index)
        link = &(*link)->teammate;
    worker->teammate = *link;
    *link = worker;
    atomic_store(&worker->team_role, JOINED);

    const wf_team team = teams->forming;
    const bool is_complete = atomic_fetch_sub(&teams->vacancies, 1) == 1;
    if (is_complete)
        teams->forming.work = NULL;
    const int32_t vacancies = start_forming(pool);
    wf_raw_lock_drop(&teams->lock);
    if (is_complete) {
        team.members->led = team;
        wake_as(team.members, LEADS);
    }
    wake_for(pool, vacancies);
    return true;
}

void wf_team_join(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    wf_pool_disband(pool, worker->index);
    if (!fill_vacancy(worker))
        return;
    /* A fast leader may already have dismissed this worker and counted it as searching. This call
     * undoes that, and the worker is counted again when it next looks for work. */
    wf_worker_stop_searching(worker);
    while (atomic_load(&worker->team_role) == JOINED)
        wf_futex_wait(&worker->team_role, JOINED, WF_FOREVER);
    if (atomic_load(&worker->team_role) == DISMISSED)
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
