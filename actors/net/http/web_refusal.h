#pragma once

#include "actors/net/http/web_request.h"

// A WebRefusal as a reply, in the form that the route's clients expect.
namespace heddle {

// Under /ws/ it is a RemoteException of YARN's, under /api/ {"error": ...}, and else plain text.
WebReply refusal_for(const WebRequest& request, const WebRefusal& refusal);
// For a failure to authenticate or authorize: 403 if the caller is refused, and otherwise 503.
WebReply access_refusal_for(const WebRequest& request, const kj::Exception& failure);
// Runs `step`, and turns a WebRefusal that it throws into a reply. Wrap each step that may throw
// one, since a KJ promise would lose the exception's type.
WebAnswer catch_refusal(const WebRequest& request, const std::function<WebAnswer()>& step);

}  // namespace heddle
