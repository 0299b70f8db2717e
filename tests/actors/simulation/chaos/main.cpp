// chaos_worlds                  seeds 1 to HEDDLE_CHAOS_SEEDS (300), on every core
// chaos_worlds FIRST LAST       those seeds
// chaos_worlds SEED [messages]  that seed, with its log, and with every message
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <thread>

#include "tests/actors/simulation/chaos/chaos_world.h"

namespace heddle {
namespace {

constexpr int kMostFailures = 10;
constexpr size_t kMostWorkers = 64;
// Fewer seeds than this need not meet every kind of trouble.
constexpr uint64_t kSeedsThatMeetEverything = 200;

// In memory that the workers share.
struct Tally {
  std::atomic<uint64_t> next_seed;
  std::atomic<int> failures;
  std::atomic<uint64_t> digest;
  std::array<std::atomic<uint64_t>, kMostWorkers> seed_in_hand;
  std::array<std::atomic<int64_t>, Chaos::kFaultKinds.size()> faults;
  std::array<std::atomic<int64_t>, WorldFigures::kHappenings.size()> happenings;
};

void print_failure(const char* program, uint64_t seed, const std::vector<std::string>& violations) {
  fmt::print("Seed {} fails:\n  {}\nRepeat it with: {} {}\n", seed, fmt::join(violations, "\n  "),
             program, seed);
  std::fflush(stdout);
}

void work(const char* program, Tally& tally, size_t worker, uint64_t last) {
  for (uint64_t seed = 0; tally.failures < kMostFailures && (seed = tally.next_seed++) <= last;) {
    tally.seed_in_hand.at(worker) = seed;
    const auto [violations, figures] = run_chaos_world(seed, Telling::nothing);
    tally.digest += figures.digest;
    for (size_t i = 0; i < figures.faults.size(); ++i) tally.faults.at(i) += figures.faults.at(i);
    for (size_t i = 0; i < figures.happenings.size(); ++i) {
      tally.happenings.at(i) += figures.happenings.at(i);
    }
    if (violations.empty()) continue;
    ++tally.failures;
    print_failure(program, seed, violations);
  }
}

// False if something never happened.
template <class Names, class Counts>
bool print_counts(const Names& names, const Counts& counts) {
  bool all_happened = true;
  for (size_t i = 0; i < names.size(); ++i) {
    fmt::print("{:>9} {}\n", counts.at(i).load(), names.at(i));
    all_happened = all_happened && counts.at(i) > 0;
  }
  return all_happened;
}

// In processes, so that a seed that crashes its own is named too.
int run_seeds(const char* program, uint64_t first, uint64_t last) {
  void* const shared =
      mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Tally& tally = *new (shared) Tally{first};
  std::vector<pid_t> workers(
      std::clamp<size_t>(std::thread::hardware_concurrency(), 1, kMostWorkers));
  for (size_t worker = 0; worker < workers.size(); ++worker) {
    workers[worker] = fork();
    if (workers[worker] != 0) continue;
    work(program, tally, worker, last);
    return EXIT_SUCCESS;
  }
  for (size_t worker = 0; worker < workers.size(); ++worker) {
    int status = -1;
    waitpid(workers[worker], &status, 0);
    if (status == 0) continue;
    ++tally.failures;
    print_failure(program, tally.seed_in_hand.at(worker), {"its process crashed"});
  }
  const bool met_all_faults = print_counts(Chaos::kFaultKinds, tally.faults);
  const bool met_all_else = print_counts(WorldFigures::kHappenings, tally.happenings);
  const uint64_t seeds = std::min(tally.next_seed.load(), last + 1) - first;
  fmt::print("{} of {} seeds failed. Digest {:016x}\n", tally.failures.load(), seeds,
             tally.digest.load());
  const bool tame = seeds >= kSeedsThatMeetEverything && !(met_all_faults && met_all_else);
  if (tame) fmt::print("The worlds are too tame: something above never happened.\n");
  return tally.failures == 0 && !tame ? EXIT_SUCCESS : EXIT_FAILURE;
}

int run_one_seed(const char* program, uint64_t seed, Telling telling) {
  const WorldResult result = run_chaos_world(seed, telling);
  if (result.violations.empty()) return EXIT_SUCCESS;
  print_failure(program, seed, result.violations);
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace heddle

int main(int count, char** words) {
  using heddle::Telling;
  if (count == 1) {
    const char* const seeds = std::getenv("HEDDLE_CHAOS_SEEDS");
    return heddle::run_seeds(words[0], 1, seeds != nullptr ? std::stoull(seeds) : 300);
  }
  const uint64_t seed = std::stoull(words[1]);
  if (count == 2) return heddle::run_one_seed(words[0], seed, Telling::log);
  if (std::strcmp(words[2], "messages") == 0) {
    return heddle::run_one_seed(words[0], seed, Telling::messages);
  }
  return heddle::run_seeds(words[0], seed, std::stoull(words[2]));
}
