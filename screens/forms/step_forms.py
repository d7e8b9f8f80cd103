"""The fields for what each step sets."""

from roce_tui.nics.nvidia.cc_algorithms import TITLES
from roce_tui.profile.congestion import TUNABLES
from roce_tui.screens.forms import draft
from roce_tui.screens.forms.draft import Data
from roce_tui.screens.forms.edit import FABRIC, Edit
from roce_tui.screens.forms.form import NO_YES, Field

MARKING = [Field("qos.dscp", "DSCP", "26"), Field("qos.priority", "Priority", "3")]
ETS = Field("qos.ets", "ETS shares", "10, 10, 10, 50, 10, 10, strict, strict")
PFC = Field("qos.pfc", "PFC priorities", "the RoCE priority")
CNP = [Field("qos.cnp.dscp", "CNP DSCP", "48"), Field("qos.cnp.priority", "CNP priority", "6")]
_LOCKED_MEMORY = Field("locked_memory", "Locked memory", choices={"": "keep", "unlimited": "unlimited"})
# What `e` edits on each step. `keep` is accepted wherever the profile accepts it.
BY_STEP = {
    "driver": [
        Field("driver.install", "Install", choices={"": "what is missing", "keep": "nothing"}),
        _LOCKED_MEMORY,
        Field("driver.files", "Install from files", "a mirror; or files here: a.deb, b.deb", separator=","),
    ],
    "link-mode": [
        Field("link_mode.type", "Link type", choices={"": "Ethernet", "keep": "keep"}),
        Field("link_mode.activate", "Activate by", choices={"": "firmware reset", "reboot": "reboot"}),
        FABRIC,
    ],
    "roce-mode": [*MARKING, Field("qos.roce_mode", "RoCE mode", choices={"": "v2", "keep": "keep"})],
    "nic-qos": [
        Field("qos.trust", "Trust", choices={"": "DSCP", "pcp": "PCP, on a tagged network", "keep": "keep"}),
        *MARKING,
        PFC,
        ETS,
        *CNP,
        Field("qos.dcbx", "DCBX owner", choices={"": "OS", "keep": "keep"}),
        Field("qos.global_pause", "Global pause", "off with PFC; or on, or keep"),
        Field("nic_buffers.cable_length", "Cable length", "as it is; or 30m, for the PFC headroom"),
        Field("nic_buffers.by_priority", "Buffer by priority", "as it is; or 0, 0, 0, 1, 0, 0, 0, 0"),
        Field("nic_buffers.sizes", "Buffer sizes", "as they are; or 32KiB, 220KiB"),
        Field("link_wait", "Wait for the link", "180s"),
    ],
    "congestion": [
        Field("congestion.algorithm", "Algorithm", choices={"": "what every port has", **TITLES, "keep": "keep"}),
        Field("congestion.via", "Set through", choices={"": "the driver's tools", "dms": "DMS (dmsc)"}),
        *CNP,
        Field("congestion.dcqcn.sender", "Senders slow on", "the RoCE priority; or 0-7"),
        Field("congestion.dcqcn.receiver", "CNPs are sent for", "the RoCE priority; or 0-7"),
    ],
    "switch-qos": [
        PFC,
        ETS,
        Field("qos.ecn.min", "ECN from", "150KB"),
        Field("qos.ecn.max", "ECN to", "1500KB"),
        Field("qos.ecn.probability", "Mark percent", "80"),
    ],
    "persist": [Field("persist", "Survive reboot", choices={"": "yes", "false": "no"}), _LOCKED_MEMORY],
    "traffic": [
        Field("test.duration", "Duration", "10s"),
        Field("test.min_percent", "Least % of ceiling", "90"),
        Field("test.program", "Program", choices={"": "ib_send_bw"} | {p: p for p in ("ib_write_bw", "ib_read_bw")}),
        Field("test.size", "Message size", "64KiB"),
        Field("test.queue_pairs", "Queue pairs", "1"),
        Field("test.options", "Also run with", "your own options, such as -c UC -x 0 -S 3"),
        Field("test.rate_limit", "Limit, Gb/s", "none; with one, only the marking is tested"),
        Field("test.require", "Proof required", "the most that the site can show"),
    ],
}
_TUNING = [Field(f"congestion.dcqcn.{n}", n, f"as it is; {t.limits}", note=t.meaning) for n, t in TUNABLES.items()]
_DMS = [
    Field("congestion.dms.address", "dmsd's address", "localhost:9339"),
    Field("congestion.dms.user", "User", "none"),
    Field("congestion.dms.password_env", "Password variable", "none; it is asked for"),
    Field("congestion.dms.tls_ca", "CA certificate", "none; a file on each host"),
    Field("congestion.dms.tls_cert", "Client certificate", "none"),
    Field("congestion.dms.tls_key", "Client key", "none"),
    Field("congestion.dms.skip_verify", "TLS unchecked", choices=NO_YES),
]


def dms_edit(data: Data) -> Edit | None:
    return Edit(data, "DMS", (), _DMS) if draft.text_at(data, "congestion.via").lower() == "dms" else None


def tuning_edit(data: Data) -> Edit | None:
    tunable = draft.text_at(data, "congestion.algorithm").lower() not in ("ztr", "none")
    return Edit(data, "DCQCN's parameters", (), _TUNING) if tunable else None
