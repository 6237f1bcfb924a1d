/* Channels of Lua values. A value in transit waits in the channel's user value, and its reference is sent. */
#include "module.h"

#define CHANNEL "weft.channel"

typedef struct channel {
    weft_chan *chan; /* nullptr once it is finalized */
    int waiters;
} channel;

typedef struct exchange {
    channel *with;
    int64_t timeout;
    int reference;
} exchange;

static int new_channel(lua_State *L) {
    lua_Integer capacity = luaL_optinteger(L, 1, 0);
    luaL_argcheck(L, capacity >= 0, 1, "a capacity must be 0 or more");
    channel *self = lua_newuserdatauv(L, sizeof *self, 1);
    *self = (channel){};
    luaL_setmetatable(L, CHANNEL);
    lua_newtable(L);
    lua_setiuservalue(L, -2, 1);
    check(L, weft_chan_new(&self->chan, sizeof(int), (size_t)capacity));
    return 1;
}

static intptr_t exchange_with(exchange *call, bool sends) {
    weft_chan *chan = call->with->chan;
    if (!chan) return -EPIPE;
    call->with->waiters++;
    int error = sends ? weft_chan_send(chan, &call->reference, call->timeout)
                      : weft_chan_recv(chan, &call->reference, call->timeout);
    call->with->waiters--;
    return error;
}

static intptr_t wait_to_send(void *call) { return exchange_with(call, true); }

static intptr_t wait_to_receive(void *call) { return exchange_with(call, false); }

static int send_value(lua_State *L) {
    exchange call = {luaL_checkudata(L, 1, CHANNEL), opt_timeout(L, 3), LUA_NOREF};
    luaL_argcheck(L, !lua_isnoneornil(L, 2), 2, "nil cannot be sent");
    lua_getiuservalue(L, 1, 1);
    lua_pushvalue(L, 2);
    call.reference = luaL_ref(L, -2);
    int error = (int)perform(L, wait_to_send, &call);
    if (error) {
        luaL_unref(L, -1, call.reference);
        return push_failure(L, error);
    }
    lua_pushboolean(L, true);
    return 1;
}

static int receive_value(lua_State *L) {
    exchange call = {luaL_checkudata(L, 1, CHANNEL), opt_timeout(L, 2), LUA_NOREF};
    int error = (int)perform(L, wait_to_receive, &call);
    if (error) return push_failure(L, error);
    lua_getiuservalue(L, 1, 1);
    lua_rawgeti(L, -1, call.reference);
    luaL_unref(L, -2, call.reference);
    return 1;
}

static int close_channel(lua_State *L) {
    channel *self = luaL_checkudata(L, 1, CHANNEL);
    if (self->chan) weft_chan_close(self->chan);
    return 0;
}

static int collect_channel(lua_State *L) {
    channel *self = lua_touserdata(L, 1);
    /* A waiter refers to its channel, so only lua_close finalizes one that has any. */
    if (self->waiters > 0 && !shut_down(host_of(L))) return 0;
    weft_chan_free(self->chan);
    self->chan = nullptr;
    return 0;
}

void add_channels(lua_State *L) {
    add_functions(L, (luaL_Reg[]){{"channel", new_channel}, {}});
    add_type(L, CHANNEL,
             (luaL_Reg[]){{"send", send_value}, {"recv", receive_value}, {"close", close_channel}, {}},
             (luaL_Reg[]){{"__gc", collect_channel}, {"__close", close_channel}, {}});
}
