"""The peak RAM of `train` on a corpus, and on one ten times its size.

    python benchmarks/streaming.py [PAIRS]

The recipe is `tiny`, so that the corpus is what counts, and the run stops after its first step.
The last line of standard output is one JSON object.
"""

import argparse
import json
import tempfile
from pathlib import Path

from made_up import train, write_corpus


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("pairs", type=int, nargs="?", default=35_000)
    fewer, figures = parser.parse_args().pairs, {}
    for pairs in (fewer, 10 * fewer):
        with tempfile.TemporaryDirectory() as scratch:
            corpus = write_corpus(Path(scratch, "train"), pairs, 20_000, 14, zipf=True)
            flags = "--config=tiny", "--max_minutes=0"
            figures[f"{pairs}_pairs"] = train(corpus, Path(scratch, "run"), *flags)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
