import errno
import os

import pytest

from roce_tui.errors import BadInput
from roce_tui.profile.load import parse_profile, read_profile, validate_profile
from roce_tui.profile.save import save_profile
from tests.profile.samples import edited, site

COMMENTED = edited(
    *("version: 1", "# 机房 B\nversion:\t1", "name: site", "name: >-  # folded\n  site"),
    *("  pfc: [3]", "  pfc: [3]  # agreed with storage", "user: ops", 'key_file: "not # a comment"'),
    *("  - name: node1", "  # on loan\n  - name: node1", "  - name: node2", "  # top of rack\n  - name: node2"),
    *("switch_port: 2}\n", "switch_port: 2}\n# the end"),
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "site").mkdir()
    path = tmp_path / "site/site.yaml"
    path.write_bytes(COMMENTED.replace("\n", "\r\n").encode("utf-8-sig"))
    return path


def test_comments_follow_their_settings(path):
    data = read_profile(path).as_data()
    del data["hosts"][0]
    save_profile(validate_profile(data), path)
    assert read_profile(path).as_data() == data
    lines = [line.strip() for line in path.read_text(encoding="utf-8").splitlines()] + [""]
    below = {
        line: next(x for x in lines[n:] if not x.startswith("#")) for n, line in enumerate(lines) if line[:1] == "#"
    }
    assert below == {
        "# 机房 B": "version: 1",
        "# folded": "name: site",
        "# agreed with storage": "pfc: [3]",
        "# on loan": "hosts:",
        "# top of rack": "- name: node2",
        "# the end": "",
    }


def test_an_unchanged_profile_is_not_rewritten(path):
    before = path.read_bytes()
    save_profile(parse_profile(COMMENTED), path)
    assert path.read_bytes() == before


def test_an_override_that_equals_the_default_is_a_change(tmp_path):
    save_profile(site("pfc:", "dscp: 30\n  pfc:", "mtu: 9000", "qos: {}"), tmp_path / "new.yaml")
    save_profile(site("pfc:", "dscp: 30\n  pfc:", "mtu: 9000", "qos: {dscp: 26}"), tmp_path / "new.yaml")
    saved = read_profile(tmp_path / "new.yaml")
    assert saved.qos_of(saved.networks[0]).dscp == 26


def test_a_full_disk_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(BadInput, match="No space left"):
        save_profile(site(), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_link_and_mode_survive(path):
    path.chmod(0o600)
    link = path.with_name("link.yaml")
    link.symlink_to(path)
    save_profile(site(), link)
    assert link.is_symlink()
    assert (read_profile(path), path.stat().st_mode & 0o777) == (site(), 0o600)


def test_another_kind_of_file_is_not_replaced(path):
    path.write_text("my notes")
    with pytest.raises(BadInput, match="choose another name"):
        save_profile(site(), path)
    assert path.read_text() == "my notes"


def test_a_typed_password_is_not_saved(path):
    switch = site().switches[0].model_copy(update={"save_command": "copy run ftp password hunter2"})
    with pytest.raises(BadInput, match="seems to hold a password") as caught:
        save_profile(site().model_copy(update={"switches": [switch]}), path)
    assert "hunter2" not in str(caught.value) + path.read_text(encoding="utf-8")
