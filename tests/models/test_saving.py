import shutil

import docevent


def test_save_in_place_keeps_the_record_and_card_but_omits_the_score(model, tmp_path):
    directory = shutil.copytree(model, tmp_path / "m")
    assert docevent.summaries(directory)[0].f1 == 1
    docevent.save(directory, directory, only="Buy", threshold=0.9)
    assert (docevent.load(directory).types, docevent.summaries(directory)[0].f1) == (["Buy"], None)
    docevent.save(directory, directory, threshold=0.8)
    assert (directory / "training.json").read_bytes() == (model / "training.json").read_bytes()
    assert (directory / "README.md").read_text().count("trained on 40 documents") == 1
