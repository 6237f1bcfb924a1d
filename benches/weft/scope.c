/* Scopes. */
#include "bench.h"

enum { OWNERS = 100, CHILDREN = 10 };

static uint64_t scopes_each;

static int succeed(void *flag) {
    *(int *)flag = 1;
    return 0;
}

static int wait_for_cancel(void *flag) {
    succeed(flag);
    return weft_sleep(WEFT_FOREVER);
}

static int give_up(void *flag) {
    succeed(flag);
    return -EIO;
}

/* Returns how many children ran. */
static uint64_t request(int fails) {
    weft_scope *scope;
    weft_scope_options options = {.size = sizeof options, .policy = WEFT_SCOPE_FAIL_FAST};
    CHECK(weft_scope_open(&scope, &options) == 0);
    int ran[CHILDREN] = {0}, total = 0;
    for (int i = 0; i < CHILDREN; i++)
        CHECK(weft_scope_fork(scope,
                              !fails             ? succeed
                              : i < CHILDREN - 1 ? wait_for_cancel
                                                 : give_up,
                              &ran[i]) == 0);
    CHECK(weft_scope_close(scope) == (fails ? -EIO : 0));
    for (int i = 0; i < CHILDREN; i++) total += ran[i];
    return total;
}

static void *owner(void *unused) {
    (void)unused;
    uint64_t ran = 0;
    for (uint64_t i = 0; i < scopes_each; i++) ran += request(i % 10 == 9);
    return as_pointer(ran);
}

WORKLOAD(scope) {
    scopes_each = n / (OWNERS * CHILDREN);
    int64_t start = weft_now();
    CHECK(fan_out(OWNERS, owner) == n);
    report_each("scope", start, n);
}
