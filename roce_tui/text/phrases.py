"""Small phrases that many messages share."""


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def capitalized(text: str) -> str:
    """Unlike str.capitalize, it leaves names such as RoCE as they are."""
    return text[:1].upper() + text[1:]


def port_title(port: str | None) -> str:
    """A bare number after a switch's name would not read as a port."""
    return f"port {port}" if port and port.lstrip("[")[:1].isdecimal() else port or ""
