/*
 * The Lua 5.4 module. Each Lua state has one hosted runtime, so no two of its scripts run at once.
 *
 * A script runs on a virtual thread, in a lua_State of its own. A wait parks that thread with the
 * interpreter's C frames on its stack, and never yields in Lua's sense. That is why it works where lua_yield
 * would not.
 */
#ifndef WEFT_LUA_MODULE_H
#define WEFT_LUA_MODULE_H

#include <lauxlib.h>
#include <lua.h>
#include <weft.h>

typedef struct host {
    weft_runtime *runtime; /* nullptr once the Lua state is closing */
    bool running;          /* whether Lua code is now on one of the runtime's threads */
} host;

/* The first upvalue of every function in the module. */
host *host_of(lua_State *L);

/* Like host_of, but raises an error if the runtime is gone. */
host *live_host_of(lua_State *L);

/* Ends all threads, and frees the runtime. It fails only on one of those threads. */
bool shut_down(host *owner);

/* Returns `wait(arg)`, which must not use Lua. If the caller is the host, the runtime runs until then. */
intptr_t perform(lua_State *L, intptr_t (*wait)(void *arg), void *arg);

/* An optional argument in seconds, as a timeout. */
int64_t opt_timeout(lua_State *L, int index);

/* Raises a cancel as an error. For any other code it pushes nil and a reason, and returns 2. */
int push_failure(lua_State *L, int code);

/* Raises an error if `code` is one. */
int check(lua_State *L, int code);

/* Each takes the module's table under the host, on top of the stack, and leaves them there. */
void add_functions(lua_State *L, const luaL_Reg *functions);
void add_type(lua_State *L, const char *name, const luaL_Reg *methods, const luaL_Reg *metamethods);
void add_threads(lua_State *L);
void add_channels(lua_State *L);
void add_sockets(lua_State *L);

#endif
