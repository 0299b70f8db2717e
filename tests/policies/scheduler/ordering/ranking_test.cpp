#include "policies/scheduler/ordering/ranking.h"

#include <map>

#include "tests/policies/scheduler/random_cluster.h"

namespace heddle::engine {
namespace {

// Their number swells and shrinks, so that runs split and merge.
TEST(Ranking, AgreesWithASortedMapWhileContendersComeMoveAndGo) {
  using Key = std::tuple<int64_t, double, int64_t, uint64_t>;
  Dice dice(1);
  std::vector<Contender> contenders(400);
  std::vector<Key> keys(contenders.size());
  std::map<Key, const Contender*> sorted;
  Ranking ranking;
  for (int step = 0; step < 12'000; ++step) {
    const auto number = static_cast<uint64_t>(dice.between(0, 399));
    const Rank rank{dice.between(-1, 0), dice.between(0, 9) / 4.0, dice.between(-2, 2), number};
    const bool stays = dice.chance(step / 3000 % 2 == 0 ? 90 : 1);
    ranking.set(contenders[number], rank, stays ? ShapeSet{1} << dice.between(0, 63) : 0);
    if (std::get<3>(keys[number]) == number) sorted.erase(keys[number]);
    keys[number] = {rank.tier, rank.use, rank.tie_break, number};
    if (stays) sorted[keys[number]] = &contenders[number];

    const ShapeSet shapes = kEveryShape << dice.between(0, 63);
    ShapeSet wanted = 0;
    std::vector<const Contender*> expected;
    for (const auto& [key, contender] : sorted) {
      wanted |= contender->wanted();
      if ((contender->wanted() & shapes) != 0) expected.push_back(contender);
    }
    std::vector<const Contender*> found;
    ranking.find(shapes, [&](const Ranking::Entry& entry) {
      found.push_back(entry.contender);
      return false;
    });
    ASSERT_EQ(found, expected) << "step " << step;
    ASSERT_EQ(ranking.wanted(), wanted) << "step " << step;
    ASSERT_EQ(ranking.head().empty(), sorted.empty()) << "step " << step;
  }
}

TEST(Ranking, FindsTheFirstOddSizeThatTheMemoryIsEnoughFor) {
  Dice dice(1);
  std::vector<Contender> contenders(300);
  std::vector<int64_t> memory(contenders.size());
  Ranking ranking;
  for (int step = 0; step < 5000; ++step) {
    const auto number = static_cast<uint64_t>(dice.between(0, 299));
    memory[number] = dice.between(1, 1000);
    ranking.set(contenders[number], {.sequence = number}, dice.between(0, 3), memory[number]);

    const int64_t room = dice.between(0, 50);
    const auto expected = std::ranges::find_if(contenders, [&](const Contender& each) {
      return (each.wanted() & kOddShape) != 0 && memory[&each - contenders.data()] <= room;
    });
    const Ranking::Entry* first = ranking.first({kOddShape, room});
    ASSERT_EQ(first != nullptr ? first->contender : nullptr,
              expected != contenders.end() ? &*expected : nullptr);
  }
}

}  // namespace
}  // namespace heddle::engine
