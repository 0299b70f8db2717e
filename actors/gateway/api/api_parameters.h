#pragma once

#include <capnp/schema.h>

#include <span>

#include "actors/net/http/web_request.h"
#include "messages/internal/queries.capnp.h"
#include "policies/model/resource_types.h"

// The query parameters of /api/v1. Each function throws WebRefusal.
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
// Reads `state`, whose values are the schema's names in capitals.
void read_states(const WebRequest& request, capnp::EnumSchema states, wire::Selection::Builder out);
// Reads `sort`, which a "-" reverses, and `resource`. The first name is the default.
void read_order(const WebRequest& request, std::span<const SortName> names,
                const ResourceTypes& types, wire::Selection::Builder out);

std::vector<std::string> names_in_capitals(capnp::EnumSchema states);

}  // namespace heddle::api
