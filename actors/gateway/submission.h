#pragma once

#include "messages/hadoop/client.pb.h"
#include "messages/message.h"
#include "policies/config/configuration.h"

namespace heddle::hadoop {

// Translates YARN's submission into a wire::MasterSubmission. Calls refuse() if it is malformed or
// exceeds a limit; whether a queue accepts it is for the manager to decide.
Message translate_submission(const pb::Submission& submission, const Configuration& configuration);

}  // namespace heddle::hadoop
