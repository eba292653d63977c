"""A stand-in for the model's judgement of a target's language, of which a toy has little."""

from seq2seq_online.runtime.hosts.in_process import InProcessModel


def doubt_german(monkeypatch):
    call = InProcessModel.call

    def judged(model, signature, **inputs):
        reply = call(model, signature, **inputs)
        if signature.startswith("update"):
            reply["doubtful"] = [" Sie " in target for target in inputs["target"]]
        return reply

    monkeypatch.setattr(InProcessModel, "call", judged)
