"""Whitening against scikit-learn and SciPy, and images as people save them."""

import numpy as np
import pytest
import scipy.linalg
from PIL import Image
from sklearn.decomposition import PCA

from spikingsorn import coding
from spikingsorn.errors import InputError

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2500, 9)) @ RANDOM.normal(size=(9, 9)) + 5
PIXELS = RANDOM.integers(256, size=(20, 30), dtype=np.uint8)


@pytest.mark.parametrize("kept", [None, 3])
def test_pca_agrees_with_scikit_learn(kept):
    for ours, whiten in [
        (coding.PrincipalComponents(kept), False),
        (coding.Whitening("pca", n_components=kept), True),
    ]:
        library = PCA(kept, whiten=whiten, svd_solver="full")
        theirs = library.fit_transform(X)
        scale = np.sqrt(2500 / 2499) if whiten else 1
        np.testing.assert_allclose(ours.fit_transform(X), theirs * scale, atol=1e-8)
        np.testing.assert_allclose(
            ours.inverse_transform(ours.transform(X)), library.inverse_transform(theirs)
        )


@pytest.mark.parametrize("regularization", [0, 0.5])
def test_zca_is_the_inverse_square_root_of_the_covariance(regularization):
    root = scipy.linalg.sqrtm(np.cov(X.T, bias=True) + regularization * np.eye(9))
    W = coding.Whitening(regularization=regularization).fit(X).components_
    np.testing.assert_allclose(W @ root, np.eye(9), atol=1e-9)


def test_a_large_mean_costs_no_accuracy():
    np.testing.assert_allclose(
        np.cov(coding.Whitening().fit_transform(X + 1e8).T, bias=True), np.eye(9), atol=1e-6
    )


@pytest.mark.parametrize(
    ("data", "rank", "cause"),
    [
        (np.insert(X, 2, 0.1, axis=1), 9, "constant, the first being column 2"),
        (np.column_stack([X, X[:, 0] - X[:, 3]]), 9, "linear combinations"),
        (X[:5], 4, "5 samples are too few for 9 features"),
        (np.full((50, 3), 0.1), 0, "3 feature.* constant"),
    ],
)
def test_a_singular_covariance_is_whitened_where_it_varies(data, rank, cause):
    with pytest.warns(UserWarning, match=cause):
        white = coding.Whitening().fit_transform(data)
    variances = np.linalg.eigvalsh(np.cov(white.T, bias=True))[::-1]
    np.testing.assert_allclose(variances, np.arange(data.shape[1]) < rank, atol=1e-8)


@pytest.mark.parametrize("side", [3, 4])
def test_filtering_an_image_whitens_the_centre_of_each_patch(side):
    zca = coding.Whitening().fit(coding.sample_patches([PIXELS], 500, side, random_state=0))
    patch = zca.transform(PIXELS[5 : 5 + side, 9 : 9 + side].reshape(1, -1)).reshape(side, side)
    middle = side // 2
    assert zca.filter_image(PIXELS)[5 + middle, 9 + middle] == pytest.approx(patch[middle, middle])
    with pytest.raises(InputError, match="zca"):
        coding.Whitening("pca").fit(X).filter_image(PIXELS)


def test_patches_come_equally_from_each_image_and_from_everywhere():
    ramp = np.arange(20.0).reshape(4, 5)
    patches = coding.sample_patches([ramp, ramp + 100], 400, 3, random_state=0)
    np.testing.assert_array_equal(patches - patches[:, :1], np.tile(ramp[:3, :3].ravel(), (400, 1)))
    assert set(patches[:, 0] % 100) == {0, 1, 2, 5, 6, 7}
    assert np.sum(patches[:, 0] >= 100) == 200


def test_pixel_correlation_is_pearsons():
    image = PIXELS.cumsum(axis=1)
    expected = np.corrcoef(image[:, 3:].ravel(), image[:, :-3].ravel())[0, 1]
    assert coding.pixel_correlation([image], 3) == pytest.approx(expected)


@pytest.mark.parametrize(
    "form", ["L", "RGB", "RGBA", "LA", "P", "CMYK", "16-bit", "float", "turned"]
)
def test_every_form_of_a_picture_reads_the_same(tmp_path, form):
    path = tmp_path / ("café 1.tif" if form in ("CMYK", "float") else "café 1.png")
    if form == "16-bit":
        Image.fromarray(PIXELS.astype(np.uint16) * 257).save(path)
    elif form == "float":
        Image.fromarray(PIXELS / np.float32(255)).save(path)
    elif form == "turned":
        exif = Image.Exif()
        exif[0x0112] = 6  # as a phone held upright saves it
        Image.fromarray(np.rot90(PIXELS)).save(path, exif=exif)
    else:
        Image.fromarray(PIXELS).convert(form).save(path)
    np.testing.assert_allclose(coding.read_image(path), PIXELS / 255, atol=1e-6)


def test_colour_becomes_luminance_and_transparency_white(tmp_path):
    Image.fromarray(np.uint8([[[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 0, 0]]])).save(
        tmp_path / "a.png"
    )
    np.testing.assert_allclose(coding.read_image(tmp_path / "a.png"), [[0.2125, 0.7154, 1]])


def test_an_unusable_image_is_named(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:300])
    (tmp_path / "text.png").write_text("not a picture")
    for name, cause in {
        "cut.png": "truncated",
        "text.png": "identify",
        "absent.png": "No such file",
    }.items():
        with pytest.raises(InputError, match=f"{name}: cannot read this as an image: .*{cause}"):
            coding.read_image(tmp_path / name)
    with pytest.raises(InputError, match="flat colour"):
        coding.standardize(np.ones((5, 5)))
    with pytest.raises(InputError, match="at least 25 × 25"):
        coding.sample_patches([PIXELS], 10, 25)
