"""Times the browser's work on a long document: opening, typing and searching. See docs/page.md.

Prints one JSON object. Work is the CPU time of the tasks on Chromium's main thread, so it leaves
out the wait for the server, and for other programs.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import Page, sync_playwright
from serve import KEY, serving

TYPED = "Le fichier %s est introuvable, et il ne peut donc pas être ouvert pour le moment."
SEARCHED = "folder 99"
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def catalogue(size: int) -> bytes:
    """A PO file whose first half is translated, so that it opens in the middle."""
    entries = ['msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n']
    for number in range(size):
        source = f"The file %s in folder {number} could not be opened, since it is in use."
        target = f"Le fichier %s du dossier {number} est utilisé." if number < size // 2 else ""
        entries.append(f'#, c-format\nmsgid "{source}"\nmsgstr "{target}"\n')
    return "\n".join(entries).encode()


def measure(page: Page, address: str) -> dict[str, list[float]]:
    """Milliseconds of work for the opening, and for each key."""
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent() -> float:
        page.evaluate(PAINTED)
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    def work(action: Callable[[], object]) -> float:
        before = spent()
        action()
        return spent() - before

    def keys(text: str) -> list[float]:
        return [work(partial(page.keyboard.type, key)) for key in text]

    page.goto(address)
    page.locator("#editor textarea").wait_for()
    times = {"open": [spent()]}  # a new page's count starts at nothing
    page.locator("#ghost:not(:empty)").wait_for()
    times["type"] = keys(TYPED)
    times["move"] = [work(partial(page.keyboard.press, "Alt+ArrowDown")) for _ in range(30)]
    page.keyboard.press("Control+f")
    return times | {"search": keys(SEARCHED)}


def run(program: str, url: str, size: int, rounds: int) -> dict[str, Any]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        file = {"name": "long.po", "mimeType": "text/plain", "buffer": catalogue(size)}
        reply = playwright.request.new_context().post(
            f"{url}/editor/documents",
            headers={"MMT-ApiKey": KEY},
            multipart={"file": file},
            timeout=300_000,
        )
        if not reply.ok:
            sys.exit(reply.json()["error"]["message"])
        times: dict[str, list[float]] = {}
        for _ in range(rounds):
            with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
                context.set_default_timeout(120_000)
                context.add_init_script(f"sessionStorage.setItem('key', '{KEY}')")
                found = measure(context.new_page(), f"{url}/#{reply.json()['data']['id']}")
            for name, values in found.items():
                times.setdefault(name, []).extend(values)
        summaries = {name: summary(values) for name, values in times.items()}
        return {"chromium": browser.version, "segments": size} | summaries


def summary(times: list[float]) -> dict[str, float]:
    p50, p95, most = np.percentile(times, [50, 95, 100]).round(1).tolist()
    return {"times": len(times), "p50_ms": p50, "p95_ms": p95, "most_ms": most}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True, help="an export from English")
    parser.add_argument("--segments", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        sys.exit("Neither chromium nor google-chrome is on the PATH. Install one.")
    with tempfile.TemporaryDirectory() as folder, serving(options.model, Path(folder)) as (host, _):
        print(json.dumps(run(program, f"http://{host}", options.segments, options.rounds)))


if __name__ == "__main__":
    main()
