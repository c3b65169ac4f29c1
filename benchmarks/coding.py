"""Time the estimators of `spikingsorn.coding`: python benchmarks/coding.py [TEXT_FILE]

Each time is the least of several runs on one thread, in CPU seconds, so that other work on the
machine matters little.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pydoc_data.topics import topics

import numpy as np
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

import spikingsorn as ss
from spikingsorn import coding


def seconds(*jobs: Callable[[], object], repeats: int = 3) -> list[float]:
    """Return each job's least CPU time. The jobs take turns, so that a busy spell hits them all."""
    times = np.empty((repeats, len(jobs)))
    with threadpool_limits(1):
        for repeat, k in np.ndindex(times.shape):
            start = time.process_time()
            jobs[k]()
            times[repeat, k] = time.process_time() - start
    return times.min(axis=0).tolist()


def letters_of(text: str) -> str:
    return "".join(coding.split_words(text))


def rows() -> Iterator[tuple[str, float, float]]:
    """Yield each estimator's label, seconds, and seconds for ten times as many 64-d samples."""
    random = np.random.default_rng(0)
    X = random.normal(size=(60_000, 64)) @ random.normal(0, 1 / 8, (64, 64))
    bars = coding.random_bars(3000, random_state=0)[0]
    text = letters_of(" ".join(topics.values()))
    learners = [
        (coding.Autoencoder(n_steps=100).fit, bars),
        (coding.PrincipalComponents().fit_transform, X),
        (coding.Whitening().fit_transform, X),
        (coding.LinearHebb().fit, X),
        (coding.Oja().partial_fit, X),
        (coding.Sanger(4).partial_fit, X),
        (coding.NonlinearHebb().partial_fit, X),
        (coding.WinnerTakeAll().partial_fit, X),
        (coding.Foldiak().partial_fit, bars),
        (coding.Segmenter(n_stages=15).fit, text[:250_000]),
    ]
    for learn, data in learners:
        n = len(data) // 10
        small, large = seconds(partial(learn, data[:n]), partial(learn, data))
        yield (
            f"{learn.__self__}, {n:,} {'letters' if isinstance(data, str) else 'samples'}",
            small,
            large,
        )
    # The retina's work is set by its steps, not by its data.
    small, large = seconds(
        *(partial(coding.Retina(n_steps=steps).fit, X[:6000]) for steps in (150, 1500))
    )
    yield "Retina(), 150 steps", small, large


def whitening_against_pca() -> list[float]:
    """Return the seconds of `Whitening` and scikit-learn's PCA on 60,000 patches of 12 × 12."""
    images = [coding.standardize(image) for image in coding.photographs().values()]
    X = coding.sample_patches(images, 60_000, 12, random_state=0)
    return seconds(
        partial(coding.Whitening().fit_transform, X),
        partial(PCA(whiten=True).fit_transform, X),
        repeats=15,
    )


def segmentation_scaling(text: str) -> list[float]:
    """Return the seconds to segment the letters of `text`, and those letters ten times over."""
    return seconds(
        *(partial(coding.Segmenter().fit_transform, letters_of(text) * times) for times in (1, 10))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "text",
        nargs="?",
        help="a text to segment (default: the start of Python's reference topics)",
    )
    path = parser.parse_args().text
    text = ss.stimuli.read_text(path) if path else " ".join(topics.values())[:200_000]

    print(f"{'':<56}{'CPU s':>8}{'10 times':>10}{'ratio':>7}")
    for label, small, large in rows():
        print(f"{label:<56}{small:>8.3f}{large:>10.3f}{large / small:>7.1f}")
    ours, theirs = whitening_against_pca()
    print(
        f"\nWhitening 60,000 patches: {ours:.3f} s; PCA(whiten=True): {theirs:.3f} s; "
        f"ratio {ours / theirs:.2f}"
    )
    once, tenfold = segmentation_scaling(text)
    size = len(letters_of(text))
    print(
        f"Segmenting {size:,} letters: {once:.2f} s; ten times over: {tenfold:.2f} s; "
        f"ratio {tenfold / once:.1f}"
    )


if __name__ == "__main__":
    main()
