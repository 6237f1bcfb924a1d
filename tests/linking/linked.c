/* C++ code that is linked into the program. */
#include "harness.h"

int juggle(void);

TEST(exception_state_moves_with_its_thread) { CHECK_EQ(juggle(), 0); }
