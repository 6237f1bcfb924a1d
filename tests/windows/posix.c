/* What include/posix.h declares. */
#include "harness.h"

#include <stdlib.h>
#include <sys/socket.h>

pid_t gettid(void) { return GetCurrentThreadId(); }

/* The C library takes an empty value for none, and Windows does not. */
int setenv(const char *name, const char *value, int replaces) {
    CHECK(replaces);
    return _putenv_s(name, value) == 0 && SetEnvironmentVariableA(name, value) ? 0 : -1;
}

int unsetenv(const char *name) {
    SetEnvironmentVariableA(name, NULL);
    return _putenv_s(name, "");
}

int pipe(int ends[2]) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    SOCKET listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_OK(bind(listener, (struct sockaddr *)&address, sizeof address));
    CHECK_OK(listen(listener, 1));
    CHECK_OK(getsockname(listener, (struct sockaddr *)&address, &(int){sizeof address}));
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    CHECK_OK(connect(ends[1], (struct sockaddr *)&address, sizeof address));
    ends[0] = (int)accept(listener, NULL, NULL);
    return closesocket(listener);
}

static bool is_socket(int fd) {
    int type;
    return getsockopt(fd, SOL_SOCKET, SO_TYPE, (char *)&type, &(int){sizeof type}) == 0;
}

int read(int fd, void *buffer, size_t len) {
    return is_socket(fd) ? recv(fd, buffer, len, 0) : _read(fd, buffer, len);
}

int write(int fd, const void *bytes, size_t len) {
    return is_socket(fd) ? send(fd, bytes, len, 0) : _write(fd, bytes, len);
}

int close(int fd) { return is_socket(fd) ? closesocket(fd) : _close(fd); }
