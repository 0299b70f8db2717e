#include "actors/manager/store/sqlite_backend.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/core.h>
#include <kj/common.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "actors/manager/store/sqlite_file.h"
#include "actors/manager/store/state_backend.h"
#include "actors/manager/store/store_format.h"
#include "policies/config/keys/daemon_keys.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

const std::string kChooseStateFolder =
    fmt::format("set {} to a folder that is writable", keys::kStateFolder);

constexpr const char* kMovedStoreFile = "moved-to-zookeeper.sqlite";

[[noreturn]] void fail_on_file(std::string_view action, const std::filesystem::path& path,
                               std::string_view remedy) {
  throw InputError(
      fmt::format("cannot {} {}: {}; {}", action, path.string(), std::strerror(errno), remedy));
}

kj::AutoCloseFd open_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  kj::AutoCloseFd opened(error ? -1 : open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (error) errno = error.value();
  if (opened.get() < 0) fail_on_file("open the store", store_file_in(folder), kChooseStateFolder);
  return opened;
}

kj::AutoCloseFd lock_folder(const std::filesystem::path& folder) {
  kj::AutoCloseFd lock = open_folder(folder);
  if (flock(lock, LOCK_EX | LOCK_NB) == 0) return lock;
  throw InputError(fmt::format("another manager is using the store {}; stop it, or set {}",
                               store_file_in(folder).string(), keys::kStateFolder));
}

// Creates a temporary file with mode 0600, as the store holds jobs' environments. SQLite gives its
// side files the same mode.
std::string empty_file_beside(const std::filesystem::path& file) {
  std::string draft = file.string() + ".XXXXXX";
  if (kj::AutoCloseFd(mkostemp(draft.data(), O_CLOEXEC)).get() < 0) {
    fail_on_file("write", file, "choose a folder that is writable");
  }
  return draft;
}

// Creates the store atomically, so that a first start that is killed leaves no empty file.
void create_store(const std::filesystem::path& file, int locked_folder) {
  const std::string draft = empty_file_beside(file);
  KJ_DEFER(unlink(draft.c_str()));
  open_sqlite_file(draft, SqliteUse::one_file);
  std::filesystem::rename(draft, file);
  fsync(locked_folder);
}

// Refuses an empty or missing file, which SQLite would take for a new database, deleting its log.
void refuse_if_emptied(const std::filesystem::path& file) {
  const std::string name = "the store " + file.string();
  if (std::filesystem::is_regular_file(file) && std::filesystem::is_empty(file)) {
    throw damaged_store(name, "it is empty");
  }
  if (!std::filesystem::exists(file) && std::filesystem::exists(file.string() + "-wal")) {
    throw damaged_store(name, "it is missing, though its -wal file is there");
  }
}

// Moves SQLite's side files, and deletes any at the destination: applied to another database, they
// would corrupt it.
void rename_side_files(const std::string& from, const std::string& to) {
  for (const char* ending : {"-wal", "-shm", "-journal"}) {
    std::filesystem::remove(to + ending);
    if (std::filesystem::exists(from + ending)) std::filesystem::rename(from + ending, to + ending);
  }
}

}  // namespace

std::unique_ptr<DurableStore> open_sqlite_backend(const std::filesystem::path& folder) {
  kj::AutoCloseFd lock = lock_folder(folder);
  const std::filesystem::path file = store_file_in(folder);
  if (!std::filesystem::exists(file) && std::filesystem::exists(folder / kMovedStoreFile)) {
    throw InputError(fmt::format(
        "the store in {} has moved to ZooKeeper; run 'heddle store save FILE' with HA on and then "
        "'heddle store restore FILE' with it off, or start empty with 'heddle store reset'",
        folder.string()));
  }
  refuse_if_emptied(file);
  const bool is_new = !std::filesystem::exists(file);
  if (access(is_new ? folder.c_str() : file.c_str(), R_OK | W_OK) != 0) {
    fail_on_file("open the store", file, kChooseStateFolder);
  }
  if (is_new) create_store(file, lock);
  auto store = open_sqlite_file(file, SqliteUse::live, kj::mv(lock));
  require_known_format(store->name(), store->format());
  return store;
}

StoreContents read_store_copy(const std::filesystem::path& file) {
  if (access(file.c_str(), R_OK) != 0) fail_on_file("read", file, "check the path and the account");
  refuse_if_emptied(file);
  return contents_of(*open_sqlite_file(file, SqliteUse::read_only));
}

void write_store_copy(const StoreContents& contents, const std::filesystem::path& file) {
  const std::string draft = empty_file_beside(file);
  KJ_DEFER(unlink(draft.c_str()));
  open_sqlite_file(draft, SqliteUse::one_file)->replace(contents);
  if (link(draft.c_str(), file.c_str()) != 0) fail_on_file("write", file, "choose another name");
  fsync(open_folder(std::filesystem::absolute(file).parent_path()));
}

std::filesystem::path dated_store_copy(const std::filesystem::path& folder, std::string_view stem) {
  open_folder(folder);
  for (time_t time = std::time(nullptr);; ++time) {
    auto file = folder / fmt::format("{}-{:%Y%m%dT%H%M%SZ}.sqlite", stem, fmt::gmtime(time));
    if (!std::filesystem::exists(file)) return file;
  }
}

std::optional<std::filesystem::path> replace_sqlite_store(const std::filesystem::path& folder,
                                                          const StoreContents& contents) {
  const kj::AutoCloseFd lock = lock_folder(folder);
  const std::filesystem::path file = store_file_in(folder);
  const std::filesystem::path draft = dated_store_copy(folder, "restoring");
  write_store_copy(contents, draft);
  // An administrator who runs this as root must not lock the manager's account out.
  struct stat owner{};
  if (geteuid() == 0 && fstat(lock, &owner) == 0 &&
      lchown(draft.c_str(), owner.st_uid, owner.st_gid) != 0) {
    fail_on_file("hand over", draft, "run this under the manager's account");
  }
  std::optional<std::filesystem::path> aside;
  if (std::filesystem::exists(file)) {
    // Linked rather than moved, so that a crash here never leaves the folder without a store.
    aside = dated_store_copy(folder, "replaced");
    std::filesystem::create_hard_link(file, *aside);
    rename_side_files(file, *aside);
  }
  rename_side_files(draft, file);
  std::filesystem::rename(draft, file);
  fsync(lock);
  return aside;
}

void move_sqlite_store(const std::filesystem::path& folder, DurableStore& destination) {
  const auto source = open_sqlite_backend(folder);
  const StoreContents contents = contents_of(*source);
  for (const StoredEntry& entry : contents.entries) require_whole_record(source->name(), entry);
  destination.replace(contents);
  rename_side_files(store_file_in(folder), folder / kMovedStoreFile);
  std::filesystem::rename(store_file_in(folder), folder / kMovedStoreFile);
}

}  // namespace heddle
