#include "actors/manager/leadership/whole_store.h"

#include <fmt/core.h>

#include "actors/manager/leadership/election.h"
#include "actors/manager/store/store_checksums.h"
#include "policies/config/keys/failover_keys.h"

namespace heddle::zookeeper {
namespace {

std::shared_ptr<Session> connected_session(const ZooKeeperSettings& settings) {
  auto session = std::make_shared<Session>(settings);
  if (session->wait_until_connected()) return session;
  throw OutOfReach(fmt::format("cannot reach ZooKeeper at {}; check {}", settings.servers,
                               keys::kZooKeeperAddress));
}

}  // namespace

StoreContents read_whole_store(const ZooKeeperSettings& settings) {
  const auto store = std::make_shared<LogStore>(connected_session(settings));
  store->catch_up();
  return contents_of(*with_checksums(store));
}

void replace_whole_store(const ZooKeeperSettings& settings,
                         const std::function<StoreContents()>& contents) {
  const auto session = connected_session(settings);
  const auto store = std::make_shared<LogStore>(session);
  session->ensure(settings.root);
  if (session->write({{{Write::Kind::create_ephemeral, lock_path(settings), "'heddle store'@"}}}) ||
      !store->take_over_unread()) {
    throw InputError(fmt::format(
        "a manager is using {}; stop every manager first, and after a crash let {} pass",
        store->name(), keys::kZooKeeperTimeout));
  }
  with_checksums(store)->replace(contents());
}

}  // namespace heddle::zookeeper
