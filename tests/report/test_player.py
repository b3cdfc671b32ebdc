"""The player and the review, in Chromium and in Firefox."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import ethomine
from ethomine.core.times import to_seconds
from ethomine.report.ethogram import add_ethogram

TIMEOUT_SECONDS = 90
RECORD_VIDEO = """async () => {
    const canvas = document.createElement("canvas");
    const recorder = new MediaRecorder(canvas.captureStream(), { mimeType: "video/webm" });
    const recorded = new Promise((resolve) => (recorder.ondataavailable = resolve));
    recorder.start();
    for (let frame = 0; frame < 25; frame++) {
        canvas.getContext("2d").fillRect(10 * frame, 0, 10, 150);
        await new Promise((resolve) => setTimeout(resolve, 100));
    }
    recorder.stop();
    return [...(await (await recorded).data.bytes())];
}"""


@pytest.fixture
def is_dated():
    return False


@pytest.fixture
def report(section, write_report, write_clean_table, is_dated):
    """A page with an ethogram and three clips to review, of one animal that walks in a circle."""

    def convert_times(seconds):
        seconds = np.array(seconds, float)
        return (
            pd.to_datetime(1.6e9 + seconds, unit="s", utc=True).as_unit("us")
            if is_dated
            else seconds
        )

    seconds, keys = np.arange(600) / 10, {"session": "s1", "animal": "007"}
    columns = keys | {"time": convert_times(seconds), "x": np.cos(seconds), "y": np.sin(seconds)}
    bouts = keys | {"time": convert_times([11, 20, 30.5]), "end": convert_times([15, 24, 34])}
    events = pd.DataFrame(bouts | {"behaviour": ["walk", "rest", "walk"]})
    labels = {"Observed": events.assign(behaviour="<b>"), "Predicted": events}
    section.set_recording(write_clean_table(columns, timezone="Asia/Tokyo"), labels)
    add_ethogram(section, events, "Asia/Tokyo")
    section.add_review(events.assign(predicted="walk", confidence=0.4), ["rest", "walk"], "Label")
    return write_report()


def test_an_example_plays_with_its_labels_at_phone_width(report, open_report):
    page = open_report(report, width=380)
    page.get_by_label("Play this example").first.press("Enter")
    player = page.locator(".table .player")
    player.get_by_text("Observed: <b> · Predicted: walk").wait_for()
    images = []
    for position in ("0", "100"):
        player.get_by_label("Position in the clip").fill(position)
        images.append(player.locator(".stage").evaluate("canvas => canvas.toDataURL()"))
    assert images[0] != images[1]
    assert player.locator(".clock").inner_text() == "0:00:13.0"
    assert page.evaluate("document.documentElement.scrollWidth") == 380


@pytest.mark.parametrize(("is_dated", "start"), [(False, "10"), (True, "2020-09-13T21:26:50")])
def test_a_local_video_follows_the_clip(report, open_report, tmp_path, start):
    page = open_report(report)
    content = bytes(page.evaluate(RECORD_VIDEO))
    (tmp_path / "camera_s1.webm").write_bytes(content)
    (tmp_path / "camera_s10.webm").write_bytes(b"another session")
    player = page.locator(".review .player")
    player.locator("[type=file]").set_input_files(sorted(tmp_path.glob("*.webm")))
    player.get_by_label("Video starts at").fill(start)
    player.get_by_label("Video starts at").blur()
    player.get_by_label("Position in the clip").fill("50")  # 1.5 s into a clip that starts at 10 s.
    page.wait_for_function("document.querySelector('.review video').currentTime === 1.5")
    assert player.locator("video").is_visible()
    player.get_by_role("button", name="Play").click()
    page.wait_for_function("document.querySelector('.review video').currentTime > 1.7")


@pytest.mark.slow
@pytest.mark.parametrize("is_dated", [False, True])
def test_answers_survive_a_reload_and_read_beside_the_first_labels(
    report, open_report, download, tmp_path, is_dated
):
    page = open_report(report)
    review = page.get_by_role("group", name="Review")
    review.focus()
    for key in ("Enter", "2", "ArrowLeft", "Delete", "ArrowRight"):
        page.keyboard.press(key)
    page.get_by_label("New label").fill('groom "self"')
    page.keyboard.press("Enter")
    page.reload()
    review.get_by_text("Clip 2 of 3. Suggested: walk (40%). 2 answers so far.").wait_for()
    review.press("1")
    path = download(page, page.get_by_role("button", name="Save labels"))

    first = "2020-09-13 21:26:41,2020-09-13 21:26:42" if is_dated else "1,2"
    (tmp_path / "first.csv").write_text(f"session,animal,time,end,behaviour\ns1,007,{first},rest\n")
    keys = {"kind": "events", "files": ["first.csv", path.name]}
    keys |= {"timezone": "Asia/Tokyo"} if is_dated else {}
    (tmp_path / "study.yaml").write_text(json.dumps({"data": {"labels": keys}}))
    rows = ethomine.run(tmp_path / "study.yaml", quiet=True)["labels"]["clean"]
    assert rows["behaviour"].tolist() == ["rest", "walk", "rest", 'groom "self"']
    assert (to_seconds(rows["time"]) - 1.6e9 * is_dated).tolist() == [1, 11, 20, 30.5]
    assert (to_seconds(rows["end"]) - 1.6e9 * is_dated).tolist() == [2, 15, 24, 34]
    assert rows["origin"].fillna("").tolist() == ["", "review", "review", "review"]
    assert set(rows["animal"]) == {"007"}


@contextmanager
def start_firefox(profile):
    """Start headless Firefox, and yield a function that sends it a Marionette command."""
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox: install firefox-esr")
    profile.mkdir()
    preferences = {"marionette.port": 0, "network.dns.disabled": True}
    preferences |= {"browser.download.folderList": 2, "browser.download.dir": str(profile)}
    lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items()]
    (profile / "user.js").write_text("".join(lines))
    command = [path, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = int(wait_for_file(profile / "MarionetteActivePort"))
            with (
                socket.create_connection(("127.0.0.1", port), TIMEOUT_SECONDS) as connection,
                connection.makefile("rb") as stream,
            ):

                def read_message():
                    return json.loads(
                        stream.read(int(b"".join(iter(lambda: stream.read(1), b":"))))
                    )

                def send_command(name, **parameters):
                    message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
                    connection.sendall(b"%d:%s" % (len(message), message))
                    _, _, error, result = read_message()
                    assert error is None
                    return result.get("value")

                read_message()
                send_command("NewSession")
                send_command("SetTimeouts", implicit=TIMEOUT_SECONDS * 1000)
                yield send_command
        finally:
            process.kill()


def wait_for_file(path):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (path.exists() and path.stat().st_size):
        assert time.monotonic() < deadline, f"{path} was not written"
        time.sleep(0.1)
    return path.read_bytes()


@pytest.mark.slow
def test_the_page_draws_plays_reviews_and_saves_in_firefox(report, tmp_path):
    with start_firefox(profile := tmp_path / "profile") as send_command:

        def find_element(selector, using="css selector"):
            (identifier,) = send_command("FindElement", using=using, value=selector).values()
            return identifier

        send_command("Navigate", url=report.as_uri())
        send_command("ElementClick", id=find_element("[aria-label='Play this example']"))
        find_element("//*[@class='table']//p[contains(., 'Predicted: walk')]", "xpath")
        send_command("ElementClick", id=find_element("[aria-label='Save as PNG']"))
        assert wait_for_file(profile / "a-ethogram.png").startswith(b"\x89PNG")
        send_command("ElementSendKeys", id=find_element("[aria-label=Review]"), text="12")
        send_command("Refresh")
        find_element("//p[contains(., 'Clip 3 of 3') and contains(., '2 answers')]", "xpath")
        send_command("ElementClick", id=find_element("//button[.='Save labels']", "xpath"))
        assert b"s1,007,20,24,walk,review" in wait_for_file(profile / "a-review.csv")
