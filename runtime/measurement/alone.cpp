#include "runtime/measurement/alone.hpp"

#include <algorithm>

namespace plait::measurement {
namespace {

constexpr std::size_t kPage = 4 * kKiB;
constexpr double kShortestTime = 10e-9;  // a difference of two noisy times can come out at nothing, or less

Figure measure_one(Rig& rig, const Copy& copy, const std::function<double(const Timing&)>& read) {
  return rig.measure({&copy, 1}, [&](Timings timings) { return read(timings.front()); });
}

Leg fastest_pull(int gpu, const AloneByLeg& legs) {
  Leg fastest = Leg::pull(kHost, gpu);
  for (const auto& [leg, alone] : legs) {
    if (leg == Leg::pull(leg.from, gpu) && alone.gbps.median > legs.at(fastest).gbps.median) fastest = leg;
  }
  return fastest;
}

}  // namespace

Copy copy_lasting(Leg leg, double gbps, double seconds) {
  const auto longest = static_cast<double>(layout_of(leg.touches_host() ? kHost : leg.from).longest_copy);
  const auto bytes = static_cast<std::size_t>(std::clamp<double>(gbps * 1e9 * seconds, kPage, longest));
  return {leg, bytes / kPage * kPage};
}

double moving_seconds(const Timing& timing, const Alone& alone) {
  return std::max(timing.seconds() - alone.latency.median, kShortestTime);
}

Alone measure_alone(Rig& rig, Leg leg) {
  if (!leg.touches_host()) rig.open(leg);
  Alone alone{.latency = measure_one(rig, {leg, sizeof(std::uint64_t)}, &Timing::seconds)};
  const auto rate_of = [&](const Copy& copy) {
    return measure_one(rig, copy, [&](const Timing& timing) {
      return static_cast<double>(copy.bytes) / moving_seconds(timing, alone) / 1e9;
    });
  };
  // The first look wakes the link and sizes the second, so no assumed rate has a say.
  const double rough_gbps = rate_of({leg, kMiB}).median;
  alone.gbps = rate_of(copy_lasting(leg, rough_gbps, kCopySeconds));
  return alone;
}

CopyCosts measure_costs(Rig& rig, const AloneByLeg& legs) {
  // Few enough that each piece outlasts the call for the next, and the engine never waits for the CPU.
  constexpr int kPieces = 8;
  std::vector<double> starts;
  std::vector<double> issues;
  std::vector<double> queries;
  for (const int gpu : rig.gpus()) {
    const Leg leg = fastest_pull(gpu, legs);
    const Copy whole = copy_lasting(leg, legs.at(leg).gbps.median, kCopySeconds);
    const Copy cut{leg, whole.bytes, kPieces};
    const auto median = [&](const Copy& copy, auto read) { return measure_one(rig, copy, read).median; };
    starts.push_back((median(cut, &Timing::seconds) - median(whole, &Timing::seconds)) / (kPieces - 1));
    issues.push_back(median(cut, [](const Timing& run) { return (run.issued - run.began) / kPieces; }));
    queries.push_back(median(whole, [](const Timing& run) { return (run.ended - run.issued) / run.polls; }));
  }
  const auto typical = [](const std::vector<double>& times) {
    return std::max(summarise(times).median, kShortestTime);
  };
  // A copy and its mark are always issued together, so only their sum can be timed.
  const CopyCosts usual;
  const double scale = typical(issues) / (usual.call + usual.record);
  return {typical(starts), usual.call * scale, usual.record * scale, typical(queries)};
}

}  // namespace plait::measurement
