import pytest
from helpers import tiny

import docevent
from docevent import Document, Event
from docevent.errors import InputError
from docevent.models.lookup import find_model


def test_train_records_languages_of_its_data(model):
    assert find_model(model).manifest.languages[0] == "en"


def test_train_rejects_type_whose_script_the_encoder_lacks(encoder, tmp_path):
    documents = [Document(f"ወታደሮች ከተማዋን አጠቁ {number}", events=[Event(12, 15, "Raid")]) for number in range(8)]
    with pytest.raises(InputError, match=r"'Raid'.*multilingual encoder, such as \S+multilingual"):
        docevent.train(tiny.generate_corpus(40) + documents, tmp_path / "model", encoder=encoder)
