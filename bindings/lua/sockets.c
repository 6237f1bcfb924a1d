/* TCP sockets. The userdata is the handle, which goes stale by itself when it is closed. */
#include "module.h"

#include <string.h>

#define SOCKET "weft.socket"
constexpr int MOST_READ = 1 << 20;

typedef struct request {
    weft_socket socket, *made;
    int64_t timeout;
    const char *text; /* a host's name, or what to write */
    char *buffer;
    size_t length;
    uint16_t port;
} request;

static weft_socket check_socket(lua_State *L) { return *(weft_socket *)luaL_checkudata(L, 1, SOCKET); }

static request check_address(lua_State *L) {
    request call = {.timeout = opt_timeout(L, 3)};
    call.text = luaL_checklstring(L, 1, &call.length);
    luaL_argcheck(L, strlen(call.text) == call.length, 1, "a host's name cannot hold a zero byte");
    lua_Integer port = luaL_checkinteger(L, 2);
    luaL_argcheck(L, port >= 0 && port <= UINT16_MAX, 2, "a port must be from 0 to 65535");
    call.port = (uint16_t)port;
    return call;
}

/* The userdata comes first, so that running out of memory cannot lose a socket. */
static int make_socket(lua_State *L, intptr_t (*make)(void *arg), request call) {
    call.made = lua_newuserdatauv(L, sizeof *call.made, 0);
    *call.made = 0;
    luaL_setmetatable(L, SOCKET);
    int error = (int)perform(L, make, &call);
    return error ? push_failure(L, error) : 1;
}

static intptr_t wait_to_listen(void *arg) {
    request *call = arg;
    return weft_tcp_listen(call->made, call->text, call->port);
}

static intptr_t wait_to_connect(void *arg) {
    request *call = arg;
    return weft_tcp_connect(call->made, call->text, call->port, call->timeout);
}

static intptr_t wait_to_accept(void *arg) {
    request *call = arg;
    return weft_socket_accept(call->socket, call->made, call->timeout);
}

static intptr_t wait_to_read(void *arg) {
    request *call = arg;
    return weft_socket_read(call->socket, call->buffer, call->length, call->timeout);
}

static intptr_t wait_to_write(void *arg) {
    request *call = arg;
    return weft_socket_write(call->socket, call->text, call->length, call->timeout);
}

static int listen_on(lua_State *L) { return make_socket(L, wait_to_listen, check_address(L)); }

static int connect_to(lua_State *L) { return make_socket(L, wait_to_connect, check_address(L)); }

static int accept_one(lua_State *L) {
    return make_socket(L, wait_to_accept, (request){.socket = check_socket(L), .timeout = opt_timeout(L, 2)});
}

static int read_some(lua_State *L) {
    request call = {.socket = check_socket(L), .timeout = opt_timeout(L, 3)};
    lua_Integer most = luaL_optinteger(L, 2, 4096);
    luaL_argcheck(L, most > 0, 2, "a length must be 1 or more");
    call.length = most < MOST_READ ? (size_t)most : MOST_READ;
    luaL_Buffer bytes;
    call.buffer = luaL_buffinitsize(L, &bytes, call.length);
    intptr_t count = perform(L, wait_to_read, &call);
    luaL_pushresultsize(&bytes, count > 0 ? (size_t)count : 0);
    if (count != 0) return count > 0 ? 1 : push_failure(L, (int)count);
    luaL_pushfail(L);
    lua_pushliteral(L, "eof");
    return 2;
}

static int write_all(lua_State *L) {
    request call = {.socket = check_socket(L), .timeout = opt_timeout(L, 3)};
    call.text = luaL_checklstring(L, 2, &call.length);
    /* A write that stops part-way gives no reason. Trying the rest without waiting does. */
    for (lua_Integer written = 0; call.length > 0; call.timeout = 0) {
        intptr_t count = perform(L, wait_to_write, &call);
        if (count < 0) {
            push_failure(L, (int)count);
            lua_pushinteger(L, written);
            return 3;
        }
        written += count;
        call.text += count;
        call.length -= (size_t)count;
    }
    lua_pushboolean(L, true);
    return 1;
}

static int local_port(lua_State *L) {
    int port = weft_socket_port(check_socket(L));
    if (port < 0) return push_failure(L, port);
    lua_pushinteger(L, port);
    return 1;
}

static int close_socket(lua_State *L) {
    weft_socket_close(check_socket(L));
    return 0;
}

void add_sockets(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"accept", accept_one}, {"read", read_some},     {"write", write_all},
        {"port", local_port},   {"close", close_socket}, {},
    };
    add_functions(L, (luaL_Reg[]){{"listen", listen_on}, {"connect", connect_to}, {}});
    add_type(L, SOCKET, methods, (luaL_Reg[]){{"__gc", close_socket}, {"__close", close_socket}, {}});
}
