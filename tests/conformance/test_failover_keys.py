"""The keys that say where in ZooKeeper a cluster is, and which manager this is."""

from .ha_site import HaSite, znodes


def test_the_keys_choose_the_znodes(start_ha_site, zookeeper) -> None:
    site: HaSite = start_ha_site(
        {
            "heddle.ha.zk-root": "/elsewhere",
            "yarn.resourcemanager.cluster-id": "blue",
            "yarn.resourcemanager.ha.automatic-failover.zk-base-path": "/yarns",
        }
    )
    site.start_manager("rm1", "yarn.resourcemanager.ha.id=rm2")
    site.managers["rm2"] = site.managers.pop("rm1")
    site.wait_until_leads("rm2")
    with znodes(zookeeper) as client:
        assert b"rm2" in client.get("/elsewhere/blue/leader")[0]
        client.create("/yarns/blue/ActiveStandbyElectorLock", ephemeral=True, makepath=True)
        site.wait_until_stands_by("rm2", "a YARN ResourceManager")
