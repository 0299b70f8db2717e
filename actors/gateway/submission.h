#pragma once

#include "messages/hadoop/client.pb.h"
#include "messages/message.h"
#include "policies/config/configuration.h"

namespace heddle::hadoop {

// A wire::MasterSubmission. It refuse()s one that is malformed or past a limit; whether a queue
// takes it is for the manager to say.
Message translate_submission(const pb::Submission& submission, const Configuration& configuration);

}  // namespace heddle::hadoop
