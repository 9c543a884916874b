/* The list of pins keeps the driver from pinning memory while a copy or a map uses that memory. */
#include <pthread.h>

#include "../support/fixtures.h"
#include "device/pins.h"

enum { SIZE = 1 << 16 };

static char memory[3 * SIZE];
static const char one_context, another_context;

/* The mock driver opens `entered` when it is called, and stays in the call until `let_go` opens. */
static gate *entered, *let_go;

static bool slow_pin(int32_t ordinal, void *start, size_t size, bool read_only)
{
    CHECK(ordinal == 0 && start == memory + SIZE && size == SIZE && !read_only);
    gate_open(entered);
    return CHECK(gate_await(let_go));
}

static void unpin(int32_t ordinal, void *start)
{
    CHECK(ordinal == 0 && start == memory + SIZE);
}

static const wf_backend driver = {.pin = slow_pin, .unpin = unpin};

static wf_pin middle_pin(void)
{
    entered = gate_create();
    let_go = gate_create();
    return (wf_pin){
        .backend = &driver, .memory = memory + SIZE, .size = SIZE, .owner = &one_context};
}

static wf_host_range range_of(size_t start, size_t end, const void *owner)
{
    return (wf_host_range){memory + start, end - start, &driver, owner, NULL};
}

static wf_pin_state state_of(size_t start, size_t end, const void *owner)
{
    const wf_host_range range = range_of(start, end, owner);
    return wf_pins_state(&range);
}

static void *apply(void *pin)
{
    wf_pin_apply(pin);
    return NULL;
}

TEST(a_pin_is_stable_only_when_it_is_finished_and_for_copies_of_its_owner_inside_it)
{
    enum { START = SIZE, END = 2 * SIZE };
    wf_pin pin = middle_pin();
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, apply, &pin), 0);
    CHECK(gate_await(entered));
    CHECK_EQ(state_of(START, END, &one_context), WF_UNSTABLE_PIN);
    gate_open(let_go);
    CHECK_EQ(pthread_join(thread, NULL), 0);

    CHECK_EQ(state_of(START, END, &one_context), WF_STABLE_PIN);
    CHECK_EQ(state_of(START, END, &another_context), WF_UNSTABLE_PIN);
    CHECK_EQ(state_of(START - 1, END, &one_context), WF_UNSTABLE_PIN);
    CHECK_EQ(state_of(START, END + 1, &one_context), WF_UNSTABLE_PIN);
    CHECK_EQ(state_of(0, START, &one_context), WF_NO_PIN);
    CHECK_EQ(state_of(END, END + 1, &one_context), WF_NO_PIN);
    wf_pin_remove(&pin);
    CHECK_EQ(state_of(START, END, &one_context), WF_NO_PIN);
}

TEST(a_pin_waits_for_a_copy_that_began_before_it)
{
    wf_pin pin = middle_pin();
    wf_host_range copy = range_of(0, SIZE + 1, &another_context);
    pthread_t thread;
    gate_open(let_go);
    if (!CHECK(wf_pins_begin_copy(&copy)))
        return;
    CHECK_EQ(pthread_create(&thread, NULL, apply, &pin), 0);
    linger();
    CHECK(!gate_is_open(entered));
    wf_pins_end_copy(&copy);
    CHECK_EQ(pthread_join(thread, NULL), 0);
    CHECK(pin.is_applied);
    wf_pin_remove(&pin);
}

TEST(memory_that_is_mapped_is_not_pinned)
{
    wf_pin pin = middle_pin();
    wf_host_range mapped;
    gate_open(let_go);
    wf_pins_begin_map(&mapped, memory + SIZE + 5);
    wf_pin_apply(&pin);
    CHECK(!gate_is_open(entered));
    wf_pins_end_map(&mapped);
    wf_pin_apply(&pin);
    CHECK(pin.is_applied);
    wf_pin_remove(&pin);
}

static void *map_and_unmap(void *unused)
{
    wf_host_range mapped;
    wf_pins_begin_map(&mapped, memory + SIZE + 5);
    CHECK(gate_is_open(let_go));
    wf_pins_end_map(&mapped);
    return unused;
}

TEST(a_map_waits_for_a_pin_that_began_before_it)
{
    wf_pin pin = middle_pin();
    pthread_t pinner, mapper;
    CHECK_EQ(pthread_create(&pinner, NULL, apply, &pin), 0);
    CHECK(gate_await(entered));
    CHECK_EQ(pthread_create(&mapper, NULL, map_and_unmap, NULL), 0);
    linger();
    gate_open(let_go);
    CHECK_EQ(pthread_join(pinner, NULL), 0);
    CHECK_EQ(pthread_join(mapper, NULL), 0);
    wf_pin_remove(&pin);
}
