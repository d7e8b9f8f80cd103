"""What the CLIs that follow Cisco's IOS have in common."""

import re

from roce_tui.model.dialect import Dialect
from roce_tui.model.prompts import PromptStyle

IOS_LIKE = Dialect(
    prompt=PromptStyle(
        form=r"{name}(?P<mode>\([^()]*\))?(?P<level>[#>])",
        last_sign="[#>]",
        # A mode begins with `conf`. Any other bracket, such as a supervisor's (s1) or a VRF's, is part of the name.
        name=r"\w[\w.@:/-]{0,63}(?:\((?!conf)[^()]{1,40}\)){0,3}",
        movable_mode=r"\(conf[^()]*\)",
    ),
    enable="enable",
    configure="configure terminal",
    end="end",
    exit="exit",
    log_out=("exit",),
    show="show",
    version="show version",
    rejection=re.compile(r"(?m)^%.*"),
    log_line=re.compile(r".{0,60}%[A-Z_\d]+-\d-[A-Z_\d]+:"),
    log_sign="%",
    reads=r"sh(?:ow?)?|terminal (?:length|width)(?= \d+$)",
    pipes=r"json|no-more|count|grep|egrep|inc(?:lude)?|exc(?:lude)?|begin|sec(?:tion)?|i",
    comment="!",
)
