/* The little of POSIX that the shared tests use and MinGW lacks. It is included before every test. */
#ifndef WEFT_TEST_POSIX_H
#define WEFT_TEST_POSIX_H

#include <io.h>
#include <pthread.h>
#include <sched.h>
#include <stddef.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The C library has an old function of this name. */
#define tell test_tell

pid_t gettid(void);
int setenv(const char *name, const char *value, int replaces);
int unsetenv(const char *name);

#ifndef __cplusplus
/* A pipe is a pair of blocking sockets, so that it can be polled. The other calls take a socket or a file. */
#define pipe test_pipe
#define read test_read
#define write test_write
#define close test_close
int pipe(int ends[2]);
int read(int fd, void *buffer, size_t len);
int write(int fd, const void *bytes, size_t len);
int close(int fd);
#endif

#ifdef __cplusplus
}
#endif

#endif
