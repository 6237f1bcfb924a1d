// weft for C++17: virtual threads, and what they coordinate with. docs/cpp.md is the guide.
// SPDX-License-Identifier: MIT OR Apache-2.0
//
//     weft::thread<int> answer = weft::spawn([](int half) { return 2 * half; }, 21);
//     std::printf("%d\n", answer.join());
//
// Each header below opens with an example, and can be included alone.
#pragma once

#include "weft/barrier.hpp"
#include "weft/channel.hpp"
#include "weft/condition_variable.hpp"
#include "weft/engine.hpp"
#include "weft/error.hpp"
#include "weft/event.hpp"
#include "weft/future.hpp"
#include "weft/hosted.hpp"
#include "weft/inspect.hpp"
#include "weft/io.hpp"
#include "weft/jobs.hpp"
#include "weft/local.hpp"
#include "weft/mutex.hpp"
#include "weft/once.hpp"
#include "weft/parker.hpp"
#include "weft/region.hpp"
#include "weft/runtime.hpp"
#include "weft/scope.hpp"
#include "weft/scoped_value.hpp"
#include "weft/select.hpp"
#include "weft/semaphore.hpp"
#include "weft/shared_mutex.hpp"
#include "weft/this_thread.hpp"
#include "weft/thread.hpp"
#include "weft/time.hpp"
#include "weft/wait_group.hpp"
