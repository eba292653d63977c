"""What this machine could do at best: its bandwidth and matmul speed against the work needed."""

import time
from collections.abc import Callable
from typing import Any

import workload
from stages import DECODE_BATCH
from workload import LENGTH, Size

from seq2seq_online.config.settings import DEFAULT_BEAM

_FLOAT = 4  # bytes
_STEPS = LENGTH + 1  # with the end mark


def limits(size: Size) -> dict[str, Any]:
    """The machine's two speeds, and the figures that they would allow the attention model."""
    import tensorflow as tf

    from seq2seq_online.models import build_network

    model = build_network(
        workload.recipe("attention", size).model, size.vocabulary, size.vocabulary
    )
    sizes = {name: int(tf.size(weight)) for name, weight in model.named_variables().items()}

    def total(*parts: str) -> int:
        return sum(count for name, count in sizes.items() if any(part in name for part in parts))

    dense = sum(sizes.values()) - sum(sizes[name] for name in model.lookup_tables())
    per_source = total("ward_gru", "keys", "start", "context_gru_projection", "readout_context")
    per_target = dense - per_source
    recurrent = total("_gates", "_candidate", "query")  # read again at every step
    encoder = total("ward_gru_gates", "ward_gru_candidate")

    # As large as the weights, so that it gains from the caches as much as they can.
    block, square = tf.random.normal([dense]), tf.random.normal([2048, 2048])
    bandwidth = _FLOAT * dense / _least_seconds(lambda: tf.reduce_sum(block))
    flops = 2 * 2048**3 / _least_seconds(lambda: tf.matmul(square, square))

    def seconds(floats_moved: int, multiply_adds: int) -> float:
        return max(_FLOAT * floats_moved / bandwidth, 2 * multiply_adds / flops)

    passes = 2 * (_STEPS * recurrent + dense - recurrent)  # forward and backward
    searched = _STEPS * (per_target + encoder) + per_source - encoder
    search = _STEPS * (per_source + DEFAULT_BEAM * per_target)
    return {
        "gigabytes_per_s": bandwidth / 1e9,
        "gigaflops": flops / 1e9,
        "update_sgd_ms": 1000 * seconds(passes + 2 * dense, 3 * _STEPS * dense),
        "update_adagrad_ms": 1000 * seconds(passes + 4 * dense, 3 * _STEPS * dense),
        "beam5_ms": 1000 * seconds(searched, search),
        "batch32_sentences_per_s": DECODE_BATCH / seconds(searched, DECODE_BATCH * search),
        "train_tokens_per_s": LENGTH / seconds(0, 3 * _STEPS * dense),
    }


def _least_seconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(15):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)
