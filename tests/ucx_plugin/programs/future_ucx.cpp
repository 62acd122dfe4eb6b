// Stands for the libucp of a UCX one minor version newer than the plugin knows, over a real libuct.
#include <ucp/api/ucp.h>

#include "ucx_plugin/versions.hpp"

[[gnu::visibility("default")]] void ucp_get_version(unsigned* major_version, unsigned* minor_version,
                                                    unsigned* release_number) {
  *major_version = plait::ucx::kMajorVersion;
  *minor_version = plait::ucx::kVersions.back().minor + 1;
  *release_number = 0;
}
