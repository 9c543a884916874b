/* The one thread of the device `serial`. It is not a worker, so no other work can delay it. */
#include <stdlib.h>

#include "device/cpu/state.h"
#include "util/error.h"
#include "util/thread.h"

struct wf_serial {
    wf_cpu *cpu;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    wf_work_list ready;
    bool stopping;
};

/* Returns NULL when the thread should stop. */
static wf_work *await_work(wf_serial *serial)
{
    (void)pthread_mutex_lock(&serial->lock);
    while (!serial->ready.first && !serial->stopping)
        (void)pthread_cond_wait(&serial->changed, &serial->lock);
    wf_work *const work = wf_work_pop(&serial->ready);
    (void)pthread_mutex_unlock(&serial->lock);
    return work;
}

static void *serial_main(void *self)
{
    wf_serial *const serial = self;
    wf_cpu *const cpu = serial->cpu;
    for (wf_work *work; (work = await_work(serial));) {
        wf_cpu_prepare_openmp(&cpu->workers[cpu->threads]);
        if (!wf_cpu_must_not_start(cpu, wf_op_of(work)))
            wf_cpu_run_whole(cpu, wf_op_of(work), cpu->threads);
    }
    return NULL;
}

weft_status wf_cpu_start_serial(wf_cpu *cpu, wf_trace *trace)
{
    if (cpu->serial)
        return WEFT_OK;
    wf_serial *const serial = malloc(sizeof *serial);
    if (!serial)
        return wf_no_memory();
    *serial = (wf_serial){
        .cpu = cpu, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    const weft_status status = wf_thread_start(&serial->thread, "weft-serial", serial_main, serial);
    if (status != WEFT_OK) {
        wf_serial_free(serial);
        return status;
    }
    cpu->workers[cpu->threads].row = wf_trace_add_row(trace, "serial");
    cpu->serial = serial;
    return WEFT_OK;
}

void wf_serial_push(wf_serial *serial, wf_op *op)
{
    (void)pthread_mutex_lock(&serial->lock);
    wf_work_push(&serial->ready, &op->work);
    (void)pthread_cond_signal(&serial->changed);
    (void)pthread_mutex_unlock(&serial->lock);
}

void wf_serial_stop(wf_serial *serial)
{
    if (!serial)
        return;
    (void)pthread_mutex_lock(&serial->lock);
    serial->stopping = true;
    (void)pthread_cond_signal(&serial->changed);
    (void)pthread_mutex_unlock(&serial->lock);
    (void)pthread_join(serial->thread, NULL);
}

void wf_serial_free(wf_serial *serial)
{
    if (!serial)
        return;
    (void)pthread_cond_destroy(&serial->changed);
    (void)pthread_mutex_destroy(&serial->lock);
    free(serial);
}
