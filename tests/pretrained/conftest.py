import pytest

from seq2seq_online.errors import ModelError
from seq2seq_online.pretrained.reading import read_checkpoint


@pytest.fixture
def refusal():
    """Gives the one line that reading a model fails with."""

    def refusal(source, languages=("en", "es")):
        with pytest.raises(ModelError) as caught:
            read_checkpoint(source, languages)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal
