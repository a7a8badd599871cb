// libtorch contains Gloo but not its headers, which `ProcessGroupGloo.hpp` includes. This folder
// declares just enough for that file to parse. Our code never makes or calls one of these types.
#pragma once
