#pragma once

#include "actors/manager/store/durable_store.h"
#include "policies/config/site/ha_settings.h"

// The store in ZooKeeper, from outside a manager. Both throw InputError.
namespace heddle::zookeeper {

StoreContents read_whole_store(const ZooKeeperSettings& settings);

// Whatever state it is in. Refuses while a manager leads. `contents` is asked for once no manager
// can.
void replace_whole_store(const ZooKeeperSettings& settings,
                         const std::function<StoreContents()>& contents);

}  // namespace heddle::zookeeper
