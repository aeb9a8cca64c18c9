#include "specialise/jobs/history.hpp"

namespace kiln::jobs {

std::shared_ptr<Failure> History::failure_in(Region region) const {
  std::shared_ptr<Failure> found;
  spoiled_.read_while(region, [&](Region /*part*/, const std::shared_ptr<Failure>& failure) {
    if (failure && !failure->thrown) found = failure;
    return !found;
  });
  return found;
}

// The job is added as a reader last, so that it does not find itself among those that its writes must follow.
void History::add(Task& task) {
  Jobs producers;
  Jobs others;
  for (const Region region : task.reads) {
    usage_.enter(region);
    if (!task.failure) task.failure = failure_in(region);
    producers = join(std::move(producers), usage_.writers_of(region));
  }
  for (const Region region : task.writes) {
    usage_.enter(region);
    others = join(std::move(others), usage_.add_writer(task, region));
    spoiled_.clear(region);
  }
  for (const Region region : task.reads) usage_.add_reader(task, region);
  task.follow(std::move(producers), std::move(others));
}

Few<Region, 4> History::lasting_results(const Task& task) {
  Few<Region, 4> parts;
  for (const Region output : task.writes) {
    usage_.for_each_lasting_part(task, output, [&](Region part) {
      if (parts.empty() || parts.back().end != part.begin) parts.push_back({part.begin, part.begin});
      parts.back().end = part.end;
    });
  }
  return parts;
}

void History::remove(const Task& task, const Usage::Visit& unused) {
  for (const Region output : task.writes) {
    usage_.remove_writer(task, output, [&](Region part) {
      if (task.failure) spoiled_.assign(part, task.failure);
    });
    usage_.leave(output, unused);
  }
  for (const Region region : task.reads) usage_.leave(region, unused);
}

}  // namespace kiln::jobs
