#pragma once

#include <functional>

#include "actors/manager/store/store_client.h"
#include "policies/config/site/host_names.h"
#include "policies/node/membership.h"

namespace heddle {

// What the manager has found out about a node's host.
struct NodeLocation {
  HostAddresses addresses;
  std::string script_rack;

  bool operator==(const NodeLocation&) const = default;
};

// Keeps a node's membership and location in the store.
class NodeMembership {
 public:
  using OnChange = std::function<void(bool new_generation)>;

  NodeMembership(Context& context, Alarm& alarm, OnChange on_change)
      : context_(context), store_(context, alarm), on_change_(std::move(on_change)) {}

  void load();
  void take(wire::StoreReply::Reader reply);
  void tick() { store_.tick(); }

  bool loaded() const { return loaded_; }
  bool stored() const { return loaded_ && store_.idle(); }
  const Membership& record() const { return record_; }
  const NodeLocation& location() const { return location_; }

  void take_registration(NodeIdentity identity, bool drained);
  void relabel(std::string label);
  void locate(NodeLocation location);
  enum class Departure { lost_or_dismissed, shut_down };
  void leave(Departure departure);
  void erase();

 private:
  std::string key() const;
  void set(Membership next);
  void changed(bool new_generation);
  void write();

  Context& context_;
  StoreClient store_;
  OnChange on_change_;
  bool loaded_ = false;
  Membership record_;
  NodeLocation location_;
  // A departure must reach the store before a rejoin replaces it, since applications rerun the
  // node's tasks on the strength of it. A write is put off until then.
  bool writing_departure_ = false;
  bool write_owed_ = false;
};

}  // namespace heddle
