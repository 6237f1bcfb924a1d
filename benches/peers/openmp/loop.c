/* The OpenMP peer. benches/README.md describes the arguments and the workload. */
#include "../../weft/kernels.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

static uint64_t items[LOOP];

int main(int argc, char **argv) {
    if (argc != 5 || strcmp(argv[1], "parallel_for") != 0) {
        fputs("usage: openmp parallel_for N THREADS ROUNDS\n", stderr);
        return EX_USAGE;
    }
    uint64_t n = strtoull(argv[2], NULL, 10);
    omp_set_num_threads(atoi(argv[3]));
    for (long rounds = atol(argv[4]); rounds > 0; rounds--) {
        fill_items(items);
        uint64_t expected = xor_after(items, n / LOOP);
        double start = omp_get_wtime();
        for (uint64_t done = 0; done < n; done += LOOP) {
#pragma omp parallel for
            for (size_t i = 0; i < LOOP; i++) items[i] = mix(items[i]);
        }
        double seconds = omp_get_wtime() - start;
        if (xor_of_items(items) != expected) {
            fputs("openmp: a wrong result\n", stderr);
            return 1;
        }
        printf("parallel_for %.2f ns/op\n", seconds * 1e9 / n);
        fflush(stdout);
    }
    return 0;
}
