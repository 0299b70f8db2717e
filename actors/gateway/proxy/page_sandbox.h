#pragma once

#include <array>

#include "actors/net/http/web_request.h"
#include "policies/model/ids.h"

namespace heddle {

// An application's pages come from the manager's address, so the browser is told to give them an
// opaque origin instead. That also cuts them off from their own data and from storage. A script
// that is put into each page mends both: it adds the application's page key to the page's requests,
// and only an answer to a request with that key may be read across origins. No other site, and no
// other application, can read a page to learn its key.
class PageSandbox {
 public:
  static constexpr const char* kScriptPath = "/static/sandbox.js";
  static const char* script();

  PageSandbox();

  // The query without the key, and whether it held this application's.
  std::pair<std::string, bool> take_key(ApplicationId application, const std::string& query) const;
  std::string with_key(ApplicationId application, std::string url) const;

  // Puts the script into the start of a page, ahead of the page's own.
  void add_script(ApplicationId application, std::string& html) const;
  static void confine(WebReply& reply, bool readable);

 private:
  std::string key_of(ApplicationId application) const;

  std::array<unsigned char, 32> secret_{};
};

}  // namespace heddle
