#include "paths/fabric/nic.hpp"

namespace plait::fabric {

std::vector<std::shared_ptr<Nic>> find_nics(const Wanted& /*wanted*/) {
  throw Error("Plait was built without the headers of libfabric");
}

}  // namespace plait::fabric
