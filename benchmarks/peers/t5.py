"""The peers for T5: CTranslate2 translates, and PyTorch learns. Runs in their own virtualenv."""

import math
import os
import sys
import tempfile
from pathlib import Path

import ctranslate2
import peft
import torch
import transformers
from worker import serve

_TASK = "translate English to French: "
_CORES = len(os.sched_getaffinity(0))


class CTranslate2:
    def __init__(self, name: str, precision: str, beam: int) -> None:
        self._tokenizer, self._beam = transformers.AutoTokenizer.from_pretrained(name), beam
        folder = str(_converted(name))
        self._together = ctranslate2.Translator(
            folder, compute_type=precision, intra_threads=_CORES
        )
        self._apart = ctranslate2.Translator(
            folder, compute_type=precision, inter_threads=_CORES, intra_threads=1
        )

    def translate(self, sources: list[str]) -> list[str]:
        """All cores work on one batch."""
        return self._translate(self._together, sources, len(sources))

    def translate_in_parts(self, sources: list[str]) -> list[str]:
        """Each core takes parts of the batch, which is sorted by length."""
        return self._translate(self._apart, sources, math.ceil(len(sources) / (2 * _CORES)))

    def _translate(
        self, translator: ctranslate2.Translator, sources: list[str], part: int
    ) -> list[str]:
        tokenizer = self._tokenizer
        ids = tokenizer([_TASK + source for source in sources])["input_ids"]
        results = translator.translate_batch(
            [tokenizer.convert_ids_to_tokens(row) for row in ids],
            beam_size=self._beam,
            max_batch_size=part,
            max_decoding_length=int(2.5 * max(map(len, ids))),  # about an export's own cap
        )
        return [tokenizer.convert_tokens_to_string(each.hypotheses[0]) for each in results]


class PyTorch:
    """AdaGrad on adapters of every block matrix. As in an export, only their second half learns."""

    def __init__(self, name: str, rank: int) -> None:
        torch.set_num_threads(_CORES)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        base = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
        adapters = peft.LoraConfig(r=rank, target_modules="all-linear")
        self._model = peft.get_peft_model(base, adapters).eval()  # which turns dropout off
        for path, weight in self._model.named_parameters():
            weight.requires_grad_("lora_B" in path)
        learning = [weight for weight in self._model.parameters() if weight.requires_grad]
        self._optimizer = torch.optim.Adagrad(learning, lr=1e-4, fused=True)

    def learn(self, source: str, target: str) -> float:
        pair = self._tokenizer(_TASK + source, text_target=target, return_tensors="pt")
        loss = self._model(input_ids=pair["input_ids"], labels=pair["labels"], use_cache=False).loss
        loss.backward()
        self._optimizer.step()
        self._optimizer.zero_grad()
        return loss.item()


def _converted(name: str) -> Path:
    """The model in CTranslate2's format, which is kept inside the virtualenv."""
    folder = Path(sys.prefix, name.replace("/", "--"))
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=sys.prefix) as scratch:
            draft = ctranslate2.converters.TransformersConverter(name).convert(f"{scratch}/model")
            Path(draft).rename(folder)
    return folder


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    serve(CTranslate2, PyTorch)
