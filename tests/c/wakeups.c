/* An outside thread wakes a waiter just as the last carrier goes to sleep. A lost wake-up is a hang. */
#include "fixtures.h"

#include <stdatomic.h>

static atomic_int parking, woken;

static void *wait_then_count(void *arg) {
    parking++;
    wait_for_cancel(NULL);
    woken++;
    return arg;
}

/* A wait inside weft could wake the carrier by itself, and hide the loss. */
static void spin_until(atomic_int *counter, int value) {
    for (int64_t patience = monotonic_now() + 100 * US; *counter < value;)
        if (monotonic_now() > patience) os_sleep(US);
}

static void race_the_carriers_to_sleep(int rounds) {
    enum { BATCH = 1000 };
    weft_thread waiters[BATCH];
    for (int round = 0; round < rounds; round++) {
        if (round % BATCH == 0) {
            for (int i = 0; i < BATCH; i++) waiters[i] = spawn(wait_then_count, NULL);
            spin_until(&parking, round + BATCH);
            note_progress();
        }
        /* Most delays are short, and the rest sweep the time for which a carrier looks for work. */
        int64_t delay = round * INT64_C(7919) % (round % 16 ? 2 * US : 100 * US);
        for (int64_t until = monotonic_now() + delay; monotonic_now() < until;) continue;
        CHECK_OK(weft_cancel(waiters[round % BATCH]));
        spin_until(&woken, round + 1);
        CHECK_OK(weft_detach(waiters[round % BATCH]));
    }
    CHECK_EQ(woken, rounds);
}

TEST_ON(none_of_a_million_is_lost, CARRIERS_1) {
    SKIP_IF(is_emulated(), "it is too slow under qemu; the next case runs fewer rounds");
    race_the_carriers_to_sleep(1000000);
}

TEST_ON(none_is_lost_on_any_runtime, CARRIERS_ALL | KERNEL_NEW | KERNEL_NO_MEMBARRIER) {
    race_the_carriers_to_sleep(30000);
}
