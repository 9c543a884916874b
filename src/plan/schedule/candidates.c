/* Finds the candidates of a submission: those of its queue's devices that can run it. */
#include "plan/attempt.h"

weft_status wf_check_not_faulted(const wf_planner *planner, uint8_t device)
{
    const char *const fault =
        device == WF_HOST ? NULL : wf_gpu_fault(wf_devices_gpu(&planner->devices, device));
    return fault ? wf_fail(WEFT_ERR_DEVICE, "%s has faulted: %s",
                           planner->devices.list[device].name, fault)
                 : WEFT_OK;
}

/* A task for the CPU that has no accesses has no use for a device's memory. It runs on a worker, as
 * it would beside a real GPU, and so it can wait. */
static bool stays_off_sim(const wf_submission *submission)
{
    return !submission->count && !submission->task->cuda && !submission->task->hip;
}

weft_status wf_find_candidates(wf_attempt *attempt)
{
    const wf_device_set *const choices = &attempt->queue->choices;
    const wf_devices *const devices = &attempt->queue->planner->devices;
    const weft_task *const task = attempt->submission->task;
    const bool is_host_only =
        attempt->submission->kernel && attempt->submission->kernel->is_host_only;
    uint8_t faulted = WF_HOST;
    for (int32_t k = 0; k < choices->count && attempt->submission->kind != WF_SUBMIT_FLUSH; k++) {
        const uint8_t device = choices->of[k];
        if (task && stays_off_sim(attempt->submission) && devices->list[device].kind == WF_SIM)
            continue;
        if ((task && !wf_body_for(task, devices->list[device].kind)) ||
            (is_host_only && wf_device_is_real_gpu(&devices->list[device])))
            continue;
        if (device != WF_HOST && wf_gpu_fault(wf_devices_gpu(devices, device)))
            faulted = device;
        else
            attempt->candidates |= 1U << k;
    }
    if (attempt->candidates || faulted != WF_HOST)
        return attempt->candidates ? WEFT_OK
                                   : wf_check_not_faulted(attempt->queue->planner, faulted);
    const wf_device *const first = &devices->list[choices->of[0]];
    if (task && !task->cpu)
        return wf_invalid("it has no body for %s%s", first->name,
                          wf_device_is_real_gpu(first) ? ", and none for the CPU"
                                                       : ": that needs .cpu");
    return WEFT_OK;
}

/* A prefetch cannot know where its data will be used, so it takes the first device that is not the
 * host. */
uint8_t wf_first_candidate(const wf_attempt *attempt)
{
    const wf_device_set *const choices = &attempt->queue->choices;
    uint8_t device = WF_HOST;
    for (uint32_t rest = attempt->candidates; rest; rest &= rest - 1) {
        device = choices->of[__builtin_ctz(rest)];
        if (device != WF_HOST || attempt->submission->kind != WF_SUBMIT_PREFETCH)
            break;
    }
    return device;
}

bool wf_may_run_on_a_real_gpu(const wf_attempt *attempt)
{
    const wf_queue *const queue = attempt->queue;
    for (uint32_t rest = attempt->candidates; rest; rest &= rest - 1)
        if (wf_device_is_real_gpu(
                &queue->planner->devices.list[queue->choices.of[__builtin_ctz(rest)]]))
            return true;
    return false;
}

bool wf_give_up_device(wf_attempt *attempt, weft_status status)
{
    const int32_t k = wf_device_set_find(&attempt->queue->choices, attempt->device);
    if (status == WEFT_ERR_INVALID || attempt->device == WF_HOST || k < 0 ||
        !(attempt->candidates >> k & 1) || !wf_has_a_choice(attempt))
        return false;
    attempt->candidates &= ~(1U << k);
    return true;
}
