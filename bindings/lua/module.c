/* The runtime behind a Lua state, and time. */
#include "module.h"

#define HOST "weft.host"
constexpr double NANOS_PER_SECOND = 1e9;

host *host_of(lua_State *L) { return lua_touserdata(L, lua_upvalueindex(1)); }

host *live_host_of(lua_State *L) {
    if (!host_of(L)->runtime) check(L, -ESHUTDOWN);
    return host_of(L);
}

bool shut_down(host *owner) {
    if (owner->running) return false;
    owner->running = true;
    if (owner->runtime && weft_runtime_free(owner->runtime, WEFT_FOREVER) == 0) owner->runtime = nullptr;
    owner->running = false;
    return !owner->runtime;
}

static const char *reason_for(int code) {
    switch (-code) {
    case ECANCELED:
        return "cancelled";
    case ETIMEDOUT:
        return "timeout";
    case EPIPE:
    case EBADF:
        return "closed";
    default:
        return weft_strerror(code);
    }
}

int check(lua_State *L, int code) {
    if (code >= 0) return code;
    if (code != -ECANCELED) luaL_error(L, "%s", reason_for(code));
    lua_pushstring(L, reason_for(code));
    return lua_error(L);
}

int push_failure(lua_State *L, int code) {
    if (code == -ECANCELED) check(L, code);
    luaL_pushfail(L);
    lua_pushstring(L, reason_for(code));
    return 2;
}

int64_t opt_timeout(lua_State *L, int index) {
    if (lua_isnoneornil(L, index)) return WEFT_FOREVER;
    lua_Number nanos = luaL_checknumber(L, index) * NANOS_PER_SECOND;
    luaL_argcheck(L, nanos >= 0, index, "a time must be 0 or more");
    if (nanos >= (lua_Number)INT64_MAX) return WEFT_FOREVER;
    return (int64_t)nanos + ((lua_Number)(int64_t)nanos < nanos);
}

typedef struct errand {
    intptr_t (*wait)(void *arg);
    void *arg;
} errand;

static void *run_errand(void *arg) {
    if (weft_cancelled()) return nullptr; /* `arg` is gone. */
    errand *task = arg;
    return (void *)task->wait(task->arg);
}

intptr_t perform(lua_State *L, intptr_t (*wait)(void *arg), void *arg) {
    host *owner = live_host_of(L);
    if (owner->running) return wait(arg);
    errand task = {wait, arg};
    weft_spawn_options options = {.size = sizeof options, .name = "lua host", .runtime = owner->runtime};
    weft_thread thread;
    int error = weft_spawn_with(&thread, run_errand, &task, &options);
    if (error) return error;
    void *result;
    owner->running = true;
    error = weft_runtime_join(owner->runtime, thread, &result, WEFT_FOREVER);
    owner->running = false;
    if (!error) return (intptr_t)result;
    /* The run was refused, so the thread has not begun. */
    weft_cancel(thread);
    weft_detach(thread);
    return error;
}

static intptr_t wait_to_wake(void *timeout) { return weft_sleep(*(int64_t *)timeout); }

static int sleep_for(lua_State *L) {
    luaL_checknumber(L, 1);
    int64_t timeout = opt_timeout(L, 1);
    check(L, (int)perform(L, wait_to_wake, &timeout));
    return 0;
}

static int yield(lua_State *L) {
    check(L, (int)perform(L, wait_to_wake, &(int64_t){0}));
    return 0;
}

static int next_frame(lua_State *L) {
    if (!host_of(L)->running) return luaL_error(L, "only a spawned thread can wait for a frame");
    check(L, weft_next_frame());
    return 0;
}

static int now(lua_State *L) {
    lua_pushnumber(L, (lua_Number)weft_now() / NANOS_PER_SECOND);
    return 1;
}

static int run(lua_State *L) {
    host *owner = live_host_of(L);
    int64_t budget = opt_timeout(L, 1);
    if (owner->running) return luaL_error(L, "a spawned thread cannot call weft.run");
    owner->running = true;
    int live = weft_runtime_run(owner->runtime, budget);
    owner->running = false;
    lua_pushinteger(L, check(L, live));
    return 1;
}

static int collect_host(lua_State *L) {
    shut_down(luaL_checkudata(L, 1, HOST));
    return 0;
}

void add_functions(lua_State *L, const luaL_Reg *functions) {
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -2);
    luaL_setfuncs(L, functions, 1);
    lua_pop(L, 1);
}

void add_type(lua_State *L, const char *name, const luaL_Reg *methods, const luaL_Reg *metamethods) {
    luaL_newmetatable(L, name);
    lua_pushvalue(L, -2);
    luaL_setfuncs(L, metamethods, 1);
    lua_newtable(L);
    lua_pushvalue(L, -3);
    luaL_setfuncs(L, methods, 1);
    lua_setfield(L, -2, "__index");
    /* Hides the finalizer from scripts. */
    lua_pushstring(L, name);
    lua_setfield(L, -2, "__metatable");
    lua_pop(L, 1);
}

/* A state keeps its one host even if the module is loaded again. */
static void push_host(lua_State *L) {
    if (lua_getfield(L, LUA_REGISTRYINDEX, HOST ".instance") == LUA_TUSERDATA) return;
    lua_pop(L, 1);
    host *owner = lua_newuserdatauv(L, sizeof *owner, 0);
    *owner = (host){};
    luaL_newmetatable(L, HOST);
    lua_pushcfunction(L, collect_host);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    weft_runtime_options options = {.size = sizeof options, .flags = WEFT_RUNTIME_HOSTED};
    check(L, weft_runtime_new(&owner->runtime, &options));
    lua_pushvalue(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, HOST ".instance");
}

[[gnu::visibility("default")]] int luaopen_weft(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"sleep", sleep_for}, {"yield", yield}, {"next_frame", next_frame}, {"now", now}, {"run", run}, {},
    };
    luaL_checkversion(L);
    lua_newtable(L);
    push_host(L);
    add_functions(L, functions);
    add_threads(L);
    add_channels(L);
    add_sockets(L);
    lua_pop(L, 1);
    return 1;
}
