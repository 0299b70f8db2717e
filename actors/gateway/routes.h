#pragma once

#include "actors/gateway/web_calls.h"
#include "actors/net/http/router.h"

namespace heddle {

// Each is in the file of its name, and its handlers keep `calls`.
void add_page_routes(Router& router, WebCalls& calls);
void add_monitoring_routes(Router& router, WebCalls& calls);
void add_cluster_routes(Router& router, WebCalls& calls);
void add_scheduler_routes(Router& router, WebCalls& calls);
void add_node_routes(Router& router, WebCalls& calls);
void add_submission_routes(Router& router, WebCalls& calls);
void add_application_routes(Router& router, WebCalls& calls);
void add_attempt_routes(Router& router, WebCalls& calls);
void add_change_routes(Router& router, WebCalls& calls);
void add_proxy_routes(Router& router, WebCalls& calls);

// Heddle's own, under /api/v1; see api_cluster_routes.cpp and its like.
namespace api {
void add_cluster_routes(Router& router, WebCalls& calls);
void add_node_routes(Router& router, WebCalls& calls);
void add_application_routes(Router& router, WebCalls& calls);
void add_container_routes(Router& router, WebCalls& calls);
}  // namespace api

}  // namespace heddle
