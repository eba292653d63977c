"""What `analyze` leaves: a page, its pictures, and the numbers as JSON."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from seq2seq_online.experiments.analysis import Analysis, Group
from seq2seq_online.experiments.pages import Page, Table, as_json
from seq2seq_online.metrics import bleu_signature
from seq2seq_online.metrics.words import split_words
from seq2seq_online.runtime.results import Attention

FORMAT_VERSION = 1
_LABELS = 14


def write_analysis(analysis: Analysis, folder: Path) -> Path:
    """Returns the page's path."""
    page, signature = Page("Analysis"), bleu_signature(analysis.languages[1])
    page.paragraph(f"BLEU {analysis.bleu:.1f} ({signature}), at beam 5.")

    def show(name: str, title: str, figure: Figure) -> None:
        page.heading(title)
        page.picture(name, title, figure)

    corpus = "training" if analysis.counted_in_training else "test"
    rarity = f"mean frequency rank of the source's words, in the {corpus} set"
    for name, title, key, groups in (
        ("bleu_by_length.png", "BLEU by source length", "source words", analysis.by_length),
        ("bleu_by_rarity.png", "BLEU by word rarity", rarity, analysis.by_rarity),
    ):
        show(name, title, _bars(groups, key))
        rows = [(_range(group), group.segments, f"{group.bleu:.1f}") for group in groups]
        page.table(Table([key, "segments", "BLEU"], rows))
    show("thought_vectors.png", "Thought vectors", _scatter(analysis))
    if analysis.attention:
        show("attention.png", "Attention", _heat_maps(analysis.attention))
    else:
        (folder / "attention.png").unlink(missing_ok=True)  # or it would pass for this model's
        page.paragraph("This export has no attention weights to show.")

    numbers = {
        "format_version": FORMAT_VERSION,
        "bleu": analysis.bleu,
        "by_length": [group._asdict() for group in analysis.by_length],
        "by_rarity": [group._asdict() for group in analysis.by_rarity],
        "explained_variance": analysis.explained_variance,
        "thought_vectors": [point._asdict() for point in analysis.points],
    }
    return page.write(folder, {"analysis.json": as_json(numbers)})


def _range(group: Group) -> str:
    return "–".join(dict.fromkeys(f"{limit:,.0f}" for limit in (group.low, group.high)))


def _bars(groups: Sequence[Group], key: str) -> Figure:
    figure = Figure(figsize=(8.5, 3.4), layout="constrained")
    axes, places = figure.subplots(), range(len(groups))
    axes.bar_label(axes.bar(places, [group.bleu for group in groups]), fmt="%.1f")
    axes.set_xticks(places, [f"{_range(g)}\nn = {g.segments}" for g in groups], fontsize=8)
    axes.set(xlabel=key, ylabel="BLEU")
    axes.margins(y=0.12)
    return figure


def _scatter(analysis: Analysis) -> Figure:
    figure = Figure(figsize=(8.5, 6.5), layout="constrained")
    axes, points = figure.subplots(), analysis.points
    lengths = [len(split_words(point.source, analysis.languages[0])) for point in points]
    dots = axes.scatter([p.x for p in points], [p.y for p in points], 14, lengths, alpha=0.7)
    figure.colorbar(dots, label="source words")
    # The shortest source of each horizontal band is named, so that no two names overlap.
    bottom, top = axes.get_ylim()
    longest_first = sorted(points, key=lambda point: -len(point.source))
    bands = {int(2 * _LABELS * (p.y - bottom) / (top - bottom)): p for p in longest_first}
    for source, x, y in (point for band, point in bands.items() if band % 2):
        axes.plot(x, y, "o", color="black", fillstyle="none")
        on_left = x < sum(axes.get_xlim()) / 2
        axes.annotate(
            textwrap.shorten(source, 44, placeholder="…"),
            (x, y),
            (6 if on_left else -6, 0),
            textcoords="offset points",
            fontsize=8,
            ha="left" if on_left else "right",
            va="center",
            parse_math=False,
            bbox={"color": "white", "alpha": 0.6, "pad": 0},
        )
    first, second = (f"{share:.0%} of the variance" for share in analysis.explained_variance)
    axes.set(xlabel=f"first component, {first}", ylabel=f"second component, {second}")
    return figure


def _heat_maps(maps: Sequence[Attention]) -> Figure:
    rows = math.ceil(len(maps) / 2)
    figure = Figure(figsize=(10, 5 * rows), layout="constrained")
    for place, (source, target, weights) in enumerate(maps, 1):
        axes = figure.add_subplot(rows, 2, place)
        cells = axes.imshow(weights, cmap="Greys", vmin=0, vmax=1, aspect="auto")
        axes.set_xticks(range(len(source)), _shown(source), rotation=90, parse_math=False)
        axes.set_yticks(range(len(target)), _shown(target), parse_math=False)
        axes.tick_params(labelsize=8)
    figure.colorbar(cells, ax=figure.axes, label="weight on each source token", shrink=0.4)
    return figure


def _shown(tokens: Sequence[str]) -> list[str]:
    """The last token is the end mark, and a control character is a protected span's slot."""
    shown = [token if token.isprintable() else "‹span›" for token in tokens[:-1]]
    return [*(f"-{token}" if token[:1].isalpha() else token.strip() for token in shown), "‹end›"]
