import os
import stat

import pytest

from firstevent.files.atomic import check_outputs, staged, write_files, write_text


def contents(folder):
    return {path.name: path.read_text("utf-8") for path in folder.iterdir()}


def test_text_is_utf8_with_ordinary_permissions(tmp_path):
    (plain := tmp_path / "plain").touch()
    write_text(tmp_path / "new", "é\n")
    assert (tmp_path / "new").read_bytes() == b"\xc3\xa9\n"
    assert (tmp_path / "new").stat().st_mode == plain.stat().st_mode
    assert len(contents(tmp_path)) == 2


def test_a_replaced_file_keeps_its_permissions_and_its_link(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    write_text(link, "new")
    assert link.is_symlink()
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", 0o600)


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_an_interrupted_write_changes_nothing(tmp_path, error):
    (tmp_path / "old").write_text("old")
    with pytest.raises(error), staged([tmp_path / "old", tmp_path / "new"]) as drafts:
        for draft in drafts:
            draft.write_text("half")
        raise error
    assert contents(tmp_path) == {"old": "old"}


def test_outputs_are_taken_back_if_a_later_one_fails(tmp_path, monkeypatch):
    def replace(source, target, real=os.replace):
        if target.name == "locked":
            raise PermissionError(13, "open in another program")
        real(source, target)

    (tmp_path / "old").write_text("old")
    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(ValueError, match="open in another program"):
        write_files({tmp_path / name: b"text" for name in ("old", "new", "locked")})
    assert contents(tmp_path) == {"old": "old"}


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_text(pipe, "text")
        assert reader.read() == b"text"
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent/file", "does not exist"), (".", "folder, not a file"), ("new/", "folder, not a file"), ("", "name of")],
)
def test_impossible_paths(tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        write_text(name, "text")
    assert not contents(tmp_path)


def test_a_read_only_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    with pytest.raises(ValueError, match="read-only"):
        check_outputs([tmp_path / "file"])


@pytest.mark.parametrize("name", ["data", "./data", "folder/../data", "soft", "hard"])
def test_an_input_is_known_under_every_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (data := tmp_path / "data").touch()
    os.mkdir("folder")
    os.symlink(data, "soft")
    os.link(data, "hard")
    with pytest.raises(ValueError, match="same file as the input"):
        check_outputs([name], [data])


def test_two_outputs_cannot_share_a_path(tmp_path):
    with pytest.raises(ValueError, match="same file as the output"):
        check_outputs([tmp_path / "new", f"{tmp_path}/./new"])
