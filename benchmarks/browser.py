"""Pictures per second of `highway-nav drive --browser`, as drawn by headless Chromium on the same machine.

It needs `pip install playwright`, and `chromium` on the PATH. Further arguments go to `highway-nav`, in place
of `drive --autopilot`.
"""

import argparse
import shutil
import signal
import subprocess
import sys

from playwright.sync_api import sync_playwright

from highway_nav.cli.timing import report

SECONDS = 8
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-quic"]
COUNTER = """
let drawn = 0;
const draw = CanvasRenderingContext2D.prototype.drawImage;
CanvasRenderingContext2D.prototype.drawImage = function (...given) { drawn++; draw.apply(this, given); };
window.progress = () => [drawn, performance.now() / 1000];
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshot", metavar="PNG")
    arguments, words = parser.parse_known_args()
    command = [sys.executable, "-m", "highway_nav", *(words or ["drive", "--autopilot"]), "--browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as tools:
        try:
            url = next(line.split()[1] for line in server.stdout if line.startswith("Open "))
            page = tools.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS).new_page()
            page.add_init_script(COUNTER)
            page.goto(url)
            marks = []
            for seconds in 1, SECONDS:
                page.wait_for_timeout(1000 * seconds)
                marks.append(page.evaluate("progress()"))
            if arguments.screenshot:
                page.screenshot(path=arguments.screenshot)
        finally:
            server.send_signal(signal.SIGINT)
    (first, start), (last, end) = marks
    report(
        "pictures drawn in the page, by the wall clock", f"{(last - first) / (end - start):.0f} /s", "30 /s"
    )


if __name__ == "__main__":
    main()
