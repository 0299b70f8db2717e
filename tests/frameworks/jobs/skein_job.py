"""Runs two containers through skein, and prints the application's id. Given an id, prints how it
ended and its logs instead."""

import sys

import skein

service = skein.Service(
    resources=skein.Resources(memory=256, vcores=1),
    script="echo skein $SKEIN_CONTAINER_ID $(id -un)",
    instances=2,
)
with skein.Client(security=skein.Security.new_credentials()) as client:
    if len(sys.argv) == 1:
        print(client.submit(skein.ApplicationSpec(services={"echo": service})))
    else:
        print(client.application_report(sys.argv[1]).final_status)
        print(client.application_logs(sys.argv[1]).dumps())
