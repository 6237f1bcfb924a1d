/* One native function, as a weft task and as a JNI method. */
#include <jni.h>
#include <stdint.h>

void *twice(void *arg) { return (void *)(2 * (intptr_t)arg); }

JNIEXPORT jlong JNICALL Java_bench_NativeCalls_twice(JNIEnv *env, jclass class, jlong value) {
    (void)env;
    (void)class;
    return (intptr_t)twice((void *)(intptr_t)value);
}
