#include <gmock/gmock.h>
#include <sqlite3.h>

#include <fstream>

#include "actors/manager/store/sqlite_backend.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

StoreChange put(const char* key, std::string_view value) {
  return {key, {{reinterpret_cast<const unsigned char*>(value.data()), value.size()}}};
}

std::vector<std::string> listing(StateBackend& backend, const char* prefix) {
  std::vector<std::string> lines;
  for (const auto& [key, value] : backend.read(prefix)) lines.push_back(key + "=" + value);
  return lines;
}

class Store : public testing::Test {
 protected:
  Store() {
    std::string pattern = testing::TempDir() + "heddle-store-XXXXXX";
    folder = mkdtemp(pattern.data());
    file = folder / "heddle.sqlite";
  }
  ~Store() override { std::filesystem::remove_all(folder); }

  void run_sql(const char* sql) const {
    sqlite3* database = nullptr;
    sqlite3_open(file.c_str(), &database);
    EXPECT_EQ(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(database);
  }

  std::string bytes() const {
    std::ifstream in(file, std::ios::binary);
    return {std::istreambuf_iterator<char>(in), {}};
  }

  void expect_refused_untouched(const char* cause) const {
    const std::string before = bytes();
    EXPECT_THAT([&] { open_sqlite_backend(folder); }, ThrowsMessage<InputError>(HasSubstr(cause)));
    EXPECT_EQ(bytes(), before);
  }

  std::filesystem::path folder;
  std::filesystem::path file;
};

TEST_F(Store, BothBackendsReadAndEraseByPrefixAndNoFurther) {
  for (const auto& backend :
       {std::unique_ptr<StateBackend>(open_sqlite_backend(folder)), make_memory_backend()}) {
    backend->commit({{put("a/10/", "x"), put("a/1/b/", "y"), put("a/1/", "z"), put("a0/", "w")}});
    EXPECT_THAT(listing(*backend, "a/1/"), ElementsAre("a/1/=z", "a/1/b/=y"));
    backend->commit({{{"a/1/", std::nullopt}, put("a/10/", "new")}});
    EXPECT_THAT(listing(*backend, "a/"), ElementsAre("a/10/=new"));
  }
}

TEST_F(Store, WhatIsCommittedIsThereAfterAReopen) {
  open_sqlite_backend(folder)->commit({{put("a/", "kept")}});
  EXPECT_THAT(listing(*open_sqlite_backend(folder), "a/"), ElementsAre("a/=kept"));
}

TEST_F(Store, AGroupThatFailsLeavesNothingAndTheStoreUsable) {
  open_sqlite_backend(folder);
  run_sql(
      "CREATE TRIGGER full BEFORE INSERT ON entries WHEN NEW.key = 'a/2/' "
      "BEGIN SELECT RAISE(ABORT, 'no room'); END");
  const auto backend = open_sqlite_backend(folder);
  EXPECT_THROW(backend->commit({{put("a/1/", "x"), put("a/2/", "y")}}), InputError);
  backend->commit({{put("a/3/", "z")}});
  EXPECT_THAT(listing(*backend, "a/"), ElementsAre("a/3/=z"));
}

TEST_F(Store, OnlyItsOwnerCanReadIt) {
  const auto backend = open_sqlite_backend(folder);
  backend->commit({{put("a/", "secret")}});
  using std::filesystem::perms;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    EXPECT_EQ(entry.status().permissions(), perms::owner_read | perms::owner_write) << entry;
  }
}

TEST_F(Store, ANewerFormatIsRefusedAndLeftAsItIs) {
  open_sqlite_backend(folder);
  run_sql("PRAGMA user_version=3");
  expect_refused_untouched("has format 3, and this release reads up to 2");
}

TEST_F(Store, AnotherProgramsDatabaseIsRefusedAndLeftAsItIs) {
  run_sql("CREATE TABLE recipes(name)");
  expect_refused_untouched("is not a Heddle store");
}

TEST_F(Store, AnEmptiedOrMissingFileIsNotTakenForANewStoreAndItsLogStays) {
  const std::string log = file.string() + "-wal";
  std::ofstream(log) << "commits";
  EXPECT_THAT([&] { open_sqlite_backend(folder); },
              ThrowsMessage<InputError>(HasSubstr("it is missing")));
  std::ofstream(file).close();
  expect_refused_untouched("it is empty");
  EXPECT_THROW(read_store_copy(file), InputError);
  EXPECT_EQ(std::filesystem::file_size(log), 7U);
}

TEST_F(Store, ADamagedFileIsRefusedAndLeftAsItIs) {
  std::ofstream(file) << std::string(8192, 'x');
  expect_refused_untouched("is damaged");
}

}  // namespace
}  // namespace heddle
