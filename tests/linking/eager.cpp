// A plug-in that waits for threads while it is being loaded, and so while its OS thread holds the loader's
// lock.
#include <weft.hpp>

extern "C" int juggle();

extern "C" const int mistakes_while_loading = juggle() + weft::blocking([] { return 0; });
