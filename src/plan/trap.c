#include "plan/trap.h"

#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction programs;
static _Thread_local sigjmp_buf *volatile landing;

static void on_trap(int number, siginfo_t *about, void *context)
{
    const bool was_sent = about->si_code <= 0;
    if (!was_sent && landing)
        siglongjmp(*landing, 1);
    if (was_sent && programs.sa_handler == SIG_IGN)
        return;
    if (programs.sa_handler == SIG_DFL || programs.sa_handler == SIG_IGN) {
        (void)sigaction(number, &programs, NULL);
        (void)raise(number);
    } else if (programs.sa_flags & SA_SIGINFO) {
        programs.sa_sigaction(number, about, context);
    } else {
        programs.sa_handler(number);
    }
}

static void take_lock(void)
{
    (void)pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    (void)pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
    (void)pthread_atfork(take_lock, drop_lock, drop_lock);
}

/* The program's action is read first, since another thread may trap as soon as it is replaced. It
 * is on_trap if the program has put back what it found during an earlier try. */
static void take_over(void)
{
    struct sigaction action;
    (void)sigaction(SIGFPE, NULL, &action);
    if (action.sa_sigaction != on_trap)
        programs = action;
    action.sa_sigaction = on_trap;
    action.sa_flags = SA_SIGINFO | (action.sa_flags & (SA_ONSTACK | SA_NODEFER | SA_RESTART));
    (void)sigaction(SIGFPE, &action, NULL);
}

static void hand_back(void)
{
    struct sigaction found;
    if (sigaction(SIGFPE, &programs, &found) == 0 && found.sa_sigaction != on_trap)
        (void)sigaction(SIGFPE, &found, NULL); /* the program has set another meanwhile */
}

/* A trap that is blocked ends the process. A handler starts with the default floating-point
 * environment, and a jump out of it keeps that. */
static bool run_and_land(void (*run)(void *), void *argument)
{
    sigjmp_buf here;
    sigset_t trap;
    sigset_t before;
    (void)sigemptyset(&trap);
    (void)sigaddset(&trap, SIGFPE);
    (void)pthread_sigmask(SIG_UNBLOCK, &trap, &before);
    fenv_t environment;
    (void)fegetenv(&environment);
    volatile bool has_trapped = true;
    if (!sigsetjmp(here, 0)) {
        landing = &here;
        run(argument);
        has_trapped = false;
    }
    landing = NULL;
    if (has_trapped)
        (void)fesetenv(&environment);
    if (has_trapped || sigismember(&before, SIGFPE))
        (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_trapped;
}

bool wf_traps(void (*run)(void *), void *argument)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
    take_lock();
    take_over();
    const bool has_trapped = run_and_land(run, argument);
    hand_back();
    drop_lock();
    return has_trapped;
}
