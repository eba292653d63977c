"""A stand-in for the model's judgement of a target's language, of which a toy has little."""

from seq2seq_online.runtime.hosts.in_process import InProcessModel


def doubt_german(monkeypatch):
    call = InProcessModel.call

    def judged(model, signature, **inputs):
        reply = call(model, signature, **inputs)
        is_update = signature.startswith("update")
        return reply | ({"doubtful": [" Sie " in inputs["target"][0]]} if is_update else {})

    monkeypatch.setattr(InProcessModel, "call", judged)
