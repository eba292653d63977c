import tracemalloc

from seq2seq_online.corpus import Pair, spool_pairs, spread


def test_a_spool_is_indexed_as_a_list_is():
    pairs = [Pair(f"{n}\n\0é", "\u2028" * n) for n in range(10)]
    spool = spool_pairs(iter(pairs))
    assert (list(spool), spool[-1], spool[7:1:-2]) == (pairs, pairs[-1], pairs[7:1:-2])
    assert (spread(spool, 4), spread(spool, 99)) == (pairs[::3], pairs)
    assert not spool_pairs([])


def test_its_text_stays_out_of_memory():
    tracemalloc.start()
    try:
        spool = spool_pairs(Pair(str(n) * 200, "text") for n in range(5000))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 100 * len(spool)
