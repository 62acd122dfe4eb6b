#pragma once

#include "tests/virtual_node/support.hpp"

// What Plait counts on a CUDA driver to do and to refuse. These tests know nothing of the virtual node, and
// one GPU is enough for them.
namespace plait::test {

inline void with_gpu(const std::function<void()>& body) {
  const Child child({}, [&] {
    use_device(0);
    body();
  });
}

}  // namespace plait::test
