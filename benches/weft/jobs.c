/* What a job system does. */
#include "bench.h"

static struct job {
    weft_event done;
    uint64_t result;
} jobs[GRAPH];

static void *run_job(void *place) {
    uint64_t job = job_at(as_number(place)), x = mix(job + 1);
    for (uint64_t which = 0; which < 2 && job >= LAYER; which++) {
        struct job *input = &jobs[input_of(job, which)];
        CHECK(weft_event_wait(&input->done, WEFT_FOREVER) == 0);
        x += input->result;
    }
    jobs[job].result = x = mix(x);
    CHECK(weft_event_set(&jobs[job].done) == 0);
    return as_pointer(x);
}

WORKLOAD(graph) {
    uint64_t expected = graph_in_order();
    int64_t start = weft_now();
    for (uint64_t done = 0; done < n; done += GRAPH) {
        for (int i = 0; i < GRAPH; i++) jobs[i] = (struct job){0};
        CHECK(fan_out(GRAPH, run_job) == expected);
    }
    report_each("graph", start, n);
}

static uint64_t items[LOOP];

static int stir_items(void *unused, size_t begin, size_t end) {
    (void)unused;
    for (size_t i = begin; i < end; i++) items[i] = mix(items[i]);
    return 0;
}

WORKLOAD(parallel_for) {
    fill_items(items);
    uint64_t expected = xor_after(items, n / LOOP);
    int64_t start = weft_now();
    for (uint64_t done = 0; done < n; done += LOOP)
        CHECK(weft_parallel_for(0, LOOP, 0, stir_items, NULL) == 0);
    report_each("parallel_for", start, n);
    CHECK(xor_of_items(items) == expected);
}
