#pragma once

#include "actors/net/http/web_request.h"

// A WebRefusal as a reply, in the form that the route's clients expect.
namespace heddle {

// Under /ws/ it is a RemoteException of YARN's, under /api/ {"error": ...}, and else plain text.
WebReply refusal_for(const WebRequest& request, const WebRefusal& refusal);
// A promise would not keep a WebRefusal's type, so each step that may throw one runs in here.
WebAnswer catch_refusal(const WebRequest& request, const std::function<WebAnswer()>& step);

}  // namespace heddle
