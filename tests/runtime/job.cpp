#include "tests/runtime/job.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <list>

#include "paths/shared_pages.hpp"

namespace plait::test {

void Rank::barrier() {
  ++barriers_;
  ++board_.arrivals;
  while (board_.arrivals < barriers_ * count) {
    if (while_waiting) while_waiting();
    sched_yield();
  }
}

void Job::run(const std::function<void(Rank&)>& body) const {
  static int jobs = 0;
  const std::string id = fmt::format("runtime-{}-{}", getpid(), jobs++);
  const auto board = map_as<Rank::Board>(create_shared_pages(sizeof(Rank::Board)));
  madvise(board.get(), sizeof(Rank::Board), MADV_DOFORK);

  std::list<Child> children;
  for (int index = 0; index < ranks; ++index) {
    Words all{"VIRTUAL_NODE=" + node, "VIRTUAL_NODE_ID=" + id, "PMIX_NAMESPACE=" + id, "PLAIT_PROFILE=none"};
    all.insert(all.end(), variables.begin(), variables.end());
    if (const auto own = variables_of.find(index); own != variables_of.end())
      all.insert(all.end(), own->second.begin(), own->second.end());
    children.emplace_back(all, [&] {
      Rank rank(index, ranks, *board);
      body(rank);
    });
  }
  for (int index = 0; Child& child : children) {
    EXPECT_EQ(child.wait(), statuses.contains(index) ? statuses.at(index) : 0) << "rank " << index;
    ++index;
  }
}

}  // namespace plait::test
