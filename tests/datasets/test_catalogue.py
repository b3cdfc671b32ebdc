"""Downloads, against a server on this machine that fails in the ways that real ones do."""

import hashlib
import multiprocessing
import socket
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pooch.core
import pytest

from ethomine.core.errors import EthomineError
from ethomine.datasets import catalogue
from ethomine.datasets.catalogue import CatalogueEntry, fetch_entries


def build_content(name):
    return name.encode() * 5000


def build_entries(port, count):
    names = [f"gulls/{index}.csv" for index in range(count)]
    return [
        CatalogueEntry(
            name,
            len(build_content(name)),
            hashlib.sha256(build_content(name)).hexdigest(),
            f"http://127.0.0.1:{port}/{name}",
        )
        for name in names
    ]


class FaultyHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/")
        self.server.request_counts[name] += 1
        faults = self.server.faults.get(name)
        fault, body = faults.pop(0) if faults else None, build_content(name)
        if fault == "busy":
            self.send_error(503)
            return
        if fault and fault.startswith("retry after "):
            self.send_response(429)
            self.send_header("Retry-After", fault.removeprefix("retry after "))
            self.end_headers()
            return
        self.send_response(200)
        if fault != "truncated silently":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[::-1] if fault == "corrupted" else body[: 30_000 if fault else None])
        if fault == "stalled":
            self.server.stop_event.wait(60)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.delenv("ETHOMINE_DATA", raising=False)
    monkeypatch.setenv("ETHOMINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda seconds: None))
    return tmp_path / "cache" / "gulls"


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), FaultyHandler) as server:
        server.request_counts, server.faults, server.stop_event = Counter(), {}, threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.stop_event.set()
        server.shutdown()


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:  # Bound, so that nothing else takes it, but never listening.
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def assert_complete(files):
    assert [file.path.read_bytes() for file in files] == [
        build_content(file.name) for file in files
    ]


@pytest.mark.parametrize(("value", "expected"), [("7", [7]), ("86400", [300]), ("soon", [])])
def test_a_download_waits_as_long_as_the_server_asks(server, monkeypatch, value, expected):
    delays = []
    monkeypatch.setattr(catalogue, "time", SimpleNamespace(sleep=delays.append))
    files = build_entries(server.server_port, 1)
    server.faults["gulls/0.csv"] = [f"retry after {value}"]
    fetch_entries(files)
    assert_complete(files)
    assert delays == expected


def test_each_file_is_downloaded_once(server):
    files = build_entries(server.server_port, 9)
    fetch_entries(files)
    fetch_entries(files)
    assert_complete(files)
    assert list(server.request_counts.values()) == [1] * 9


@pytest.mark.parametrize("fault", ["busy", "truncated", "truncated silently", "corrupted"])
def test_a_transient_fault_is_retried(server, fault):
    files = build_entries(server.server_port, 1)
    server.faults["gulls/0.csv"] = [fault] * catalogue.RETRY_COUNT
    fetch_entries(files)
    assert_complete(files)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("busy", "answered 503"),
        ("truncated", "it was interrupted"),
        ("truncated silently", "not the published file"),
        ("corrupted", "not the published file"),
    ],
)
def test_a_persistent_fault_leaves_no_partial_file_and_the_next_call_resumes(
    server, cache_directory, fault, cause
):
    files = build_entries(server.server_port, 20)
    server.faults["gulls/7.csv"] = [fault] * (catalogue.RETRY_COUNT + 1)
    with pytest.raises(EthomineError, match=f"gulls/7.csv.*{cause}"):
        fetch_entries(files)
    downloaded = [file for file in files if file.path.exists()]
    assert set(files[:7]) <= set(downloaded)
    assert files[7] not in downloaded
    assert_complete(downloaded)
    assert len(list(cache_directory.iterdir())) == len(downloaded)

    server.request_counts.clear()
    fetch_entries(files)
    assert_complete(files)
    assert set(server.request_counts) == {file.name for file in files if file not in downloaded}


def test_a_kill_in_mid_file_leaves_nothing_under_its_name(server, cache_directory):
    files = build_entries(server.server_port, 1)
    server.faults["gulls/0.csv"] = ["stalled"]
    download = multiprocessing.get_context("spawn").Process(target=fetch_entries, args=[files])
    download.start()
    while download.is_alive() and not any(
        path.stat().st_size for path in cache_directory.glob("*")
    ):
        time.sleep(0.02)
    download.kill()
    download.join()
    assert [0 < path.stat().st_size < files[0].size for path in cache_directory.iterdir()] == [True]
    assert not files[0].path.exists()
    fetch_entries(files)
    assert_complete(files)


def test_a_download_that_was_damaged_later_is_replaced(server):
    files = build_entries(server.server_port, 1)
    fetch_entries(files)
    files[0].path.write_text("edited")
    fetch_entries(files)
    assert_complete(files)


def test_offline_the_message_names_what_is_missing(closed_port, tmp_path, monkeypatch):
    files = build_entries(closed_port, 6)
    monkeypatch.setenv("ETHOMINE_DATA", str(tmp_path))
    (tmp_path / "gulls").mkdir()
    (tmp_path / "gulls/0.csv").write_bytes(build_content("gulls/0.csv"))
    with pytest.raises(EthomineError) as raised:
        fetch_entries(files)
    message = str(raised.value)
    assert "there is no connection" in message
    assert "5 of 6 files: gulls/1.csv, gulls/2.csv, gulls/3.csv and 2 more" in message
    assert "set ETHOMINE_DATA" in message
    assert f"{tmp_path} does not" in message


def test_user_copies_are_verified_and_never_downloaded_or_changed(server, tmp_path, monkeypatch):
    files = build_entries(server.server_port, 1)
    monkeypatch.setenv("ETHOMINE_DATA", str(tmp_path))
    copy = tmp_path / "gulls/0.csv"
    copy.parent.mkdir()
    copy.write_bytes(build_content("gulls/0.csv"))
    fetch_entries(files)
    assert files[0].path == copy
    verified = files[0].version

    copy.write_text("edited")
    assert files[0].version != verified
    with pytest.raises(EthomineError, match="is not the published file"):
        fetch_entries(files)
    assert copy.read_text() == "edited"
    assert not server.request_counts


def test_a_mistyped_data_directory_is_named_and_starts_no_download(server, tmp_path, monkeypatch):
    monkeypatch.setenv("ETHOMINE_DATA", str(tmp_path / "dtaa"))
    with pytest.raises(EthomineError, match="dtaa, which is not a directory"):
        fetch_entries(build_entries(server.server_port, 1))
    assert not server.request_counts


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(server, cache_directory):
    cache_directory.parent.write_text("a file where the directory should be")
    with pytest.raises(EthomineError, match=r"cannot be written.* ETHOMINE_CACHE"):
        fetch_entries(build_entries(server.server_port, 1))


def test_a_glob_finds_files_in_order_and_a_typo_gets_a_suggestion():
    names = [entry.name for entry in catalogue.find_entries("shearwaters/train/00[01].csv")]
    assert names == ["shearwaters/train/000.csv", "shearwaters/train/001.csv"]
    with pytest.raises(EthomineError, match="Did you mean 'shearwaters'"):
        catalogue.find_entries("sheerwaters/*.csv")
    with pytest.raises(EthomineError, match="No file in the catalogue matches"):
        catalogue.find_entries("shearwaters/*.gpx")


def test_every_data_set_has_its_credit():
    for dataset in {entry.dataset for entry in catalogue.load_entries()}:
        assert "licence: " in catalogue.get_credit(dataset)
