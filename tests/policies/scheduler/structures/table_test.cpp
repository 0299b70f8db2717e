#include "policies/scheduler/structures/table.h"

#include <gtest/gtest.h>

#include "policies/scheduler/structures/worklist.h"

namespace heddle::engine {
namespace {

struct Numbered {
  Key key;
  int number = 0;
};

TEST(Table, ARecordThatReusesAnIndexInheritsNothing) {
  Table<Numbered> table;
  SideTable<int> side;
  Numbered& first = table.add();
  const Key key = first.key;
  first.number = side.edit(key) = 7;
  table.remove(first);

  const Numbered& second = table.add();
  EXPECT_EQ(second.key.index, key.index);
  EXPECT_EQ(second.number, 0);
  EXPECT_EQ(side[second.key], 0);
  EXPECT_EQ(side.edit(second.key), 0);
}

TEST(Table, RecordsKeepTheirAddressesAsItGrows) {
  Table<Numbered> table;
  const Numbered& first = table.add();
  for (int added = 0; added < 1000; ++added) table.add();
  EXPECT_EQ(&table[first.key.index], &first);
  EXPECT_EQ(table.size(), 1001);
}

TEST(Worklist, ListsEachRecordOnceAndGivesTheLastFirst) {
  Table<Numbered> table;
  const std::array records{&table.add(), &table.add(), &table.add()};
  Worklist<Numbered> list;
  for (const size_t position : {0, 1, 2, 0}) list.add(*records[position]);
  EXPECT_TRUE(list.remove(*records[1]));
  EXPECT_EQ(list.pop(), records[2]);
  EXPECT_EQ(list.pop(), records[0]);
  EXPECT_EQ(list.pop(), nullptr);
}

}  // namespace
}  // namespace heddle::engine
