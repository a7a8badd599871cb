// The shim as one unit: most of each file's compile time is libtorch's headers, which they share.
//
// `streams.cpp` stays apart. Beside CUDA's headers, GCC would inline the allocator's calls to CUDA's
// runtime, which is not linked.

#include "autograd.cpp"
#include "closures.cpp"
#include "collectives.cpp"
#include "graph.cpp"
#include "replay.cpp"
#include "shim.cpp"
#include "threads.cpp"
#include "tracer.cpp"

#ifdef GRADKILN_TEST_SUPPORT
#include "../tests/support/simulated_graph.cpp"
#endif
