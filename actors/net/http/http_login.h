#pragma once

#include <functional>
#include <memory>
#include <string>

#include "actors/net/authenticator.h"
#include "actors/net/http/web_request.h"

namespace heddle {

// The rounds of an authentication scheme on one connection, as RFC 4559 has them: each is a request
// with an Authorization header, and a 401 that carries the server's token. A proof holds only for
// the request that completes it, since a proxy may share a connection among its users.
class HttpLogin {
 public:
  // Calls `answer` if the request needs no proof, or completes one. It may throw WebRefusal.
  WebAnswer require(WebRequest& request, std::function<WebAnswer()> answer);

 private:
  WebAnswer take_step(WebRequest& request, Offer offer, Exchange::Step step,
                      const std::function<WebAnswer()>& answer);

  Offer unfinished_;  // Its exchange is null unless the last answer was a challenge.
};

// What the request's parameters, headers and cookie say of its sender.
Claim claim_in(const WebRequest& request);
// Adds the authenticator's cookie to the reply, if it has one to set.
void set_cookie(const WebRequest& request, WebReply& reply);

}  // namespace heddle
