/* The manual's fragment on the hooks. It is only compiled, since it names a fixed port. See blocks.py. */
#include <hiredis/hiredis.h>
#include <weft.h>

#include "hooks.top.c"

const weft_fn documented_task = next_job;
