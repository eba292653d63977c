"""The papers' equations in NumPy, one sentence at a time, with none of the package's shortcuts."""

import itertools
import math
import re

import numpy as np

from seq2seq_online.config.settings import AdapterSettings
from seq2seq_online.text.subwords import PAD, START


def log_prob(settings, weights, source, target):
    """log p(target | source), for ids that end with the end mark and have no padding."""
    return distributions(settings, weights, source, target)[range(len(target)), target].sum()


def distributions(settings, weights, source, target):
    """[T, V]: the log-probability of every token, at each place in `target`."""
    w = _in_float64(settings, weights)
    if not getattr(settings, "stand_ins", False):
        return _softmax(settings, w, source, target)
    rule = StandIns(np.asarray(weights["transformer/stand_ins"]), source)
    prompt, alphas = list(np.asarray(weights["transformer/prompt"])), []
    rows = _softmax(settings, w, prompt + rule.source, list(map(rule.shown, target)), alphas.append)
    alphas = [alpha[len(prompt) :] / alpha[len(prompt) :].sum() for alpha in alphas]
    return np.array(list(map(rule.passed_on, rows, alphas)))


def _softmax(settings, w, source, target, *watch):
    if settings.tied_embeddings:
        output = w["target_embedding/table"]
    else:
        shards = [w[name] for name in sorted(w) if re.fullmatch(r"\w+/output(_\d)?", name)]
        output = np.concatenate(shards, axis=1).T
    network = _NETWORKS[settings.architecture]
    features = list(network(settings, w, list(source), [START, *target[:-1]], *watch))
    logits = features @ output.T + w[f"{settings.architecture}/output_bias"]
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


class StandIns:
    """A stand-in's probability is shared out among the source tokens that were shown as it."""

    def __init__(self, table, source, most=32):
        first = {}
        for token in source:
            first.setdefault(tuple(table[token, :2]), tuple(table[token, 2:4]))
        self._places = [(own := tuple(table[token, :2]), first[own]) for token in source]
        self.source = [first[tuple(table[token, :2])][table[token, 4]] for token in source]
        borrowers = [(own, native) for own, native in first.items() if own != native][:most]
        self._lenders = {a: b for pair in borrowers for a, b in zip(*pair, strict=True) if a != PAD}

    def shown(self, token):
        return self._lenders.get(token, token)

    def passed_on(self, log_probs, alpha):
        result, looks = log_probs.copy(), list(zip(self._places, alpha + 1e-3, strict=True))
        lenders = self._lenders | {lender: lender for lender in self._lenders.values()}
        for token, lender in lenders.items():
            claim = sum(look for (own, _), look in looks if token in own) + 1e-4 * (token == lender)
            rivals = sum(look for (_, native), look in looks if lender in native) + 1e-4
            result[token] = log_probs[lender] + math.log(claim / rivals)
        return result


def _in_float64(settings, weights):
    w = {name: np.asarray(value).astype(np.float64) for name, value in weights.items()}
    if settings.architecture == "transformer":
        _merge_adapters(settings, w)
    if settings.tied_embeddings:
        if settings.architecture == "transformer":
            w["target_embedding/table"] = w["target_embedding/table"].T
        w["source_embedding/table"] = w["target_embedding/table"]
    return w


def _merge_adapters(settings, w):
    """W + A·B·diag(s) for each projection, and the output's shift, at the default settings."""
    w["transformer/output_bias"] += AdapterSettings().bias_gain * w.get("transformer/shift", 0)
    roles = ["self_in", "self_out", "wide_in", "wide_out"]
    stacks = {
        "encoder": (settings.encoder_layers, roles),
        "decoder": (settings.decoder_layers, [*roles, "cross_query", "cross_source", "cross_out"]),
    }
    for stack, (depth, roles) in stacks.items():
        if f"{stack}_adapters/up" in w:
            a, b, s = (w[f"{stack}_adapters/{name}"] for name in ("down", "up", "scales"))
            for layer, role in itertools.product(range(depth), roles):
                inputs, outputs = (kernel := w[f"{stack}_{layer}_{role}/kernel"]).shape
                kernel += a[:inputs] @ b[:, :outputs] @ np.diag(s[:outputs])
                a, b, s = a[inputs:], b[:, outputs:], s[outputs:]


def _sigmoid(x):
    return 1 / (1 + np.exp(-x))


def _affine(w, name, x):
    return x @ w[f"{name}/kernel"] + w.get(f"{name}/bias", 0)


def _gru(w, name, h, x, extra=0):
    x_r, x_z, x_h = np.split(_affine(w, f"{name}_projection", x) + extra, 3)
    u_r, u_z = np.split(w[f"{name}_gates/kernel"].T, 2)
    r, z = _sigmoid(x_r + u_r @ h), _sigmoid(x_z + u_z @ h)
    return (1 - z) * h + z * np.tanh(x_h + w[f"{name}_candidate/kernel"].T @ (r * h))


def _norm(w, name, x):
    standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return standard * w[f"{name}/gain"] + w[f"{name}/bias"]


def alignments(settings, weights, source, target):
    """α, as [T, S]."""
    network, w, rows = _NETWORKS[settings.architecture], _in_float64(settings, weights), []
    list(network(settings, w, list(source), [START, *target[:-1]], rows.append))
    return np.array(rows)


def _attention(settings, w, source, previous, watch=lambda alpha: None):
    scale = 1 if settings.paper_init else np.sqrt(settings.embedding)

    def read(name, ids):
        states = [np.zeros(settings.encoder)]
        for token in ids:
            states.append(_gru(w, name, states[-1], scale * w["source_embedding/table"][token]))
        return np.array(states[1:])

    backward = read("backward_gru", source[::-1])[::-1]
    h = np.concatenate([read("forward_gru", source), backward], axis=1)
    if settings.layer_norm:
        h = _norm(w, "annotation_norm", h)
    s = np.tanh(_affine(w, "start", h.mean(0) if settings.mean_start else backward[0]))
    for token in previous:
        y = scale * w["target_embedding/table"][token]
        if settings.conditional:
            s = _gru(w, "decoder_gru", s, y)
        e = np.tanh(_affine(w, "query", s) + _affine(w, "keys", h)) @ w["attention/energy"]
        watch(alpha := np.exp(e - np.logaddexp.reduce(e)))
        c = alpha @ h
        if settings.conditional:
            s = _gru(w, "context_gru", s, c)
        else:
            s = _gru(w, "decoder_gru", s, y, extra=_affine(w, "context_projection", c))
        inputs = {"readout_state": s, "readout_embedding": y, "readout_context": c}
        t = sum(_affine(w, name, x) for name, x in inputs.items()).reshape(2, -1).max(0)
        yield _norm(w, "readout_norm", t) if settings.layer_norm else t


def _lstm(settings, w, source, previous):
    h, c = np.zeros((2, settings.layers, settings.cells))

    def advance(stack, embedded):
        x = embedded
        for k in range(settings.layers):
            if k and settings.skip_connections:
                x = np.concatenate([x, embedded])
            gates = _affine(w, f"{stack}_{k}_projection", x)
            i, f, o, g = np.split(gates + _affine(w, f"{stack}_{k}_recurrent", h[k]), 4)
            c[k] = _sigmoid(f) * c[k] + _sigmoid(i) * np.tanh(g)
            x = h[k] = _sigmoid(o) * np.tanh(c[k])
        return h.flatten() if settings.skip_connections else x

    *words, end = source
    for token in [*(reversed(words) if settings.reverse_source else words), end]:
        advance("encoder", w["source_embedding/table"][token])
    for token in previous:
        yield advance("decoder", w["target_embedding/table"][token])


_ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "swish": lambda x: x * _sigmoid(x),
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
}


def _transformer(settings, w, source, previous, watch=lambda alpha: None):
    def norm(name, x):
        centred = x if settings.rms_norm else x - x.mean(1, keepdims=True)
        size = np.sqrt((centred**2).mean(1, keepdims=True) + settings.norm_epsilon)
        return centred / size * w[f"{name}/gain"] + w.get(f"{name}/bias", 0)

    def attention(name, x, memory):
        stack, layer, role = name.split("_")
        if role == "self":
            queries, keys, values = np.split(_affine(w, f"{name}_in", x), 3, axis=1)
        else:
            queries = _affine(w, f"{name}_query", x)
            keys, values = np.split(_affine(w, f"{name}_source", memory), 2, axis=1)
        result = np.zeros_like(queries)
        for i, head in np.ndindex(len(x), settings.heads):
            own = slice(head * settings.head_width, (head + 1) * settings.head_width)
            seen = range(i + 1 if (stack, role) == ("decoder", "self") else len(keys))
            e = keys[seen, own] @ queries[i, own]
            e /= math.sqrt(settings.head_width) if settings.scaled else 1
            if role == "self" and settings.positions == "relative":
                buckets = [_bucket(settings, j - i, stack == "encoder") for j in seen]
                e += w[f"{stack}_distances/table"][buckets, head]
            alpha = np.exp(e - np.logaddexp.reduce(e))
            result[i, own] = alpha @ values[seen, own]
            aligning = "cross", settings.aligning_layer, settings.aligning_head
            if (role, int(layer), head) == aligning:
                watch(alpha)
        return _affine(w, f"{name}_out", result)

    def wide(name, x, _):
        parts = np.split(_affine(w, f"{name}_in", x), 1 + settings.gated, axis=1)
        hidden = _ACTIVATIONS[settings.activation](parts[0]) * (parts[1] if settings.gated else 1)
        return _affine(w, f"{name}_out", hidden)

    def read(stack, depth, x, memory=None):
        x = x * (math.sqrt(settings.embedding) if settings.scaled else 1)
        if settings.positions != "relative":
            half = settings.embedding // 2
            steps = half - (settings.positions == "marian_sines")
            angles = np.outer(range(len(x)), [10000 ** (-i / steps) for i in range(half)])
            x = x + np.hstack([np.sin(angles), np.cos(angles)])
        for layer in range(depth):
            for role in ["self", "wide"] if memory is None else ["self", "cross", "wide"]:
                name, inner = f"{stack}_{layer}_{role}", wide if role == "wide" else attention
                if settings.pre_norm:
                    x = x + inner(name, norm(f"{name}_norm", x), memory)
                else:
                    x = norm(f"{name}_norm", x + inner(name, x, memory))
        return norm(f"{stack}_norm", x) if settings.pre_norm else x

    memory = read("encoder", settings.encoder_layers, w["source_embedding/table"][source])
    return read("decoder", settings.decoder_layers, w["target_embedding/table"][previous], memory)


def _bucket(settings, ahead, both_ways):
    count = settings.relative_buckets // 2 if both_ways else settings.relative_buckets
    bucket, exact = abs(ahead), count // 2
    if bucket >= exact:
        far = math.log(bucket / exact) / math.log(settings.relative_reach / exact)
        bucket = min(exact + int(far * (count - exact)), count - 1)
    return bucket + count * (ahead > 0)


_NETWORKS = {"attention": _attention, "lstm": _lstm, "transformer": _transformer}
