import pytest
import tensorflow as tf

from seq2seq_online.config.settings import AdapterSettings
from seq2seq_online.runs.loading import load_model
from seq2seq_online.text.tokenizer import with_end


@pytest.fixture(scope="session")
def differentiate(run_of, architecture):
    model, (*tokenizers, _) = load_model(run_of(architecture))
    model.freeze_base(AdapterSettings())
    variables = model.learnable_variables()

    def loss_and_gradients(weights, pair):
        for name, value in weights.items():
            variables[name].assign(value)
        sides = zip(tokenizers, pair, strict=True)
        ids = tuple(with_end(*tokenizer.tokenize(tf.constant([text]))) for tokenizer, text in sides)
        with tf.GradientTape() as tape:
            loss = -model(ids)[0]
        gradients = tape.gradient(loss, variables)
        return float(loss), {name: tf.convert_to_tensor(g).numpy() for name, g in gradients.items()}

    return loss_and_gradients
