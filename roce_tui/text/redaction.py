"""Hides passwords, keys and communities in whatever is stored or shown. Parsers get the text as the device gave it.

No pattern here may look far ahead and then fail, or a long line would take quadratic time.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

HIDDEN = "<hidden>"
# A switch's line names its secret with one of these words, and then gives the secret's type and value.
KEYWORDS = "password|passwd|passphrase|secret|community|key|key-string|psk|auth|priv|md5|sha"
_MORE_KEYWORDS = r"passkey|community-v6|key-octet-string|cipher|pmk|[cs]ak|authentication-string"
_ERROR_MESSAGE = (
    r"key (?:was rejected|is not|not|has been|has expired|verification|exchange)\b|password (?:is required|for \S+:)"
)
_FIELD = (
    r"(?:pass(?:word|wd|phrase|key)|_pass|\bpass(?==)|secret|(?<!unrecognized )token|community6?|psk|_cak"
    r"|(?:api|auth|secret|access|private)[_-]?key)"
)
_FIELD_SIGNS = "pass secret token community psk _cak key"
_IN_NO_SIGN = b" \n012346789"
_VALUE = r"""("[^"\n]*"|'[^'\n]*'|[^\s"]+)"""
_STRING_BODY = r'[^"\\\n]*(?:\\.[^"\\\n]*)*'


class SecretRule(NamedTuple):
    """Finds one kind of secret in a line."""

    signs: frozenset[str]  # one of these stands in any line that it matches, and is far quicker to search for
    pattern: re.Pattern[str]  # its last group is the secret
    only_with: re.Pattern[str] | None  # also in the line


def secret_rule(signs: str, pattern: str, only_with: str = "") -> SecretRule:
    assert not set(signs.replace(" ", "").encode()) & set(_IN_NO_SIGN)
    return SecretRule(frozenset(signs.split()), re.compile(pattern), re.compile(only_with) if only_with else None)


_AFTER_KEYWORD = secret_rule(
    "pass secret community key psk auth priv md5 sha cipher pmk cak sak",
    rf"(?i)\b(?!{_ERROR_MESSAGE})(?:{KEYWORDS}|{_MORE_KEYWORDS})[ \t=]+(\S.*)",
)
# In a table of ports, such a word is part of a description, and the port's state follows it.
_PORT_ROW = re.compile(r"(?:Eth?|Ethernet|Po|Ma|mgmt|swp|eth)[\d/.s-]+  ")
_IN_PORT_ROW = secret_rule("pass secret psk", r"(?i)\b(?:password|passwd|passphrase|secret|psk)[ =](\S+)")
_RULES = (
    secret_rule("aaaa", r'\b(?:ssh-(?:rsa|dss|ed25519)|ecdsa-sha2-nistp\d{3})\S{0,40} (AAAA[^"]*)'),
    secret_rule("aaaa", r"(?<![\w+/])(AAAA[BCE][\w+/]{40,}=*)"),
    secret_rule("sha md5", r"\b(?:SHA256:|MD5:)([\w+/]{43}=?|(?:[0-9a-f]{2}:){15}[0-9a-f]{2})"),
    secret_rule("$", r"(\$(?:\d[a-z]?|y|gy|sha\d{1,3}|apr1)\$[\w./$=+,-]{8,})"),
    secret_rule("://", r"\w://([^\s/@:]*:(?!\d+/)(?:(?!://)\S){1,256})(?=@)"),  # digits and a slash are a port
    secret_rule(
        _FIELD_SIGNS, rf"(?i)^[ \t]*[\w-]{{0,60}}{_FIELD}:[ \t]+([^\s{{\[].*)"
    ),  # in YAML, a value may have spaces
    secret_rule(_FIELD_SIGNS, rf"(?i){_FIELD}(?:=|:[ \t]*(?![{{\[ \t])){_VALUE}"),
    secret_rule(_FIELD_SIGNS, rf"""(?i)(?:{_FIELD}|[_-]key)["']: *(["'])((?:(?!\1)[^\\]|\\.)+)"""),
    secret_rule(_FIELD_SIGNS, rf"(?i)--[\w-]{{0,40}}{_FIELD} +{_VALUE}"),
    secret_rule("community createuser", r"(?i)^[ \t]*(?:r[ow]community6?|createUser) +(\S.*)"),
    secret_rule("snmp", r"(?i)\bsnmp-server host \S+ (?:(?:traps|informs|version \S+|(?:use-)?vrf \S+) ){0,4}(\S.*)"),
    secret_rule("snmp", r"(?i)\bsnmp-server usm-user \S+ (\S.*)"),
    secret_rule("auth securityname", r"(?i)\b(?:authentication (?:text|simple) |Authorization: |securityname +)(\S.*)"),
    secret_rule("auth", r"(?i)^[ \t]*(?:(?:standby|hsrp|vrrp) \d+ |ip nhrp )?authentication ((?:[078] )?\S+) *$"),
    secret_rule("key token auth", r"(?i)^[ \t]*(?:key:|token|auth_pass) +(\S.*)"),
    secret_rule(
        "key", r"(?i)\b(?:m|sm|sa|cc|vs)_?key[ .:=]+(0x(?!0*[01]\b)[0-9a-f]+)"
    ),  # OpenSM's defaults are 0 and 1
    secret_rule("pwd", rf"\b(?:pwd|Pwd|MYSQL_PWD)={_VALUE}"),
    secret_rule("sshpass", rf"\bsshpass +-p *{_VALUE}"),
    secret_rule("sudo", rf" <<< *{_VALUE}", r"\bsudo\b"),
    secret_rule("mysql", rf" -p{_VALUE}", r"\bmysql"),
    secret_rule("ipmitool", rf" -[UP] *{_VALUE}", r"\bipmitool\b"),
    secret_rule("dmsc gnmic", rf" -p +{_VALUE}", r"\b(?:dmsc|gnmic)\b"),
    secret_rule("curl", rf" (?:-[uU] *|--(?:proxy-)?user +){_VALUE}", r"\bcurl\b"),
    secret_rule(
        "sudo passwd",
        r"\b(?:echo|printf) +([^|\s](?:[^|]*[^|\s])?)",
        r"\| *(?:sudo +(?:-\w+ +)*-\w*S|(?:sudo +)?(?:ch)?passwd\b)",
    ),
)

_PEM = re.compile(r"(?s)(-----BEGIN [A-Z0-9 ]{1,40}-----).*?(?=-----END |\Z)")
# NVUE and SONiC have tables whose keys are the secrets.
_KEYED_BY_SECRET = r"(?:community(?:-v6|-password)?|auth-(?:md5|sha)|encrypt-(?:aes|des))"
_JSON_TABLE = re.compile(rf'(?i){_KEYED_BY_SECRET}": *\{{')
_JSON_TOKEN = re.compile(rf'"{_STRING_BODY}"?(?P<is_key> *:)?|[{{}}]')
_YAML_TABLE = re.compile(rf"(?im)^( *)[\w-]{{0,40}}{_KEYED_BY_SECRET}:\n(\1 +)(?=\S).*(?:\n\2.*)*")
_STRING = re.compile(rf'("{_STRING_BODY}"?)')
_JSON_START = re.compile(r"[\s\[{]*|\S+ \{")  # SONiC's entries are kept as a key and its fields
_JSON_BETWEEN = re.compile(r"(?:[\s\[\]{}:,\d.eE+-]|true|false|null)*")
_SECRET_NAME = re.compile(rf'(?i)(?:{_FIELD}|[_-]key)"$')


@cache
def _all_rules() -> tuple[tuple[SecretRule, ...], frozenset[str]]:
    """With their signs. Those of every platform always apply, since a text does not say where it is from."""
    from roce_tui.switches.registry import PLATFORMS  # here, because the platforms import this module

    rules = (*_RULES, *(rule for platform in PLATFORMS.values() for rule in platform.secrets))
    return rules, _AFTER_KEYWORD.signs.union(*(rule.signs for rule in rules))


def without_secrets(text: str) -> str:
    """JSON stays JSON, and text that has been through this once is not changed again."""
    lowered = text.casefold()
    if "-----begin " in lowered:
        text = _PEM.sub(rf"\1{HIDDEN}", text)
    _rules, all_signs = _all_rules()
    # Tables of counters come every second, and little of them is left to search without their padding and digits.
    letters = lowered.encode(errors="replace").translate(None, _IN_NO_SIGN).decode()
    if not (signs := [sign for sign in all_signs if sign in letters and sign in lowered]):
        return text
    if {"community", "auth"}.intersection(signs):
        text = _YAML_TABLE.sub(_without_yaml_keys, _without_json_keys(text))
    lines = text.split("\n")
    has_sign = re.compile("|".join(map(re.escape, signs))).search
    hidden = {line: _in_line(line) for line in set(lines) if has_sign(line.casefold())}
    return "\n".join([hidden.get(line, line) for line in lines])


def hidden_alike(kept: list[str], lines: list[str]) -> list[str]:
    """The lines, with each that an earlier release hid from another word on put as it stands in `kept`."""
    gone, known = [line for line in set(kept) - set(lines) if line.endswith(HIDDEN)], set(kept)

    def as_kept(line: str) -> str:
        if line in known:
            return line
        stem = line.removesuffix(HIDDEN)
        for old in gone:
            if line.startswith(old.removesuffix(HIDDEN)) or (stem != line and old.startswith(stem)):
                gone.remove(old)
                return old
        return line

    return list(map(as_kept, lines))


def _in_line(line: str) -> str:
    parts = _STRING.split(line)  # the strings are at the odd places
    if len(parts) > 1 and _JSON_START.fullmatch(parts[0]) and _JSON_BETWEEN.fullmatch("".join(parts[2::2])):
        for at in range(len(parts) - 2, 0, -2):
            named = at > 1 and parts[at - 1].strip() == ":" and _SECRET_NAME.search(parts[at - 2])
            parts[at] = f'"{HIDDEN}"' if named else _in_string(parts[at])
        return "".join(parts)
    return _in_words(line)


def _in_string(quoted: str) -> str:
    if "\\" in quoted:  # it may hold a whole configuration
        with suppress(ValueError):
            value = json.loads(quoted)
            hidden = "\n".join(map(_in_words, value.split("\n")))
            return quoted if hidden == value else json.dumps(hidden)
    body = quoted[1:].removesuffix('"')
    return f'"{_in_words(body)}{quoted[1 + len(body) :]}'


def _in_words(line: str) -> str:
    parts: list[str] = []
    position = 0
    for start, end in sorted(_secret_spans(line)):
        if start > position or not parts:
            parts += [line[position:start], HIDDEN]
        position = max(position, end)
    return "".join(parts) + line[position:]


def _secret_spans(line: str) -> Iterator[tuple[int, int]]:
    lowered = line.casefold()
    rules, all_signs = _all_rules()
    if signs := {sign for sign in all_signs if sign in lowered}:
        for rule in (_IN_PORT_ROW if _PORT_ROW.match(line) else _AFTER_KEYWORD, *rules):
            if not signs.isdisjoint(rule.signs) and (not rule.only_with or rule.only_with.search(line)):
                yield from (found.span(rule.pattern.groups) for found in rule.pattern.finditer(line))


def _without_json_keys(text: str) -> str:
    parts, position, searched = [], 0, 0
    while table := _JSON_TABLE.search(text, searched):
        holds_secrets, searched = [True], len(text)  # for each table that is open
        for token in _JSON_TOKEN.finditer(text, table.end()):
            if token[0] == "{":
                holds_secrets.append(bool(_JSON_TABLE.search(text, max(token.start() - 30, 0), token.end())))
            elif token[0] == "}":
                holds_secrets.pop()
            elif token["is_key"] and holds_secrets[-1]:
                parts += [text[position : token.start()], f'"{HIDDEN}":']
                position = token.end()
            if not holds_secrets:
                searched = token.end()
                break
    return "".join(parts) + text[position:]


def _without_yaml_keys(table: re.Match[str]) -> str:
    """Privacy passwords are nested in the table of an authentication password."""
    lines, secret_at = [], [len(table[2])]  # the indents at which keys are secrets
    opens_table = False
    heading, *rows = table[0].split("\n")
    for row in rows:
        indent = len(row) - len(row.lstrip(" "))
        while secret_at[-1] > indent:
            secret_at.pop()
        if opens_table and indent > secret_at[-1]:
            secret_at.append(indent)
        opens_table = bool(re.search(rf"(?i){_KEYED_BY_SECRET}:$", row))
        value = row[row.rindex(":") :] if ":" in row else ""
        lines.append(f"{' ' * indent}{HIDDEN}{value}" if indent == secret_at[-1] else row)
    return "\n".join([heading, *lines])
