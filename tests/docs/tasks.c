/* The native tasks of the manual's page on Java, for Fragments.java. */
#include <weft.h>

#include "java.native-tasks.c"

static intptr_t answered;

void *ask_java(void *arg) {
#include "java.calling-java.c"
    answered = error ? error : answer;
    return nullptr;
}

void *last_answer(void *arg) { return answered ? (void *)answered : arg; }
