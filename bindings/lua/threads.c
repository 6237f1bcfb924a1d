/* Spawning scripts, and joining them. */
#include "module.h"

#define THREAD "weft.thread"

/* Lua allows 200 nested C calls, and the deepest of them, string.gsub's, take about 2 KiB each. */
constexpr size_t STACK_SIZE = 1 << 20;

/* The registry holds it until it ends. Its user value is its lua_State, and then the list that join returns.
 */
typedef struct script {
    lua_State *state;
    weft_thread thread;
    weft_waitgroup running;
    bool has_unseen_error;
} script;

/* Replaces the whole stack with a list of it, which has its length at index 0. */
static int pack(lua_State *L) {
    int count = lua_gettop(L);
    luaL_checkstack(L, 2, "too many results");
    lua_createtable(L, count, 1);
    lua_insert(L, 1);
    for (int i = count; i > 0; i--) lua_rawseti(L, 1, i);
    lua_pushinteger(L, count);
    lua_rawseti(L, 1, 0);
    return 1;
}

static int call_body(lua_State *L) {
    if (weft_cancelled()) check(L, -ECANCELED);
    lua_pushboolean(L, true);
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 2, LUA_MULTRET);
    return pack(L);
}

/* A message gets the traceback too, so that assert(thread:join()) shows it. */
static int describe_error(lua_State *L) {
    luaL_traceback(L, L, nullptr, 1);
    if (lua_type(L, 1) == LUA_TSTRING) {
        lua_pushvalue(L, 1);
        lua_pushliteral(L, "\n");
        lua_pushvalue(L, 2);
        lua_concat(L, 3);
        lua_replace(L, 1);
    }
    lua_pushboolean(L, false);
    lua_insert(L, 1);
    return pack(L);
}

/* Nothing here may raise an error outside lua_pcall, so nothing else allocates. */
static void *run_script(void *arg) {
    script *self = arg;
    lua_State *L = self->state;
    self->has_unseen_error = lua_pcall(L, lua_gettop(L) - 2, 1, 1) != LUA_OK && !weft_cancelled();
    lua_rawgetp(L, LUA_REGISTRYINDEX, self);
    lua_insert(L, -2);
    lua_setiuservalue(L, -2, 1);
    lua_pushnil(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, self);
    weft_waitgroup_done(&self->running);
    return nullptr;
}

static int spawn(lua_State *L) {
    weft_runtime *runtime = live_host_of(L)->runtime;
    luaL_checktype(L, 1, LUA_TFUNCTION);
    int count = lua_gettop(L);
    lua_Debug where;
    lua_pushvalue(L, 1);
    lua_getinfo(L, ">S", &where);
    char name[LUA_IDSIZE + 16];
    snprintf(name, sizeof name, "%s:%d", where.short_src, where.linedefined);

    script *self = lua_newuserdatauv(L, sizeof *self, 1);
    *self = (script){.state = lua_newthread(L)};
    lua_setiuservalue(L, -2, 1);
    luaL_setmetatable(L, THREAD);
    lua_insert(L, 1);
    if (!lua_checkstack(self->state, count + 2)) return luaL_error(L, "too many arguments");
    lua_pushcfunction(self->state, describe_error);
    lua_pushcfunction(self->state, call_body);
    lua_xmove(L, self->state, count);

    lua_pushvalue(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, self);
    weft_spawn_options options = {
        .size = sizeof options, .name = name, .stack_size = STACK_SIZE, .runtime = runtime};
    int error = weft_spawn_with(&self->thread, run_script, self, &options);
    if (error) {
        lua_pushnil(L);
        lua_rawsetp(L, LUA_REGISTRYINDEX, self);
        return check(L, error);
    }
    weft_waitgroup_add(&self->running, 1);
    weft_detach(self->thread);
    return 1;
}

typedef struct joining {
    script *target;
    int64_t timeout;
} joining;

static intptr_t wait_for_end(void *arg) {
    joining *call = arg;
    return weft_waitgroup_wait(&call->target->running, call->timeout);
}

static int join(lua_State *L) {
    joining call = {luaL_checkudata(L, 1, THREAD), opt_timeout(L, 2)};
    if (call.target->thread == weft_self()) return luaL_error(L, "a thread cannot join itself");
    int error = (int)perform(L, wait_for_end, &call);
    if (error) return push_failure(L, error);
    call.target->has_unseen_error = false;
    if (lua_getiuservalue(L, 1, 1) != LUA_TTABLE) {
        /* Lua makes no call of the handler when memory has run out. */
        lua_pushboolean(L, false);
        lua_insert(L, -2);
        return 2;
    }
    int list = lua_gettop(L);
    lua_rawgeti(L, list, 0);
    int count = (int)lua_tointeger(L, -1);
    luaL_checkstack(L, count, "too many results");
    for (int i = 1; i <= count; i++) lua_rawgeti(L, list, i);
    return count;
}

static int cancel(lua_State *L) {
    /* The handle of one that has ended is stale, which does no harm. */
    weft_cancel(((script *)luaL_checkudata(L, 1, THREAD))->thread);
    return 0;
}

static int warn_of_unseen_error(lua_State *L) {
    if (!((script *)lua_touserdata(L, 1))->has_unseen_error) return 0;
    if (lua_getiuservalue(L, 1, 1) == LUA_TTABLE && lua_rawgeti(L, -1, 2) != LUA_TSTRING)
        lua_rawgeti(L, -2, 3);
    lua_warning(L, "error in a thread that was never joined: ", true);
    lua_warning(L, lua_tostring(L, -1), false);
    return 0;
}

void add_threads(lua_State *L) {
    add_functions(L, (luaL_Reg[]){{"spawn", spawn}, {}});
    add_type(L, THREAD, (luaL_Reg[]){{"join", join}, {"cancel", cancel}, {}},
             (luaL_Reg[]){{"__gc", warn_of_unseen_error}, {}});
}
