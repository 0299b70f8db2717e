#pragma once

#include "actors/metrics/selection.h"
#include "messages/public/client.capnp.h"
#include "policies/model/ids.h"

namespace heddle {

// Those of an application's containers that the page's filters let through.
Selected<wire::ContainerReport::Reader> select_containers(
    wire::ContainerPage::Reader page, ApplicationId application,
    capnp::List<wire::ContainerReport>::Reader containers);

}  // namespace heddle
