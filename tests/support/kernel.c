/* Seccomp filters that make this kernel answer as an older one would. */
#include "harness.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { GUARD_INSTALL = 102 };

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define REFUSE(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void install(struct sock_filter *steps, int count) {
    NEEDS_SECCOMP();
    struct sock_fprog program = {count, steps};
    CHECK_OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK_OK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program));
}

void deny_guard_install(void) {
    if (is_emulated()) return; /* qemu does not pass the advice on */
    struct sock_filter steps[] = {
        LOAD(nr), SKIP_UNLESS(SYS_madvise, 3), LOAD(args[2]), SKIP_UNLESS(GUARD_INSTALL, 1), REFUSE(EINVAL),
        ALLOW,
    };
    install(steps, COUNT_OF(steps));
    /* A kernel that knows the advice accepts it for an empty range. */
    CHECK(madvise(NULL, 0, GUARD_INSTALL) == -1 && errno == EINVAL);
}

void deny_membarrier(void) {
    struct sock_filter steps[] = {LOAD(nr), SKIP_UNLESS(SYS_membarrier, 1), REFUSE(ENOSYS), ALLOW};
    install(steps, COUNT_OF(steps));
    CHECK(syscall(SYS_membarrier, 0, 0, 0) == -1 && errno == ENOSYS);
}

static const int *accept_errors;

static void answer_accept(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)info;
    mcontext_t *cpu = &((ucontext_t *)context)->uc_mcontext;
#ifdef __x86_64__
    long listener = cpu->gregs[REG_RDI], *result = (long *)&cpu->gregs[REG_RAX];
#else
    long listener = cpu->regs[0], *result = (long *)&cpu->regs[0];
#endif
    long answer = *accept_errors ? -*accept_errors++ : syscall(SYS_accept, listener, NULL, NULL);
    memcpy(result, &answer, sizeof answer);
}

void fail_accepts(const int *errors) {
    accept_errors = errors;
    CHECK_OK(
        sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = answer_accept, .sa_flags = SA_SIGINFO}, NULL));
    struct sock_filter steps[] = {LOAD(nr), SKIP_UNLESS(SYS_accept4, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP), ALLOW};
    install(steps, COUNT_OF(steps));
}
