#pragma once

#include <memory>
#include <optional>
#include <string>

#include "actors/manager/host_resolver.h"
#include "actors/manager/node/node_membership.h"
#include "actors/manager/node/node_settings.h"
#include "actors/runtime/alarm.h"

namespace heddle {

// Keeps a node's addresses, and its rack from the topology script, up to date. It looks them up
// when the actor starts, at each reload of the host lists, and once a minute if the files use
// addresses. A failed lookup keeps the last result.
class NodeLocator {
 public:
  // With a null `resolver`, it looks nothing up.
  NodeLocator(Context& context, Alarm& alarm, HostResolver* resolver, NodeSettings& settings,
              NodeMembership& membership)
      : context_(context),
        alarm_(alarm),
        resolver_(resolver),
        settings_(settings),
        membership_(membership) {}

  // Call once the record is loaded, on every tick, and when the settings have changed. True if an
  // answer has come.
  bool advance();
  // Whether the lookup has got far enough to handle a non-member's registration.
  bool may_register() const;
  // Removes the node's posted addresses. Call when its actor stops.
  void withdraw();

 private:
  void begin_lookup(const std::optional<TopologyScript>& script = {});
  void take_answer(const HostLookup& answer);
  void report(std::string& last_failure, const std::string& failure, const std::string& sentence);

  Context& context_;
  Alarm& alarm_;
  HostResolver* const resolver_;
  NodeSettings& settings_;
  NodeMembership& membership_;
  std::shared_ptr<const HostLookup> lookup_;
  uint64_t revision_ = 0;  // Of the rules that the last lookup was for.
  Time begun_at_{};        // When the last name lookup began. A script's lookup does not reset it.
  bool script_is_due_ = false;
  std::string name_failure_;
  std::string script_failure_;
};

}  // namespace heddle
