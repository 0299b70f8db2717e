#pragma once

#include "actors/net/authenticator.h"

namespace heddle {

// For simple authentication: they make this claim, and prove nothing.
CredentialsPtr simple_credentials(Claim claim);

// Those of whoever runs this process. It calls as $HADOOP_USER_NAME, else in a container as its
// submitter, else as the account; and on behalf of $HADOOP_PROXY_USER if that is set.
CredentialsPtr user_credentials();

}  // namespace heddle
