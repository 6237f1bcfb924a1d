/* bcryptprimitives.dll, which Rust's library imports and Wine 8 lacks. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL ProcessPrng(BYTE *bytes, SIZE_T len) { return RtlGenRandom(bytes, len); }
