/*
 * A headless game. Each of 10,000 entities is a straight-line script on a hosted runtime, which gets 2 ms a
 * frame. The physics step runs on every core in between. Game time is virtual, and moves in fixed steps.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

constexpr int64_t MS = 1'000'000;
constexpr int64_t BUDGET = 2 * MS;
constexpr int64_t STEP = 1000 * MS / 60;

constexpr int ENTITIES = 10'000;
constexpr int FRAMES = 600;
constexpr int WORLD = 100;
constexpr int SPEED = 30;
constexpr int BEDS = 1000;

typedef struct entity {
    float x, y, vx, vy;
    unsigned random;
    int errands;
} entity;

static entity entities[ENTITIES];
static weft_sem free_beds;

static int must(int result) {
    if (result >= 0) return result;
    fprintf(stderr, "error: %s\n", weft_strerror(result));
    exit(1);
}

/* Each wait fails with -ECANCELED when the game ends, and the script returns. */

static int walk_to(entity *self, float x, float y) {
    for (float distance; (distance = hypotf(x - self->x, y - self->y)) > 2;) {
        self->vx = (x - self->x) / distance * SPEED;
        self->vy = (y - self->y) / distance * SPEED;
        int error = weft_next_frame();
        if (error) return error;
    }
    return 0;
}

static int rest(entity *self) {
    int error = weft_sem_acquire(&free_beds, 1, 2000 * MS);
    if (error) return error == -ETIMEDOUT ? 0 : error;
    error = weft_sleep((200 + rand_r(&self->random) % 800) * MS);
    must(weft_sem_release(&free_beds, 1));
    return error;
}

static void *live(void *arg) {
    entity *self = arg;
    while (walk_to(self, rand_r(&self->random) % WORLD, rand_r(&self->random) % WORLD) == 0 &&
           rest(self) == 0)
        self->errands++;
    return nullptr;
}

/* No script runs during the physics step, so neither needs a lock. */
static int move_entities(void *, size_t begin, size_t end) {
    const float seconds = STEP / 1e9f, drag = 0.9f;
    for (entity *each = entities + begin; each < entities + end; each++) {
        each->x = fminf(fmaxf(each->x + each->vx * seconds, 0), WORLD);
        each->y = fminf(fmaxf(each->y + each->vy * seconds, 0), WORLD);
        each->vx *= drag;
        each->vy *= drag;
    }
    return 0;
}

static void note_overrun(void *worst, const weft_overrun *overrun) {
    if (overrun->turn_ns <= *(int64_t *)worst) return;
    *(int64_t *)worst = overrun->turn_ns;
    printf("longest overrun so far: %s ran for %.2f ms\n", overrun->name, (double)overrun->turn_ns / MS);
}

static int compare(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void print_times(const char *part, int64_t *times) {
    qsort(times, FRAMES, sizeof *times, compare);
    printf("%-8s median %.3f ms, 98%% within %.3f ms, worst %.3f ms\n", part, (double)times[FRAMES / 2] / MS,
           (double)times[FRAMES * 98 / 100 - 1] / MS, (double)times[FRAMES - 1] / MS);
}

int main() {
    weft_runtime *scripts;
    weft_runtime_options options = {.size = sizeof options,
                                    .flags = WEFT_RUNTIME_HOSTED | WEFT_RUNTIME_MANUAL_TIME};
    must(weft_runtime_new(&scripts, &options));
    int64_t worst_turn = 0;
    must(weft_runtime_on_overrun(scripts, note_overrun, &worst_turn));
    must(weft_sem_release(&free_beds, BEDS));

    uint64_t number = 0;
    weft_spawn_options script = {
        .size = sizeof script, .name = "entity-", .name_counter = &number, .runtime = scripts};
    for (unsigned i = 0; i < ENTITIES; i++) {
        entities[i] = (entity){.x = i % WORLD, .y = i / WORLD % WORLD, .random = i};
        must(weft_spawn_with(nullptr, live, &entities[i], &script));
    }

    static int64_t script_times[FRAMES], physics_times[FRAMES];
    for (int frame = 0; frame < FRAMES; frame++) {
        must(weft_runtime_advance(scripts, STEP));
        int64_t start = weft_now();
        must(weft_runtime_run(scripts, BUDGET));
        int64_t middle = weft_now();
        must(weft_parallel_for(0, ENTITIES, 0, move_entities, nullptr));
        script_times[frame] = middle - start;
        physics_times[frame] = weft_now() - middle;
    }
    must(weft_runtime_free(scripts, WEFT_FOREVER));

    int errands = 0;
    for (int i = 0; i < ENTITIES; i++) errands += entities[i].errands;
    printf("%d entities ran %d errands in %d frames, with a budget of %d ms\n", ENTITIES, errands, FRAMES,
           (int)(BUDGET / MS));
    print_times("scripts", script_times);
    print_times("physics", physics_times);
    return errands == 0;
}
