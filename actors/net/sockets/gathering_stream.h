#pragma once

#include <kj/async-io.h>

namespace heddle {

// Joins the small writes of one turn of the event loop into one. Over TLS, each piece of each write
// would be a record of its own, and each write a system call. Such a write succeeds at once, so its
// failure shows only in a read or in a later write.
kj::Own<kj::AsyncIoStream> gathering(kj::Own<kj::AsyncIoStream> stream);

}  // namespace heddle
