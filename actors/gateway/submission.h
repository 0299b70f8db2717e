#pragma once

#include "messages/hadoop/client.pb.h"
#include "messages/message.h"
#include "policies/model/resource_types.h"

namespace heddle::hadoop {

// Translates YARN's submission into a wire::MasterSubmission. Calls refuse() if it is malformed, or
// too large to decode. Whether it is accepted is decided in policies/admission/.
Message translate_submission(const pb::Submission& submission, const ResourceTypes& types);

}  // namespace heddle::hadoop
