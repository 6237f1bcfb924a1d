/*
 * Random programs over the C API. A seed decides what each thread does, and the machine how they interleave.
 *
 * No program can deadlock: a wait has a short timeout, or is for a lock whose holder waits for nobody, or for
 * a partner that was started to serve it. A hang is therefore a lost wake-up.
 */
#ifndef STRESS_H
#define STRESS_H

#include "fixtures.h"

#include <stdatomic.h>

/* One thread's source of choices. */
typedef struct actor {
    uint64_t state;
    int depth; /* how many generations it may still start */
} actor;

static inline uint64_t draw(actor *self, uint64_t bound) {
    self->state = self->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (self->state >> 24) % bound;
}

/* A timeout that is likely to race whatever else could end the wait. */
static inline int64_t brief(actor *self) { return draw(self, 3) ? (int64_t)draw(self, 200 * US) : 0; }

/* Whether a call has succeeded. Only a timeout or a cancel may have stopped it. */
#define WENT(call) went(call, __FILE__, __LINE__)
static inline bool went(int64_t result, const char *file, int line) {
    if (result < 0 && result != -ETIMEDOUT && !(result == -ECANCELED && weft_cancelled()))
        test_fail(file, line, "a call gave %lld: %s", (long long)result, weft_strerror((int)result));
    return result >= 0;
}

extern _Atomic uint64_t steps_taken;

/* shared.c: objects that all threads of a program use. */
void open_shared(void);
void use_shared(actor *self);
/* Checks that each item, permit and byte has been delivered exactly once. */
void close_shared(void);

/* actors.c: runs one program, and returns when all of its threads have ended. */
void run_program(uint64_t seed);

#endif
