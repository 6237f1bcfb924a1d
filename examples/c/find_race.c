/*
 * Finds a planted race by trying seeds, and replays it.
 *
 *     find_race        tries seeds until one loses money, and replays that one
 *     find_race SEED   replays one seed
 *
 * Each trial covers an hour of virtual time, and takes microseconds.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

constexpr int64_t HOUR = 3600 * INT64_C(1'000'000'000);

constexpr int OPENING_BALANCE = 100;
constexpr int PRICE = 60;
constexpr int MOST_SEEDS = 10'000;

static weft_mutex lock;
static int balance;
static bool narrates;

static void must(int result) {
    if (result >= 0) return;
    fprintf(stderr, "error: %s\n", weft_strerror(result));
    exit(2);
}

/* The bug: the lock is let go between the check and the payment. */
static void buy(const char *who) {
    must(weft_mutex_lock(&lock));
    bool can_pay = balance >= PRICE;
    if (narrates) printf("  %s sees %d\n", who, balance);
    must(weft_mutex_unlock(&lock));
    weft_yield(); /* Stands for any wait, such as a write to a log. */
    if (!can_pay) return;
    must(weft_mutex_lock(&lock));
    balance -= PRICE;
    if (narrates) printf("  %s pays, which leaves %d\n", who, balance);
    must(weft_mutex_unlock(&lock));
}

static void *buy_at_once(void *who) {
    must(weft_sleep(HOUR));
    buy(who);
    return nullptr;
}

/* In first-come order this one is always too late to overlap with the other. */
static void *browse_and_buy(void *who) {
    must(weft_sleep(HOUR));
    for (int page = 0; page < 6; page++) weft_yield();
    buy(who);
    return nullptr;
}

static bool overdraws(uint64_t seed) {
    weft_runtime_options options = {
        .size = sizeof options, .flags = WEFT_RUNTIME_HOSTED | WEFT_RUNTIME_VIRTUAL_TIME, .seed = seed};
    weft_runtime *runtime;
    must(weft_runtime_new(&runtime, &options));
    balance = OPENING_BALANCE;
    weft_spawn_options there = {.size = sizeof there, .runtime = runtime};
    must(weft_spawn_with(nullptr, buy_at_once, "the shop", &there));
    must(weft_spawn_with(nullptr, browse_and_buy, "the app", &there));
    must(weft_runtime_run(runtime, WEFT_FOREVER));
    must(weft_runtime_free(runtime, WEFT_FOREVER));
    return balance < 0;
}

static bool replay(uint64_t seed) {
    printf("seed %" PRIu64 ":\n", seed);
    narrates = true;
    return overdraws(seed);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        char *end;
        uint64_t seed = strtoull(argv[1], &end, 10);
        if (argc > 2 || end == argv[1] || *end) must(-EINVAL);
        puts(replay(seed) ? "overdrawn" : "fine");
        return 0;
    }
    printf("without a seed the account is %s\n", overdraws(0) ? "overdrawn" : "fine");
    for (uint64_t seed = 1; seed <= MOST_SEEDS; seed++) {
        if (!overdraws(seed)) continue;
        bool again = replay(seed);
        puts(again ? "overdrawn again in the replay" : "the replay went differently");
        return !again;
    }
    puts("no seed shows the race");
    return 1;
}
