// Comes before each of pthreadpool's sources. Its threads spin a million times before they sleep, which on x86 is 20 ms
// or more: on a busy machine that takes the core from the very thread that they are waiting for. These counts come to
// about 0.1 ms, which still covers the gaps between the steps of a call.
#include "threadpool-common.h"

#undef PTHREADPOOL_SPIN_WAIT_ITERATIONS
#if defined(__x86_64__) || defined(__wasm__)
#define PTHREADPOOL_SPIN_WAIT_ITERATIONS 5000
#else
// ARM's `yield` takes next to no time.
#define PTHREADPOOL_SPIN_WAIT_ITERATIONS 100000
#endif
