/* What Windows says of this process. */
#include "harness.h"

#include <windows.h>

#include <psapi.h>
#include <tlhelp32.h>
#include <winternl.h>

void deny_guard_install(void) { test_skip("Windows has no seccomp"); }

void deny_membarrier(void) { deny_guard_install(); }

bool is_emulated(void) { return false; }

int64_t resident_bytes(void) {
    PROCESS_MEMORY_COUNTERS counters;
    CHECK(GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters));
    CHECK_GE(counters.WorkingSetSize, 1);
    return counters.WorkingSetSize;
}

/* weft allocates from the process's heap. */
int64_t heap_bytes(void) {
    int64_t total = 0;
    CHECK(HeapLock(GetProcessHeap()));
    for (PROCESS_HEAP_ENTRY entry = {0}; HeapWalk(GetProcessHeap(), &entry);)
        if (entry.wFlags & PROCESS_HEAP_ENTRY_BUSY) total += entry.cbData;
    CHECK(HeapUnlock(GetProcessHeap()));
    CHECK_GE(total, 1);
    return total;
}

int mapping_count(void) {
    int count = 0;
    MEMORY_BASIC_INFORMATION region;
    for (char *at = NULL; VirtualQuery(at, &region, sizeof region); at += region.RegionSize)
        count += region.State != MEM_FREE;
    return count;
}

int os_thread_count(void) {
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 entry = {.dwSize = sizeof entry};
    int count = 0;
    for (bool more = Thread32First(snapshot, &entry); more; more = Thread32Next(snapshot, &entry))
        count += entry.th32OwnerProcessID == GetCurrentProcessId();
    CHECK(CloseHandle(snapshot));
    return count;
}

/*
 * Sockets, devices and completion ports. Files on disk are left out, since the loader opens some for a moment
 * whenever a carrier is made. Wine does not count handles, so this tries the first thousand.
 */
int descriptor_count(void) {
    int count = 0;
    for (uintptr_t number = 4; number <= 4000; number += 4) {
        UNICODE_STRING type[32];
        if (NtQueryObject((HANDLE)number, ObjectTypeInformation, type, sizeof type, NULL) != 0) continue;
        DWORD kind = GetFileType((HANDLE)number);
        bool is_open = kind != FILE_TYPE_UNKNOWN || GetHandleInformation((HANDLE)number, &(DWORD){0});
        count += wcscmp(type->Buffer, L"IoCompletion") == 0 ||
                 (wcscmp(type->Buffer, L"File") == 0 && kind != FILE_TYPE_DISK && is_open);
    }
    return count;
}

int64_t cpu_time(void) {
    int64_t times[4];
    FILETIME *at = (FILETIME *)times;
    CHECK(GetProcessTimes(GetCurrentProcess(), at, at + 1, at + 2, at + 3));
    return (times[2] + times[3]) * 100;
}

int64_t context_switches(void) { test_skip("Wine does not count context switches"); }

int64_t monotonic_now(void) {
    LARGE_INTEGER ticks, rate;
    CHECK(QueryPerformanceCounter(&ticks) && QueryPerformanceFrequency(&rate));
    return (int64_t)((__int128)ticks.QuadPart * SECOND / rate.QuadPart);
}

void os_sleep(int64_t ns) {
    for (int64_t end = monotonic_now() + ns; ns > 0; ns = end - monotonic_now()) Sleep((ns + MS - 1) / MS);
}
