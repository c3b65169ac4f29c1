"""What a notebook shows of models, networks, recordings, figures and progress."""

import io
import re
from html import unescape

import pytest
import specimens
from PIL import Image

import spikingsorn as ss


def rows_of(thing):
    rows = re.findall(r"<tr>(.*?)</tr>", thing._repr_html_())
    cell = re.compile(r"<t[dh][^>]*>(.*?)</t[dh]>")
    return [[unescape(text) for text in cell.findall(row)] for row in rows]


def outputs_of(code, folder):
    import nbclient
    import nbformat

    cell = nbformat.v4.new_code_cell(f"import spikingsorn as ss\n{code}")
    notebook = nbformat.v4.new_notebook(cells=[cell])
    return nbclient.execute(notebook, cwd=folder, timeout=300).cells[0].outputs


def test_a_model_shows_its_circuit_rules_and_parameters():
    rows = rows_of(specimens.model("lazar"))
    assert ["E", "61", "binary"] in rows
    assert ["I_to_E", "I", "E", "all to all"] in rows
    assert ["ip", "E", "eta_ip, target_rate"] in rows
    assert ["eta_stdp", "0.01", "learning rate of STDP"] in rows


def test_a_network_counts_its_living_synapses():
    net = specimens.network("zheng")
    net.run(steps=3_000, record=[])
    (row,) = [row for row in rows_of(net) if row[:3] == ["E_to_E", "E", "E"]]
    assert row[-1] == f"{net.weights('E_to_E').nnz:,}"
    assert "at step 3,000" in net._repr_html_()


@pytest.mark.parametrize("to", [None, "run.h5"])
def test_a_recording_shows_the_shape_of_each_variable(to, tmp_path):
    record = ["E.x", ss.Record("E.T", every=100, units=range(5))]
    net = specimens.network("lazar")
    recording = net.run("abc" * 400, record=record, freeze="ip", to=to and tmp_path / to)
    assert rows_of(recording)[1:] == [["E.x", "1,200 × 61", "1", ""], ["E.T", "12 × 5", "100", ""]]
    assert "frozen: ip" in recording._repr_html_()


def test_a_users_text_stays_text():
    text = "<b>a & b</b>"
    cells = specimens.cells(parameters={"gain": ss.Parameter(default=1.0, doc=text)})
    page = specimens.own_model(cells).replace(name=text, description=text)._repr_html_()
    assert "<b>" not in page
    assert page.count("&lt;b&gt;a &amp; b&lt;/b&gt;") == 3


def test_a_figure_draws_itself_without_pyplot():
    figure, _ = ss.plots.panels("a", size=(2, 1))
    assert Image.open(io.BytesIO(figure._repr_png_())).size == (2 * figure.dpi, figure.dpi)


@pytest.mark.slow
def test_a_sweep_shows_its_progress_in_a_notebook(tmp_path):
    code = "table = ss.run_sweep(lambda seed, a: a, {'a': [1, 2]}, seeds=1, workers=1)"
    shown = "".join(output.text for output in outputs_of(code, tmp_path))
    assert "0/2" in shown and "Warning" not in shown


@pytest.mark.slow
def test_a_run_shows_its_progress_in_a_notebook_without_a_warning(tmp_path):
    code = "recording = ss.Network('lazar2009').run(steps=1000, progress=True)"
    shown = "".join(output.get("text", "") for output in outputs_of(code, tmp_path))
    assert "100%" in shown and "Warning" not in shown
