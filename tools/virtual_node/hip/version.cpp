#include "tools/virtual_node/hip/runtime.hpp"

const int plait::vnode::hip::kMajor = PLAIT_HIP_MAJOR;
