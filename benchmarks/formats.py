"""Time and RAM for each format's own work, on a usual file and on one ten times as large.

    python benchmarks/formats.py [--messages=1000]

No model is used: a function that changes the case stands for it. A second release lacks a tenth.
"""

import argparse
import json
import tempfile
import time
import tracemalloc
from pathlib import Path

from seq2seq_online.corpus import Job

MESSAGE = '<message><source>{1}</source><translation type="unfinished"/></message>'
# What comes first, how a key and its text are spelt, what is between two, and what comes last.
LAYOUTS = {
    ".json": ("{\n", '  "{0}": "{1}"', ",\n", "\n}\n"),
    ".yml": ("en:\n", "  {0}: {1}", "\n", "\n"),
    ".arb": ("{\n", '  "{0}": "{1}"', ",\n", "\n}\n"),
    ".xml": ("<resources>\n", '  <string name="{0}"><b>Now</b> {1}</string>', "\n", "</resources>"),
    ".strings": ("", '/* A note */\n"{0}" = "{1}";', "\n\n", "\n"),
    ".properties": ("", "{0} = {1}", "\n", "\n"),
    ".ts": ("<TS><context><name>App</name>\n", MESSAGE, "\n", "</context></TS>"),
    ".md": ("", "**Now** {1}", "\n\n", "\n"),
    ".html": ("<body>\n", "<p><b>Now</b> {1}</p>", "\n", "</body>"),
}


def write(path: Path, numbers: list[int]) -> None:
    start, message, between, end = LAYOUTS[path.suffix]
    messages = (message.format(f"key{n}", f"Open page {n} of the manual.") for n in numbers)
    path.write_text(start + between.join(messages) + end)


def fill(source: Path, output: Path, overwrite: bool) -> None:
    job = Job(source, output, overwrite=overwrite)
    job.fill(lambda sources: [each.replace("page", "PAGE") for each in sources], ("en", "de"))


def measure(folder: Path, suffix: str, size: int) -> dict[str, float]:
    source, output = folder / f"source{suffix}", folder / f"output{suffix}"
    figures = {}
    for name, step in ("first_seconds", 10), ("second_seconds", size + 1):
        write(source, [n for n in range(1, size + 1) if n % step])
        start = time.process_time()
        fill(source, output, overwrite=step == 10)
        figures[name] = time.process_time() - start
    tracemalloc.start()
    fill(source, output, overwrite=True)
    figures["python_mb"] = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1000)
    size = parser.parse_args().messages
    with tempfile.TemporaryDirectory() as folder:
        for suffix in LAYOUTS:
            _, usual, large = (measure(Path(folder), suffix, n) for n in (20, size, 10 * size))
            row = {key: [round(usual[key], 2), round(large[key] / usual[key], 1)] for key in usual}
            print(suffix, "usual, and times as much at ten times the size:", json.dumps(row))


if __name__ == "__main__":
    main()
