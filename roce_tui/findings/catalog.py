"""Every finding id, in the order in which findings are worth reading: mending one often clears the later ones."""

LAYERS = {
    "adapter": "port-unusable driver-missing dcqcn-unsupported ztr-unsupported dms-unavailable "
    "link-type-infiniband firmware-change-pending dpu-mode",
    "link and host": "ib-no-manager miscabled link-down link-slow link-errors pcie-degraded memlock-low",
    "switch commands": "line-rejected question-unanswered",
    "addressing": "change-requested "
    "switch-not-configured firewall-blocks address-in-use shared-subnet other-address gid-missing "
    "gid-wrong roce-mode-v1 mtu-mismatch",
    # Firmware that owns DCBX rewrites the settings after it, and global pause clears PFC.
    "marking": "dcbx-firmware-owned trust-pcp-untagged traffic-unmarked switch-misclassifies shared-port-unmarked",
    "flow control": "global-pause pfc-off pfc-mismatch switch-pfc-off switch-no-pause-buffer nic-buffer-small "
    "rate-limited",
    "congestion control": "ecn-off dcqcn-off ztr-off cnp-misclassified congestion-unchecked",
    "InfiniBand": "ib-fabric-unread ib-manager-foreign ib-management-port-queried ib-qos-off "
    "ib-lanes-exceeded ib-tables-differ ib-high-limit-differs",
    "drift": "not-as-profile",
    "symptoms": "peer-unreachable perftest-no-server traffic-failed traffic-on-lossy-priority pause-storm "
    "switch-drops receiver-drops sequence-errors bandwidth-low incast-collapse ib-share-off worse-together",
    "not exercised": "link-untested route-untested",
    "remarks": "not-persistent address-unmanaged config-differs left-in-place output-not-understood "
    "switch-needs-input one-queue-pair-slow marking-by-application step-does-not-apply lldp-off "
    "switch-polling-off switch-queues-shared switch-ports-skipped switch-qos-kept switch-already-lossless "
    "setting-unknown",
}
IDS = tuple(id for layer in LAYERS.values() for id in layer.split())
