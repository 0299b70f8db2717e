#include "actors/manager/store_restore.h"

#include <algorithm>
#include <chrono>

#include "actors/manager/store_keys.h"
#include "messages/records.capnp.h"

namespace heddle {
namespace {

// More leaderships than a cluster can have had since. It grows with time, so that a second restore
// of one copy does not repeat the first one's epochs.
uint64_t epochs_assumed_lost(wire::ClusterRecord::Reader saved) {
  const auto age = std::chrono::system_clock::now().time_since_epoch() -
                   std::chrono::milliseconds(saved.getTimestamp());
  return 1000 + std::max<int64_t>(age / std::chrono::minutes(1), 0);
}

std::optional<uint64_t> epoch_of_cluster(const StoreContents& contents, uint64_t cluster_id) {
  const auto entry = std::ranges::find(contents.entries, store_keys::kCluster, &StoredEntry::key);
  if (entry == contents.entries.end()) return std::nullopt;
  const Message record = entry->record<wire::ClusterRecord>();
  if (record.as<wire::ClusterRecord>().getId() != cluster_id) return std::nullopt;
  return record.as<wire::ClusterRecord>().getEpoch();
}

}  // namespace

StoreContents fit_to_restore(StoreContents copy, const std::optional<StoreContents>& replaced) {
  const auto entry = std::ranges::find(copy.entries, store_keys::kCluster, &StoredEntry::key);
  if (entry == copy.entries.end()) return copy;
  const Message saved = entry->record<wire::ClusterRecord>();
  const auto cluster = saved.as<wire::ClusterRecord>();
  const auto latest = replaced ? epoch_of_cluster(*replaced, cluster.getId()) : std::nullopt;

  capnp::MallocMessageBuilder builder;
  builder.setRoot(cluster);
  auto moved = builder.getRoot<wire::ClusterRecord>();
  moved.setEpoch(std::max(cluster.getEpoch(),
                          latest.value_or(cluster.getEpoch() + epochs_assumed_lost(cluster))));
  const Message record = Message::copy_of(moved.asReader());
  entry->value.assign(record.bytes().begin(), record.bytes().end());
  return copy;
}

}  // namespace heddle
