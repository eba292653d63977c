import pytest

from seq2seq_online import cli


@pytest.fixture
def run(capsys):
    def printed(command, status=0):
        assert cli.run(command.split()) == status
        out, err = capsys.readouterr()
        assert status == 0 or (out, err.count("\n")) == ("", 1)
        return err if status else out

    return printed
