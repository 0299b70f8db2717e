#pragma once

#include "actors/gateway/yarn_rpc/client_call.h"
#include "messages/hadoop/records.pb.h"
#include "policies/model/resource_types.h"

namespace heddle::hadoop {

// The client protocol's methods about nodes, labels and resource types.
Methods cluster_methods(ManagerCalls& manager);

void to_proto(wire::NodeReport::Reader node, const ResourceTypes& types, pb::NodeReport& out);
void to_proto(const ResourceTypes& types,
              google::protobuf::RepeatedPtrField<pb::ResourceType>& out);

}  // namespace heddle::hadoop
