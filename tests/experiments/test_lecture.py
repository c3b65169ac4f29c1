"""The lecture's experiments: their claims, with learning intact and broken, and users' input."""

import hashlib
import json
from pydoc_data.topics import topics

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from spikingsorn import coding, experiments
from spikingsorn.cli import main
from spikingsorn.experiments import Claim, Options
from spikingsorn.experiments.lecture import segmentation
from spikingsorn.experiments.lecture.criteria import across_seeds
from spikingsorn.experiments.registry import LECTURE

SLOW = ("retina", "moving-bars", "whitening", "segmentation", "hebbian")
PROSE = " ".join(topics.values())[:40_000]


def reproduce(name, folder, *flags):
    options = ["--out", str(folder), "--workers", "1", "--short"]
    status = main(["reproduce", name, *options, *map(str, flags)])
    path = folder / name / "results.json"
    return status, json.loads(path.read_text(encoding="utf-8")) if path.exists() else None


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n in SLOW)) for n in LECTURE]
)
def test_the_claims_hold_and_can_be_checked_again_from_the_tables(name, tmp_path):
    if name in ("retina", "whitening"):
        pytest.importorskip("skimage")
    status, results = reproduce(name, tmp_path)
    assert (status, [claim for claim in results["claims"] if not claim["passed"]]) == (0, [])
    assert (tmp_path / name / f"{name}.png").exists()
    values = [claim.value for claim in experiments.Result.load(tmp_path / name).claims]
    assert values == pytest.approx([claim["value"] for claim in results["claims"]])


@pytest.mark.parametrize(
    ("name", "parameters", "claim"),
    [
        ("autoencoder", {"hidden": 1, "epochs": 500}, "Summed squared error E"),
        ("bars", {"alpha": 0, "patterns": 500}, "Bars found"),
        ("competition", {"learning_rate": 1e-4}, "Circle, nearest: energy over the optimum"),
        ("hebbian", {"samples": 200, "mixed_samples": 200}, "Sanger: cosine with the eigenvector"),
    ],
)
def test_a_claim_fails_when_learning_is_hampered(name, parameters, claim):
    result = experiments.measure(name, 0, Options(parameters=parameters))
    assert claim in [found.name for found in result.claims if not found.passed]


def test_the_same_seeds_must_meet_all_criteria():
    a, b = pd.Series([np.nan, 2, 3, 4, 5]), pd.Series([1, 9, 3, 2, 1])
    claims = across_seeds([("a", a, Claim.above, 1), ("b", b, Claim.at_most, 3)], share=0.8)
    assert [(claim.value, claim.passed) for claim in claims] == [(2, True), (3, True), (0.6, False)]
    assert not across_seeds([("a", a, Claim.above, 1)])[0].passed


def test_a_users_text_is_judged_by_the_general_criteria(tmp_path):
    (tmp_path / "my téxt.txt").write_text(PROSE, encoding="utf-16", newline="\r\n")
    flags = ["--input", tmp_path / "my téxt.txt", "--encoding", "utf-16", "--set", "stages=20"]
    status, results = reproduce("segmentation", tmp_path, *flags)
    assert (status, len(results["claims"])) == (0, 2)


def test_the_book_is_recognised_by_its_words_whatever_surrounds_them(tmp_path, monkeypatch):
    story = f"Alice was beginning {PROSE} THE END"
    words = coding.split_words(story)
    monkeypatch.setattr(segmentation, "BOOK_WORDS", len(words))
    digest = hashlib.sha256(" ".join(words).encode()).hexdigest()
    monkeypatch.setattr(segmentation, "BOOK_DIGEST", digest)

    def read(text):
        (tmp_path / "book.txt").write_text(text, encoding="utf-8-sig", newline="\r\n")
        return segmentation.read_words(Options(inputs=[tmp_path / "book.txt"]))

    assert read("A title page\n\n" + story.replace("'", "’") + "\nand a licence") == (words, True)
    assert not read(story.replace("THE END", "AN END"))[1]
    assert read(f"{story} {story}") == (words + words, False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "setting"), [("whitening", "patches=5000"), ("retina", "steps=4000")]
)
def test_a_users_images_are_judged_by_what_holds_for_any(name, setting, tmp_path):
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(90, 121)), 1.5)
    grey = np.uint8(128 + 120 * noise / np.abs(noise).max())
    Image.fromarray(grey).convert("RGB").save(tmp_path / "a b.jpg")
    status, results = reproduce(name, tmp_path, "--input", tmp_path / "a b.jpg", "--set", setting)
    assert status == 0
    assert len(results["claims"]) <= 4


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("segmentation", b"", "is empty"),
        ("segmentation", b"123 ... word", "two words or more"),
        ("whitening", b"not a picture", "cannot read this as an image"),
        ("whitening", np.zeros((40, 40)), "one flat colour"),
        ("retina", np.eye(9), "9 × 9 pixels; each side needs 32"),
        ("whitening", np.indices((40, 40))[0], "too regular to whiten"),
    ],
)
def test_unusable_input_is_named(name, content, message, tmp_path, capsys):
    path = tmp_path / "given.png"
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        Image.fromarray(np.uint8(content)).save(path)
    assert reproduce(name, tmp_path, "--input", path, "--set", "networks=1") == (1, None)
    error = capsys.readouterr().err
    assert message in error
    assert "given.png" in error
