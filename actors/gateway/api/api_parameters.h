#pragma once

#include <functional>
#include <span>

#include "actors/gateway/reports/report_json.h"
#include "actors/gateway/web_calls.h"
#include "actors/net/http/web_request.h"
#include "messages/internal/queries.capnp.h"
#include "policies/model/resource_types.h"

// Turns the parameters of /api/v1 into queries. Each function throws WebRefusal.
namespace heddle::api {

int64_t whole_number(const WebRequest& request, std::string_view name, int64_t least, int64_t most,
                     int64_t otherwise);

// The position of the parameter's value among the choices; 0 if it is absent.
size_t choice(const WebRequest& request, std::string_view name,
              std::span<const char* const> choices);

struct SortName {
  const char* name;
  wire::SortKey key;
};

// Reads `search`, `offset` and `limit`.
void read_page(const WebRequest& request, wire::Selection::Builder out);
// Reads `state`, whose values are among `states`.
void read_states(const WebRequest& request, std::span<const std::string> states,
                 wire::Selection::Builder out);
// Reads `sort`, which a "-" reverses, and `resource`. The first name is the default.
void read_order(const WebRequest& request, std::span<const SortName> names,
                const ResourceTypes& types, wire::Selection::Builder out);

using WriteFindings = std::function<void(ReportJson&, wire::Findings::Reader)>;

// Sends a query to the metrics actor, and answers with the JSON that `write` makes of the result.
WebAnswer answer_from_views(WebCalls& calls, const WebRequest& request,
                            const std::function<void(wire::Query::Builder)>& fill,
                            WriteFindings write);

}  // namespace heddle::api
