/* Loading and unloading the library, which this program is not linked against. */
#include "harness.h"

#include <dlfcn.h>
#include <pthread.h>
#include <weft.h>

#define LIBRARY "libweft.so.0"
#define CALL(name) ((__typeof__(&name))symbol(#name))

static void *library;

static void *symbol(const char *name) {
    void *address = dlsym(library, name);
    if (!address) FAIL("%s", dlerror());
    return address;
}

static void *nap(void *sleep) {
    CHECK_OK(((__typeof__(&weft_sleep))sleep)(MS));
    return sleep;
}

static void *load_use_and_unload(void *arg) {
    NEEDS_LOADER();
    library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library) FAIL("%s", dlerror());
    weft_thread thread;
    void *sleep = symbol("weft_sleep"), *result;
    CHECK_OK(CALL(weft_spawn)(&thread, nap, sleep));
    CHECK_OK(CALL(weft_join)(thread, &result, WEFT_FOREVER));
    CHECK_EQ(result, sleep);
    /* This one is still asleep at the dlclose. */
    CHECK_OK(CALL(weft_spawn)(NULL, nap, sleep));
    CHECK_OK(dlclose(library));
    os_sleep(2 * MS);
    return arg;
}

TEST(the_library_can_be_loaded_again_and_again) {
    CHECK(!dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD));
    for (int i = 0; i < 20; i++) load_use_and_unload(NULL);
}

TEST(an_os_thread_that_used_it_can_end_after_the_unload) {
    for (int i = 0; i < 20; i++) {
        pthread_t user;
        CHECK_OK(pthread_create(&user, NULL, load_use_and_unload, NULL));
        CHECK_OK(pthread_join(user, NULL));
    }
}
