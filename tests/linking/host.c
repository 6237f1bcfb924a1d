/* A C program, which has no C++ runtime until it loads a plug-in. */
#include "fixtures.h"

#include <dlfcn.h>

static bool has_cpp_runtime(void) { return dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD) != NULL; }

static void juggle_in_a_plugin(void) {
    CHECK(!has_cpp_runtime());
    void *plugin = dlopen(PLUGINS "plugin.so", RTLD_NOW | RTLD_LOCAL);
    CHECK(plugin && has_cpp_runtime());
    int (*juggle)(void) = (int (*)(void))dlsym(plugin, "juggle");
    CHECK_EQ(juggle(), 0);
}

TEST(a_c_program_gains_no_cpp_runtime) {
    join(spawn(sleep_for, AS_POINTER(MS)));
    CHECK(!has_cpp_runtime());
}

TEST_BOTH(a_plugin_that_comes_first_keeps_its_exceptions) { juggle_in_a_plugin(); }

TEST(a_plugin_that_comes_after_the_carriers_keeps_its_exceptions) {
    join(spawn(sleep_for, AS_POINTER(MS)));
    juggle_in_a_plugin();
}

TEST(a_plugin_that_comes_while_threads_switch_keeps_its_exceptions) {
    weft_thread threads[4];
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = spawn(yield_until_cancelled, NULL);
    juggle_in_a_plugin();
    for (int i = 0; i < COUNT_OF(threads); i++) cancel_and_join(threads[i]);
}

TEST(a_plugin_can_wait_for_threads_while_it_is_loaded) {
    void *plugin = dlopen(PLUGINS "eager.so", RTLD_NOW | RTLD_LOCAL);
    CHECK(plugin);
    CHECK_EQ(*(const int *)dlsym(plugin, "mistakes_while_loading"), 0);
}
