"""Zip archives, DICOMDIR and folders as inputs."""

import hashlib
import json
import os
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom.fileset import FileSet

import apical
from apical.cine import archive
from apical.cine.facts import file_facts
from apical.cine.sources import content_digest, open_source, source_exists, source_stamp
from apical.core.errors import RefusedError, TransientError
from apical.run.walk import walk
from tests import files

FRAMES = np.random.default_rng(0).integers(256, size=(5, 48, 64), dtype=np.uint8)


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    file = BytesIO()
    with zipfile.ZipFile(file, "w", compression) as written:
        for name, content in members.items():
            written.writestr(name, content)
    return file.getvalue()


def write_zip(path, members, *how):
    path.write_bytes(zipped(members, *how))
    return path


def walked(root, *inputs, frames=False):
    found = walk(inputs or [root], numbered_frames=frames)
    return sorted({path.relative_to(root).as_posix() for path in found})


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


WRITERS = {
    "IM1": files.write_dicom,
    "rle": lambda path, frames: files.write_dicom(path, frames, "rle"),
    "h264": lambda path, frames: files.write_dicom(path, frames, "h264"),
    "a.mp4": files.write_video,
    "a.nii": files.write_nifti,
    "a.nii.gz": files.write_nifti,
    "a.mhd": files.write_metaimage,
    "a.tif": files.write_tiff,
    "frames": files.write_pictures,
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("nested", [False, True])
def test_a_member_reads_as_the_same_file_on_disk(name, nested, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    plain = WRITERS[name](disk / name, FRAMES)
    members = {f"a/{p.relative_to(disk)}": p.read_bytes() for p in disk.rglob("*") if p.is_file()}
    export = write_zip(tmp_path / "e.zip", {"in.zip": zipped(members)} if nested else members)
    member = export / ("in.zip/a" if nested else "a") / name
    assert member in walk([export], numbered_frames=True)
    np.testing.assert_array_equal(apical.read(member).frames, apical.read(plain).frames)
    assert file_facts(member) == file_facts(plain)
    assert content_digest(member) == content_digest(plain)
    assert source_exists(member)
    assert not source_exists(member.with_name("other"))


def test_a_zstandard_member_is_read_and_checked(tmp_path):
    cine = files.write_dicom(tmp_path / "a", FRAMES.repeat(2, 2)).read_bytes()
    export = write_zip(tmp_path / "a.zip", {"IM1": cine}, zipfile.ZIP_ZSTANDARD)
    assert export.stat().st_size < len(cine) + 200
    np.testing.assert_array_equal(apical.read(export / "IM1").frames, FRAMES.repeat(2, 2))
    for place in 40, 5000:
        content = bytearray(export.read_bytes())
        content[place] ^= 0xFF
        (damaged := tmp_path / f"{place}.zip").write_bytes(content)
        with pytest.raises(apical.ApicalError, match="zip archive is cut short or damaged"):
            apical.read(damaged / "IM1")


def test_a_member_can_be_read_in_any_order(tmp_path):
    content = np.random.default_rng(0).bytes(100_000)
    with open_source(write_zip(tmp_path / "a.zip", {"a": content}) / "a") as file:
        assert file.seek(0, os.SEEK_END) == len(content)
        for start in 20_000, 5, 99_990, 0, 200_000:
            file.seek(start)
            assert file.read(64) == content[start : start + 64]


def test_a_stamp_follows_the_content(tmp_path):
    member = write_zip(tmp_path / "a.zip", {"a": b"one"}) / "a"
    before = json.dumps(source_stamp(member))
    write_zip(member.parent, {"a": b"two", "b": b""})
    assert json.dumps(source_stamp(member)) != before
    assert content_digest(member) == hashlib.sha256(b"two").hexdigest()
    found = member.parent.stat()
    assert source_stamp(member.parent) == [(found.st_size, found.st_mtime_ns, found.st_ctime_ns)]
    with pytest.raises(FileNotFoundError):
        source_stamp(member.with_name("gone"))
    with pytest.raises(TransientError, match="cannot open the file"):
        apical.read(member.with_name("gone"))
    with pytest.raises(NotADirectoryError):
        source_stamp(member / "deeper")


def test_the_central_directory_is_read_once(tmp_path, monkeypatch):
    export = write_zip(tmp_path / "a.zip", {f"{n}.txt": b"text" for n in range(20)})
    opened, real = [], zipfile.ZipFile
    monkeypatch.setattr(zipfile, "ZipFile", lambda file: opened.append(file) or real(file))
    assert len([file_facts(path) for path in walk([export], numbered_frames=False)]) == 20
    assert len(opened) == 1


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_no_member_leaves_its_archive_or_hides_another(tmp_path):
    names = ["../../up", "/root", "C:\\x\\y", "twice", "twice", "é/ж"]
    with zipfile.ZipFile(export := tmp_path / "export", "w") as written:
        for number, name in enumerate(names):
            written.writestr(name, str(number))
    found = list(walk([tmp_path], numbered_frames=False))
    assert all(export in path.parents and ".." not in path.parts for path in found)
    assert len(set(map(content_digest, found))) == len(names)


def test_documents_are_not_archives(tmp_path):
    for name in "letter.docx", "letter":
        write_zip(tmp_path / name, {"[Content_Types].xml": b"", "word/media/a.png": b""})
        assert file_facts(tmp_path / name).refusal.startswith("not an image")
    assert walked(tmp_path) == ["letter", "letter.docx"]


def encrypted():
    content = bytearray(zipped({"a": b"text"}))
    content[content.index(b"PK\1\2") + 8] |= 1
    return content


@pytest.mark.parametrize(
    ("content", "where", "cause"),
    [
        (encrypted(), "/a", "encrypted"),
        (zipped({"a": b"text"}, zipfile.ZIP_BZIP2), "/a", "other than Deflate"),
        (zipped({"b": zipped({"c": zipped({"d": b""})})}), "/b/c", "nested more than 2"),
        (zipped({"a": bytes(900_000)}), "/a", "zip bomb"),
        (zipped({"a": bytes(900_000)}, zipfile.ZIP_ZSTANDARD), "/a", "zip bomb"),
        (zipped({"a": bytes(1_100_000)}, zipfile.ZIP_STORED), "/a", "a file in a zip archive may"),
        (zipped({str(n): bytes(90_000) for n in range(5)}), "", "zip bomb"),
        (zipped({str(n): b"" for n in range(11)}), "", "may hold 10 files"),
        (zipped({}), "", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_archive_past_a_limit_gets_one_row_that_says_why(
    content, where, cause, tmp_path, monkeypatch
):
    monkeypatch.setattr(archive, "MAX_MEMBERS", 10)
    monkeypatch.setattr(archive, "MAX_MEMBER_BYTES", 1_000_000)
    monkeypatch.setattr(archive, "FREE_INFLATION_BYTES", 100_000)
    (tmp_path / "a.zip").write_bytes(content)
    assert walked(tmp_path) == [f"a.zip{where}"]
    assert cause in file_facts(tmp_path / f"a.zip{where}").refusal
    with pytest.raises(RefusedError, match=cause):
        apical.read(tmp_path / f"a.zip{where}")


def test_a_damaged_archive_fails_and_names_nobody(tmp_path):
    cine = files.write_dicom(tmp_path / "a", FRAMES, DataSetTrailingPadding=bytes(500))
    content = bytearray(zipped({"Surname": cine.read_bytes()}, zipfile.ZIP_STORED))
    (cut := tmp_path / "cut.zip").write_bytes(content[:-40])
    assert walked(tmp_path, cut) == ["cut.zip"]
    content[5000] ^= 1
    (tmp_path / "bit.zip").write_bytes(content)
    for path in cut, tmp_path / "bit.zip/Surname":
        with pytest.raises(apical.ApicalError, match="zip archive is cut short or damaged"):
            apical.read(path)
    with pytest.raises(OSError, match="damaged"):
        content_digest(tmp_path / "bit.zip/Surname")


@pytest.fixture
def disc(tmp_path):
    """Three listed cines, and one file that is not listed."""
    listed = {"PatientID": "1", "StudyDate": "20000101", "StudyTime": "10", "StudyID": "1"}
    file_set = FileSet()
    for n in range(3):
        path = files.write_dicom(
            tmp_path / str(n), FRAMES, **listed, SeriesNumber=1, InstanceNumber=n
        )
        file_set.add(pydicom.dcmread(path))
    file_set.write(tmp_path / "disc")
    touch(tmp_path, "disc/viewer.exe")
    return tmp_path / "disc"


def test_a_dicomdir_stands_for_its_files_in_any_letter_case(disc):
    for path in sorted(disc.rglob("*"), reverse=True):
        path.rename(path.with_name(path.name.lower() + ";1" * path.name.startswith("IM")))
    first, *others = sorted(disc.rglob("im*"))
    first.unlink()
    found = list(walk([disc / "dicomdir"], numbered_frames=False))
    assert sorted(filter(source_exists, found)) == others
    assert len(found) == 3


def test_a_dicomdir_in_an_archive(disc, tmp_path):
    members = {str(p.relative_to(disc)): p.read_bytes() for p in disc.rglob("*") if p.is_file()}
    found = walk([write_zip(tmp_path / "a.zip", members) / "DICOMDIR"], numbered_frames=False)
    assert [file_facts(path).frames for path in found] == [5] * 3


@pytest.mark.parametrize("share", [0.25, 0.6, 0.95])
def test_a_dicomdir_that_is_cut_short_fails(disc, share):
    content = (index := disc / "DICOMDIR").read_bytes()
    index.write_bytes(content[: int(share * len(content))])
    assert walked(disc, index) == ["DICOMDIR"]
    with pytest.raises(apical.ApicalError, match="damaged"):
        file_facts(index)


def test_only_what_apical_wrote_is_passed_over(tmp_path):
    name = "0123456789abcdef"
    ours = ["ledger.sqlite", "ledger.sqlite-wal", ".run.lock", ".partial-1-a", "clips.csv"]
    ours += [f"clip-{name}/cine.mp4", f"study-{name}.html", "agreement.svg", "studies/a.html"]
    theirs = ["IM1", "clip-a.mp4", "more/clips.csv", "study-01/IM1", "study-2.mp4"]
    touch(tmp_path, *ours, *theirs)
    assert walked(tmp_path) == theirs


def test_folders_are_entered_once_on_a_drive_without_inodes(tmp_path, monkeypatch):
    touch(tmp_path, "a/1", "b/2", "b/c/3")
    (tmp_path / "b/c/loop").symlink_to(tmp_path)
    real = Path.stat

    def no_inode(path, **options):
        mode, _, *rest = real(path, **options)
        return os.stat_result((mode, 0, *rest))

    monkeypatch.setattr(Path, "stat", no_inode)
    assert walked(tmp_path) == ["a/1", "b/2", "b/c/3"]
