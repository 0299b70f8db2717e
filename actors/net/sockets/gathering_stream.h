#pragma once

#include <kj/async-io.h>

namespace heddle {

// Joins the small writes of one turn of the event loop into one. Over TLS, each piece would
// otherwise be a record of its own, and each write a system call. A small write reports success at
// once, so its failure shows only in a read or in a later write. KJ has no buffered
// asynchronous stream.
kj::Own<kj::AsyncIoStream> gathering(kj::Own<kj::AsyncIoStream> stream);

}  // namespace heddle
