#define WIN32_LEAN_AND_MEAN
#define NOGDI
#define NOUSER
#include <winsock2.h>
#include <ws2tcpip.h>

/* Winsock is started only for a test's own sockets, so that weft has to start it for itself. */
#define socket(...) (WSAStartup(MAKEWORD(2, 2), &(WSADATA){0}), (int)socket(__VA_ARGS__))
