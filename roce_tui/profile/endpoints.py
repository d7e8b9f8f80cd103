"""Where a device is reached, as people type it into a form or a sheet: ops@192.0.2.11:2222."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address

_ENDPOINT = re.compile(
    r"(?:ssh://)?(?:([^@:]+)@)?(?:\[([0-9a-fA-F]*:.+)\]|([^:/]+)(?:/[0-9]{1,2})?)(?: ?: ?([0-9]{1,9}))?"
)


@dataclass(frozen=True)
class TypedAddress:
    address: str
    login: dict[str, str]  # `user` and `port`, where they were given

    @classmethod
    def of(cls, text: str) -> "TypedAddress":
        if not (match := _ENDPOINT.fullmatch(text)):
            return cls("(hidden)" if re.search(":.*@", text) else text, {})  # user:password@host is not repeated
        return cls(
            match[2] or match[3], {key: value for key, value in (("user", match[1]), ("port", match[4])) if value}
        )

    @property
    def slip(self) -> str:
        """A resolver takes 192.168.1 for 192.168.0.1, and 010 for 8, so these would reach some other device."""
        try:
            if re.fullmatch(r"[0-9.]+", self.address):
                IPv4Address(self.address)
        except ValueError:
            return f"{self.address[:60]} is not an IP address; give four numbers up to 255, with no leading zeros"
        return ""
